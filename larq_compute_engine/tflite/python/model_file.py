"""Reads a .tflite model, and says what a file is instead when it is not one."""

import os
from pathlib import Path

from larq_compute_engine.errors import ModelError

ModelSource = bytes | bytearray | memoryview | str | os.PathLike[str]

# What the offsets of a flatbuffer can address.
MAX_MODEL_BYTES = (1 << 31) - 1

_CONVERT_FIRST = "convert it first with `lce convert`"
_OTHER_FORMATS = {
    b"\x89hdf": f"it is a Keras HDF5 file; {_CONVERT_FIRST}",
    b"pk\x03\x04": f"it is a ZIP archive; if it is a .keras model, {_CONVERT_FIRST}",
    b"version https://git-lfs": "it is a Git LFS pointer; fetch the model with `git lfs pull`",
    b"<!doctype html": "it is an HTML page; download the raw file",
    b"<html": "it is an HTML page; download the raw file",
    b"\x93numpy": "it is a NumPy array",
}


def read_model(source: ModelSource) -> bytes:
    """Returns the model's bytes. A file is copied, not mapped, so it may be replaced later."""
    if isinstance(source, bytes | bytearray | memoryview):
        _check_size("the model", memoryview(source).nbytes)
        name, data = "the model", bytes(source)
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.name == "saved_model.pb" or (path / "saved_model.pb").is_file():
            raise ModelError(f"{path} is a SavedModel, not a .tflite file; {_CONVERT_FIRST}")
        _check_size(str(path), path.stat().st_size)
        name, data = str(path), path.read_bytes()
    else:
        raise TypeError(
            f"expected a .tflite model as bytes or a path, not {type(source).__name__}; "
            "convert a Keras model with convert_keras_model()"
        )
    if data[4:8] != b"TFL3":
        raise ModelError(f"{name} is not a .tflite file: {_identify(data)}")
    return data


def _check_size(name: str, size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise ModelError(f"{name} has {size:,} bytes; the limit is {MAX_MODEL_BYTES:,}")


def _identify(data: bytes) -> str:
    if not data:
        return "it is empty"
    start = data[:256].lstrip().lower()
    matches = (cause for prefix, cause in _OTHER_FORMATS.items() if start.startswith(prefix))
    return next(matches, "it lacks the identifier TFL3")
