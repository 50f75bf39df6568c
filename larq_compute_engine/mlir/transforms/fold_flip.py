"""Negating an input channel is the same as negating the weights that read it."""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import names, shapes
from larq_compute_engine.mlir.dialects import semantics, tfl, types
from larq_compute_engine.mlir.dialects.convolutions import BinaryConvOp
from larq_compute_engine.mlir.transforms import bits as packed
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, named, replace


@dataclass(frozen=True)
class FoldFlip(LocalPass):
    """Folds an XOR of packed channels into the next filter, unless that layer pads with +1."""

    name = "lq-fold-flip"

    def rewrite(self, op: Operation) -> None:
        if not isinstance(op, BinaryConvOp) or (
            op.padding.data == "SAME" and not op.pads_with_zero
        ):
            return
        value: SSAValue = op.input
        shape = types.logical_shape(value)
        while isinstance(owner := value.owner, Operation) and shapes.is_plain_reshape(owner):
            value = owner.operands[0]
        xor = tfl.producer(value, "tfl.bitwise_xor")
        if xor is None or types.channels(xor.operands[0]) != shape[3]:
            return
        source, words = xor.operands[0], tfl.stored(xor.operands[1])
        if words is None or words.shape != types.shape(source)[-1:]:
            return
        if (
            not shapes.can_reshape(types.logical_shape(source), shape)
            or (kernel := op.kernel()) is None
        ):
            return
        if not tfl.name_of(source):
            named(source, names.flipped(value))
        mask = semantics.unpack(words, shape[3]).reshape(op.group_count, 1, 1, -1)
        kernel = kernel ^ np.repeat(mask, len(kernel) // op.group_count, axis=0)
        b = Builder(op)
        new_filter = packed.packed_filter(b, type(op), kernel, tfl.name_of(op.filter))
        replace(op.output, packed.revise(b, op, input=b.reshape(source, shape), filter=new_filter))
