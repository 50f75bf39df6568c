"""Compares one tensor of the two models."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from xdsl.ir import SSAValue

from larq_compute_engine.mlir.dialects import semantics, tfl, types
from larq_compute_engine.mlir.dialects.types import Array
from larq_compute_engine.mlir.verification.checkpoints import Checkpoint


@dataclass(frozen=True)
class Comparison:
    expected: Array
    """The source's values, as the converted model stores them."""
    flips: int = 0
    """Signs that differ where the quantizer's input is within rounding of its threshold."""
    mismatch: str | None = None


def real(array: Array, value: SSAValue) -> Array:
    if (channels := types.channels(value)) is not None:
        return semantics.signs(semantics.unpack(array, channels))
    quantization = types.quantization(value)
    return array if quantization is None else semantics.to_real(array, quantization)


def _step(value: SSAValue) -> float:
    """The spacing of a tensor that is quantized, or was a moment ago."""
    widening = tfl.producer(value, "tfl.dequantize")
    quantization = types.quantization(widening.operands[0] if widening else value)
    return max(quantization.scales) * 1.001 if quantization else 0.0


def compare(
    point: Checkpoint, source: Mapping[SSAValue, Array], got: Array, tolerance: float
) -> Comparison:
    stored = source[point.source]
    expected, actual = real(stored, point.source), real(got, point.converted)
    if expected.size != actual.size:
        return Comparison(got, mismatch=f"has shape {actual.shape} instead of {expected.shape}")
    if point.quantizer is not None:
        return _compare_signs(point, source, actual < 0, tolerance)
    expected = expected.reshape(actual.shape)
    replacement = stored.reshape(got.shape) if stored.size == got.size else got
    if expected.dtype.kind != "f":
        wrong = int(np.count_nonzero(expected != actual))
        return Comparison(replacement, mismatch=f"{wrong} values differ" if wrong else None)
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    allowed = max(tolerance * largest, 1e-7, _step(point.source), _step(point.converted))
    close = np.isclose(actual, expected, rtol=0, atol=allowed, equal_nan=True)
    if close.all():
        return Comparison(replacement)
    error = np.abs(actual[~close] - expected[~close]).max()
    return Comparison(
        replacement,
        mismatch=f"{np.count_nonzero(~close)} of {close.size} values differ, by up to {error:.3g} "
        f"in a tensor that reaches {largest:.3g}",
    )


def _compare_signs(
    point: Checkpoint, source: Mapping[SSAValue, Array], negative: Array, tolerance: float
) -> Comparison:
    quantizer = point.quantizer
    assert quantizer is not None
    values = real(source[point.source], point.source)
    root = real(source[quantizer.root], quantizer.root).astype(np.float64)
    expected = np.abs(values - quantizer.low) < np.abs(values - quantizer.high)
    differs = expected.reshape(negative.shape) ^ negative
    # A channel whose two values are equal has no sign to get wrong.
    differs &= np.broadcast_to(quantizer.low != quantizer.high, values.shape).reshape(differs.shape)
    allowed = max(tolerance * float(np.sqrt(np.mean(root**2))), 1e-7, _step(quantizer.root))
    near = (np.abs(root - quantizer.threshold) <= allowed).reshape(negative.shape)
    if types.is_bool(quantizer.root):
        near[...] = False
    if point.may_be_flipped:
        # Whole channels are negated on purpose. If the wrong ones are, the next layer shows it.
        axes = tuple(range(differs.ndim - 1))
        # Signs near the threshold vote only in a tie, as in a channel that a ReLU made all zero.
        votes = np.where(differs, 1, -1) * np.where(near, 1, differs.size + 1)
        differs ^= votes.sum(axes) > 0
    wrong = int(np.count_nonzero(differs & ~near))
    return Comparison(
        semantics.pack(negative ^ differs),
        int(np.count_nonzero(differs & near)),
        f"{wrong} of {differs.size} signs differ, far from the threshold" if wrong else None,
    )
