"""Chooses how a binary convolution reproduces a float layer's padding.

The ops pad with +1 or with nothing, by the SAME rule. Negating a channel's signs and weights
turns -1 into +1. Any other padding is +1 plus a correction that depends on position alone.
"""

from dataclasses import dataclass

import numpy as np

from larq_compute_engine.mlir.analysis.signs import Signs
from larq_compute_engine.mlir.dialects import types
from larq_compute_engine.mlir.dialects.semantics import Pair, Window
from larq_compute_engine.mlir.dialects.types import Array
from larq_compute_engine.mlir.target import Target


@dataclass(frozen=True)
class Ring:
    """Padding around height and width. `amounts` is None if a dynamic size decides it."""

    amounts: tuple[Pair, Pair] | None
    value: Array


@dataclass(frozen=True)
class Padding:
    mode: str = "VALID"
    pad_values: int = 0
    explicit: tuple[Pair, Pair] | None = None
    """Rows and columns of +1 to add to the packed input."""
    flip: Array | None = None
    """The input channels to negate."""
    corrections: tuple[Ring, ...] = ()
    """The true padding minus the padding that the op applies, innermost first."""


def total(rings: list[Ring]) -> tuple[Pair, Pair] | None:
    if any(ring.amounts is None for ring in rings):
        return None
    (top, bottom), (left, right) = np.sum([np.zeros((2, 2), int)] + [r.amounts for r in rings], 0)
    return (int(top), int(bottom)), (int(left), int(right))


def _same(window: Window, lengths: types.Shape) -> tuple[Pair, Pair] | None:
    rows, columns = (window.same_padding(axis, lengths[axis]) for axis in (0, 1))
    return None if rows is None or columns is None else (rows, columns)


def rings_of(signs: Signs, window: Window, mode: str, lengths: types.Shape) -> list[Ring]:
    """All the padding of a layer whose padded input has these lengths, innermost first."""
    rings = [Ring((pad.amounts[1], pad.amounts[2]), pad.value) for pad in signs.pads]
    if mode == "SAME":
        rings.append(Ring(_same(window, lengths), np.zeros(1, np.float32)))
    return [ring for ring in rings if ring.amounts != ((0, 0), (0, 0))]


def zero_padding_is_exact_in_original(window: Window, lengths: types.Shape) -> bool:
    """LCE 0.16 miscounts the padded taps when a kernel overhangs both sides of the image."""
    return all(lengths[axis] >= window.extent(axis) for axis in (0, 1))


def choose(signs: Signs, rings: list[Ring], window: Window, target: Target) -> Padding | None:
    """None if the padding needs sizes that are known only at run time."""
    if not rings:
        return Padding()
    lengths, amounts = types.shape(signs.bits)[1:3], total(rings)
    same = amounts == _same(window, lengths) and (amounts is not None or len(rings) == 1)
    if not same and amounts is None:
        return None
    ones = Padding("SAME", 1) if same else Padding(explicit=amounts)

    def padded_with(values: Array) -> Array:
        each = np.broadcast_arrays(*(signs.matches(ring.value, values) for ring in rings))
        return np.asarray(np.all(each, axis=0))

    high, low = padded_with(signs.high), padded_with(signs.low)
    if (high | low).all():
        return Padding(ones.mode, ones.pad_values, ones.explicit, None if high.all() else ~high)
    allowed = not target.xcore and (
        not target.compatible or zero_padding_is_exact_in_original(window, lengths)
    )
    if same and allowed and padded_with(signs.offset).all():
        return Padding("SAME", 0)
    if -1 in lengths:
        return None
    corrections = tuple(Ring(ring.amounts, ring.value - signs.high) for ring in rings)
    return Padding(ones.mode, ones.pad_values, ones.explicit, corrections=corrections)


def contract(weights: Array, groups: int, channels: Array) -> Array:
    """result[o, y, x] = sum over c of weights[o, y, x, c] * (the input channel that c reads)."""
    per_group = np.broadcast_to(channels, (groups * weights.shape[3],)).reshape(groups, -1)
    grouped = weights.reshape(groups, -1, *weights.shape[1:])
    sums = np.einsum("goyxc,gc->goyx", grouped, per_group, dtype=np.float64)
    return np.asarray(sums.reshape(weights.shape[:3]))


def border_terms(
    weights: Array, groups: int, window: Window, lengths: types.Shape, rings: list[Ring]
) -> tuple[Array, Array, Array]:
    """What `rings` around an image of zeros add to the output.

    Pixel (y, x) gets table[rows[y], columns[x]], and the result is (table, rows, columns). Only
    pixels near the border differ, so the table is small.
    """
    amounts = total(rings)
    assert amounts is not None
    inside, indices = [], []
    for axis in (0, 1):
        outputs = window.output_length(axis, lengths[axis] + sum(amounts[axis]), "VALID")
        taps = window.taps(axis, outputs) - amounts[axis][0]
        within = []
        for count in range(len(rings)):
            before, after = (total(rings[:count]) or amounts)[axis]
            within.append((taps >= -before) & (taps < lengths[axis] + after))
        distinct, index = np.unique(np.stack(within, 1), axis=0, return_inverse=True)
        inside.append(distinct)
        indices.append(index.reshape(-1).astype(np.int32))
    table: Array = np.zeros(1)
    previous = np.zeros(1, np.float32)
    for i, ring in enumerate(rings):
        outside = 1 - np.einsum("ay,bx->abyx", inside[0][:, i], inside[1][:, i], dtype=int)
        step = contract(weights, groups, ring.value - previous)
        table, previous = table + np.einsum("abyx,oyx->abo", outside, step), ring.value
    return table.astype(np.float32), indices[0], indices[1]
