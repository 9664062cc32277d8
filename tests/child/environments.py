"""Virtual environments for an app, made without an installer."""

import atexit
import shutil
import sysconfig
import tempfile
import venv
from functools import cache
from pathlib import Path


def environment(folder, packages=True):
    """Another environment than this one, with the same packages or with none."""
    venv.create(folder, symlinks=True)
    if packages:
        line = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
        (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(line)
    return folder


@cache
def twin():
    folder = Path(tempfile.mkdtemp(prefix="twin-"))
    atexit.register(shutil.rmtree, folder)
    return environment(folder)
