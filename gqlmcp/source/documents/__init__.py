"""An OpenAPI document from a URL or a file, with its sibling files folded in."""

from contextlib import closing
from typing import Any
from urllib.parse import urljoin, urlsplit

from gqlmcp import jsonio
from gqlmcp.credentials import Credentials
from gqlmcp.errors import TargetError
from gqlmcp.redaction import Secrets
from gqlmcp.settings import Settings
from gqlmcp.source.documents.bundling import bundle
from gqlmcp.source.documents.parsing import parse
from gqlmcp.source.documents.reading import Folder, Reader
from gqlmcp.source.servers import base_path
from gqlmcp.source.targets import is_url

_PROSE = ("title", "summary", "description", "default", "example")


def load_document(target: str, settings: Settings, wait: bool) -> tuple[dict[str, Any], Reader]:
    reader: Reader
    if is_url(target):
        # Only this kind of target pays for importing an HTTP client.
        from gqlmcp.source.documents.fetching import Origin

        reader = Origin(target, settings, wait)
    else:
        reader = Folder(target, settings)
    credentials = Credentials(settings, settings.upstream, target if is_url(target) else None)
    with closing(reader):
        try:
            document = _checked(parse(reader.read_root(), reader.label), reader.label)
            bundle(document, reader, credentials.for_log)
        except TargetError as error:
            raise TargetError(credentials.for_log(str(error))) from None
        if is_url(target) and not settings.upstream:
            _drop_proxy_prefix(document, reader)
    if credentials.secrets is not None:
        _redact_prose(document, credentials.secrets)
    paths = document.get("paths") or {}
    if not isinstance(paths, dict) or "$ref" in paths:
        raise TargetError(f"{reader.label}: `paths` must map each path to its operations.")
    return document, reader


def _redact_prose(document: dict[str, Any], secrets: Secrets) -> None:
    """A service may write the credential that fetched its document into what the schema will show."""
    text = jsonio.dumps(document)
    pending: list[Any] = [document] if secrets.redact(text, is_data=True) != text else []
    while pending:
        node = pending.pop()
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            if isinstance(value, dict | list):
                pending.append(value)
            elif isinstance(value, str) and (key in _PROSE or (key == "$ref" and value[:1] != "#")):
                node[key] = secrets.redact_text(value, is_data=True)


def _drop_proxy_prefix(document: dict[str, Any], reader: Reader) -> None:
    """FastAPI names its root path as its server. Asked without the proxy, it serves nothing beneath that."""
    base, path = base_path(document), urlsplit(reader.url).path
    match document:
        case {
            "servers": [{"url": str(server)}, *others],
            "components": {"schemas": {"HTTPValidationError": _}},
        } if server.startswith("/") and not path.startswith(f"{base}/"):
            # A mounted app keeps the end of the root path, and its document is beneath that.
            ends = [base[index:] for index, character in enumerate(base) if character == "/"]
            kept = next((end for end in ends if path.startswith(f"{end}/")), "")
            try:
                reader.read(urljoin(reader.url, base + path.removeprefix(kept)))
            except TargetError:
                document["servers"] = [{"url": kept or "/"}, *others]


def _checked(document: Any, label: str) -> dict[str, Any]:
    keys = document if isinstance(document, dict) else {}
    if "swagger" in keys or "swaggerVersion" in keys:
        raise TargetError(
            f"{label} is a Swagger {keys.get('swagger') or keys.get('swaggerVersion')} document, and gqlmcp "
            "reads OpenAPI 3. Convert it, for example with swagger2openapi."
        )
    if "openapi" not in keys:
        found = f"It has the keys {', '.join(map(repr, list(keys)[:5]))}." if keys else "It has no keys."
        raise TargetError(
            f"{label} is not an OpenAPI document, which starts with a key such as `openapi: 3.1.0`. {found}"
        )
    # Unquoted in YAML, 3.0 is a number.
    keys["openapi"] = str(keys["openapi"]).strip()
    if keys["openapi"].partition(".")[0] != "3":
        raise TargetError(f"{label} is OpenAPI {keys['openapi']!r}, and gqlmcp reads 3.0, 3.1 and 3.2.")
    return keys
