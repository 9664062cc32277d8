from pathlib import Path

from pydantic import Field

from gqlmcp.settings.limits import MIB
from gqlmcp.settings.section import Section


class TargetSettings(Section):
    """Target"""

    target: str | None = Field(None, description="module:attr, an OpenAPI URL or an OpenAPI file.")
    extra_document: tuple[str, ...] = Field(
        (), repr=False, description="Further OpenAPI URLs or files of the same service."
    )
    factory: bool = Field(False, description="Call the target to get the app.")
    app_dir: Path = Field(Path(), description="Look for the target's module in this folder.")
    python: Path | None = Field(
        None,
        description="The interpreter or virtual environment that runs the app. Unset, it is VIRTUAL_ENV "
        "or the project's .venv if that has FastAPI, else gqlmcp's own.",
    )
    lifespan: bool = Field(
        False, description="Let sdl, readiness and search start the app, to see the routes that it adds."
    )
    overlay: tuple[Path, ...] = Field(
        (), description="An OpenAPI Overlay file that corrects the target's document."
    )
    server_variable: tuple[str, ...] = Field(
        (), description="NAME=VALUE for a variable in the document's server URL."
    )
    document_wait: float = Field(30, ge=0, description="Seconds that serve waits for a document's URL.")
    reload_interval: float | None = Field(
        None, gt=0, description="Read the documents again after this many seconds, as SIGHUP does."
    )
    max_openapi_bytes: int = Field(
        128 * MIB, gt=0, description="Size of an OpenAPI document, with the files that it refers to."
    )
