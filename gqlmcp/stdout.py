"""Keeps standard output for the result."""

import os
import sys
from functools import cache
from typing import BinaryIO


@cache
def claim_stdout() -> BinaryIO:
    """The real standard output. From the first call on, whatever else is written there goes to stderr.

    The descriptor itself is swapped and never given back, since C code, subprocesses and exit handlers
    write to it too.
    """
    sys.stdout.flush()
    result = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return result


def discard_writes(file: BinaryIO) -> None:
    """After a failed write, since what is left in the buffer would fail again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())
