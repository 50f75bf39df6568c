"""A SavedModel, with all its signatures, as a float .tflite."""

import tempfile
from pathlib import Path
from typing import Any

from larq_compute_engine.mlir.errors import ConversionError
from larq_compute_engine.mlir.frontends import stock


def to_tflite(folder: Path, input_shapes: stock.Shapes | None = None) -> bytes:
    """Saves the signatures again with static batches, which the stock converter cannot set."""
    tf = stock.require("tensorflow")
    try:
        loaded = tf.saved_model.load(str(folder))
    except Exception as error:
        raise ConversionError(f"cannot load {folder}: {stock.summary(error)}") from error
    if not loaded.signatures:
        raise ConversionError(f"{folder} has no signature; save it with `signatures=`")
    functions = {key: _static(tf, each, input_shapes) for key, each in loaded.signatures.items()}
    # Holding the variables alone spares saving every layer's functions again.
    holder = tf.Module()
    holder.kept = list({id(v): v for f in loaded.signatures.values() for v in f.variables}.values())
    with tempfile.TemporaryDirectory() as static:
        try:
            tf.saved_model.save(holder, static, signatures=functions)
        except (AssertionError, ValueError):  # It has other resources too, such as tables.
            tf.saved_model.save(loaded, static, signatures=functions)
        converter = tf.lite.TFLiteConverter.from_saved_model(static, signature_keys=list(functions))
        return stock.run(converter, functions.values())


def _static(tf: Any, signature: Any, shapes: stock.Shapes | None) -> Any:
    declared = dict(sorted(signature.structured_input_signature[1].items()))
    specs = stock.static_specs(list(declared.values()), list(declared), shapes)

    def call(*tensors: Any) -> Any:
        return signature(**dict(zip(declared, tensors, strict=True)))

    return tf.function(call, autograph=False).get_concrete_function(*specs)
