"""The garbage collector while a process starts. Both processes use this."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_LOADING_THRESHOLD = 999_983
"""A number that no app would choose, so that it shows afterwards whether the app set its own."""


@contextmanager
def fewer_collections() -> Iterator[None]:
    """Loading makes little garbage, and many objects that live for good. No collection need scan those."""
    usual = gc.get_threshold()
    gc.set_threshold(_LOADING_THRESHOLD)
    try:
        yield
        gc.freeze()
    finally:
        if gc.get_threshold()[0] == _LOADING_THRESHOLD:  # Else the app has chosen its own.
            gc.set_threshold(*usual)
