import os
import sys

import pytest

from tests.child.environments import twin

# The app of a test runs in the tests' own interpreter, whichever environment the shell has activated.
os.environ.pop("VIRTUAL_ENV", None)


@pytest.fixture(params=["own", pytest.param("child", marks=pytest.mark.heavy)])
def interpreter(request, monkeypatch):
    """Runs a test of the command once with the app in process, and once with it in a child."""
    monkeypatch.setenv("GQLMCP_PYTHON", str(twin()) if request.param == "child" else sys.executable)
