"""Whether rewriting a tensor as signs would benefit any layer."""

from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import arithmetic, constants, graph, layers, shapes
from larq_compute_engine.mlir.dialects import types

# Ops whose results are elements of their first operand, chosen whatever their values.
MOVERS = {
    *shapes.RESHAPES,
    *("tfl.transpose", "tfl.slice", "tfl.strided_slice", "tfl.gather", "tfl.reverse_v2"),
    *("tfl.mirror_pad", "tfl.tile", "tfl.resize_nearest_neighbor"),
    *("tfl.space_to_depth", "tfl.depth_to_space", "tfl.split_v", "tfl.unpack"),
}
_OTHER_CARRIERS = {
    *("tfl.concatenation", "tfl.split", "tfl.pad", "tfl.padv2"),
    *("tfl.max_pool_2d", "tfl.reduce_max"),
}
_MAX_VISITS = 64


def _carries_signs(op: Operation, value: SSAValue) -> bool:
    if op.name not in arithmetic.ELEMENTWISE:
        return op.name in MOVERS or op.name in _OTHER_CARRIERS
    others = [v for v in op.operands if v is not value and not constants.is_constant(v)]
    smaller = all(types.shape(v) != types.shape(value) for v in others)
    return not others or (smaller and op.name in ("tfl.mul", "tfl.div"))


def feeds_binary_weights(value: SSAValue) -> bool:
    """Whether `value` reaches a layer with binary weights through ops that keep two values."""
    pending = [value]
    for _ in range(_MAX_VISITS):
        if not pending:
            break
        current = pending.pop(0)
        for user in graph.users(current):
            if (layer := layers.layer(user)) is not None:
                if layer.input is current and layers.has_binary_weights(layer):
                    return True
            elif _carries_signs(user, current):
                pending.extend(user.results)
    return False
