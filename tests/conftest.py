import os
import sys
from contextlib import ExitStack

import pytest

from tests.child.environments import twin
from tests.child.threaded import relayed

# The app of a test runs in the tests' own interpreter, whichever environment the shell has activated.
os.environ.pop("VIRTUAL_ENV", None)


@pytest.fixture(params=["own", pytest.param("child", marks=pytest.mark.heavy)])
def interpreter(request, monkeypatch):
    """Runs a test of the command once with the app in process, and once with it in a child."""
    monkeypatch.setenv("GQLMCP_PYTHON", str(twin()) if request.param == "child" else sys.executable)


@pytest.fixture(params=["in-process", pytest.param("relayed", marks=pytest.mark.heavy)])
def imported(request):
    """Makes a target of an app object: itself, or the same behind the child's relay."""
    with ExitStack() as stack:
        yield lambda app: stack.enter_context(relayed(app)) if request.param == "relayed" else app
