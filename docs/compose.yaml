# gqlmcp in front of two services. Run: GQLMCP_AUTH_TOKEN=... docker compose -f docs/compose.yaml up
#   { sales { orders { get_order(order_id: 1) { account { name } } } } }
services:
  # The demo shop stands in for both of your own services.
  crm: &demo
    build: ..
    entrypoint: [/opt/gqlmcp/env/bin/uvicorn, "gqlmcp.demo:app", --host, 0.0.0.0, --port, "8000"]
    healthcheck:
      disable: true
  sales: *demo

  gqlmcp:
    build: ..
    # For one service, name its URL here and leave out the services and the link.
    command: [serve]
    environment:
      GQLMCP_AUTH_TOKEN: ${GQLMCP_AUTH_TOKEN:?choose the token that callers must send}
      GQLMCP_LOG_FORMAT: json
      GQLMCP_RELOAD_INTERVAL: "60"
      GQLMCP_SERVICES__CRM__TARGET: http://crm:8000/openapi.json
      GQLMCP_SERVICES__CRM__INCLUDE: /customers*
      GQLMCP_SERVICES__SALES__TARGET: http://sales:8000/openapi.json
      GQLMCP_SERVICES__SALES__INCLUDE: /orders*
      GQLMCP_LINKS: >-
        {"type": "SalesOrder", "field": "account", "operation": "crm: get_customer",
        "arguments": {"customer_id": "customer_id"}}
    ports: ["127.0.0.1:8000:8000"]
    # Also makes the sidecar stop first, so that its last writes still find the services.
    depends_on: [crm, sales]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 40s
