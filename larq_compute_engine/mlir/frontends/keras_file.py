"""Loads .h5 and .keras files with whichever Keras wrote them."""

import json
import re
import runpy
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from larq_compute_engine.mlir.errors import ConversionError
from larq_compute_engine.mlir.frontends import stock
from larq_compute_engine.mlir.frontends.formats import Format

_UNKNOWN_OBJECT = re.compile(
    r"(?:Unknown [\w ]+:|Could not locate \w+|Cannot deserialize object of type) ['`]?([\w>.]*\w)"
)


def load(path: Path, kind: Format, custom_objects: Sequence[Path], allow_lambda: bool) -> Any:
    """`custom_objects` are Python files that define the model's own layers and functions."""
    version, config = _read_hdf5(path) if kind is Format.HDF5 else _read_archive(path)
    if not allow_lambda and (name := next(_embedded_code(config), None)):
        raise ConversionError(
            f"{path} has a Lambda layer ('{name}'), and loading it runs code from the file; "
            "if you trust the file, pass --allow-lambda"
        )
    stock.require("tensorflow")
    if version.startswith("3"):
        keras = stock.require("keras")
    else:
        keras = stock.require("tf_keras")
        stock.require("larq")  # Importing it registers its layers.
    objects = {
        name: value
        for source in custom_objects
        for name, value in runpy.run_path(str(source)).items()
        if callable(value) and not name.startswith("__")
    }
    # Keras goes by the extension, which need not be right.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "model.h5" if kind is Format.HDF5 else "model.keras")
        shutil.copyfile(path, copy)
        try:
            return keras.models.load_model(
                str(copy), custom_objects=objects, compile=False, safe_mode=not allow_lambda
            )
        except Exception as error:
            if unknown := _UNKNOWN_OBJECT.search(str(error)):
                raise ConversionError(
                    f"{path} uses the custom object '{unknown[1]}'; name the Python file that "
                    "defines it with --custom-objects"
                ) from error
            raise ConversionError(f"cannot load {path}: {stock.summary(error)}") from error


def _read_hdf5(path: Path) -> tuple[str, Any]:
    try:
        with stock.require("h5py").File(path, "r") as file:
            version, config = (file.attrs.get(key) for key in ("keras_version", "model_config"))
    except OSError as error:
        raise ConversionError(f"{path} is truncated or corrupt ({error})") from error
    if config is None:
        raise ConversionError(
            f"{path} holds only weights; build the model, load them, and save it with model.save()"
        )
    return version.decode() if isinstance(version, bytes) else str(version), json.loads(config)


def _read_archive(path: Path) -> tuple[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            version = json.loads(archive.read("metadata.json")).get("keras_version", "")
            return str(version), json.loads(archive.read("config.json"))
    except zipfile.BadZipFile as error:
        raise ConversionError(f"{path} is truncated or corrupt ({error})") from error
    except KeyError as error:
        raise ConversionError(f"{path} is a zip file, but not a .keras model; unpack it") from error


def _embedded_code(config: Any) -> Iterator[str]:
    """The names of the Lambda layers, and other serialised functions, in a configuration."""
    if isinstance(config, dict):
        if config.get("class_name") in ("Lambda", "__lambda__"):
            inner = config.get("config")
            yield str(inner.get("name", "lambda")) if isinstance(inner, dict) else "lambda"
        config = list(config.values())
    for item in config if isinstance(config, list) else ():
        yield from _embedded_code(item)
