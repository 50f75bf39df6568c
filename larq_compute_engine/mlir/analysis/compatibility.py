"""What LCE 0.16 runs correctly, as found by running it."""

from xdsl.dialects import builtin
from xdsl.ir import Operation

from larq_compute_engine.mlir.analysis import graph, padding
from larq_compute_engine.mlir.dialects import lq, tfl, types
from larq_compute_engine.mlir.dialects.convolutions import Bconv2dOp, BinaryConvOp
from larq_compute_engine.mlir.target import Target

_ORIGINAL_OPS = (lq.BsignOp, lq.QuantizeOp, lq.DequantizeOp, lq.BMaxPool2dOp, Bconv2dOp)
# The last builtin operator of TensorFlow 2.16, on which LCE 0.16 is built.
_LAST_BUILTIN = tfl.BUILTIN_CODES["tfl.reduce_window"]


def can_change_output(conv: BinaryConvOp, target: Target) -> bool:
    """Whether `conv` may be given an activation, or an int8 or packed output."""
    return not (target.compatible and conv.pads_with_zero)


def obstacle(op: Operation, target: Target) -> str | None:
    """Why a restricted target cannot run `op`."""
    name = graph.builtin_name(op)
    if op.name.startswith("lq.") and not isinstance(op, _ORIGINAL_OPS):
        return f"the op {name}"
    if target.xcore and isinstance(op, lq.BMaxPool2dOp):
        return f"the op {name}"
    if target.xcore and isinstance(op, BinaryConvOp) and op.pads_with_zero:
        return "a binary convolution with zero padding"
    if not target.compatible:
        return None
    if tfl.BUILTIN_CODES.get(op.name, 0) > _LAST_BUILTIN:
        return f"the op {name}"
    if not isinstance(op, BinaryConvOp):
        return None
    if op.group_count > 1:
        return "a grouped binary convolution"
    if op.pads_with_zero and (not types.is_float(op.output) or tfl.activation(op) != "NONE"):
        return "zero padding together with an activation, or with int8 or packed output"
    lengths = types.shape(op.input)[1:3]
    if op.pads_with_zero and not padding.zero_padding_is_exact_in_original(op.window, lengths):
        return "zero padding of an image that is, or may be, smaller than the kernel"
    return None


def obstacles(module: builtin.ModuleOp, target: Target) -> list[str]:
    found = (obstacle(op, target) for op in graph.all_ops(module))
    return list(dict.fromkeys(reason for reason in found if reason))
