"""A dynamic batch leaves SHAPE ops that keep float tensors alive and hide what a reshape does."""

from dataclasses import dataclass

from xdsl.ir import Operation

from larq_compute_engine.mlir.analysis import shapes
from larq_compute_engine.mlir.dialects import tfl, types
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace


@dataclass(frozen=True)
class ResolveShapes(LocalPass):
    """Gives a constant shape to each reshape whose computed shape varies in one dimension only."""

    name = "tfl-resolve-shapes"

    def rewrite(self, op: Operation) -> None:
        if op.name != "tfl.reshape" or len(op.operands) != 2 or not types.is_tensor(op.operands[1]):
            return
        if tfl.stored(op.operands[1]) is not None:
            return
        declared, probes = types.shape(op.results[0]), shapes.probe(op.operands[1])
        if probes is not None and probes.shape[1:] == (len(declared),):
            computed = [int(sizes[0]) if (sizes == sizes[0]).all() else -1 for sizes in probes.T]
            declared = tuple(map(max, declared, computed))
        if not declared or declared.count(-1) > 1 or 0 in declared:
            return
        b = Builder(op)
        result = types.with_shape(op.results[0], declared)
        replace(op.results[0], b.create(op.name, [op.operands[0], b.ints(declared)], result))
