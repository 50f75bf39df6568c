"""Tiny models for the tests of the native API and tools, with their answers from NumPy."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

CHANNELS = 32
SIZE = 6

_OPS = schema.BuiltinOperator
_TYPES = schema.TensorType


class Graph:
    def __init__(self):
        self.subgraph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self.subgraph], buffers=[schema.BufferT()]
        )

    def tensor(self, name: str, shape: Sequence[int], kind=_TYPES.FLOAT32, **fields: Any) -> int:
        self.subgraph.tensors.append(
            schema.TensorT(
                name=name,
                shape=[1 if size == -1 else size for size in shape],
                shapeSignature=list(shape) if -1 in shape else None,
                type=kind,
                **fields,
            )
        )
        return len(self.subgraph.tensors) - 1

    def constant(self, name: str, values) -> int:
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        kind = _TYPES.INT32 if values.dtype == np.int32 else _TYPES.FLOAT32
        return self.tensor(name, values.shape, kind, buffer=len(self.model.buffers) - 1)

    def op(self, code: int | str, inputs: list[int], output: int, **options: int) -> None:
        operator = schema.OperatorT(
            opcodeIndex=len(self.model.operatorCodes), inputs=inputs, outputs=[output]
        )
        name, number = (code, _OPS.CUSTOM) if isinstance(code, str) else (None, code)
        if options:
            operator.customOptions = list(flexbuffers.Dumps(options))
        self.model.operatorCodes.append(
            schema.OperatorCodeT(
                deprecatedBuiltinCode=min(number, 127), builtinCode=number, customCode=name
            )
        )
        self.subgraph.operators.append(operator)

    def finish(self, inputs: list[int], outputs: list[int]) -> bytes:
        self.subgraph.inputs, self.subgraph.outputs = inputs, outputs
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def _signs():
    """The 1×1 filters of both binary layers: [layer, output channel, input channel]."""
    return np.random.RandomState(0).choice([-1.0, 1.0], (2, CHANNELS, CHANNELS))


def binary(batch: int = 1, channels_in: int = CHANNELS) -> bytes:
    """Two binary layers, then the float ops ABS and CEIL. A `batch` of -1 is dynamic."""
    graph = Graph()
    shape = [batch, SIZE, SIZE, CHANNELS]
    image = value = graph.tensor("image", shape)
    for layer, signs in enumerate(_signs()):
        packed = graph.tensor(f"packed{layer}", [*shape[:3], 1], _TYPES.INT32)
        graph.op("LceQuantize", [value], packed)
        words = np.packbits(signs < 0, axis=-1, bitorder="little").view(np.int32)
        operands = [
            graph.constant(f"filter{layer}", words.reshape(CHANNELS, 1, 1, 1)),
            graph.constant(f"multiplier{layer}", np.full(CHANNELS, 0.5, np.float32)),
            graph.constant(f"bias{layer}", np.full(CHANNELS, 0.25, np.float32)),
        ]
        value = graph.tensor(f"layer{layer}", shape)
        graph.op(
            "LceBconv2d",
            [packed, *operands, -1],
            value,
            channels_in=channels_in,
            stride_height=1,
            stride_width=1,
            dilation_height_factor=1,
            dilation_width_factor=1,
            padding=1,
            pad_values=0,
            fused_activation_function=0,
        )
    magnitude = graph.tensor("magnitude", shape)
    graph.op(_OPS.ABS, [value], magnitude)
    result = graph.tensor("result", shape)
    graph.op(_OPS.CEIL, [magnitude], result)
    return graph.finish([image], [result])


def binary_answer(image):
    for signs in _signs():
        image = np.where(image < 0, -1.0, 1.0) @ signs.T * 0.5 + 0.25
    return np.ceil(np.abs(image))


def difference_and_product() -> bytes:
    """Outputs z - a and z * a of inputs z and a, which the signature lists the other way round."""
    graph = Graph()
    z, a, difference, product = (
        graph.tensor(f"{name}:0", [-1, 3]) for name in ("z", "a", "difference", "product")
    )
    graph.op(_OPS.SUB, [z, a], difference)
    graph.op(_OPS.MUL, [z, a], product)
    graph.model.signatureDefs = [
        schema.SignatureDefT(
            inputs=[schema.TensorMapT("a", a), schema.TensorMapT("z", z)],
            outputs=[schema.TensorMapT("p", product), schema.TensorMapT("q", difference)],
            signatureKey="serving_default",
        )
    ]
    return graph.finish([z, a], [difference, product])


def dequantize() -> bytes:
    """Turns four int8 values of scale 0.5 and zero point 3 into floats."""
    graph = Graph()
    quantization = schema.QuantizationParametersT(scale=[0.5], zeroPoint=[3])
    levels = graph.tensor("levels", [1, 4], _TYPES.INT8, quantization=quantization)
    values = graph.tensor("values", [1, 4])
    graph.op(_OPS.DEQUANTIZE, [levels], values)
    return graph.finish([levels], [values])


def unknown_op() -> bytes:
    graph = Graph()
    before, after = graph.tensor("before", [1, 4]), graph.tensor("after", [1, 4])
    graph.op("Frobnicate", [before], after)
    return graph.finish([before], [after])


def write_all(folder: Path) -> None:
    """Writes the files that model_test.cc reads."""
    images = np.random.RandomState(1).normal(size=(3, SIZE, SIZE, CHANNELS)).astype(np.float32)
    files = {
        "binary.tflite": binary(batch=-1),
        "binary.input": images.tobytes(),
        "binary.answer": binary_answer(images).astype(np.float32).tobytes(),
        "dequantize.tflite": dequantize(),
        "difference_and_product.tflite": difference_and_product(),
        "faulty.tflite": binary(channels_in=777),
        "fixed_batch.tflite": binary(),
        "unknown_op.tflite": unknown_op(),
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
