"""Tells model formats apart by content, and names what a file is when it is none of them."""

import enum
import os
from pathlib import Path

from larq_compute_engine.mlir.errors import ConversionError
from larq_compute_engine.mlir.flatbuffer.importer import is_tflite

_SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")


class Format(enum.Enum):
    TFLITE = enum.auto()
    HDF5 = enum.auto()
    KERAS_ARCHIVE = enum.auto()
    SAVED_MODEL = enum.auto()


def detect(given: str | os.PathLike[str]) -> tuple[Format, Path]:
    """The format, and the path to load it from."""
    path = Path(given)
    if path.is_dir():
        if any((path / name).is_file() for name in _SAVED_MODEL_FILES):
            return Format.SAVED_MODEL, path
        raise ConversionError(f"{path} is a folder with no saved_model.pb in it")
    with path.open("rb") as file:
        start = file.read(256)
    if is_tflite(start):
        return Format.TFLITE, path
    if start.startswith(b"\x89HDF\r\n\x1a\n"):
        return Format.HDF5, path
    if start.startswith(b"PK\x03\x04"):
        return Format.KERAS_ARCHIVE, path
    if path.name in _SAVED_MODEL_FILES and start:
        return Format.SAVED_MODEL, path.parent
    raise ConversionError(f"{path} is {describe(start)}")


def describe(start: bytes) -> str:
    """What a file that is not a model seems to be, from its first bytes."""
    text = start[:256].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if not start:
        return "empty"
    if text.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer, not the model itself; run `git lfs pull`"
    if text.startswith((b"<!doctype", b"<html")):
        return "an HTML page, not a model; download the raw file"
    if start.startswith(b"\x1f\x8b"):
        return "compressed with gzip; unpack it first"
    return "not a .tflite, .h5, .keras or SavedModel file"


def read_tflite(source: bytes | bytearray | memoryview | str | os.PathLike[str]) -> bytes:
    """The bytes of a .tflite model that is given as bytes or as a path."""
    if isinstance(source, bytes | bytearray | memoryview):
        if not is_tflite(data := bytes(source)):
            raise ConversionError(f"the data is not a .tflite model: it is {describe(data)}")
        return data
    kind, path = detect(source)
    if kind is not Format.TFLITE:
        raise ConversionError(f"{path} is not a .tflite file; convert it with `lce convert`")
    return path.read_bytes()
