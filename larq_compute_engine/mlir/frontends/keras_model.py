"""A Keras 2 or Keras 3 model in memory, as a float .tflite."""

from typing import Any

from larq_compute_engine.mlir.analysis import graph
from larq_compute_engine.mlir.dialects import tfl
from larq_compute_engine.mlir.errors import ConversionError
from larq_compute_engine.mlir.flatbuffer.exporter import export_model
from larq_compute_engine.mlir.flatbuffer.importer import import_model
from larq_compute_engine.mlir.frontends import stock


def to_tflite(model: Any, input_shapes: stock.Shapes | None = None) -> bytes:
    """Traces one function, which is many times faster than going through a SavedModel."""
    tf = stock.require("tensorflow")
    if not (callable(model) and hasattr(model, "layers")):
        raise ConversionError(f"expected a Keras model, but got {type(model).__name__}")
    _check_precision(model)
    structure = _inputs(model, input_shapes)
    inputs = tf.nest.flatten(structure)
    names = [
        (getattr(each, "name", None) or f"input_{index}").partition(":")[0]
        for index, each in enumerate(inputs)
    ]
    keys: list[str] = []

    def forward(*tensors: Any) -> Any:
        outputs = model(tf.nest.pack_sequence_as(structure, list(tensors)), training=False)
        flat = tf.nest.flatten(outputs)
        keys[:] = sorted(outputs) if isinstance(outputs, dict) else _output_names(model)
        if len(set(keys)) != len(flat):
            keys[:] = [f"output_{index}" for index in range(len(flat))]
        return flat

    specs = stock.static_specs(inputs, names, input_shapes)
    function = tf.function(forward).get_concrete_function(*specs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    return _with_signature(stock.run(converter, [function]), names, keys)


def _output_names(model: Any) -> list[str]:
    return list(getattr(model, "output_names", None) or ())


def _check_precision(model: Any) -> None:
    for layer in (model, *model.layers):
        dtype = str(getattr(layer, "compute_dtype", None))
        if dtype in ("float16", "bfloat16"):
            raise ConversionError(
                f"layer '{layer.name}' computes in {dtype}; build the model with the float32 "
                "policy instead of mixed precision, and load the weights into it"
            )
        if layer is not model and hasattr(layer, "layers"):
            _check_precision(layer)


def _inputs(model: Any, shapes: stock.Shapes | None) -> Any:
    """Things with a shape and a dtype, nested as the model takes them."""
    if inputs := getattr(model, "inputs", None):
        nested = getattr(model, "_nested_inputs", getattr(model, "_inputs_struct", None))
        if nested is not None:
            return nested
        return inputs[0] if len(inputs) == 1 else inputs
    # A subclassed model knows its inputs only from having been called.
    if hasattr(model, "save_spec") and (called := model.save_spec()):
        return called[0][0]
    built = list((getattr(model, "_build_shapes_dict", None) or {}).values())
    known = shapes or [shape for shape in built[:1] if isinstance(shape, tuple)]
    if not known:
        raise ConversionError("the model's input is unknown: call it once, or give the input shape")
    specs = [stock.require("tensorflow").TensorSpec(shape) for shape in known]
    return specs[0] if len(specs) == 1 else specs


def _with_signature(data: bytes, inputs: list[str], outputs: list[str]) -> bytes:
    """Adds the signature that a SavedModel would have had."""
    module = import_model(data)
    signature = {
        "key": "serving_default",
        "order": 0,
        "inputs": [(name, index) for index, name in enumerate(inputs)],
        "outputs": [(name, index) for index, name in enumerate(outputs)],
    }
    main = graph.functions(module)[0]
    if (len(main.args), len(main.function_type.outputs)) != (len(inputs), len(outputs)):
        return data
    main.attributes["tfl.signatures"] = tfl.to_attribute([signature])
    return export_model(module)
