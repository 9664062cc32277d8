"""The origin of a URL."""

from urllib.parse import urlsplit

DEFAULT_PORTS = {"http": 80, "https": 443}


def origin(url: str) -> str:
    """Scheme, host and port, as a browser writes them. Raises ValueError for what is no URL."""
    parts = urlsplit(url)
    return without_default_port(f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}")


def without_default_port(origin: str) -> str:
    port = DEFAULT_PORTS.get(origin.partition("://")[0])
    return origin.removesuffix(f":{port}") if port else origin
