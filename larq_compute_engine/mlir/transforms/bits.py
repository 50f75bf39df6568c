"""Builds operations on packed tensors, and on the convolutions that make them."""

from typing import Any

import numpy as np
from xdsl.ir import Attribute, Operation, SSAValue

from larq_compute_engine.mlir.analysis import elementwise, layers, names, steps
from larq_compute_engine.mlir.dialects import convolutions, lq, semantics, tfl, types
from larq_compute_engine.mlir.dialects.convolutions import BinaryConvOp
from larq_compute_engine.mlir.dialects.semantics import Window
from larq_compute_engine.mlir.dialects.types import Array
from larq_compute_engine.mlir.transforms.builder import Builder, named


def preimage(b: Builder, bits: SSAValue, *, need_float: bool = False) -> SSAValue:
    """A real-valued tensor whose signs are `bits`."""
    if isinstance(bits.owner, lq.QuantizeOp):
        source = bits.owner.input
        if types.is_float(source) or (types.is_int8(source) and not need_float):
            return source
    return b.dequantize(bits)


def exclusive_or(b: Builder, bits: SSAValue, mask: Array) -> SSAValue:
    """Negates the channels in `mask`, in the packed tensor."""
    if not mask.any():
        return bits
    channels = types.logical_shape(bits)[-1:]
    words = b.const(semantics.pack(np.broadcast_to(mask, channels)), types.packed(channels))
    return b.create("tfl.bitwise_xor", [bits, words], bits.type)


def flip(b: Builder, bits: SSAValue, mask: Array) -> SSAValue:
    """Negates the channels in `mask`, before they are packed if possible: that can be fused.

    x < 0 exactly where -x - TINY >= 0, since runtimes take anything smaller than TINY for zero.
    """
    quantize = bits.owner
    if not (mask.any() and isinstance(quantize, lq.QuantizeOp) and types.is_float(quantize.input)):
        return exclusive_or(b, bits, mask)
    x = quantize.input
    if not mask.all():
        negated = b.affine(x, semantics.signs(mask), np.where(mask, -steps.TINY, 0))
        return b.quantize(negated, names.flipped(bits))
    limit = np.array([-steps.TINY])
    shift = elementwise.node(x)
    if (
        shift
        and shift.name == "tfl.add"
        and shift.activation == "NONE"
        and (affine := shift.affine())
    ):
        # x + c < 0 exactly where x is at most the float below -c.
        x, limit = shift.variables[0], steps.float_at(steps.number_of(-affine[1]) - 1)
    return b.quantize(b.create("tfl.sub", [b.channelwise(limit), x], x.type), names.flipped(bits))


def max_pool(b: Builder, bits: SSAValue, pool: Operation) -> SSAValue:
    """The packed version of a tfl.max_pool_2d, without its activation."""
    return b.create(
        lq.BMaxPool2dOp,
        [bits],
        types.packed(types.shape(pool.results[0])),
        filter_height=tfl.get(pool, "filter_height", 0),
        filter_width=tfl.get(pool, "filter_width", 0),
        padding=tfl.get(pool, "padding", "SAME"),
        stride_height=tfl.get(pool, "stride_h", 0),
        stride_width=tfl.get(pool, "stride_w", 0),
    )


def packed_filter(b: Builder, kind: type[BinaryConvOp], kernel: Array, name: str) -> SSAValue:
    """`kernel` is [O, KH, KW, C / groups], and true for -1."""
    stored = kind.reorder(kernel)
    return named(b.const(semantics.pack(stored), types.packed(stored.shape)), name)


def convolution(
    b: Builder,
    bits: SSAValue,
    weights: Array,
    bias: Array,
    window: Window,
    *,
    padding: str,
    pad_values: int,
    name: str,
) -> SSAValue:
    """The float result of convolving signs with weights that are ± one value per filter."""
    batch, *lengths, channels = types.logical_shape(bits)
    outputs, groups = len(weights), channels // weights.shape[3]
    kind: type[BinaryConvOp] = convolutions.Bconv2dOp
    extra: dict[str, Any] = {}
    if groups > 1 and groups == channels:
        kind, extra = convolutions.BDepthwiseConv2dOp, {"depth_multiplier": outputs // channels}
    elif groups > 1 and weights.shape[3] % types.WORD_BITS:
        kind, extra = convolutions.BGroupedConv2dOp, {"groups": groups}
    multiplier = np.maximum(weights.max((1, 2, 3)), -weights.min((1, 2, 3)))
    # Rounding in a straight-through estimator must not hide a multiplier of 1.
    multiplier = np.where(np.abs(multiplier - 1) <= layers.TOLERANCE, 1, multiplier)
    sizes = [window.output_length(axis, lengths[axis], padding) for axis in (0, 1)]
    operands = [
        bits,
        packed_filter(b, kind, weights < 0, names.suffixed(name, names.FILTER)),
        b.floats(multiplier),
        b.floats(np.broadcast_to(bias, outputs)),
        b.none(),
    ]
    return b.create(
        kind,
        operands,
        types.floats((batch, *sizes, outputs)),
        channels_in=channels,
        dilation_height_factor=window.dilation[0],
        dilation_width_factor=window.dilation[1],
        fused_activation_function="NONE",
        pad_values=pad_values,
        padding=padding,
        stride_height=window.stride[0],
        stride_width=window.stride[1],
        **extra,
    )


def revise(
    b: Builder, conv: BinaryConvOp, result: Attribute | None = None, **changes: Any
) -> SSAValue:
    """A copy of `conv` with the given operands and properties changed."""
    roles = [role for role, _ in conv.get_irdl_definition().operands]
    operands = [changes.pop(role, value) for role, value in zip(roles, conv.operands, strict=True)]
    return b.create(type(conv), operands, result or conv.output.type, **conv.properties | changes)


def scaling(conv: BinaryConvOp) -> tuple[Array, Array] | None:
    """The multiplier and bias of a convolution, if they are constants."""
    multiplier, bias = map(tfl.stored, conv.operands[2:4])
    return None if multiplier is None or bias is None else (multiplier, bias)
