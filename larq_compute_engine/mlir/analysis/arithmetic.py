"""NumPy versions of the builtin ops that constants and shapes are computed with."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation

from larq_compute_engine.mlir.dialects import semantics, tfl, types
from larq_compute_engine.mlir.dialects.types import Array


def _leaky(x: Array, slope: Array) -> Array:
    return np.where(x >= 0, x, x * slope)


def _divide(x: Array, y: Array) -> Array:
    return np.asarray(x / y if x.dtype.kind == "f" else np.trunc(x / y))


# Each is monotonic in each operand on either side of that operand's turning point, if it has
# one. The interval arithmetic of `elementwise` relies on that.
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "tfl.abs": np.abs,
    "tfl.add": np.add,
    "tfl.cast": np.asarray,
    "tfl.ceil": np.ceil,
    "tfl.dequantize": np.asarray,
    "tfl.div": _divide,
    "tfl.equal": np.equal,
    "tfl.floor": np.floor,
    "tfl.floor_div": np.floor_divide,
    "tfl.greater": np.greater,
    "tfl.greater_equal": np.greater_equal,
    "tfl.leaky_relu": _leaky,
    "tfl.less": np.less,
    "tfl.less_equal": np.less_equal,
    "tfl.logical_and": np.logical_and,
    "tfl.logical_not": np.logical_not,
    "tfl.logical_or": np.logical_or,
    "tfl.logistic": lambda x: 1 / (1 + np.exp(-x)),
    "tfl.maximum": np.maximum,
    "tfl.minimum": np.minimum,
    "tfl.mul": np.multiply,
    "tfl.neg": np.negative,
    "tfl.not_equal": np.not_equal,
    "tfl.prelu": _leaky,
    "tfl.quantize": np.asarray,
    "tfl.relu": lambda x: np.maximum(x, 0),
    "tfl.relu6": lambda x: np.clip(x, 0, 6),
    "tfl.relu_0_to_1": lambda x: np.clip(x, 0, 1),
    "tfl.relu_n1_to_1": lambda x: np.clip(x, -1, 1),
    "tfl.round": np.round,
    "tfl.select": np.where,
    "tfl.select_v2": np.where,
    "tfl.sign": np.sign,
    "tfl.square": np.square,
    "tfl.sub": np.subtract,
    "tfl.tanh": np.tanh,
}

_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "tfl.mean": np.mean,
    "tfl.reduce_max": np.max,
    "tfl.reduce_prod": np.prod,
    "tfl.sum": np.sum,
}


def _strided_slice(op: Operation, x: Array, *limits: Array) -> Any:
    if any(tfl.get(op, key) for key in ("ellipsis_mask", "new_axis_mask", "offset")):
        return None
    index: list[int | slice] = []
    for axis, (begin, end, stride) in enumerate(zip(*limits, strict=True)):
        shrinks, from_start, to_end = (
            tfl.get(op, f"{key}_mask", 0) >> axis & 1 for key in ("shrink_axis", "begin", "end")
        )
        part = slice(None if from_start else begin, None if to_end else end, stride)
        index.append(int(begin) if shrinks else part)
    return x[tuple(index)]


_OTHERS: dict[str, Any] = {
    "tfl.bitwise_xor": lambda op, x, y: x ^ y,
    "tfl.concatenation": lambda op, *parts: np.concatenate(parts, tfl.get(op, "axis", 0)),
    "tfl.expand_dims": lambda op, x, axis: np.expand_dims(x, int(axis.item())),
    "tfl.floor_mod": lambda op, x, y: np.mod(x, y),
    "tfl.gather": lambda op, x, indices: (
        None if tfl.get(op, "batch_dims") else np.take(x, indices, tfl.get(op, "axis", 0))
    ),
    "tfl.pack": lambda op, *parts: np.stack(parts, tfl.get(op, "axis", 0)),
    "tfl.reshape": lambda op, x, shape=None: x.reshape(
        types.shape(op.results[0]) if shape is None else shape
    ),
    "tfl.squeeze": lambda op, x: x.reshape(types.shape(op.results[0])),
    "tfl.strided_slice": _strided_slice,
    "tfl.transpose": lambda op, x, order: x.transpose(order),
}


def knows(op: Operation) -> bool:
    return op.name in ELEMENTWISE or op.name in _REDUCTIONS or op.name in _OTHERS


def evaluate(op: Operation, operands: Sequence[Array]) -> Array | None:
    """The result of an op on unquantized operands, or None if we cannot compute it."""
    dtype, clamp = types.dtype(op.results[0]), tfl.activation(op)
    if not knows(op) or dtype is None or clamp not in semantics.CLAMPS:
        return None
    if op.name == "tfl.leaky_relu":
        operands = [*operands, np.array(tfl.get(op, "alpha", 0.0), np.float32)]
    if op.name == "tfl.select" and operands[0].ndim not in (0, operands[1].ndim):
        return None  # This condition selects rows, which is not how NumPy broadcasts.
    try:
        with np.errstate(all="ignore"):
            if op.name in ELEMENTWISE:
                result = ELEMENTWISE[op.name](*operands)
            elif op.name in _REDUCTIONS:
                axes, keep = tuple(operands[1].flat), tfl.get(op, "keep_dims", False)
                result = _REDUCTIONS[op.name](operands[0], axis=axes, keepdims=keep)
            elif (result := _OTHERS[op.name](op, *operands)) is None:
                return None
            if clamp != "NONE":
                result = np.clip(result, *semantics.CLAMPS[clamp])
            return np.asarray(result, dtype)
    except (IndexError, TypeError, ValueError):
        return None  # The op is malformed, which is for the runtime to report.
