"""Builds the binary layers that `analysis.plan` describes.

The layer's input is `scale * (gain * s + offset)` inside the image, with s = ±1, and constants in
the padding. The layer is linear, so its output is

    scale * (conv(s, weights * gain) + sum(weights * offset)) + border terms + bias.
"""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import layers, padding, plan, shapes
from larq_compute_engine.mlir.analysis.padding import Ring
from larq_compute_engine.mlir.analysis.plan import Plan
from larq_compute_engine.mlir.dialects import semantics, tfl, types
from larq_compute_engine.mlir.dialects.semantics import Window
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
    direct = scale is None and not p.split and p.centers is None
    if p.split:
        y = _sum_channels(b, p)
    elif p.by_tap:
        y = _sum_taps(b, p)
    else:
        y = _convolve(b, p, p.weights, p.groups, p.bias if direct else np.zeros(1))
    if layer.kind == "dense" and scale is not None:
        y = b.reshape(y, (*types.shape(layer.input)[:-1], len(p.weights)))
    if scale is not None and not (p.split or p.by_tap):
        y = b.create("tfl.mul", [y, scale], y.type)
    if scale is not None and any(ring.value.any() for ring in p.rings):
        y = _add_border(b, p, y, p.weights, p.groups, p.rings)
    if p.centers is not None:
        y = _restore_centers(b, y, p.centers, p.groups)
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
        Window() if p.by_tap else p.layer.window,
        padding=chosen.mode,
        pad_values=chosen.pad_values,
        name=p.layer.name,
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


def _sum_taps(b: Builder, p: Plan) -> SSAValue:
    """Multiplies each pixel by each tap, scales the results, and adds them up shifted."""
    outputs, height, width, inputs = p.weights.shape
    window, amounts = p.layer.window, padding.total(p.rings)
    assert p.signs.scale is not None and amounts is not None
    y = _convolve(b, p, np.moveaxis(p.weights, 0, 2).reshape(-1, 1, 1, inputs), 1, np.zeros(1))
    y = b.create("tfl.mul", [y, p.signs.scale], y.type)
    if p.rings:
        y = b.pad(y, [(0, 0), *amounts, (0, 0)])
    shape = (*types.shape(p.layer.output)[:3], outputs)
    total = None
    for tap, (row, column) in enumerate(np.ndindex(height, width)):
        start = (0, row * window.dilation[0], column * window.dilation[1], tap * outputs)
        term = b.slice(y, start, shape, (1, *window.stride, 1))
        total = term if total is None else b.create("tfl.add", [total, term], term.type)
    assert total is not None
    return total


def _restore_centers(b: Builder, y: SSAValue, centers: Array, groups: int) -> SSAValue:
    """conv(x, w + c) is conv(x, w) + c * conv(x, ones), and `y` holds both convolutions."""
    *leading, count = types.shape(y)
    result, zeros = types.floats((*leading, len(centers))), (0,) * len(leading)
    if groups == 1:
        own = b.slice(y, (*zeros, 0), types.shape(result))
        sums = b.slice(y, (*zeros, count - 1), (*leading, 1))
    else:
        index = np.arange(count).reshape(groups, -1)
        own, sums = (
            b.create("tfl.gather", [y, b.ints(chosen.reshape(-1))], result, axis=len(leading))
            for chosen in np.broadcast_arrays(index[:, :-1], index[:, -1:])
        )
    terms = b.create("tfl.mul", [sums, b.floats(centers)], result)
    return b.create("tfl.add", [own, terms], result)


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
