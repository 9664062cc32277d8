"""An OpenAPI 3 document from a URL or a file: corrected, with its sibling files folded in, and converted."""

from contextlib import closing
from typing import Any
from urllib.parse import urljoin, urlsplit

from gqlmcp import jsonio
from gqlmcp.credentials import Credentials, without_secrets
from gqlmcp.errors import TargetError
from gqlmcp.origins import origin
from gqlmcp.redaction import Secrets
from gqlmcp.settings import Settings
from gqlmcp.source.documents.bundling import bundle
from gqlmcp.source.documents.parsing import parse
from gqlmcp.source.documents.reading import Folder, Reader
from gqlmcp.source.documents.swagger import from_swagger
from gqlmcp.source.servers import base_path
from gqlmcp.source.targets import is_document, is_url

_PROSE = ("title", "summary", "description", "default", "example")


def load_document(target: str, settings: Settings, wait: bool) -> tuple[dict[str, Any], Reader]:
    """With the further documents that the settings name. An overlay then corrects them as one."""
    if not settings.extra_document:
        return _load_one(target, settings, wait)
    from gqlmcp.source.documents.joining import joined

    _check_further(target, settings)
    plain = settings.model_copy(update={"overlay": ()})
    loaded = [_load_one(each, plain, wait) for each in (target, *settings.extra_document)]
    document = joined([(reader.label, part) for part, reader in loaded])
    if settings.overlay:
        from gqlmcp.source.documents.overlays import overlaid

        document = overlaid(document, settings)
    return document, loaded[0][1]


def _check_further(target: str, settings: Settings) -> None:
    for each in settings.extra_document:
        if not is_document(each):
            raise TargetError(f"{each!r} is no OpenAPI URL or file, and only those can be listed together.")
        # Without --upstream the fixed headers go wherever a document is.
        if is_url(each) and not settings.upstream and not (is_url(target) and origin(each) == origin(target)):
            raise TargetError(
                f"{without_secrets(each)} is not on the host of the first document. "
                "Say where the calls go with --upstream, or make it a service of its own."
            )


def _load_one(target: str, settings: Settings, wait: bool) -> tuple[dict[str, Any], Reader]:
    credentials = Credentials(settings, settings.upstream, target if is_url(target) else None)
    reader: Reader
    if is_url(target):
        # Only this kind of target pays for importing an HTTP client.
        from gqlmcp.source.documents.fetching import Origin

        reader = Origin(target, settings, wait, credentials.token)
    else:
        reader = Folder(target, settings)
    with closing(reader):
        try:
            document = _checked(parse(reader.read_root(), reader.label), reader.label)
            if settings.overlay:
                from gqlmcp.source.documents.overlays import overlaid

                document = _checked(overlaid(document, settings), reader.label)
            bundle(document, reader, credentials.for_log)
        except TargetError as error:
            raise type(error)(credentials.for_log(str(error))) from None
        if is_url(target) and not settings.upstream:
            _drop_proxy_prefix(document, reader)
    paths = document.get("paths") or {}
    if not isinstance(paths, dict) or "$ref" in paths:
        raise TargetError(f"{reader.label}: `paths` must map each path to its operations.")
    if "openapi" not in document:
        document = from_swagger(document, reader.label)
    if credentials.secrets is not None:
        _redact_prose(document, credentials.secrets)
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
    if "openapi" not in keys and ("swagger" in keys or "swaggerVersion" in keys):
        version = str(keys.get("swagger", keys.get("swaggerVersion"))).strip()
        if version.partition(".")[0] != "2":
            raise TargetError(f"{label} is Swagger {version!r}, and gqlmcp reads 2.0. Convert it to that.")
        return keys
    if "overlay" in keys and "openapi" not in keys:
        raise TargetError(
            f"{label} is an overlay. Give it with --overlay, beside the document's URL or file."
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
