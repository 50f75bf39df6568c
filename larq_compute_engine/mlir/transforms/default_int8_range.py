"""Quantizes a model that was not trained for it, to measure its speed. Accuracy is lost."""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Attribute, Operation, SSAValue

from larq_compute_engine.mlir.analysis import constants, elementwise, graph, layers, shapes
from larq_compute_engine.mlir.dialects import lq, semantics, tfl, types
from larq_compute_engine.mlir.dialects.convolutions import BinaryConvOp
from larq_compute_engine.mlir.dialects.types import Array
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace

_LAYERS = {"tfl.conv_2d", "tfl.depthwise_conv_2d", "tfl.fully_connected"}
# LiteRT requires that these keep their input's scale,
_SAME_SCALE = {
    *shapes.RESHAPES,
    *("tfl.average_pool_2d", "tfl.max_pool_2d", "tfl.pad", "tfl.padv2", "tfl.transpose"),
    *("tfl.slice", "tfl.strided_slice", "tfl.maximum", "tfl.minimum", "tfl.reduce_max"),
    *("tfl.resize_bilinear", "tfl.resize_nearest_neighbor", "tfl.space_to_depth"),
}
# and that these have a given one.
_FIXED_SCALE = {
    "tfl.logistic": types.int8(1 / 256, -128),
    "tfl.softmax": types.int8(1 / 256, -128),
    "tfl.tanh": types.int8(1 / 128, 0),
}
_FREE_SCALE = {
    *("tfl.add", "tfl.sub", "tfl.mul", "tfl.mean", "tfl.sum", "tfl.concatenation"),
    *("tfl.relu", "tfl.relu6", "tfl.relu_n1_to_1", "tfl.prelu", "tfl.leaky_relu", "tfl.hard_swish"),
}


def int8_for_range(low: float, high: float) -> types.QuantizedType:
    low, high = min(low, 0.0), max(high, 0.0)
    scale = (high - low) / 255 or 1.0
    return types.int8(scale, int(np.clip(np.floor(-128 - low / scale + 0.5), -128, 127)))


@dataclass(frozen=True)
class DefaultInt8Range(LocalPass):
    """Runs float ops in int8, assuming the range `low` to `high` for tensors that have none."""

    name = "tfl-default-int8-range"

    low: float | int = -3.0
    high: float | int = 3.0

    def rewrite(self, op: Operation) -> None:
        if len(op.results) != 1:
            return
        result, b = op.results[0], Builder(op)
        source = tfl.producer(op.operands[0], "tfl.dequantize") if op.operands else None
        if op.name == "tfl.quantize" and source and source.operands[0].type == result.type:
            return replace(result, source.operands[0])
        # What only leads to a sign is left for lq-fuse-int8, which keeps the threshold exact.
        if not types.is_float(result) or _only_leads_to_signs(result):
            return
        element = _trained_range(result) or int8_for_range(self.low, self.high)
        if isinstance(op, BinaryConvOp):
            real = b.clone(op, op.operands, result.type).results[0]
            quantized = b.convert(real, types.tensor(types.shape(result), element))
        elif (operands := self._operands(b, op, element)) is None:
            return
        else:
            if op.name in _SAME_SCALE:
                element = types.element(operands[0])
            element = _FIXED_SCALE.get(op.name, element)
            quantized = b.clone(op, operands, types.tensor(types.shape(result), element)).results[0]
        replace(result, b.create("tfl.dequantize", [quantized], result.type))

    def _operands(self, b: Builder, op: Operation, result: Attribute) -> list[SSAValue] | None:
        if op.name in _LAYERS:
            layer = layers.layer(op)
            return self._layer_operands(b, layer) if layer else None
        if op.name not in _SAME_SCALE | _FREE_SCALE | _FIXED_SCALE.keys():
            return None
        shared = result if op.name == "tfl.concatenation" else None
        operands = []
        for operand in op.operands:
            operands.append(self._int8(b, operand, shared) if types.is_float(operand) else operand)
            if op.name in _SAME_SCALE:
                shared = types.element(operands[0])
        return operands

    def _int8(self, b: Builder, value: SSAValue, element: Attribute | None = None) -> SSAValue:
        if (array := constants.constant(value)) is not None:
            element = element or int8_for_range(float(array.min()), float(array.max()))
            assert isinstance(element, types.QuantizedType)
            stored = semantics.to_stored(array, element.data, np.dtype(np.int8))
            return b.const(stored, types.tensor(array.shape, element))
        source = tfl.producer(value, "tfl.dequantize")
        if source and types.is_int8(source.operands[0]):
            value = source.operands[0]
            if element in (None, types.element(value)):
                return value
        element = element or int8_for_range(self.low, self.high)
        return b.create("tfl.quantize", [value], types.tensor(types.shape(value), element))

    def _layer_operands(self, b: Builder, layer: layers.Layer) -> list[SSAValue] | None:
        weights, axis = constants.constant(layer.filter), layer.output_axis
        bias = np.zeros(1) if layer.bias is None else constants.constant(layer.bias)
        if weights is None or bias is None or not types.is_float(layer.input):
            return None
        x = self._int8(b, layer.input)
        quantization = types.quantization(x)
        assert quantization is not None
        # Older runtimes take only one scale for the weights of a dense layer.
        others = tuple(i for i in range(weights.ndim) if i != axis or layer.kind == "dense")
        peaks = np.abs(weights).max(others, keepdims=True)
        scales = np.where(peaks > 0, peaks / 127, 1).astype(np.float32)
        bias_scales = scales.reshape(-1) * np.float32(quantization.scales[0])
        steps = np.clip(
            np.round(np.resize(bias, weights.shape[axis]) / bias_scales), -(2**30), 2**30
        )
        return [
            x,
            _symmetric(b, np.round(weights / scales).astype(np.int8), scales.reshape(-1), axis),
            _symmetric(b, steps.astype(np.int32), bias_scales, 0),
        ]


def _symmetric(b: Builder, stored: Array, scales: Array, axis: int) -> SSAValue:
    storage = types.element(types.type_of(stored))
    found = types.Quantization(storage, tuple(scales.tolist()), (0,) * len(scales), axis)
    return b.const(stored, types.tensor(stored.shape, types.QuantizedType(found)))


def _trained_range(value: SSAValue) -> Attribute | None:
    user = value.get_user_of_unique_use()
    trained = user and user.name == "tfl.quantize" and types.is_int8(user.results[0])
    return types.element(user.results[0]) if user and trained else None


def _only_leads_to_signs(value: SSAValue) -> bool:
    node = elementwise.node(value)
    return bool(node and len(node.variables) == 1) and all(
        isinstance(user, lq.QuantizeOp)
        or (len(user.results) == 1 and _only_leads_to_signs(user.results[0]))
        for user in graph.users(value)
    )
