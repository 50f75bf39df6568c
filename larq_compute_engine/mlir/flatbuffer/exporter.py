"""Writes the tfl dialect as a .tflite file. Equal modules give equal bytes."""

from typing import Any

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from xdsl.dialects import builtin, func
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.dialects import tfl, types
from larq_compute_engine.mlir.errors import ConversionError
from larq_compute_engine.mlir.flatbuffer import options, tensors
from larq_compute_engine.mlir.flatbuffer.importer import IDENTIFIER

_SCHEMA_VERSION = 3
_ALIGNMENT = 16
_MAX_BYTES = 2**31 - 2**24
# This metadata lists tensors by index, and export numbers them afresh.
_STALE_METADATA = "OfflineMemoryAllocation"


class _AlignedBuffer:
    """Stands in for the schema's BufferT, which aligns data to only 4 bytes."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def Pack(self, builder: Any) -> Any:
        if self._data:
            builder.Prep(_ALIGNMENT, len(self._data))
            vector = builder.CreateByteVector(self._data)
        schema.BufferStart(builder)
        if self._data:
            schema.BufferAddData(builder, vector)
        return schema.BufferEnd(builder)


def export_model(module: builtin.ModuleOp) -> bytes:
    writer = _Writer()
    functions = [op for op in module.ops if isinstance(op, func.FuncOp)]
    if not functions:
        raise ConversionError("the module has no function to export")
    model = schema.ModelT(version=_SCHEMA_VERSION, description=tfl.get(module, "tfl.description"))
    model.subgraphs = [writer.subgraph(function) for function in functions]
    model.signatureDefs = _signatures(functions, model.subgraphs)
    model.metadata = [
        schema.MetadataT(entry["name"], writer.buffer(bytes.fromhex(entry["data"])))
        for entry in tfl.get(module, "tfl.metadata", ())
        if entry["name"] != _STALE_METADATA
    ]
    model.operatorCodes = [
        schema.OperatorCodeT(min(code, 127), custom, version, code)
        for code, custom, version in writer.codes
    ]
    model.buffers = [_AlignedBuffer(data) for data in writer.buffers]
    size = sum(map(len, writer.buffers))
    if size > _MAX_BYTES:
        raise ConversionError(f"the model's {size} bytes of weights exceed a flatbuffer's 2 GB")
    builder = flatbuffers.Builder(size + 2**20)
    builder.Finish(model.Pack(builder), IDENTIFIER)
    return bytes(memoryview(builder.Bytes)[builder.Head() :])


def _signatures(functions: list[func.FuncOp], graphs: list[Any]) -> list[Any]:
    found = []
    for index, (function, graph) in enumerate(zip(functions, graphs, strict=True)):
        for entry in tfl.get(function, "tfl.signatures", ()):
            inputs = [schema.TensorMapT(name, graph.inputs[i]) for name, i in entry["inputs"]]
            outputs = [schema.TensorMapT(name, graph.outputs[i]) for name, i in entry["outputs"]]
            signature = schema.SignatureDefT(inputs, outputs, entry["key"], index)
            found.append((entry["order"], signature))
    return [signature for _, signature in sorted(found, key=lambda pair: pair[0])]


class _Writer:
    def __init__(self) -> None:
        self.buffers: dict[bytes, int] = {b"": 0}
        self.codes: dict[tuple[int, str | None, int], int] = {}
        self._tensors: list[Any] = []
        self._indices: dict[SSAValue, int] = {}

    def buffer(self, data: bytes) -> int:
        return self.buffers.setdefault(data, len(self.buffers))

    def subgraph(self, function: func.FuncOp) -> Any:
        self._tensors, self._indices = [], {}
        graph = schema.SubGraphT(name=tfl.get(function, tfl.NAME, function.sym_name.data))
        graph.inputs = [self._index(argument) for argument in function.args]
        *body, terminator = function.body.block.ops
        sources = (tfl.ConstOp, tfl.NoValueOp, tfl.UninitializedOp)
        graph.operators = [self._operator(op) for op in body if not isinstance(op, sources)]
        graph.outputs = [self._index(value) for value in terminator.operands]
        graph.tensors = self._tensors
        # Inputs come last, so that one which is also an output keeps its own name.
        for key, indices in (("res_attrs", graph.outputs), ("arg_attrs", graph.inputs)):
            for index, described in zip(indices, tfl.get(function, key, ()), strict=False):
                tensor = self._tensors[index]
                tensor.name = described.get(tfl.NAME) or tensor.name
                if tensor.shapeSignature:
                    sizes = described.get("tfl.default_shape", tensor.shape)
                    pairs = zip(tensor.shapeSignature, sizes, strict=True)
                    tensor.shape = [size if known < 0 else known for known, size in pairs]
        return graph

    def _index(self, value: SSAValue) -> int:
        if not types.is_tensor(value):
            return -1
        if value not in self._indices:
            self._indices[value] = len(self._tensors)
            tensor = tensors.write_type(types.as_tensor(value))
            tensor.name = tfl.name_of(value) or f"lce_{len(self._tensors)}"
            if isinstance(value.owner, tfl.ConstOp):
                tensor.buffer = self.buffer(_data(value.owner))
            self._tensors.append(tensor)
        return self._indices[value]

    def _operator(self, op: Operation) -> Any:
        if op.name not in tfl.BUILTIN_CODES:
            raise ConversionError(f"{op.name} cannot be written to a file; run lq-legalize first")
        code = (tfl.BUILTIN_CODES[op.name], tfl.get(op, "custom_code"), tfl.get(op, "version", 1))
        operands = [self._index(value) for value in op.operands]
        inputs = len(operands) - tfl.get(op, "intermediates", 0)
        operator = schema.OperatorT(
            opcodeIndex=self.codes.setdefault(code, len(self.codes)),
            inputs=operands[:inputs],
            intermediates=operands[inputs:] or None,
            outputs=[self._index(value) for value in op.results],
            customOptions=bytes.fromhex(tfl.get(op, "custom_options", "")) or None,
            mutatingVariableInputs=tfl.get(op, "mutating_inputs"),
        )
        options.write(op, operator)
        return operator


def _data(op: tfl.ConstOp) -> bytes:
    array = tfl.array_of(op.value)
    if array is None or not isinstance(op.value, builtin.DenseIntOrFPElementsAttr):
        raise ConversionError(f"the data of constant '{tfl.name_of(op.output)}' is elided")
    return array.tobytes() if array.dtype == bool else op.value.data.data
