"""Creates ops in front of an existing one, and replaces and erases ops."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.transforms.dead_code_elimination import is_trivially_dead

from larq_compute_engine.mlir.analysis import constants, shapes
from larq_compute_engine.mlir.dialects import lq, tfl, types
from larq_compute_engine.mlir.dialects.semantics import Pair
from larq_compute_engine.mlir.dialects.types import Array, Shape

# The lowest version of each operator that takes int8, where that is not 2.
_INT8_VERSIONS = {
    **dict.fromkeys(("tfl.conv_2d", "tfl.depthwise_conv_2d"), 3),
    **dict.fromkeys(("tfl.reshape", "tfl.squeeze", "tfl.expand_dims", "tfl.quantize"), 1),
    **dict.fromkeys(("tfl.prelu", "tfl.relu_n1_to_1", "tfl.hard_swish"), 1),
    "tfl.fully_connected": 4,
}


def named(value: SSAValue, name: str) -> SSAValue:
    if isinstance(value, OpResult) and len(value.op.results) == 1:
        tfl.set_names(value.op, [name])
    return value


def erase_if_dead(op: Operation) -> None:
    """Erases an unused op, and then whatever only it used."""
    pending = [op]
    while pending:
        op = pending.pop()
        if op.parent is not None and is_trivially_dead(op):
            pending += [value.op for value in op.operands if isinstance(value, OpResult)]
            Rewriter.erase_op(op)


def replace(old: SSAValue, new: SSAValue) -> None:
    """Makes users of `old` use `new`, which holds the same values and inherits a missing name."""
    if old is new:
        return
    if not tfl.name_of(new):
        named(new, tfl.name_of(old))
    old.replace_all_uses_with(new)
    if isinstance(old, OpResult):
        erase_if_dead(old.op)


def set_operand(op: Operation, index: int, value: SSAValue) -> None:
    old = op.operands[index]
    op.operands[index] = value
    if isinstance(old, OpResult):
        erase_if_dead(old.op)


class Builder:
    def __init__(self, before: Operation) -> None:
        self._before = before

    def insert(self, op: Operation) -> Operation:
        if op.name in tfl.OPS and any(map(types.is_int8, op.operands[:1])):
            version = max(tfl.get(op, "version", 1), _INT8_VERSIONS.get(op.name, 2))
            if version > 1:
                op.attributes["version"] = tfl.to_attribute(version)
        Rewriter.insert_op(op, InsertPoint.before(self._before))
        return op

    def create(
        self,
        kind: str | type[Operation],
        operands: Sequence[SSAValue],
        result: Attribute,
        **rest: Any,
    ) -> SSAValue:
        op = (tfl.OPS[kind] if isinstance(kind, str) else kind).create(
            operands=operands,
            result_types=[result],
            properties={key: tfl.to_attribute(value) for key, value in rest.items()},
        )
        return self.insert(op).results[0]

    def clone(self, op: Operation, operands: Sequence[SSAValue], *results: Attribute) -> Operation:
        """The same op on other operands. Its results have no names."""
        attributes = {key: value for key, value in op.attributes.items() if key != tfl.NAMES}
        return self.insert(
            type(op).create(
                operands=operands,
                result_types=results,
                properties=dict(op.properties),
                attributes=attributes,
            )
        )

    def const(self, array: Array, result: types.Tensor | None = None) -> SSAValue:
        return self.insert(tfl.const(array, result)).results[0]

    def floats(self, values: Any) -> SSAValue:
        return self.const(np.asarray(values, np.float32))

    def ints(self, values: Any) -> SSAValue:
        return self.const(np.asarray(values, np.int32))

    def none(self) -> SSAValue:
        return self.create(tfl.NoValueOp, [], builtin.NoneType())

    def channelwise(self, values: Array) -> SSAValue:
        values = constants.simplest(values)
        return self.floats(values if values.size > 1 else values[0])

    def affine(self, x: SSAValue, multiplier: Array | float, bias: Array | float) -> SSAValue:
        """x * multiplier + bias, without the steps that change nothing."""
        for name, values, neutral in (("tfl.mul", multiplier, 1), ("tfl.add", bias, 0)):
            if np.any(values != neutral):
                x = self.create(name, [x, self.channelwise(np.atleast_1d(values))], x.type)
        return x

    def activate(self, x: SSAValue, activation: str) -> SSAValue:
        return x if activation == "NONE" else self.create(f"tfl.{activation.lower()}", [x], x.type)

    def convert(self, x: SSAValue, result: Attribute) -> SSAValue:
        """Quantizes a float tensor if `result` is a quantized type."""
        return x if types.is_float(result) else self.create("tfl.quantize", [x], result)

    def reshape(self, x: SSAValue, shape: Shape) -> SSAValue:
        """Reshapes to a logical shape for which `shapes.can_reshape` holds."""
        if types.logical_shape(x) == shape:
            return x
        result = types.with_shape(x, shape)
        if shape.count(-1) <= 1:
            return self.create("tfl.reshape", [x, self.ints(types.shape(result))], result)
        assert shapes.can_reshape(types.logical_shape(x), shape)
        current = types.logical_shape(x)
        if units := [axis for axis, size in enumerate(current[:-1]) if size == 1]:
            current = (*shapes.without_units(current[:-1]), current[-1])
            x = self.create("tfl.squeeze", [x], types.with_shape(x, current), squeeze_dims=units)
        for axis, size in enumerate(shape):
            if size == 1 and len(current) < len(shape) and current[axis:] != shape[axis:]:
                current = (*current[:axis], 1, *current[axis:])
                x = self.create(
                    "tfl.expand_dims", [x, self.ints(axis)], types.with_shape(x, current)
                )
        if current != shape:
            x = self.create("tfl.squeeze", [x], result, squeeze_dims=[len(shape)])
        return x

    def pad(self, x: SSAValue, amounts: Sequence[Pair], value: float = 0) -> SSAValue:
        """Zeros are +1 in a packed tensor."""
        sizes = zip(types.logical_shape(x), amounts, strict=True)
        result = types.with_shape(x, tuple(n if n < 0 else n + sum(pair) for n, pair in sizes))
        if value == 0:
            return self.create("tfl.pad", [x, self.ints(amounts)], result)
        return self.create("tfl.padv2", [x, self.ints(amounts), self.floats(value)], result)

    def slice(self, x: SSAValue, start: Shape, shape: Shape, strides: Shape = ()) -> SSAValue:
        """The part of `shape` that begins at `start`. A dynamic dimension is taken whole."""
        result = types.with_shape(x, shape)
        if not set(strides) - {1}:
            return self.create("tfl.slice", [x, self.ints(start), self.ints(shape)], result)
        end = np.add(start, np.subtract(shape, 1) * strides) + 1
        whole = sum(1 << axis for axis, size in enumerate(shape) if size < 0)
        limits = [self.ints(each) for each in (start, end, strides)]
        return self.create("tfl.strided_slice", [x, *limits], result, end_mask=whole)

    def quantize(self, x: SSAValue, name: str = "") -> SSAValue:
        return named(self.create(lq.QuantizeOp, [x], types.packed(types.shape(x))), name)

    def dequantize(self, bits: SSAValue) -> SSAValue:
        return self.create(lq.DequantizeOp, [bits], types.floats(types.logical_shape(bits)))
