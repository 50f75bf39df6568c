"""The op's own activation comes before its bias, so bias, ReLU, batch norm does not fit in it.

A clamp and then a scale is that scale and then another clamp, with limits for each channel.
"""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import elementwise, shapes
from larq_compute_engine.mlir.analysis.elementwise import Node
from larq_compute_engine.mlir.dialects import semantics, tfl, types
from larq_compute_engine.mlir.transforms import bits as packed
from larq_compute_engine.mlir.transforms.base import LocalPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace
from larq_compute_engine.mlir.transforms.fuse_epilogue import ACTIVATIONS, convolution_before

_UNLIMITED = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class FuseClamp(LocalPass):
    """Folds a batch norm into a binary convolution through an activation that is not fused."""

    name = "lq-fuse-clamp"

    def rewrite(self, op: Operation) -> None:
        if op.name not in ACTIVATIONS or not (nodes := _affine_users(op.results[0])):
            return
        conv, between = convolution_before(op.operands[0])
        pools = any(each.name == "tfl.max_pool_2d" for each in between)
        if conv is None or pools or (scaling := packed.scaling(conv)) is None:
            return
        if not shapes.can_reshape(types.shape(conv.output), types.shape(nodes[-1].result)):
            return
        scale, shift = np.ones(1), np.zeros(1)
        for node in nodes:
            factor, term = node.affine() or (1, 0)
            scale, shift = scale * factor, shift * factor + term
        clamp = np.clip(semantics.CLAMPS[ACTIVATIONS[op.name]], -1e200, 1e200)
        ends = np.clip(clamp[:, None] * scale + shift, -_UNLIMITED, _UNLIMITED)

        at_conv, b, result = Builder(conv), Builder(op), nodes[-1].result
        y = packed.revise(
            at_conv,
            conv,
            post_activation_multiplier=at_conv.floats(scaling[0] * scale),
            post_activation_bias=at_conv.floats(scaling[1] * scale + shift),
        )
        for name, limits in (("tfl.maximum", ends.min(0)), ("tfl.minimum", ends.max(0))):
            if (np.abs(limits) < _UNLIMITED).any():
                y = b.create(name, [y, b.channelwise(limits)], y.type)
        replace(result, b.reshape(b.activate(y, nodes[-1].activation), types.shape(result)))


def _affine_users(value: SSAValue) -> list[Node]:
    """The scales and shifts that are all that happens to `value`, up to the first activation."""
    nodes: list[Node] = []
    while (user := value.get_user_of_unique_use()) and len(user.results) == 1:
        value = user.results[0]
        if shapes.is_plain_reshape(user) and shapes.keeps_channels(user):
            continue
        node = elementwise.node(value)
        if node is None or node.affine() is None or not types.is_float(value):
            break
        nodes.append(node)
        if tfl.activation(user) != "NONE":
            break
    return nodes
