"""Writing files so that a failure loses nothing."""

import os
import secrets
import shutil
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], data: bytes | bytearray | memoryview) -> None:
    """Writes all of `data` to `path`, or leaves whatever was there untouched.

    A symbolic link is followed, and an existing file keeps its permissions.
    """
    given = Path(path)
    if given.exists() and not given.is_file():
        given.write_bytes(data)  # A pipe or a device must not be replaced.
        return
    target = given.resolve()
    temporary = target.with_name(f".lce-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        # Name the file that was asked for, not the temporary one.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        if temporary.exists():
            temporary.unlink()
