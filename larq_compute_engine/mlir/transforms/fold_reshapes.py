"""Dense and 1-D layers become 4-D convolutions with reshapes around them, which often cancel."""

from dataclasses import dataclass

from xdsl.ir import Operation

from larq_compute_engine.mlir.analysis import graph, shapes
from larq_compute_engine.mlir.dialects import types
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace


@dataclass(frozen=True)
class FoldReshapes(LocalPass):
    """Merges a run of reshapes into one, or into none."""

    name = "tfl-fold-reshapes"

    def rewrite(self, op: Operation) -> None:
        if not shapes.is_plain_reshape(op):
            return
        result, source = op.results[0], op.operands[0]
        # Each output of the model needs a tensor of its own.
        removable = all(user.name != "func.return" for user in graph.users(result))
        run = [source]
        while isinstance(owner := run[-1].owner, Operation) and shapes.is_plain_reshape(owner):
            run.append(owner.operands[0])
        shape, first = types.logical_shape(result), run[-1]
        plain = types.with_shape(first, shape) == result.type
        if shape.count(-1) > 1:
            if removable and (same := [value for value in run if value.type == result.type]):
                replace(result, same[-1])
        elif plain and (removable if first.type == result.type else first is not source):
            replace(result, Builder(op).reshape(first, shape))
