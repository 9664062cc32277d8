"""State that a test shares with its app, which may run in a child process."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

if "SHARED_STATE" not in os.environ:
    _folder = TemporaryDirectory()
    os.environ["SHARED_STATE"] = _folder.name


class SharedList(Sequence):
    def __init__(self, name):
        self._file = Path(os.environ["SHARED_STATE"], name)
        self._file.open("a").close()

    def append(self, line):
        with self._file.open("a") as file:
            file.write(f"{line}\n")

    def clear(self):
        self._file.write_text("")

    def __iter__(self):
        return iter(self._file.read_text().splitlines())

    def __getitem__(self, index):
        return list(iter(self))[index]

    def __len__(self):
        return sum(1 for _ in self)

    def __eq__(self, other):
        return list(iter(self)) == other

    def __repr__(self):
        return repr(list(iter(self)))


class SharedEvent:
    def __init__(self, name):
        file = Path(os.environ["SHARED_STATE"], name)
        self.set, self.is_set = file.touch, file.exists
        self.clear = lambda: file.unlink(missing_ok=True)
