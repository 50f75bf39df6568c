"""Brings each quantizer next to the layers that it feeds, so that `binarize` need not look far."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Attribute, Operation, SSAValue

from larq_compute_engine.mlir.analysis import layers, quantizers, reach, shapes
from larq_compute_engine.mlir.analysis.signs import Pad, Signs, pad_of, trace_real
from larq_compute_engine.mlir.dialects import semantics, tfl, types
from larq_compute_engine.mlir.dialects.types import Shape
from larq_compute_engine.mlir.transforms import bits as packed
from larq_compute_engine.mlir.transforms.base import TargetedPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace, set_operand


@dataclass(frozen=True)
class SinkDequantize(TargetedPass):
    """Moves `lq.Dequantize` below max pools, reshapes and other ops that only move elements.

    The op then works on the packed tensor if it can, and else in front of the `lq.Quantize`.
    """

    name = "lq-sink-dequantize"

    def rewrite(self, op: Operation) -> None:
        if (layer := layers.layer(op)) is not None:
            return _prepare_dense(layer) if layer.kind == "dense" else None
        if op.name == "tfl.concatenation":
            return _concatenate(op)
        if op.name in ("tfl.pad", "tfl.padv2"):
            return _pad_channels(op)
        if op.name == "tfl.shape":
            return _measure(op)
        pools, index = op.name == "tfl.max_pool_2d", int(op.name == "tfl.split")
        moves = op.name in reach.MOVERS or op.name == "tfl.reduce_max"
        if not (pools or index or moves) or len(op.operands) <= index:
            return
        signs = trace_real(op.operands[index])
        if signs is None or any(types.shape(result)[-1:] in ((), (-1,)) for result in op.results):
            return
        b = Builder(op)
        moved: list[Signs] | None
        if pools:
            moved = _pool(b, op, signs, binary=not self.xcore)
        elif not any(map(reach.feeds_binary_weights, op.results)):
            return
        elif op.name in shapes.RESHAPES and _is_describable(op):
            reshaped = _reshape(b, signs, types.shape(op.operands[0]), types.shape(op.results[0]))
            moved = None if reshaped is None else [reshaped]
        else:
            moved = _move(b, op, index, signs)
        if moved is not None:
            for result, each in zip(list(op.results), moved, strict=True):
                replace(result, _build(b, each, result.type))


def _is_describable(op: Operation) -> bool:
    return shapes.can_reshape(types.shape(op.operands[0]), types.shape(op.results[0]))


def _build(b: Builder, signs: Signs, result: Attribute) -> SSAValue:
    x = b.affine(b.dequantize(signs.bits), signs.gain, signs.offset)
    if signs.scale is not None:
        x = b.create("tfl.mul", [x, signs.scale], x.type)
    for pad in signs.pads:
        x = b.pad(x, pad.amounts, float(pad.value[0]))
    return b.convert(x, result)


def _absorb_pads(b: Builder, signs: Signs) -> Signs | None:
    """Padding with one of the two values is just more signs."""
    if not signs.pads:
        return signs
    if signs.scale is not None:
        return None
    x = packed.preimage(b, signs.bits, need_float=True)
    for pad in signs.pads:
        high = signs.matches(pad.value, signs.high).all()
        if not (high or signs.matches(pad.value, signs.low).all()):
            return None
        x = b.pad(x, pad.amounts, 0 if high else -1)
    return dataclasses.replace(signs, bits=b.quantize(x), pads=())


def _pool(b: Builder, op: Operation, given: Signs, binary: bool) -> list[Signs] | None:
    signs, clamp = _absorb_pads(b, given), semantics.CLAMPS.get(tfl.activation(op))
    if signs is None or clamp is None:
        return None
    if signs.scale is not None:
        varies = set(types.shape(signs.scale)[-3:-1]) - {1}
        if varies or quantizers.value_range(signs.scale)[0] < 0 or tfl.activation(op) != "NONE":
            return None
    low, high = np.minimum(signs.low, signs.high), np.maximum(signs.low, signs.high)
    bits = packed.flip(b, signs.bits, signs.low > signs.high)
    if binary:
        bits = packed.max_pool(b, bits, op)
    elif reach.feeds_binary_weights(op.results[0]):
        x = packed.preimage(b, bits)
        pool = b.clone(op, [x], types.with_shape(x, types.shape(op.results[0])))
        pool.properties.pop("fused_activation_function", None)
        bits = b.quantize(pool.results[0])
    else:
        return None
    return [Signs(bits, np.clip(low, *clamp), np.clip(high, *clamp), signs.scale)]


def _reshape(b: Builder, given: Signs, before: Shape, after: Shape) -> Signs | None:
    signs: Signs | None = given
    inner, pads = after, []
    units_only = shapes.without_units(before) == shapes.without_units(after)
    if given.pads and units_only and before[-1] == after[-1]:
        for pad in given.pads:
            pairs = iter(pair for size, pair in zip(before, pad.amounts, strict=True) if size != 1)
            amounts = tuple((0, 0) if size == 1 else next(pairs) for size in after)
            inner = tuple(n if n < 0 else n - sum(p) for n, p in zip(inner, amounts, strict=True))
            pads.append(Pad(amounts, pad.value))
        if any(pad.value.size > 1 for pad in pads):
            return None
    elif (signs := _absorb_pads(b, given)) is None:
        return None
    assert signs is not None
    scale = signs.scale
    if scale is not None and (scale := _reshape_scale(b, scale, before, after)) is None:
        return None
    low, high = signs.low, signs.high
    if max(low.size, high.size) > 1 and before[-1] != after[-1]:
        if after[-1] % before[-1]:
            return None
        low, high = (np.resize(values, after[-1]) for values in (low, high))
    whole_words = before[-1] % types.WORD_BITS == after[-1] % types.WORD_BITS == 0
    if before[-1] == after[-1] or whole_words:
        bits = b.reshape(signs.bits, inner)
    else:
        x = b.reshape(packed.preimage(b, signs.bits), inner)
        bits = b.quantize(x, tfl.name_of(signs.bits))
    return Signs(bits, low, high, scale, tuple(pads))


def _reshape_scale(b: Builder, scale: SSAValue, before: Shape, after: Shape) -> SSAValue | None:
    shape = (1,) * (len(before) - len(types.shape(scale))) + types.shape(scale)
    if set(shape[1:-1]) - {1} and shapes.without_units(before) == shapes.without_units(after):
        sizes = iter(size for size, whole in zip(shape, before, strict=True) if whole != 1)
        return b.reshape(scale, tuple(1 if whole == 1 else next(sizes) for whole in after))
    if set(shape[1:-1]) - {1} or (shape[0] != 1 and before[0] != after[0]):
        return None
    if shape[-1] == 1 or before[-1] == after[-1]:
        result = (shape[0], *(1,) * (len(after) - 2), shape[-1])
        # A scale must differ in shape from what it scales, or it is taken for a third value.
        return b.reshape(scale, result[1:] if result == after and result[0] == 1 else result)
    if shape[0] != 1 or after[-1] % before[-1]:
        return None
    operands = [b.reshape(scale, shape[-1:]), b.ints([after[-1] // before[-1]])]
    return b.create("tfl.tile", operands, types.floats(after[-1:]))


def _move(b: Builder, op: Operation, index: int, given: Signs) -> list[Signs] | None:
    """Applies any other mover to a tensor that has the same signs."""
    order = tfl.stored(op.operands[1]) if op.name == "tfl.transpose" else None
    stays = order is not None and order[-1] == len(order) - 1
    varies = given.scale is not None and set(types.shape(given.scale)) - {1}
    if not (given.is_uniform or stays) or (varies and order is None):
        return None
    if op.name == "tfl.reduce_max" and (given.scale or (given.low > given.high).any()):
        return None
    results, pads = [types.shape(result) for result in op.results], []
    signs: Signs | None = given
    if order is not None and not any(any(pad.amounts[order[-1]]) for pad in given.pads):
        pads = [Pad(tuple(pad.amounts[axis] for axis in order), pad.value) for pad in given.pads]
        results = [tuple(types.logical_shape(given.bits)[axis] for axis in order)]
    else:
        signs = _absorb_pads(b, given)
    if signs is None or any(pad.value.size > 1 for pad in pads):
        return None
    x = packed.preimage(b, signs.bits)
    operands = [x if i == index else operand for i, operand in enumerate(op.operands)]
    moved = b.clone(op, operands, *(types.with_shape(x, shape) for shape in results))
    scale = signs.scale
    if scale is not None and order is not None and varies:
        shape = (1,) * (len(order) - len(types.shape(scale))) + types.shape(scale)
        moved_shape = types.floats(shape[axis] for axis in order)
        scale = b.clone(op, [b.reshape(scale, shape), op.operands[1]], moved_shape).results[0]
    elif scale is not None:
        scale = b.reshape(scale, (1,))
    return [Signs(b.quantize(r), signs.low, signs.high, scale, tuple(pads)) for r in moved.results]


def _pad_channels(op: Operation) -> None:
    pad, result = pad_of(op), op.results[0]
    given = trace_real(op.operands[0]) if pad and any(pad.amounts[-1]) else None
    if not (pad and given and given.is_uniform and reach.feeds_binary_weights(result)):
        return
    b = Builder(op)
    if signs := _absorb_pads(b, dataclasses.replace(given, pads=(*given.pads, pad))):
        replace(result, _build(b, signs, result.type))


def _measure(op: Operation) -> None:
    """Signs need not be unpacked only to learn their shape."""
    unpacking = tfl.producer(op.operands[0], "lq.Dequantize")
    if packing := unpacking and tfl.producer(unpacking.operands[0], "lq.Quantize"):
        set_operand(op, 0, packing.operands[0])


def _concatenate(op: Operation) -> None:
    traced = [trace_real(operand) for operand in op.operands]
    parts = [part for part in traced if part and part.scale is None and not part.pads]
    if not parts or len(parts) != len(traced) or tfl.activation(op) != "NONE":
        return
    result = op.results[0]
    shape = types.shape(result)
    if not reach.feeds_binary_weights(result):
        return
    values = [
        np.stack([np.resize(each, types.logical_shape(p.bits)[-1]) for each in (p.low, p.high)])
        for p in parts
    ]
    if tfl.get(op, "axis", 0) % len(shape) == len(shape) - 1:
        values = [np.concatenate(values, axis=1)]
    if any(not np.array_equal(each, values[0]) for each in values):
        return
    b = Builder(op)
    sources = [packed.preimage(b, part.bits, need_float=True) for part in parts]
    bits = b.quantize(b.clone(op, sources, types.floats(shape)).results[0])
    replace(result, _build(b, Signs(bits, values[0][0], values[0][1]), result.type))


def _prepare_dense(layer: layers.Layer) -> None:
    """FULLY_CONNECTED flattens its input by itself, and has no padding to merge a PAD into."""
    given, shape = trace_real(layer.input), types.shape(layer.input)
    if given is None or layer.weights is None:
        return
    channels, b = layer.weights.shape[3], Builder(layer.op)
    flattens = layer.op.name == "tfl.fully_connected" and shape[-1] != channels
    if not (flattens or given.pads) or not layers.has_binary_weights(layer):
        return
    signs, rows = _absorb_pads(b, given), shape
    if signs and flattens:
        rows = (shapes.product(types.shape(layer.output)[:-1]), channels)
        signs = _reshape(b, signs, shape, rows)
    if signs is not None:
        set_operand(layer.op, 0, _build(b, signs, types.with_shape(layer.input, rows)))
