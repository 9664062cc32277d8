# Alone, beside a service:  docker build -t gqlmcp .
# On the app's own image:   docker build -t myapp-mcp --build-arg BASE_IMAGE=myapp .
ARG BASE_IMAGE=python:3.13-slim
FROM ${BASE_IMAGE}

# "[otel]" adds OpenTelemetry export.
ARG EXTRAS=""
ARG RUN_AS=10001:10001

USER 0
COPY pyproject.toml README.md /tmp/src/
COPY gqlmcp /tmp/src/gqlmcp
# All goes under /opt/gqlmcp, so no package of the app changes. If no Python here is new enough, uv fetches one.
RUN python -m venv /tmp/uv \
    && /tmp/uv/bin/pip install --no-cache-dir 'uv>=0.8' \
    && export UV_NO_CACHE=1 UV_PYTHON_INSTALL_DIR=/opt/gqlmcp/python \
    && /tmp/uv/bin/uv venv --no-project --python '>=3.11' /opt/gqlmcp/env \
    && /tmp/uv/bin/uv --directory /tmp/src pip install --compile-bytecode --python /opt/gqlmcp/env ".${EXTRAS}" \
    && rm -r /tmp/src /tmp/uv

# An imported app runs in the image's own `python`.
ENV GQLMCP_HOST=0.0.0.0 \
    GQLMCP_PYTHON=python \
    FASTMCP_HOME=/tmp/fastmcp
USER ${RUN_AS}
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s CMD ["/opt/gqlmcp/env/bin/python", "-I", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.getenv('GQLMCP_PORT', 8000))); c.request('GET', '/_gqlmcp/ready'); raise SystemExit(c.getresponse().status != 200)"]
# -I keeps the app's PYTHONPATH and folder out of gqlmcp's own imports.
ENTRYPOINT ["/opt/gqlmcp/env/bin/python", "-I", "-m", "gqlmcp"]
CMD ["serve"]
