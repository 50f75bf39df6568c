"""Separates packing from unpacking, so that binary layers can read the packed tensor."""

from dataclasses import dataclass

from xdsl.ir import Operation

from larq_compute_engine.mlir.analysis import names
from larq_compute_engine.mlir.dialects import lq, tfl
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace


@dataclass(frozen=True)
class LowerBsign(LocalPass):
    """Replaces `lq.Bsign` by `lq.Quantize` and `lq.Dequantize`."""

    name = "lq-lower-bsign"

    def rewrite(self, op: Operation) -> None:
        if not isinstance(op, lq.BsignOp):
            return
        b = Builder(op)
        name = names.suffixed(tfl.name_of(op.output).removesuffix(names.SIGNS), names.BITS)
        replace(op.output, b.dequantize(b.quantize(op.input, name)))
