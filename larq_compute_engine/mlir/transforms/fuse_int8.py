"""The stock converter runs binary layers in float, between DEQUANTIZE and QUANTIZE."""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import compatibility, elementwise, graph, shapes, steps
from larq_compute_engine.mlir.analysis.elementwise import Interval, Node
from larq_compute_engine.mlir.dialects import lq, semantics, tfl, types
from larq_compute_engine.mlir.dialects.convolutions import BinaryConvOp
from larq_compute_engine.mlir.transforms import bits as packed
from larq_compute_engine.mlir.transforms.base import TargetedPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace

# These give the same result on int8 as quantizing their float result does.
_COMMUTING = {*shapes.RESHAPES, "tfl.transpose", "tfl.max_pool_2d"}
_LIMITS = {"tfl.maximum", "tfl.minimum"}
_CLAMPS = {*_LIMITS, "tfl.relu", "tfl.relu6", "tfl.relu_n1_to_1"}
_LOWEST, _HIGHEST = -128, 127


@dataclass(frozen=True)
class FuseInt8(TargetedPass):
    """Makes `lq.Quantize` read int8, and binary convolutions and `lq.Dequantize` write it."""

    name = "lq-fuse-int8"

    def rewrite(self, op: Operation) -> None:
        if isinstance(op, lq.QuantizeOp):
            _read_int8(op)
        elif op.name == "tfl.quantize" and types.is_int8(op.results[0]):
            self._write_int8(op)

    def _write_int8(self, op: Operation) -> None:
        result, between, value = op.results[0], list[Operation](), op.operands[0]
        while value.has_one_use() and (step := tfl.producer(value, *_COMMUTING, *_CLAMPS)):
            if step.name in _LIMITS and tfl.stored(step.operands[1]) is None:
                break
            between.insert(0, step)
            value = step.operands[0]
        source, b = value.owner, Builder(op)
        quantized = types.with_shape(result, types.shape(value))
        if not types.is_float(value):
            return
        if isinstance(source, lq.DequantizeOp):
            value = b.create(lq.DequantizeOp, [source.input], quantized)
        elif not (isinstance(source, BinaryConvOp) and value.has_one_use()):
            return
        elif compatibility.can_change_output(source, self.target):
            value = packed.revise(Builder(source), source, quantized)
        else:
            return
        quantization = types.quantization(result)
        for step in between:
            if not (
                step.name == "tfl.relu" and quantization and quantization.zero_points[0] == _LOWEST
            ):
                value = _redo(b, step, value)
        replace(result, value)


def _redo(b: Builder, op: Operation, value: SSAValue) -> SSAValue:
    result = types.with_shape(value, types.shape(op.results[0]))
    others, quantization = list(op.operands[1:]), types.quantization(value)
    if op.name in _LIMITS and quantization and (limits := tfl.stored(others[0])) is not None:
        stored = semantics.to_stored(limits, quantization, np.dtype(np.int8))
        others = [b.const(stored, types.with_shape(value, stored.shape))]
    return b.clone(op, [value, *others], result).results[0]


def _read_int8(op: lq.QuantizeOp) -> None:
    """Whatever elementwise ops do to a dequantized value, its sign is a function of 256 values."""
    nodes: list[Node] = []
    movers: list[Operation] = []
    value: SSAValue = op.input
    while not types.is_int8(value):
        if (node := elementwise.node(value)) and len(node.variables) == 1 and not movers:
            nodes.insert(0, node)
            value = node.variables[0]
        elif step := tfl.producer(value, "tfl.dequantize"):
            value = step.operands[0]
        elif graph.has_one_user(value) and (step := tfl.producer(value, *_COMMUTING)):
            movers.insert(0, step)
            value = step.operands[0]
        else:
            return
    quantization = types.quantization(value)
    if value is op.input or quantization is None:
        return
    chain = elementwise.bounds(nodes[0].variables[0] if nodes else value, nodes)

    def bounds(first: types.Array, last: types.Array) -> Interval:
        return chain(semantics.to_real(first, quantization), semantics.to_real(last, quantization))

    step_found = steps.find(steps.signs_of(bounds), np.array([_LOWEST]), np.array([_HIGHEST]))
    if step_found is None:
        return
    b = Builder(op)
    for mover in movers:
        value = _redo(b, mover, value)
    (scale,), (zero_point,) = quantization.scales, quantization.zero_points
    if (step_found.cut != zero_point).any():
        # At one scale, int8 addition is exact. This adds zero_point - cut, in a form that fits.
        shift = (-1 - step_found.cut).astype(np.int8)
        shift_type = types.tensor(shift.shape, types.int8(scale, -1 - zero_point))
        result = types.tensor(types.shape(value), types.int8(scale, 0))
        value = b.create("tfl.add", [value, b.const(shift, shift_type)], result)
    replace(op.output, packed.exclusive_or(b, b.quantize(value), step_found.after == 0))
