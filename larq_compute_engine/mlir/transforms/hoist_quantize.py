"""The sign of a maximum is the maximum of the signs, and words are pooled 32 channels at a time."""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.dialects import lq, tfl
from larq_compute_engine.mlir.transforms import bits as packed
from larq_compute_engine.mlir.transforms.base import TargetedPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace


@dataclass(frozen=True)
class HoistQuantize(TargetedPass):
    """Moves `lq.Quantize` above max pools that nothing else uses, making them binary."""

    name = "lq-hoist-quantize"

    def rewrite(self, op: Operation) -> None:
        if not isinstance(op, lq.QuantizeOp) or self.xcore:
            return
        pools: list[Operation] = []
        source: SSAValue = op.input
        while source.has_one_use() and (pool := tfl.producer(source, "tfl.max_pool_2d")):
            if tfl.activation(pool) != "NONE":
                break
            pools.insert(0, pool)
            source = pool.operands[0]
        if not pools:
            return
        b = Builder(op)
        bits = b.quantize(source)
        for pool in pools:
            bits = packed.max_pool(b, bits, pool)
        replace(op.output, bits)
