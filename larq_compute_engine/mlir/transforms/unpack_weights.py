"""The inverse of `pack_weights`, for runtimes that lack the op or the RAM to unpack into."""

from dataclasses import dataclass

from xdsl.ir import Operation

from larq_compute_engine.mlir.dialects import lq
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace


@dataclass(frozen=True)
class UnpackWeights(LocalPass):
    """Replaces `lq.UnpackWeights` by a float constant."""

    name = "lq-unpack-weights"

    def rewrite(self, op: Operation) -> None:
        if isinstance(op, lq.UnpackWeightsOp) and (weights := op.weights()) is not None:
            replace(op.output, Builder(op).const(weights))
