"""For users who want packed signs out of a model, such as binary embeddings."""

from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.ir import Operation

from larq_compute_engine.mlir.dialects import lq, tfl
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import set_operand


@dataclass(frozen=True)
class StripDequantize(LocalPass):
    """Makes each output that comes from `lq.Dequantize` the packed tensor instead."""

    name = "lq-strip-dequantize"

    def rewrite(self, op: Operation) -> None:
        for index, value in enumerate(op.operands if isinstance(op, func.ReturnOp) else ()):
            widening = tfl.producer(value, "tfl.dequantize")
            source = (widening.operands[0] if widening else value).owner
            if isinstance(source, lq.DequantizeOp):
                set_operand(op, index, source.input)
