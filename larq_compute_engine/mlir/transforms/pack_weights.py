"""A layer with binary weights and real inputs runs in float, but need not be stored in float."""

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import builtin
from xdsl.passes import ModulePass

from larq_compute_engine.mlir.analysis import constants, graph, layers, names
from larq_compute_engine.mlir.dialects import lq, semantics, tfl, types
from larq_compute_engine.mlir.dialects.types import Array
from larq_compute_engine.mlir.transforms.builder import Builder, named, set_operand

# An op and its three tensors take about this much room.
_OVERHEAD_BYTES = 256


@dataclass(frozen=True)
class PackWeights(ModulePass):
    """Stores binary weights of float layers as one bit each, through `lq.UnpackWeights`.

    LCE 0.16 lacks that op, so nothing is packed if it saves less than `min_share` of all weights.
    """

    name = "lq-pack-weights"

    min_share: float | int = 0.01

    def apply(self, ctx: Context, op: builtin.ModuleOp) -> None:
        found: list[tuple[layers.Layer, Array]] = []
        for function in graph.entry_functions(op):
            for layer in map(layers.layer, function.body.block.ops):
                if layer and _saving(layer) > 0 and layer.weights is not None:
                    scales = layers.row_magnitudes(layer.weights)
                    found += [] if scales is None else [(layer, scales)]
        arrays = (
            tfl.stored(each.output) for each in graph.all_ops(op) if isinstance(each, tfl.ConstOp)
        )
        total = sum(array.nbytes for array in arrays if array is not None)
        if sum(_saving(layer) for layer, _ in found) >= self.min_share * total:
            for layer, scales in found:
                _pack(layer, scales)


def _saving(layer: layers.Layer) -> int:
    """The bytes that packing would save."""
    if isinstance(layer.filter.owner, lq.UnpackWeightsOp) or not types.is_float(layer.filter):
        return 0
    shape = types.shape(layer.filter)
    count = math.prod(shape)
    return 4 * (count - types.words(count) - shape[layer.output_axis]) - _OVERHEAD_BYTES


def _pack(layer: layers.Layer, scales: Array) -> None:
    b, weights = Builder(layer.op), constants.constant(layer.filter)
    assert weights is not None
    signs = b.const(semantics.pack((weights < 0).reshape(-1)), types.packed((weights.size,)))
    unpacked = b.create(
        lq.UnpackWeightsOp, [signs, b.floats(scales)], layer.filter.type, axis=layer.output_axis
    )
    name = names.suffixed(names.layer_name(layer.output, layer.filter), names.FILTER)
    set_operand(layer.op, 1, named(unpacked, name))
