"""The schema's tensor descriptions, as types and back."""

import math
from typing import Any

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from xdsl.ir import Attribute

from larq_compute_engine.mlir.dialects import types
from larq_compute_engine.mlir.dialects.types import Quantization, Tensor
from larq_compute_engine.mlir.errors import ConversionError
from larq_compute_engine.mlir.flatbuffer.options import enum_names

_TYPE_NAMES = enum_names(schema.TensorType)
_SCHEMA_NAMES = {element: name for name, (element, _) in types.ELEMENTS.items()}


def listed(vector: Any) -> list[Any]:
    """A vector of the schema, which may be absent or a NumPy array, as a list."""
    return [] if vector is None else vector.tolist() if hasattr(vector, "tolist") else vector


def read_type(tensor: Any, constant: bool) -> Tensor:
    name = _TYPE_NAMES[tensor.type]
    element: Attribute = types.ELEMENTS[name][0] if name in types.ELEMENTS else types.RawType(name)
    parameters = tensor.quantization or schema.QuantizationParametersT()
    # Old converters leave a scale on float tensors, where it means nothing.
    if (scales := listed(parameters.scale)) and "FLOAT32" not in name:
        points = listed(parameters.zeroPoint) or [0] * len(scales)
        _check_scales(listed(tensor.shape), scales, points, parameters.quantizedDimension)
        element = types.QuantizedType(
            Quantization(element, tuple(scales), tuple(points), parameters.quantizedDimension)
        )
    shape, signature = listed(tensor.shape), listed(tensor.shapeSignature)
    dynamic = len(signature) == len(shape) and not constant
    unranked = not (shape or tensor.hasRank or constant)
    return types.tensor(signature if dynamic else shape, element, _extra(tensor, unranked))


def _check_scales(shape: list[int], scales: list[float], points: list[int], axis: int) -> None:
    # Old converters give a bias the axis of its layer's filter.
    length = shape[0] if len(shape) == 1 else shape[axis] if 0 <= axis < len(shape) else 1
    if len(scales) not in (1, length) or len(points) not in (1, len(scales)):
        raise ValueError(f"a tensor of shape {shape} has {len(scales)} scales")
    if not all(0 <= scale < math.inf for scale in scales):
        raise ValueError("a tensor's scale is negative or not finite")


def _extra(tensor: Any, unranked: bool) -> types.ExtraAttr | None:
    details = tensor.quantization and tensor.quantization.details
    if not (unranked or details or tensor.isVariable or tensor.sparsity or tensor.variantTensors):
        return None
    rest = schema.TensorT(
        isVariable=tensor.isVariable,
        sparsity=tensor.sparsity,
        variantTensors=tensor.variantTensors,
        hasRank=not unranked,
    )
    if details:
        rest.quantization = schema.QuantizationParametersT(
            detailsType=tensor.quantization.detailsType, details=details
        )
    builder = flatbuffers.Builder()
    builder.Finish(rest.Pack(builder))
    return types.ExtraAttr(builder.Output().hex())


def write_type(value_type: Tensor) -> Any:
    """A tensor table with everything but a name and a buffer."""
    if isinstance(value_type.encoding, types.ExtraAttr):
        tensor = schema.TensorT.InitFromPackedBuf(bytes.fromhex(value_type.encoding.data))
    else:
        tensor = schema.TensorT(hasRank=True)
    storage = types.storage(value_type)
    name = storage.data if isinstance(storage, types.RawType) else _SCHEMA_NAMES.get(storage, "")
    if not hasattr(schema.TensorType, name):
        raise ConversionError(f"a .tflite file cannot hold elements of type {storage}")
    tensor.type = getattr(schema.TensorType, name)
    shape = types.shape(value_type)
    tensor.shape = [1 if size < 0 else size for size in shape]
    tensor.shapeSignature = list(shape) if -1 in shape else None
    if (quantization := types.quantization(value_type)) is not None:
        tensor.quantization = tensor.quantization or schema.QuantizationParametersT()
        tensor.quantization.scale = list(quantization.scales)
        tensor.quantization.zeroPoint = list(quantization.zero_points)
        tensor.quantization.quantizedDimension = quantization.axis
    return tensor
