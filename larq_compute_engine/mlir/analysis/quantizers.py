"""Recognises two-valued quantizers by what they compute."""

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from larq_compute_engine.mlir.analysis import constants, elementwise, graph, shapes, steps
from larq_compute_engine.mlir.analysis.elementwise import Node
from larq_compute_engine.mlir.dialects import semantics, tfl, types
from larq_compute_engine.mlir.dialects.types import Array

_MAX_NODES = 16
_LARGEST = 2.0**100
# sign(x + epsilon) is 0 at x = -epsilon alone, a value that nothing produces on purpose.
_LARGEST_EPSILON = 1.001e-3
# How far from zero the threshold of a self-normalising quantizer may lie; see `_normalised`.
_NEAR_ZERO = 1e-6
_KEEPS_RANGE = (*shapes.RESHAPES, "tfl.transpose", "tfl.max_pool_2d", "tfl.average_pool_2d")


# The tensor that a computation starts from, its ops in order, and whether one is `_normalised`.
_Region = tuple[SSAValue, list[Node], bool]


@dataclass(frozen=True)
class Quantizer:
    """`high` where root >= threshold (or where a boolean root is true), else `low`."""

    root: SSAValue
    threshold: Array
    low: Array
    high: Array


class Recognizer:
    """Analyses one block, remembering each distinct function that it has solved."""

    def __init__(self, block: Block) -> None:
        self._order: dict[SSAValue, int] = {
            result: i for i, op in enumerate(block.ops) for result in op.results
        }
        self._solved: dict[Hashable, steps.Step | None] = {}

    def recognize(self, value: SSAValue) -> Quantizer | None:
        """An elementwise computation that ends in `value` and has just two results."""
        last = elementwise.node(value) if types.is_float(value) else None
        if last is None or not (last.name in elementwise.STEPS or len(last.variables) > 1):
            return None
        if types.shape(value)[-1:] in ((), (-1,)):
            return None
        regions = list(self._regions(last))
        real = [each for each in regions if types.is_float(each[0]) or types.is_int8(each[0])]
        for lenient in (False, True):
            for index, region in enumerate(real):
                if found := self._solve_region(region, lenient):
                    return self._lengthened(found, real[index:], lenient)
        for root, nodes, normalised in regions:
            if types.is_bool(root) and not normalised:
                evaluate = elementwise.bounds(root, nodes)
                low, high = (evaluate(x, x)[0] for x in (np.array([False]), np.array([True])))
                if np.isfinite(low + high).all():
                    return Quantizer(root, np.zeros(1, np.float32), low, high)
        return None

    def _lengthened(self, found: Quantizer, regions: list[_Region], lenient: bool) -> Quantizer:
        """Takes in the ops in front that nothing else needs, such as the RELU of a heaviside."""
        for (_, shorter, _), region in itertools.pairwise(regions):
            nodes = region[1]
            inside = {node.result.owner for node in nodes}
            for node in nodes[: -len(shorter)]:
                # An int8 tensor stays, because its range is part of the model.
                private = inside.issuperset(graph.users(node.result))
                if not (private and node.is_uniform and types.is_float(node.result)):
                    return found
            longer = types.is_float(region[0]) and self._solve_region(region, lenient)
            if not (
                longer and (longer.low == found.low).all() and (longer.high == found.high).all()
            ):
                return found
            found = longer
        return found

    def _solve_region(self, region: _Region, lenient: bool) -> Quantizer | None:
        root, nodes, normalised = region
        found = self._solve(root, nodes, lenient)
        return (
            None if found and normalised and np.abs(found.threshold).max() > _NEAR_ZERO else found
        )

    def _regions(self, last: Node) -> Iterator[_Region]:
        """Ever longer computations that make `last.result` from one tensor."""
        nodes: list[Node] = []
        frontier, normalised = {last.result}, False
        while len(nodes) < _MAX_NODES:
            latest = max(frontier, key=lambda value: self._order.get(value, -1))
            special = _normalised(latest)
            if (added := special or _self_divided(latest) or elementwise.node(latest)) is None:
                return
            normalised |= special is not None
            nodes = [added, *nodes]
            frontier = (frontier - {latest}) | set(added.variables)
            # A per-channel scale or shift in front removes no values, and is slow to solve.
            useful = added.is_uniform or added.affine() is None
            if len(frontier) == 1 and useful and any(n.name in elementwise.STEPS for n in nodes):
                yield next(iter(frontier)), nodes, normalised

    def _solve(self, root: SSAValue, nodes: list[Node], lenient: bool) -> Quantizer | None:
        if lenient and not all(each.is_uniform for each in nodes):
            return None
        for domain in dict.fromkeys([(-_LARGEST, _LARGEST), value_range(root)]):
            key = (elementwise.fingerprint(root, nodes), domain, lenient)
            if key not in self._solved:
                first, last = (steps.number_of(np.array([end], np.float32)) for end in domain)
                bounds = steps.over_floats(elementwise.bounds(root, nodes))
                self._solved[key] = steps.find(
                    bounds, first, last, _is_epsilon if lenient else None
                )
            step = self._solved[key]
            if step is not None and (step.before != step.after).any():
                threshold = np.where(step.before == step.after, 0, steps.float_at(step.cut))
                # Underflow in the chain can move a step at zero by a few of the smallest floats.
                at_zero = np.where(threshold > 0, steps.TINY, 0)
                threshold = np.where(np.abs(threshold) < 1e-30, at_zero, threshold)
                arrays = (threshold.astype(np.float32), step.before, step.after)
                return Quantizer(root, *map(constants.simplest, arrays))
        return None


def _is_epsilon(number: Array) -> Array:
    size = np.abs(steps.float_at(number))
    return np.asarray((size > 1e-30) & (size <= _LARGEST_EPSILON))


def value_range(value: SSAValue) -> tuple[float, float]:
    """Bounds that an activation, or an absolute value, puts on a tensor."""
    op = value.owner
    for _ in range(_MAX_NODES):
        if not isinstance(op, Operation):
            break
        name = op.name.removeprefix("tfl.").upper()
        clamp = semantics.CLAMPS.get(name) or semantics.CLAMPS.get(tfl.activation(op))
        if op.name in ("tfl.abs", "tfl.logistic", "tfl.square", "tfl.relu_0_to_1"):
            return 0.0, _LARGEST
        if clamp is not None and clamp != semantics.CLAMPS["NONE"] and op.name in tfl.OPS:
            return clamp[0], min(clamp[1], _LARGEST)
        if op.name not in (*_KEEPS_RANGE, "tfl.mean", "tfl.reduce_max"):
            break
        op = op.operands[0].owner
    return -_LARGEST, _LARGEST


def _normalised(value: SSAValue) -> Node | None:
    """Treats u / (k * max|u|), as in DoReFa's weight quantizer, as an elementwise function.

    It lies within ±1 / k and has the sign of u, as does clamp(u / k, ±1 / k). The two differ in
    magnitude, so the stand-in is valid only for a step at zero. A guard that gives 0 for a
    maximum of 0 changes nothing, since u is 0 then.
    """
    quotient, guarded = value, None
    if select := tfl.producer(value, "tfl.select", "tfl.select_v2"):
        test = tfl.producer(select.operands[0], "tfl.equal")
        if not (test and _scalar(test.operands[1]) == 0 and _scalar(select.operands[1]) == 0):
            return None
        quotient, guarded = select.operands[2], test.operands[0]
    divide = tfl.producer(quotient, "tfl.div")
    if not divide or tfl.activation(divide) != "NONE":
        return None
    u, peak = divide.operands
    if guarded not in (None, peak) or types.shape(u) != types.shape(value):
        return None
    factor: float | None = 1.0
    if (times := tfl.producer(peak, "tfl.mul")) and tfl.activation(times) == "NONE":
        peak, factor = times.operands[0], _scalar(times.operands[1])
    maximum = tfl.producer(peak, "tfl.reduce_max")
    magnitude = maximum and tfl.producer(maximum.operands[0], "tfl.abs")
    if not (maximum and magnitude and magnitude.operands[0] is u and factor and factor > 0):
        return None
    if set(types.shape(peak)) - {1} and not tfl.get(maximum, "keep_dims"):
        return None
    return _Normalised("tfl.div", (u, np.array([factor], np.float32)), value)


class _Normalised(Node):
    def bound(self, known: dict[SSAValue, elementwise.Interval]) -> elementwise.Interval:
        u = self.variables[0]
        return super().bound({u: (np.clip(known[u][0], -1, 1), np.clip(known[u][1], -1, 1))})


def _self_divided(value: SSAValue) -> Node | None:
    """x / |x| and |x| / x, which intervals cannot bound. At 0 they are NaN, and we make them 1."""
    divide = tfl.producer(value, "tfl.div")
    if divide is None or tfl.activation(divide) != "NONE" or not types.is_float(value):
        return None
    for x, other in itertools.permutations(divide.operands):
        if (magnitude := tfl.producer(other, "tfl.abs")) and magnitude.operands[0] is x:
            return _SelfDivided("tfl.sign", (x,), value)
    return None


class _SelfDivided(Node):
    def bound(self, known: dict[SSAValue, elementwise.Interval]) -> elementwise.Interval:
        low, high = known[self.variables[0]]
        return 2 * np.heaviside(low, 1) - 1, 2 * np.heaviside(high, 1) - 1


def _scalar(value: SSAValue) -> float | None:
    array = constants.per_channel(value, (1,) * max(len(types.shape(value)), 1))
    return None if array is None else float(array[0])
