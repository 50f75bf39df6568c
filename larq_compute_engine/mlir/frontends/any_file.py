"""Any model file as a .tflite, for the commands."""

import os
from collections.abc import Sequence
from pathlib import Path

from larq_compute_engine.mlir.errors import ConversionError
from larq_compute_engine.mlir.frontends import formats, keras_file, keras_model, saved_model, stock
from larq_compute_engine.mlir.frontends.formats import Format


def to_tflite(
    source: Path,
    input_shapes: stock.Shapes | None = None,
    custom_objects: Sequence[Path] = (),
    allow_lambda: bool = False,
) -> bytes:
    kind, path = formats.detect(source)
    if kind is Format.TFLITE:
        if input_shapes is not None:
            raise ConversionError("a .tflite file's input shapes cannot be changed")
        return path.read_bytes()
    # TensorFlow reads these when it is imported. Larq needs the first; Keras 3 ignores it.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if kind is Format.SAVED_MODEL:
        return saved_model.to_tflite(path, input_shapes)
    model = keras_file.load(path, kind, custom_objects, allow_lambda)
    return keras_model.to_tflite(model, input_shapes)
