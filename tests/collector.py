"""An OpenTelemetry collector for tests."""

from collections import defaultdict

from fastapi import FastAPI, Request


def otlp_collector():
    """The app, and the bodies that it has received for each signal."""
    app, bodies = FastAPI(), defaultdict(list)

    @app.post("/v1/{signal}")
    async def collect(signal: str, request: Request):
        bodies[signal].append(await request.body())

    return app, bodies
