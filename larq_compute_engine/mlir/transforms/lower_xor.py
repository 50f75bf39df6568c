"""TFLite Micro has no BITWISE_XOR, with which other passes negate packed channels."""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation

from larq_compute_engine.mlir.dialects import lq, semantics, tfl, types
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace


@dataclass(frozen=True)
class LowerXor(LocalPass):
    """Negates packed channels by multiplying them as int8, for microcontrollers."""

    name = "lq-lower-xor"

    def rewrite(self, op: Operation) -> None:
        if op.name != "tfl.bitwise_xor":
            return
        bits, words = op.operands[0], tfl.stored(op.operands[1])
        channels = types.channels(bits)
        if channels is None or words is None or words.shape != types.shape(bits)[-1:]:
            return
        b, element = Builder(op), types.int8(1, 0)
        signs = b.create(lq.DequantizeOp, [bits], types.tensor(types.logical_shape(bits), element))
        factors = semantics.signs(semantics.unpack(words, channels)).astype(np.int8)
        operands = [signs, b.const(factors, types.tensor([channels], element))]
        replace(op.results[0], b.quantize(b.create("tfl.mul", operands, signs.type)))
