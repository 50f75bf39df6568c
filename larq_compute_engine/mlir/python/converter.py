"""The conversion functions. Their first options are those of LCE 0.16."""

import numbers
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from larq_compute_engine.mlir import conversion
from larq_compute_engine.mlir.errors import ConversionError, ConversionWarning
from larq_compute_engine.mlir.frontends import formats, keras_model, saved_model, stock
from larq_compute_engine.mlir.options import Options
from larq_compute_engine.mlir.target import Target


def convert_keras_model(
    model: Any,
    *,
    inference_input_type: Any = np.float32,
    inference_output_type: Any = np.float32,
    target: str = "arm",
    experimental_default_int8_range: Sequence[float] | None = None,
    compatible: bool = False,
    pack_weights: bool = True,
    strict: bool = False,
    input_shapes: stock.Shapes | None = None,
) -> bytes:
    """Converts a Keras 2 or Keras 3 model to the bytes of a .tflite file.

    A `ConversionWarning` names each layer that looks binary but stays float.

    Args:
        model: The model. A batch size of None becomes 1.
        inference_input_type: float32 or int8, as a TensorFlow or NumPy type or a name.
        inference_output_type: The same, for the outputs.
        target: "arm" for any CPU, or "xcore".
        experimental_default_int8_range: (low, high) for tensors that were not trained with fake
            quantization. It makes the whole model int8 and inaccurate: use it to measure speed.
        compatible: Write only what LCE 0.16 runs correctly.
        pack_weights: Store binary weights as one bit each even in layers with real inputs. False
            suits microcontrollers, and also avoids BITWISE_XOR, which TFLite Micro lacks.
        strict: Raise an error instead of warning.
        input_shapes: A shape for each input, batch included, to fix dynamic dimensions.

    Raises:
        ValueError: The model or an option is invalid, or a request cannot be met.
    """
    options = _options(
        inference_input_type,
        inference_output_type,
        target,
        experimental_default_int8_range,
        compatible,
        pack_weights,
    )
    return _convert(keras_model.to_tflite(model, input_shapes), options, strict)


def convert_saved_model(
    saved_model_dir: str | os.PathLike[str],
    *,
    inference_input_type: Any = np.float32,
    inference_output_type: Any = np.float32,
    target: str = "arm",
    experimental_default_int8_range: Sequence[float] | None = None,
    compatible: bool = False,
    pack_weights: bool = True,
    strict: bool = False,
    input_shapes: stock.Shapes | None = None,
) -> bytes:
    """Converts a SavedModel with all its signatures. See `convert_keras_model` for the options."""
    options = _options(
        inference_input_type,
        inference_output_type,
        target,
        experimental_default_int8_range,
        compatible,
        pack_weights,
    )
    kind, folder = formats.detect(saved_model_dir)
    if kind is not formats.Format.SAVED_MODEL:
        raise ConversionError(f"{folder} is not a SavedModel; `lce convert` takes any model file")
    return _convert(saved_model.to_tflite(folder, input_shapes), options, strict)


def convert_tflite_model(
    model: bytes | bytearray | memoryview | str | os.PathLike[str],
    *,
    inference_input_type: Any = np.float32,
    inference_output_type: Any = np.float32,
    target: str = "arm",
    experimental_default_int8_range: Sequence[float] | None = None,
    compatible: bool = False,
    pack_weights: bool = True,
    strict: bool = False,
) -> bytes:
    """Converts a .tflite model, given as bytes or a path, without TensorFlow.

    Dynamic dimensions stay dynamic, and inputs and outputs that are already int8 stay int8. See
    `convert_keras_model` for the options.
    """
    options = _options(
        inference_input_type,
        inference_output_type,
        target,
        experimental_default_int8_range,
        compatible,
        pack_weights,
    )
    return _convert(formats.read_tflite(model), options, strict)


def _is_int8(option: str, given: Any) -> bool:
    name = getattr(given, "name", None) or getattr(given, "__name__", given)
    if name not in ("float32", "int8"):
        raise ConversionError(f"{option} must be float32 or int8, not {given!r}")
    return bool(name == "int8")


def _options(
    input_type: Any,
    output_type: Any,
    target: str,
    int8_range: Sequence[float] | None,
    compatible: bool,
    pack_weights: bool,
) -> Options:
    if target not in ("arm", "xcore"):
        raise ConversionError(f'target must be "arm" or "xcore", not {target!r}')
    default_range = None
    if int8_range is not None:
        if np.shape(int8_range) != (2,) or not all(isinstance(x, numbers.Real) for x in int8_range):
            raise ConversionError(f"the default int8 range must be (low, high), not {int8_range!r}")
        default_range = (float(int8_range[0]), float(int8_range[1]))
    return Options(
        Target(compatible, xcore=target == "xcore"),
        _is_int8("inference_input_type", input_type),
        _is_int8("inference_output_type", output_type),
        default_range,
        pack_weights,
    )


def _convert(data: bytes, options: Options, strict: bool) -> bytes:
    result = conversion.convert(data, options)
    if strict:
        result.report.require_no_problem()
    for problem in result.report.problems:
        warnings.warn(problem, ConversionWarning, stacklevel=3)
    return result.model
