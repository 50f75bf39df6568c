"""Hand-written quantizers are often `x + stop_gradient(sign(x) - x)`, which is exported as is."""

import collections
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import elementwise
from larq_compute_engine.mlir.dialects import tfl, types
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import replace


@dataclass(frozen=True)
class FoldStraightThrough(LocalPass):
    """Replaces `x + (q - x)`, in any arrangement, by the quantized value `q`."""

    name = "tfl-fold-straight-through"

    def rewrite(self, op: Operation) -> None:
        if len(op.results) != 1 or not types.is_float(op.results[0]):
            return
        result = op.results[0]
        outer = _terms(result)
        for expanded, sign in outer:
            total: collections.Counter[SSAValue] = collections.Counter()
            for value, factor in outer:
                total[value] += 0 if value is expanded else factor
            for value, factor in _terms(expanded):
                total[value] += sign * factor
            left = [(value, factor) for value, factor in total.items() if factor]
            if len(total) == 3 and len(left) == 1 and left[0][1] == 1:
                kept = left[0][0]
                if kept.type == result.type and elementwise.is_quantized(kept):
                    return replace(result, kept)


def _terms(value: SSAValue) -> list[tuple[SSAValue, int]]:
    op = tfl.producer(value, "tfl.add", "tfl.sub")
    if op is None or tfl.activation(op) != "NONE":
        return []
    return [(op.operands[0], 1), (op.operands[1], 1 if op.name == "tfl.add" else -1)]
