"""An on-disk cache of slow-to-make files, which several processes can fill at once."""

import fcntl
from collections.abc import Callable
from pathlib import Path

from tools.support import host


def directory() -> Path:
    """Where the benchmarks keep their files; deleting it is always safe."""
    return host.cache_dir() / "benchmarks"


def fill(path: Path, write: Callable[[Path], object]) -> Path:
    """Returns `path`, first having `write` make it if nobody has.

    `write` gets a temporary name with the same suffix, so `path` is complete whenever it exists.
    A second process that wants the same file waits for the first.
    """
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            partial = path.with_name(f".partial.{path.name}")
            try:
                write(partial)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    return path
