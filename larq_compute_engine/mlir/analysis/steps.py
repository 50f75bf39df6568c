"""Proves that a function of one variable is a single step, and finds where.

The variable is an integer, so that bisection ends exactly. Floats are numbered in order, leaving
out the subnormal ones, which runtimes flush to zero.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from larq_compute_engine.mlir.analysis.elementwise import Interval
from larq_compute_engine.mlir.dialects.types import Array

Bounds = Callable[[Array, Array], Interval]

TINY = np.finfo(np.float32).tiny
_SUBNORMALS = 2**23 - 1
# A step's two sides may each take a few intervals to prove constant.
_MAX_PIECES = 6


@dataclass(frozen=True)
class Step:
    """f(n) = before if n < cut, else after. A constant channel has cut = the first n."""

    cut: Array
    before: Array
    after: Array


def float_at(number: Array) -> Array:
    magnitude = np.where(number == 0, 0, np.abs(number) + _SUBNORMALS)
    bits = magnitude | np.where(number < 0, 2**31, 0)
    return np.asarray(bits.astype(np.uint32).view(np.float32))


def number_of(x: Array) -> Array:
    """The inverse of `float_at`."""
    magnitude = np.abs(np.asarray(x, np.float32)).view(np.int32).astype(np.int64)
    return np.asarray(np.maximum(magnitude - _SUBNORMALS, 0) * np.where(x < 0, -1, 1))


def over_floats(bounds: Bounds) -> Bounds:
    return lambda first, last: bounds(float_at(first), float_at(last))


def signs_of(bounds: Bounds) -> Bounds:
    """Bounds on what lq.Quantize makes of a function: 1 for +1, 0 for -1, NaN if unknown."""

    def evaluate(first: Array, last: Array) -> Interval:
        low, high = bounds(first, last)
        if low.dtype == bool:
            return low.astype(np.float32), high.astype(np.float32)
        return np.heaviside(low, 1), np.heaviside(high, 1)

    return evaluate


def find(
    bounds: Bounds, first: Array, last: Array, ignorable: Callable[[Array], Array] | None = None
) -> Step | None:
    """The step that `bounds` describes on [first, last], or None if it is anything else.

    A value that the function takes at a single n for which `ignorable` holds does not count.
    """
    before = bounds(first, first)[0]
    start, cut, after = first + np.zeros(before.shape, np.int64), first, before
    for _ in range(_MAX_PIECES):
        value = bounds(start, start)[0]
        end = _end_of_piece(bounds, start, last)
        counts = ~((start == end) & ignorable(start)) if ignorable else True
        changed = (value != after) & counts
        if (changed & (after != before)).any() or not np.isfinite(value).all():
            return None
        cut, after = np.where(changed, start, cut), np.where(changed, value, after)
        if (end == last).all():
            return Step(cut, before, after)
        start = np.minimum(end + 1, last)
    return None


def _end_of_piece(bounds: Bounds, start: Array, last: Array) -> Array:
    """The largest n for which the function is provably constant on [start, n]."""
    good, bad, trial = start, last + 1, last
    while (bad - good > 1).any():
        low, high = bounds(start, trial)
        constant = (low == high) | (trial == good)
        good, bad = np.where(constant, trial, good), np.where(constant, bad, trial)
        trial = (good + bad) // 2
    return good
