"""The inputs that both models are run on."""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from larq_compute_engine.errors import InputError
from larq_compute_engine.mlir.dialects import semantics, tfl, types
from larq_compute_engine.mlir.dialects.types import Array

# The size of a dynamic dimension other than the batch, in random inputs.
_DYNAMIC_SIZE = 32


def random(inputs: Sequence[SSAValue], count: int, seed: int) -> list[list[Array]]:
    """For each of `count` runs, normally distributed real values for each input."""
    generator = np.random.default_rng(seed)

    def draw(value: SSAValue) -> Array:
        sizes = enumerate(types.shape(value))
        shape = [size if size >= 0 else _DYNAMIC_SIZE if axis else 1 for axis, size in sizes]
        if types.is_float(value) or types.quantization(value):
            return np.asarray(generator.standard_normal(shape), np.float32)
        return np.asarray(generator.integers(0, 2, shape))

    return [[draw(value) for value in inputs] for _ in range(count)]


def batches(inputs: Sequence[SSAValue], arrays: Sequence[Array]) -> list[list[Array]]:
    """Splits an array of samples for each input into the batches that the model takes."""
    if len(arrays) != len(inputs):
        raise InputError(f"the model has {len(inputs)} inputs, but {len(arrays)} were given")
    columns = []
    for value, given in zip(inputs, arrays, strict=True):
        shape = types.shape(value)
        array = given[None] if given.ndim == len(shape) - 1 else given
        sizes = zip(shape[1:], array.shape[1:], strict=False)
        if array.ndim != len(shape) or not array.size or any(n not in (-1, m) for n, m in sizes):
            raise InputError(
                f"input '{tfl.name_of(value)}' needs shape {list(shape)}, "
                f"but got {list(given.shape)}"
            )
        if not shape:
            columns.append([array])
            continue
        size = abs(shape[0])
        # A last batch that is too short is filled up from the start.
        starts = range(0, len(array), size)
        columns.append([array.take(range(i, i + size), 0, mode="wrap") for i in starts])
    if len(set(map(len, columns))) > 1:
        raise InputError("the inputs have different numbers of samples")
    return [list(row) for row in zip(*columns, strict=True)]


def stored(array: Array, value: SSAValue) -> Array:
    """Real values as an input stores them. Integers of its own type are taken as they are."""
    dtype, quantization = types.dtype(value), types.quantization(value)
    if dtype is None:
        raise InputError(f"input '{tfl.name_of(value)}' has a type that cannot be verified")
    if quantization is None or array.dtype == dtype:
        return array.astype(dtype)
    return semantics.to_stored(array, quantization, dtype)
