"""TensorFlow writes a dilated convolution as space-to-batch, convolution, batch-to-space."""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import graph, layers, shapes
from larq_compute_engine.mlir.dialects import tfl, types
from larq_compute_engine.mlir.dialects.semantics import Window
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace


@dataclass(frozen=True)
class UndoSpaceToBatch(LocalPass):
    """Restores a dilated 1-D or 2-D convolution with binary weights."""

    name = "tfl-undo-space-to-batch"

    def rewrite(self, op: Operation) -> None:
        if op.name != "tfl.batch_to_space_nd":
            return
        conv = tfl.producer(_before_reshape(op.operands[0]), "tfl.conv_2d", "tfl.depthwise_conv_2d")
        layer = layers.layer(conv) if conv and graph.has_one_user(conv.results[0]) else None
        start = layer and tfl.producer(_before_reshape(layer.input), "tfl.space_to_batch_nd")
        if layer is None or not start or not layers.has_binary_weights(layer):
            return
        block, source = tfl.stored(start.operands[1]), start.operands[0]
        if block is None or not np.array_equal(block, tfl.stored(op.operands[1])):  # type: ignore[arg-type]
            return
        if layer.padding != "VALID" or layer.window != Window(layer.window.size):
            return
        pads, crops = shapes.probe(start.operands[2]), shapes.probe(op.operands[2])
        if pads is None or crops is None or pads.shape != crops.shape:
            return
        # Cropping the output is the same as padding the input that much less.
        net = pads - crops
        if (net != net[0]).any() or (net < 0).any() or len(types.shape(source)) != len(block) + 2:
            return
        rates, amounts = block.tolist(), [(int(before), int(after)) for before, after in net[0]]
        image, result = list(types.shape(source)), list(types.shape(op.results[0]))
        if len(block) == 1:
            # The unit axis that Conv1D adds is where the kernel has size 1.
            unit = 0 if layer.window.size[0] == types.shape(layer.input)[1] == 1 else 1
            rates.insert(unit, 1)
            amounts.insert(unit, (0, 0))
            image.insert(unit + 1, 1)
            result.insert(unit + 1, 1)
        elif len(block) != 2 or layer.input.owner is not start or op.operands[0].owner is not conv:
            return

        b = Builder(op)
        x = b.reshape(source, tuple(image))
        window = Window(layer.window.size, (1, 1), (rates[0], rates[1]))
        same = amounts == [window.same_padding(axis, -1) for axis in (0, 1)]
        if not same and np.any(amounts):
            x = b.pad(x, [(0, 0), *amounts, (0, 0)])
        result_type = types.with_shape(layer.output, tuple(result))
        dilated = b.clone(layer.op, [x, *layer.op.operands[1:]], result_type)
        dilated.properties |= {
            "padding": tfl.to_attribute("SAME" if same else "VALID"),
            "dilation_h_factor": tfl.to_attribute(rates[0]),
            "dilation_w_factor": tfl.to_attribute(rates[1]),
        }
        replace(op.results[0], b.reshape(dilated.results[0], types.shape(op.results[0])))


def _before_reshape(value: SSAValue) -> SSAValue:
    """Looks through a reshape that only adds or removes an axis of size 1."""
    op = tfl.producer(value, *shapes.RESHAPES)
    if op is None:
        return value
    before, after = (shapes.without_units(types.shape(v)) for v in (op.operands[0], value))
    return op.operands[0] if before == after else value
