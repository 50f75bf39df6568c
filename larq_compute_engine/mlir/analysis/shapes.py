"""Reshapes, and the shape arithmetic that models with dynamic dimensions do at run time."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import arithmetic
from larq_compute_engine.mlir.dialects import tfl, types
from larq_compute_engine.mlir.dialects.types import Array, Shape

RESHAPES = ("tfl.reshape", "tfl.expand_dims", "tfl.squeeze")

_MAX_DEPTH = 24
# Sizes to try for dynamic dimensions. Being consecutive, they leave every remainder of a
# dilation rate up to 12.
_PROBES = range(1009, 1021)
# Shape arithmetic without comparisons cannot tell the probes from other sizes.
_SMOOTH = {
    f"tfl.{name}"
    for name in (
        *("add", "sub", "mul", "floor_mod", "floor_div", "reduce_prod", "cast"),
        *("concatenation", "gather", "pack", "reshape", "expand_dims", "strided_slice"),
    )
}


def without_units(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def can_reshape(source: Shape, result: Shape) -> bool:
    """Whether we can write this reshape without computing a shape at run time."""
    return result.count(-1) <= 1 or without_units(source) == without_units(result)


def product(sizes: Sequence[int]) -> int:
    return -1 if -1 in sizes else math.prod(sizes)


def broadcast(first: Shape, second: Shape) -> Shape:
    pairs = itertools.zip_longest(first[::-1], second[::-1], fillvalue=1)
    return tuple(a if b == 1 else b if a == 1 else max(a, b) for a, b in pairs)[::-1]


def keeps_channels(op: Operation) -> bool:
    before, after = types.logical_shape(op.operands[0]), types.logical_shape(op.results[0])
    return bool(before and after) and before[-1] == after[-1] > 0


def is_plain_reshape(op: Operation) -> bool:
    """Whether `op` is a reshape that its operand's and result's types describe in full."""
    if op.name not in RESHAPES or not all(tfl.stored(v) is not None for v in op.operands[1:]):
        return False
    return can_reshape(types.logical_shape(op.operands[0]), types.logical_shape(op.results[0]))


def probe(value: SSAValue) -> Array | None:
    """Evaluates shape arithmetic for several dynamic sizes: result[i] is for the i-th."""
    results = [_evaluate(value, size, {}, _MAX_DEPTH) for size in _PROBES]
    found = [result for result in results if result is not None]
    return np.stack(found) if len(found) == len(results) else None


def _evaluate(value: SSAValue, size: int, known: dict[SSAValue, Array], depth: int) -> Array | None:
    if value in known:
        return known[value]
    op = value.owner
    if isinstance(op, tfl.ConstOp):
        return tfl.stored(value)
    if not isinstance(op, Operation) or depth == 0:
        return None
    if op.name == "tfl.shape":
        shape = types.shape(op.operands[0])
        return np.array([size + 12 * axis if n < 0 else n for axis, n in enumerate(shape)])
    if op.name not in _SMOOTH:
        return None
    operands = []
    for operand in op.operands:
        if (array := _evaluate(operand, size, known, depth - 1)) is None:
            return None
        operands.append(array)
    if (result := arithmetic.evaluate(op, operands)) is not None:
        known[value] = result
    return result
