# gqlmcp beside a service. Run: GQLMCP_AUTH_TOKEN=... docker compose -f docs/compose.yaml up
services:
  # The demo shop stands in for your own service.
  app:
    build: ..
    entrypoint: [/opt/gqlmcp/env/bin/uvicorn, "gqlmcp.demo:app", --host, 0.0.0.0, --port, "8000"]
    healthcheck:
      disable: true

  gqlmcp:
    build: ..
    command: [serve, "http://app:8000/openapi.json"]
    environment:
      GQLMCP_AUTH_TOKEN: ${GQLMCP_AUTH_TOKEN:?choose the token that callers must send}
      GQLMCP_LOG_FORMAT: json
    ports: ["127.0.0.1:8000:8000"]
    # Also makes the sidecar stop first, so that its last writes still find the app.
    depends_on: [app]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 40s
