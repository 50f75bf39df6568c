"""Between two binary layers only signs matter, and each is a step function of a dot product."""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import compatibility, elementwise, graph, shapes, steps
from larq_compute_engine.mlir.analysis.elementwise import Interval, Node
from larq_compute_engine.mlir.dialects import lq, semantics, tfl, types
from larq_compute_engine.mlir.dialects.convolutions import BinaryConvOp
from larq_compute_engine.mlir.dialects.types import Array
from larq_compute_engine.mlir.transforms import bits as packed
from larq_compute_engine.mlir.transforms.base import TargetedPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace

# An elementwise op, or a reshape or max pool.
Link = Node | Operation


@dataclass(frozen=True)
class FuseThreshold(TargetedPass):
    """Makes a binary convolution write packed output if only its sign is used.

    Elementwise ops, reshapes and a max pool may lie between it and the `lq.Quantize`.
    """

    name = "lq-fuse-threshold"

    def rewrite(self, op: Operation) -> None:
        found = _chain(op.input, pools=not self.xcore) if isinstance(op, lq.QuantizeOp) else None
        if found is None:
            return
        conv, links = found
        if not compatibility.can_change_output(conv, self.target):
            return
        solution = _solve(conv, links)
        if solution is None or (kernel := conv.kernel()) is None:
            return
        negated, threshold, inverted, falling = solution
        at_conv, b = Builder(conv), Builder(op)
        kernel = kernel ^ negated[:, None, None, None]
        bits = packed.revise(
            at_conv,
            conv,
            types.packed(types.shape(conv.output)),
            filter=packed.packed_filter(at_conv, type(conv), kernel, tfl.name_of(conv.filter)),
            post_activation_multiplier=at_conv.none(),
            post_activation_bias=at_conv.none(),
            output_threshold=at_conv.ints(threshold),
            fused_activation_function="NONE",
        )
        bits = packed.exclusive_or(b, bits, inverted)
        for link in links:
            if isinstance(link, Operation) and link.name == "tfl.max_pool_2d":
                bits = packed.exclusive_or(b, packed.max_pool(b, bits, link), falling)
            elif isinstance(link, Operation):
                bits = b.reshape(bits, types.shape(link.results[0]))
        replace(op.results[0], bits)


def _chain(value: SSAValue, pools: bool) -> tuple[BinaryConvOp, list[Link]] | None:
    links: list[Link] = []
    while graph.has_one_user(value) and isinstance(op := value.owner, Operation):
        if isinstance(op, BinaryConvOp):
            return op, links
        if (node := elementwise.node(value)) and len(node.variables) == 1:
            links.insert(0, node)
            value = node.variables[0]
            continue
        if pools and op.name == "tfl.max_pool_2d" and tfl.activation(op) in semantics.CLAMPS:
            pools = False
            links.insert(0, Node("tfl.quantize", (value,), value, tfl.activation(op)))
        elif not (shapes.is_plain_reshape(op) and shapes.keeps_channels(op)):
            break
        links.insert(0, op)
        value = op.operands[0]
    return None


def _through(links: list[Link]) -> steps.Bounds:
    def evaluate(low: Array, high: Array) -> Interval:
        with np.errstate(all="ignore"):
            for link in links:
                if isinstance(link, Node):
                    low, high = link.bound({link.variables[0]: (low, high)})
        return low, high

    return evaluate


def _solve(conv: BinaryConvOp, links: list[Link]) -> tuple[Array, Array, Array, Array] | None:
    """The filters to negate, the thresholds, and the channels to negate on each side of a pool."""
    if (scaling := packed.scaling(conv)) is None:
        return None
    multiplier, bias = scaling
    output = Node("tfl.add", (conv.output, bias), conv.output)
    clamp, depth = semantics.CLAMPS[tfl.activation(conv)], conv.depth

    def of_dots(chain: list[Link]) -> steps.Bounds:
        def evaluate(first: Array, last: Array) -> Interval:
            ends = [np.clip(dot, *clamp).astype(np.float32) * multiplier for dot in (first, last)]
            return _through([output, *chain])(np.minimum(*ends), np.maximum(*ends))

        return evaluate

    first, last = np.array([-depth]), np.array([depth])
    step = steps.find(steps.signs_of(of_dots(links)), first, last)
    if step is None:
        return None
    # Where the sign falls as the pooled value rises, the pool must see the opposite sign.
    falling = np.zeros(len(bias), bool)
    for i, link in enumerate(links):
        if isinstance(link, Operation) and link.name == "tfl.max_pool_2d":
            low, high = of_dots(links[:i])(first, last)
            rest = steps.over_floats(steps.signs_of(_through(links[i:])))
            pooled = steps.find(rest, steps.number_of(low), steps.number_of(high))
            if pooled is None:
                return None
            falling |= pooled.before > pooled.after
    before, after = (step.before > 0) ^ falling, (step.after > 0) ^ falling

    # The op gives +1 where dot >= K - 2 * threshold, and negating a filter negates its dot.
    negated = before & ~after
    cut = np.where(negated, 1 - step.cut, step.cut)
    cut = np.where(before == after, np.where(after, -depth, depth + 2), cut)
    # That limit has the parity of K. So has every dot, unless padding drops an odd number of terms.
    # The other parity is then to be had from: dot >= cut exactly where not -dot >= 1 - cut.
    inverted = ((depth - cut) % 2 == 1) & (conv.pads_with_zero and conv.kernel_shape[3] % 2 == 1)
    cut = np.where(inverted, 1 - cut, cut)
    return negated ^ inverted, (depth - cut) // 2, inverted, falling
