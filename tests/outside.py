"""Where the heavy tier finds what `.ci/run` installs. A test skips when its part is missing."""

import os
from pathlib import Path

import pytest


def _folder(variable, *parts):
    root = os.environ.get(variable)
    if not root or not Path(root, *parts).exists():
        pytest.skip(f"needs {'/'.join((f'${variable}', *parts))}")
    return Path(root, *parts)


def public_data(*parts):
    """The public OpenAPI examples and RestBench."""
    return _folder("PUBLIC_DATA", *parts)


def installed(*parts):
    """`env-NAME` (a virtual environment), `npm/node_modules`, `node/bin`, `gitea` or `fastapi/docs_src`."""
    return _folder("HEAVY_TOOLS", *parts)
