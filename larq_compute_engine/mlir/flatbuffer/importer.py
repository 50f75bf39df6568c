"""Reads a .tflite file into the tfl dialect: a function for each subgraph, in order."""

import math
import struct
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from xdsl.dialects import builtin, func
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from larq_compute_engine.mlir.dialects import tfl, types
from larq_compute_engine.mlir.errors import ConversionError
from larq_compute_engine.mlir.flatbuffer import options, tensors
from larq_compute_engine.mlir.flatbuffer.tensors import listed

IDENTIFIER = b"TFL3"
_OP_NAMES = {code: name for name, code in tfl.BUILTIN_CODES.items()}
# What reading past the end of a buffer, or following a wild offset, raises.
_CORRUPTION = (struct.error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_MAX_RANK = 32


def is_tflite(data: bytes) -> bool:
    return data[4:8] == IDENTIFIER


def import_model(data: bytes) -> builtin.ModuleOp:
    if not is_tflite(data):
        raise ConversionError("not a .tflite model: the identifier TFL3 is missing")
    try:
        return _read_model(data)
    except ConversionError:
        raise
    except (*_CORRUPTION, VerifyException) as error:
        raise ConversionError(f"the .tflite model is truncated or corrupt ({error})") from error


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")


class _Bounded(np.ndarray[Any, Any]):
    """A view of a file that refuses a string which runs past the end, where bytes would cut it."""

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice) and (index.stop or 0) >= len(self):
            raise IndexError("a string lies past the end of the file")
        return np.asarray(self)[index]


def _read_model(data: bytes) -> builtin.ModuleOp:
    model = schema.ModelT.InitFromPackedBuf(np.frombuffer(data, np.uint8).view(_Bounded))
    if not model.subgraphs:
        raise ConversionError("the .tflite model has no subgraph")
    if model.externalBuffers:
        raise ConversionError("the model keeps its weights in other files; export it as one file")
    reader = _Reader(data, model)
    functions = [reader.function(index) for index in range(len(model.subgraphs))]
    metadata = [
        {"name": _text(entry.name), "data": reader.buffer(entry.buffer).hex()}
        for entry in model.metadata or ()
    ]
    attributes = {"tfl.description": _text(model.description), "tfl.metadata": metadata}
    return builtin.ModuleOp(
        [*functions], {key: tfl.to_attribute(value) for key, value in attributes.items() if value}
    )


class _Reader:
    def __init__(self, data: bytes, model: Any) -> None:
        self._data, self._model = data, model
        self._buffers: dict[int, bytes] = {}

    def buffer(self, index: int) -> bytes:
        if index not in self._buffers:
            entry = self._model.buffers[index]
            inline = b"" if entry.data is None else entry.data.tobytes()
            self._buffers[index] = self.outside(entry.offset, entry.size) or inline
        return self._buffers[index]

    def outside(self, offset: int, size: int) -> bytes:
        """Data that large models keep after the flatbuffer."""
        if offset > 1 and offset + size > len(self._data):
            raise IndexError("a buffer lies past the end of the file")
        return self._data[offset : offset + size] if offset > 1 else b""

    def function(self, index: int) -> func.FuncOp:
        graph = self._model.subgraphs[index]
        body = _Body(self, graph)
        for operator in graph.operators or ():
            body.add(operator, self._model.operatorCodes[operator.opcodeIndex])
        inputs, outputs = listed(graph.inputs), listed(graph.outputs)
        results = [body.value(output) for output in outputs]
        body.block.add_op(func.ReturnOp(*results))
        # Signatures refer to inputs and outputs by position, which no pass changes.
        signatures = [
            {
                "key": _text(signature.signatureKey),
                "order": order,
                "inputs": _positions(signature.inputs, inputs),
                "outputs": _positions(signature.outputs, outputs),
            }
            for order, signature in enumerate(self._model.signatureDefs or ())
            if signature.subgraphIndex == index
        ]
        function = func.FuncOp(
            f"subgraph{index}" if index else "main",
            (body.block.arg_types, [result.type for result in results]),
            Region(body.block),
            None if signatures or index == 0 else "private",
        )
        for key, indices in (("arg_attrs", inputs), ("res_attrs", outputs)):
            if indices:
                function.properties[key] = tfl.to_attribute(map(body.describe, indices))
        function.attributes[tfl.NAME] = builtin.StringAttr(_text(graph.name))
        if signatures:
            function.attributes["tfl.signatures"] = tfl.to_attribute(signatures)
        return function


def _positions(entries: list[Any] | None, indices: list[int]) -> list[tuple[str, int]]:
    return [(_text(entry.name), indices.index(entry.tensorIndex)) for entry in entries or ()]


class _Body:
    def __init__(self, reader: _Reader, graph: Any) -> None:
        self._reader = reader
        self._tensors = dict(enumerate(graph.tensors or ()))
        inputs = listed(graph.inputs)
        self.block = Block(arg_types=[self._type(index) for index in inputs])
        self._values: dict[int, SSAValue] = dict(zip(inputs, self.block.args, strict=True))

    def _name(self, index: int) -> str:
        return _text(self._tensors[index].name)

    def _type(self, index: int, constant: bool = False) -> types.Tensor:
        if len(listed(self._tensors[index].shape)) > _MAX_RANK:
            raise ValueError(f"tensor {index} has more than {_MAX_RANK} dimensions")
        if constant and min(listed(self._tensors[index].shape), default=0) < 0:
            raise ValueError(f"constant tensor {index} has a negative dimension")
        return tensors.read_type(self._tensors[index], constant)

    def describe(self, index: int) -> dict[str, Any]:
        """The attributes of an input or output."""
        described: dict[str, Any] = {tfl.NAME: self._name(index)}
        shape = listed(self._tensors[index].shape)
        if shape != [abs(size) for size in types.shape(self._type(index))]:
            described["tfl.default_shape"] = shape
        return described

    def value(self, index: int) -> SSAValue:
        if index not in self._values:
            op = self._source(index)
            self.block.add_op(op)
            self._values[index] = op.results[0]
        return self._values[index]

    def _source(self, index: int) -> Operation:
        """The op for a tensor that no operator has written."""
        if index == -1:
            return tfl.NoValueOp.create(result_types=[builtin.NoneType()])
        tensor = self._tensors[index]
        data = self._reader.buffer(tensor.buffer)
        result = self._type(index, constant=bool(data))
        op: Operation = tfl.UninitializedOp.create(result_types=[result])
        if data:
            stored = types.tensor(types.shape(result), types.storage(result))
            if (dtype := types.dtype(result)) is None or tensor.sparsity:
                stored = types.type_of(np.frombuffer(data, np.uint8))
            elif len(data) < (size := math.prod(types.shape(result)) * dtype.itemsize):
                raise ValueError(f"tensor {index} needs {size} bytes, but has {len(data)}")
            else:
                data = data[:size]
            value = tfl.dense(data, stored)
            op = tfl.ConstOp.create(properties={"value": value}, result_types=[result])
        tfl.set_names(op, [self._name(index)])
        return op

    def add(self, operator: Any, code: Any) -> None:
        number = max(code.builtinCode, code.deprecatedBuiltinCode)
        if number not in _OP_NAMES:
            raise ConversionError(f"builtin operator {number} is newer than the installed LiteRT")
        name, outputs = _OP_NAMES[number], listed(operator.outputs)
        intermediates = listed(operator.intermediates)
        operands = [self.value(index) for index in listed(operator.inputs) + intermediates]
        if written := self._values.keys() & outputs:
            raise ValueError(f"tensor {min(written)} is written twice, or after it is read")
        custom = self._reader.outside(
            operator.largeCustomOptionsOffset, operator.largeCustomOptionsSize
        ) or bytes(listed(operator.customOptions))
        attributes = {
            "version": code.version if code.version != 1 else None,
            "custom_code": _text(code.customCode),
            "custom_options": custom.hex(),
            "intermediates": len(intermediates),
            "mutating_inputs": listed(operator.mutatingVariableInputs),
        }
        op = tfl.OPS[name].create(
            operands=operands,
            result_types=[self._type(index) for index in outputs],
            properties=options.read(name, operator),
            attributes={key: tfl.to_attribute(value) for key, value in attributes.items() if value},
        )
        tfl.set_names(op, [self._name(index) for index in outputs])
        self.block.add_op(op)
        self._values.update(zip(outputs, op.results, strict=True))
