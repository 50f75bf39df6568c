"""A dense layer on a flattened image is a convolution whose kernel covers the image."""

import math
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import elementwise, shapes
from larq_compute_engine.mlir.dialects import lq, tfl, types
from larq_compute_engine.mlir.dialects.convolutions import Bconv2dOp
from larq_compute_engine.mlir.dialects.types import Shape
from larq_compute_engine.mlir.transforms import bits as packed
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace

# Each pixel is padded to whole words. That may cost a third more, or a few bytes in a small layer.
_TOLERATED_GROWTH = 4 / 3
_SMALL_GROWTH, _SMALL_BYTES = 4, 16384


@dataclass(frozen=True)
class FoldFlatten(LocalPass):
    """Lets a binary dense layer read an image directly, so that the image can stay packed."""

    name = "lq-fold-flatten"

    def rewrite(self, op: Operation) -> None:
        if not isinstance(op, Bconv2dOp) or op.group_count != 1:
            return
        if types.shape(op.input)[1:3] != (1, 1) or op.window.size != (1, 1):
            return
        path = _path_to_image(op.input)
        image = path[0] if path else op.input
        if not path or not _is_worthwhile(op, types.logical_shape(image)):
            return
        if (kernel := op.kernel()) is None:
            return
        b, shape = Builder(op), types.logical_shape(image)
        for value in path[1:]:
            step = value.owner
            if isinstance(step, lq.QuantizeOp):
                image = b.quantize(image, tfl.name_of(value))
            elif (node := elementwise.node(value)) and isinstance(step, Operation):
                operands = [
                    image if isinstance(v, SSAValue) else b.const(v.reshape(()))
                    for v in node.operands
                ]
                result = types.with_shape(value, shape)
                image = b.clone(step, operands[: len(step.operands)], result).results[0]
        kernel = kernel.reshape(len(kernel), *shape[1:])
        fused = packed.revise(
            b,
            op,
            input=image,
            filter=packed.packed_filter(b, Bconv2dOp, kernel, tfl.name_of(op.filter)),
            channels_in=shape[3],
            padding="VALID",
            dilation_height_factor=1,
            dilation_width_factor=1,
        )
        replace(op.output, fused)


def _path_to_image(rows: SSAValue) -> list[SSAValue]:
    """The tensors from an image to `rows`, if they treat all elements alike on the way."""
    path, features = [rows], types.logical_shape(rows)[-1]
    while isinstance(op := path[0].owner, Operation):
        node = elementwise.node(path[0])
        plain = not any(map(types.quantization, (*op.operands, *op.results)))
        if isinstance(op, lq.QuantizeOp) or shapes.is_plain_reshape(op):
            path.insert(0, op.operands[0])
        elif node and node.is_uniform and len(node.variables) == 1 and plain:
            path.insert(0, node.variables[0])
        else:
            break
        shape = types.logical_shape(path[0])
        unmarked = types.channels(path[0]) is None and types.channels(path[1]) is not None
        if unmarked and not isinstance(op, lq.QuantizeOp):
            break
        if len(shape) == 4 and shape[1:3] != (1, 1):
            return path if shapes.product(shape[1:]) == features else []
    return []


def _is_worthwhile(op: Bconv2dOp, image: Shape) -> bool:
    before = math.prod(types.shape(op.filter))
    after = op.kernel_shape[0] * image[1] * image[2] * types.words(image[3])
    small = (after - before) * 4 <= _SMALL_BYTES
    return after <= before * (_SMALL_GROWTH if small else _TOLERATED_GROWTH)
