"""Elementwise ops with per-channel constants, evaluated on whole intervals at once.

Rounding is monotonic, so float32 arithmetic on an interval's ends bounds the result for every
float in between. That makes "this function is constant here" a proof rather than a sample.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import arithmetic, constants
from larq_compute_engine.mlir.dialects import semantics, tfl, types
from larq_compute_engine.mlir.dialects.types import Array

Interval = tuple[Array, Array]

# The ops that can turn a continuum into a few values.
STEPS = {
    f"tfl.{name}"
    for name in ("sign", "round", "floor", "floor_div", "ceil", "cast", "select", "select_v2")
}
_TURNING_AT_ZERO = {"tfl.abs", "tfl.square", "tfl.prelu", "tfl.leaky_relu"}
_TURNING_AT_EQUALITY = {"tfl.equal", "tfl.not_equal"}


@dataclass(frozen=True, eq=False)
class Node:
    """One elementwise op. Operands are tensors of the result's shape, or per-channel constants."""

    name: str
    operands: tuple[SSAValue | Array, ...]
    result: SSAValue
    activation: str = "NONE"

    @property
    def variables(self) -> list[SSAValue]:
        return list(dict.fromkeys(v for v in self.operands if isinstance(v, SSAValue)))

    @property
    def is_uniform(self) -> bool:
        """Whether all channels compute the same function."""
        return all(isinstance(v, SSAValue) or v.size == 1 for v in self.operands)

    @functools.cached_property
    def _format(self) -> tuple[types.Quantization | None, np.dtype[Any]]:
        return types.quantization(self.result), types.dtype(self.result) or np.dtype("f4")

    def _finish(self, result: Array) -> Array:
        if self.activation != "NONE":
            result = np.clip(result, *semantics.CLAMPS[self.activation])
        quantization, dtype = self._format
        if quantization is None:
            return np.asarray(result, dtype)
        return semantics.to_real(semantics.to_stored(result, quantization, dtype), quantization)

    def apply(self, x: Array) -> Array:
        """The result when every operand that is not a constant is `x`."""
        operands = [x if isinstance(v, SSAValue) else v for v in self.operands]
        with np.errstate(all="ignore"):
            return self._finish(arithmetic.ELEMENTWISE[self.name](*operands))

    def bound(self, known: dict[SSAValue, Interval]) -> Interval:
        points = [[*known[v]] if isinstance(v, SSAValue) else [v] for v in self.operands]
        if self.name in _TURNING_AT_ZERO:
            points[0].append(np.clip(np.zeros(1, np.float32), points[0][0], points[0][-1]))
        if self.name in _TURNING_AT_EQUALITY:
            shared = np.maximum(points[0][0], points[1][0])
            for ends in points:
                ends.append(np.minimum(shared, ends[-1]))
        function = arithmetic.ELEMENTWISE[self.name]
        corners = [self._finish(function(*corner)) for corner in itertools.product(*points)]
        low, high = functools.reduce(np.minimum, corners), functools.reduce(np.maximum, corners)
        if self.name in ("tfl.div", "tfl.floor_div"):
            pole = (points[1][0] <= 0) & (points[1][-1] >= 0)
            low, high = (
                np.where(pole, np.float32("nan"), low),
                np.where(pole, np.float32("nan"), high),
            )
        return low, high

    def affine(self) -> tuple[Array, Array] | None:
        """(m, b) if the float result is x * m + b before the activation."""
        variables = [v for v in self.operands if isinstance(v, SSAValue)]
        if len(variables) != 1 or not types.is_float(variables[0]):
            return None
        one, zero = np.ones(1, np.float32), np.zeros(1, np.float32)
        c = next((v for v in self.operands if not isinstance(v, SSAValue)), zero)
        first = isinstance(self.operands[0], SSAValue)
        if self.name == "tfl.div":
            return (1 / c, zero) if first and c.all() else None
        return {
            "tfl.add": (one, c),
            "tfl.sub": (one, -c) if first else (-one, c),
            "tfl.mul": (c, zero),
            "tfl.neg": (-one, zero),
        }.get(self.name)


def node(value: SSAValue) -> Node | None:
    """Describes the op that makes `value`, if it is elementwise and not itself a constant."""
    op = value.owner
    if not isinstance(op, Operation) or op.name not in arithmetic.ELEMENTWISE:
        return None
    quantization, shape = types.quantization(value), types.shape(value)
    if tfl.activation(op) not in semantics.CLAMPS or types.dtype(value) is None:
        return None
    if quantization is not None and len(quantization.scales) != 1:
        return None
    operands: list[SSAValue | Array] = []
    for operand in op.operands:
        if (array := constants.per_channel(operand, shape)) is not None:
            operands.append(array)
        elif types.shape(operand) == shape and not constants.is_constant(operand):
            operands.append(operand)
        else:
            return None
    if op.name == "tfl.leaky_relu":
        operands.append(np.array([tfl.get(op, "alpha", 0.0)], np.float32))
    found = Node(op.name, tuple(operands), value, tfl.activation(op))
    return found if found.variables else None


def is_quantized(value: SSAValue, depth: int = 6) -> bool:
    """Whether a step lies a little arithmetic before `value`. This is a hint, and no proof."""
    op = tfl.producer(value, *STEPS, "tfl.add", "tfl.sub", "tfl.mul", "tfl.div")
    if op is None or depth == 0:
        return False
    return op.name in STEPS or any(is_quantized(v, depth - 1) for v in op.operands)


def bounds(root: SSAValue, nodes: Sequence[Node]) -> Callable[[Array, Array], Interval]:
    """The function that bounds the last node's result, given bounds on `root`."""

    def evaluate(low: Array, high: Array) -> Interval:
        known = {root: (low, high)}
        result = known[root]
        with np.errstate(all="ignore"):
            for each in nodes:
                result = known[each.result] = each.bound(known)
        return result

    return evaluate


def fingerprint(root: SSAValue, nodes: Sequence[Node]) -> tuple[Any, ...]:
    """Equal for chains that compute the same function in the same way."""
    index = {root: -1, **{each.result: i for i, each in enumerate(nodes)}}
    return tuple(
        (
            type(each),
            each.name,
            each.activation,
            types.element(each.result),
            *(index[v] if isinstance(v, SSAValue) else v.tobytes() for v in each.operands),
        )
        for each in nodes
    )
