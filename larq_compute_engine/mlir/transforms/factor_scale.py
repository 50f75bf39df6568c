"""A run-time scale can be written in several ways, of which the later passes know one."""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import constants, elementwise, reach, shapes
from larq_compute_engine.mlir.dialects import tfl, types
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace


@dataclass(frozen=True)
class FactorScale(LocalPass):
    """Writes `q / a`, `q * a * b` and `select(c, a, -a)` as a quantizer times one scale."""

    name = "tfl-factor-scale"

    def rewrite(self, op: Operation) -> None:
        if op.name not in ("tfl.select_v2", "tfl.div", "tfl.mul") or tfl.activation(op) != "NONE":
            return
        result, b = op.results[0], Builder(op)
        if not types.is_float(result):
            return
        factors = _select(b, op) if op.name == "tfl.select_v2" else _product(b, op)
        if factors is not None and reach.feeds_binary_weights(result):
            replace(result, b.create("tfl.mul", factors, result.type))


def _is_scale(value: SSAValue, result: SSAValue) -> bool:
    return types.shape(value) != types.shape(result) and not constants.is_constant(value)


def _is_negation(value: SSAValue, of: SSAValue) -> bool:
    node = elementwise.node(value)
    affine = node.affine() if node and node.variables == [of] else None
    plain = node is not None and node.activation == "NONE"
    return plain and affine is not None and bool((affine[0] == -1).all()) and not affine[1].any()


def _select(b: Builder, op: Operation) -> list[SSAValue] | None:
    (condition, first, second), result = op.operands, op.results[0]
    if types.shape(condition) != types.shape(result) or not _is_scale(first, result):
        return None
    for scale, other, sign in ((first, second, 1), (second, first, -1)):
        if _is_negation(other, scale):
            signs = b.clone(op, [condition, b.floats(sign), b.floats(-sign)], result.type)
            return [signs.results[0], scale]
    return None


def _scaled(op: Operation) -> tuple[SSAValue, SSAValue] | None:
    """The quantized operand of a product or quotient, and its run-time scale."""
    first, second = op.operands
    for value, scale in [(first, second), (second, first)][: 2 if op.name == "tfl.mul" else 1]:
        whole = types.shape(value) == types.shape(op.results[0])
        if whole and _is_scale(scale, op.results[0]) and elementwise.is_quantized(value):
            return value, scale
    return None


def _product(b: Builder, op: Operation) -> list[SSAValue] | None:
    if (outer := _scaled(op)) is None:
        return None
    value, scale = outer
    earlier = tfl.producer(value, "tfl.mul")
    inner = _scaled(earlier) if earlier and tfl.activation(earlier) == "NONE" else None
    if inner is None and op.name == "tfl.mul":
        return None
    value, factor = inner or (value, b.floats(1))
    shape = shapes.broadcast(types.shape(factor), types.shape(scale))
    if shape == types.shape(value):
        return None
    return [value, b.create(op.name, [factor, scale], types.floats(shape))]
