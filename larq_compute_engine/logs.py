"""Keeps the start-up chatter of TensorFlow and LiteRT off the terminal."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def hidden_logs() -> Iterator[None]:
    """Discards the whole process's stderr, so it suits programs and not library calls.

    Some of these logs come from C++ and have no switch. Errors are raised, so none is lost.
    """
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as sink:
            os.dup2(sink.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, 2)
        os.close(saved)
