"""From a target, or an object given in Python, to the app."""

import inspect
from pathlib import Path
from types import ModuleType
from typing import Any

from fastapi import FastAPI
from starlette.applications import Starlette
from starlette.routing import Router

from gqlmcp.errors import TargetError
from gqlmcp.source.apps.wrappers import apps_inside
from gqlmcp.source.importing import import_attribute, import_from, run_user_code


def import_app(module: str, attribute: str, folder: Path, factory: bool) -> tuple[Any, Starlette, str]:
    """The outermost callable, the app inside it that has the routes, and a name for messages."""
    label = f"{module}:{attribute or _usual_attribute(module, folder, factory)}"
    found = import_attribute(label, folder)
    if factory:
        found = _call(found, label)
    return found, _routed(found, label), label


def given_app(given: Any, factory: bool) -> tuple[Any, Starlette, str]:
    """As `import_app`, for an object."""
    label = given.title if isinstance(given, FastAPI) else getattr(given, "__name__", "The given app")
    found = _call(given, label) if factory and _is_factory(given) else given
    return found, _routed(found, label), label


def _usual_attribute(name: str, folder: Path, factory: bool) -> str:
    module = import_from(name, folder)
    usual = ("create_app", "make_app") if factory else ("app", "api", *_apps_in(module))
    for attribute in usual:
        if callable(getattr(module, attribute, None)):
            return attribute
    raise TargetError(
        f"Found no FastAPI app in the module {name!r}. Name it as {name}:ATTRIBUTE, "
        "with --factory if that is a function that makes the app."
    )


def _apps_in(module: ModuleType) -> list[str]:
    return sorted(name for name, value in vars(module).items() if issubclass(type(value), FastAPI))


def _is_factory(found: Any) -> bool:
    """It can be called without arguments, which an ASGI app cannot, unless it takes `*args`."""
    if not _takes(found, 0):
        return False
    parameters = inspect.signature(found).parameters.values()
    return all(parameter.kind is not parameter.VAR_POSITIONAL for parameter in parameters)


def _takes(found: Any, arguments: int) -> bool:
    try:
        inspect.signature(found).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:
        # A compiled callable may have no signature. It is more likely a wrapper than a factory.
        return arguments > 0
    return True


def _call(factory: Any, label: str) -> Any:
    if not callable(factory) or (
        not inspect.isroutine(factory) and apps_inside(factory) and not _is_factory(factory)
    ):
        raise TargetError(
            f"{label} is a {type(factory).__name__} object, not a factory. Leave out --factory."
        )
    if inspect.iscoroutinefunction(factory):
        raise TargetError(f"{label} is async, and --factory needs a plain function that returns the app.")
    return run_user_code(factory, f"Calling {label}")


def _routed(found: Any, label: str) -> Starlette:
    if _is_factory(found):
        raise TargetError(f"{label} is not an app. If it is a function that makes one, add --factory.")
    if isinstance(found, Router):
        raise TargetError(f"{label} is a router. Name the FastAPI app that includes it.")
    apps = apps_inside(found) if _takes(found, 3) else []
    if len(apps) > 1:
        raise TargetError(
            f"{label} holds {len(apps)} apps, and gqlmcp cannot tell which requests go to which. "
            "Name one of them, or mount them in one FastAPI app."
        )
    if not apps:
        raise not_fastapi(found, label)
    return apps[0]


def not_fastapi(found: Any, label: str) -> TargetError:
    if isinstance(found, ModuleType) and (apps := _apps_in(found)):
        return TargetError(f"{label} is a module. Did you mean {found.__name__}:{apps[0]}?")
    return TargetError(
        f"{label} is not a FastAPI app and holds none (its type is {type(found).__name__}). "
        "Name a FastAPI app; for any other service, give the URL or file of its OpenAPI document."
    )
