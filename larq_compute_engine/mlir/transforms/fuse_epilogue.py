"""A binary convolution computes activation(dot) * multiplier + bias, so what follows may fit."""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation, SSAValue

from larq_compute_engine.mlir.analysis import compatibility, elementwise, shapes
from larq_compute_engine.mlir.dialects import tfl, types
from larq_compute_engine.mlir.dialects.convolutions import BinaryConvOp
from larq_compute_engine.mlir.transforms import bits as packed
from larq_compute_engine.mlir.transforms.base import TargetedPass
from larq_compute_engine.mlir.transforms.builder import Builder, replace

ACTIVATIONS = {"tfl.relu": "RELU", "tfl.relu6": "RELU6", "tfl.relu_n1_to_1": "RELU_N1_TO_1"}


@dataclass(frozen=True)
class FuseEpilogue(TargetedPass):
    """Folds batch norm, bias and activations into the binary convolution in front of them.

    Reshapes may lie in between, and so may a max pool unless a scale is negative.
    """

    name = "lq-fuse-epilogue"

    def rewrite(self, op: Operation) -> None:
        node = elementwise.node(op.results[0]) if len(op.results) == 1 else None
        if node is None or len(node.variables) != 1 or not types.is_float(node.result):
            return
        conv, between = convolution_before(node.variables[0])
        if conv is None or (scaling := packed.scaling(conv)) is None:
            return
        multiplier, bias = scaling
        activation = ACTIVATIONS.get(op.name, node.activation)
        if (affine := node.affine()) is not None:
            multiplier, bias = multiplier * affine[0], bias * affine[0] + affine[1]
        elif op.name not in ACTIVATIONS:
            return
        pools = any(each.name == "tfl.max_pool_2d" for each in between)
        if pools and affine is not None and (affine[0] < 0).any():
            return  # Negation would turn the maximum into a minimum.
        # The op's activation comes before its multiplier, so the two must commute.
        commutes = not bias.any() and np.all(
            multiplier >= 0 if activation == "RELU" else multiplier == 1
        )
        fused = tfl.activation(conv)
        if commutes and fused == "NONE" and compatibility.can_change_output(conv, self.target):
            fused, activation = activation, "NONE"
        if affine is None and activation != "NONE":
            return
        # Staying in place keeps the convolution next to its lq.Quantize.
        at_conv, b = Builder(conv), Builder(op)
        y = packed.revise(
            at_conv,
            conv,
            post_activation_multiplier=at_conv.floats(multiplier),
            post_activation_bias=at_conv.floats(bias),
            fused_activation_function=fused,
        )
        for each in between if pools else ():
            y = b.clone(each, [y, *each.operands[1:]], each.results[0].type).results[0]
        replace(node.result, b.reshape(b.activate(y, activation), types.shape(node.result)))


def convolution_before(value: SSAValue) -> tuple[BinaryConvOp | None, list[Operation]]:
    """The convolution whose float output is only used for `value`, and the ops in between."""
    shape, between = types.shape(value), list[Operation]()
    while value.has_one_use() and isinstance(op := value.owner, Operation):
        if isinstance(op, BinaryConvOp):
            usable = types.is_float(value) and shapes.can_reshape(types.shape(value), shape)
            return op if usable else None, between
        if op.name == "tfl.max_pool_2d" and tfl.activation(op) == "NONE":
            shape = types.shape(op.operands[0])
        elif not (shapes.is_plain_reshape(op) and shapes.keeps_channels(op)):
            break
        between.insert(0, op)
        value = op.operands[0]
    return None, between
