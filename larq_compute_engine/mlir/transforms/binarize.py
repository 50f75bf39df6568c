"""Builds the binary layers that `analysis.plan` describes.

The layer's input is `scale * (gain * s + offset)` inside the image, with s = ±1, and constants in
the padding. The layer is linear, so its output is

    scale * (conv(s, weights * gain) + sum(weights * offset)) + border terms + bias.
"""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import layers, names, padding, plan, shapes
from larq_compute_engine.mlir.analysis.padding import Ring
from larq_compute_engine.mlir.analysis.plan import Plan
from larq_compute_engine.mlir.dialects import semantics, tfl, types
from larq_compute_engine.mlir.dialects.types import Array
from larq_compute_engine.mlir.transforms import bits as packed
from larq_compute_engine.mlir.transforms.base import TargetedPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace


@dataclass(frozen=True)
class Binarize(TargetedPass):
    """Replaces each layer that has binary weights and reads unpacked signs by a binary one."""

    name = "lq-binarize"

    def rewrite(self, op: Operation) -> None:
        layer = layers.layer(op)
        found = layer and plan.plan(layer, self.target)
        if isinstance(found, Plan):
            replace(found.layer.output, _build(Builder(op), found))


def _build(b: Builder, p: Plan) -> SSAValue:
    layer, scale = p.layer, p.signs.scale
    direct = scale is None and not p.split
    if p.split:
        y = _sum_channels(b, p)
    else:
        y = _convolve(b, p, p.weights, p.groups, p.bias if direct else np.zeros(1))
    if layer.kind == "dense" and scale is not None:
        y = b.reshape(y, (*types.shape(layer.input)[:-1], len(p.weights)))
    if scale is not None and not p.split:
        y = b.create("tfl.mul", [y, scale], y.type)
    if scale is not None and any(ring.value.any() for ring in p.rings):
        y = _add_border(b, p, y, p.weights, p.groups, p.rings)
    if not direct:
        y = b.affine(y, 1, p.bias)
    y = b.reshape(b.activate(y, tfl.activation(layer.op)), types.shape(layer.output))
    return b.convert(y, layer.output.type)


def _convolve(b: Builder, p: Plan, weights: Array, groups: int, bias: Array) -> SSAValue:
    """The layer without its run-time scale."""
    signs, chosen = p.signs, p.padding
    bits, gain = signs.bits, signs.gain
    if chosen.flip is not None:
        bits, gain = packed.flip(b, bits, chosen.flip), gain * semantics.signs(chosen.flip)
    bits = b.reshape(bits, p.image)
    if chosen.explicit is not None:
        bits = b.pad(bits, [(0, 0), *chosen.explicit, (0, 0)])
    if signs.offset.any():
        bias = bias + padding.contract(weights, groups, signs.offset).sum((1, 2))
    scaled = weights
    if (gain != 1).any():
        per_group = np.broadcast_to(gain, p.image[3:]).reshape(groups, 1, 1, -1)
        scaled = weights * np.repeat(per_group, len(weights) // groups, axis=0)
    y = packed.convolution(
        b,
        bits,
        scaled,
        bias,
        p.layer.window,
        padding=chosen.mode,
        pad_values=chosen.pad_values,
        name=names.layer_name(p.layer.output, p.layer.filter),
    )
    if chosen.corrections:
        y = _add_border(b, p, y, weights, groups, list(chosen.corrections))
    return y


def _sum_channels(b: Builder, p: Plan) -> SSAValue:
    """Convolves each input channel with each filter, scales the results, and adds them up."""
    outputs, height, width, inputs = p.weights.shape
    grouped = p.weights.reshape(p.groups, -1, height, width, inputs)
    alone = np.moveaxis(grouped, 4, 1).reshape(-1, height, width, 1)
    y = _convolve(b, p, alone, p.image[3], np.zeros(1))
    batch, rows, columns, _ = types.shape(y)
    pixels, filters = shapes.product((rows, columns)), outputs // p.groups
    y = b.reshape(y, (batch, pixels, p.groups, inputs, filters))
    if p.signs.scale is not None:
        *leading, channels = plan.scale_shape(p.signs)
        samples = leading[0] if leading else 1
        shape = (samples, 1, *((1, 1) if channels == 1 else (p.groups, inputs)), 1)
        y = b.create("tfl.mul", [y, b.reshape(p.signs.scale, shape)], y.type)
    y = b.create("tfl.sum", [y, b.ints([3])], types.floats((batch, pixels, p.groups, filters)))
    return b.reshape(y, (batch, rows, columns, outputs))


def _add_border(
    b: Builder, p: Plan, y: SSAValue, weights: Array, groups: int, rings: list[Ring]
) -> SSAValue:
    """The terms are gathered from a small table at run time, to keep the file small."""
    table, *indices = padding.border_terms(weights, groups, p.layer.window, p.image[1:3], rings)
    terms, shape = b.floats(table), list(table.shape)
    for axis, index in enumerate(indices):
        shape[axis] = len(index)
        terms = b.create("tfl.gather", [terms, b.ints(index)], types.floats(shape), axis=axis)
    return b.create("tfl.add", [y, terms], y.type)
