"""Zeros among signs are a third value, but the weights that read only padding can be left out."""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import constants, layers, shapes, signs
from larq_compute_engine.mlir.analysis.layers import Layer
from larq_compute_engine.mlir.dialects import tfl, types
from larq_compute_engine.mlir.dialects.types import Array
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, named, set_operand


@dataclass(frozen=True)
class DropPaddedWeights(LocalPass):
    """Removes zero padding of channels, or of an image that is flattened, with its weights."""

    name = "tfl-drop-padded-weights"

    def rewrite(self, op: Operation) -> None:
        layer = layers.layer(op) if op.name in ("tfl.conv_2d", "tfl.fully_connected") else None
        if layer is None or not types.is_float(layer.input):
            return
        reshape = tfl.producer(layer.input, *shapes.RESHAPES) if layer.kind == "dense" else None
        pad = tfl.producer(reshape.operands[0] if reshape else layer.input, "tfl.pad")
        padding = signs.pad_of(pad) if pad else None
        if pad is None or padding is None or signs.trace(pad.operands[0]) is None:
            return
        source, amounts = pad.operands[0], np.array(padding.amounts)
        kept = _kept_inputs(layer, source, amounts)
        weights = constants.constant(layer.filter)
        if kept is None or kept.all() or weights is None or not layers.has_binary_weights(layer):
            return
        b = Builder(op)
        if layer.kind == "dense":
            x = b.reshape(source, (*types.shape(layer.input)[:-1], int(kept.sum())))
        else:
            x = b.pad(source, [*padding.amounts[:-1], (0, 0)]) if amounts[:-1].any() else source
        set_operand(op, 1, named(b.floats(weights[..., kept]), tfl.name_of(layer.filter)))
        set_operand(op, 0, x)


def _kept_inputs(layer: Layer, source: SSAValue, amounts: Array) -> Array | None:
    """For each input channel of the layer, whether it is more than padding."""
    shape, channels = types.shape(source), types.shape(layer.filter)[-1]
    if types.shape(layer.input)[-1] != channels or types.shape(layer.input).count(-1) > 1:
        return None
    first = len(shape) - 1 if layer.kind == "conv" else 1
    if -1 in shape[first:] or (layer.kind == "dense" and amounts[0].any()):
        return None
    inside = np.pad(np.ones(shape[first:], bool), amounts[first:]).reshape(-1)
    if inside.size % channels:
        return None
    rows = inside.reshape(-1, channels)
    return np.asarray(rows[0]) if (rows == rows[0]).all() else None
