"""Tensor names that carry meaning from a float model to the converted one.

A tensor keeps its name only as long as it keeps its values, which is what `lce verify` relies on.
"""

import re

from xdsl.ir import SSAValue

from larq_compute_engine.mlir.dialects import tfl

# Suffixes to the name of a quantizer's output: for its ±1 signs, for those packed, and for
# packed signs of which some channels are negated.
SIGNS = "/signs"
BITS = "/bits"
FLIPPED_BITS = "/flipped_bits"
# A suffix to the name of a layer.
FILTER = "/binary_filter"

_LAYER_OP = re.compile(
    r"(/(\w*Conv[123]D\w*|(Batch)?MatMul\w*|Tensordot|convolution\d*|depthwise\d*))+$"
)


_OWN_INPUT_OP = re.compile(r"(.+/.+?)/(PadV2|(\w+_sign|ste_\w+|do_re_fa)(_\d+)?/)")


def suffixed(name: str, suffix: str) -> str:
    return name + suffix if name else ""


def flipped(bits: SSAValue) -> str:
    name = tfl.name_of(bits)
    return name.removesuffix(BITS) + FLIPPED_BITS if name.endswith(BITS) else name


def layer_name(output: SSAValue, weights: SSAValue, source: SSAValue) -> str:
    """A short name for a layer. The stock converter joins the names of all ops that it fuses."""
    given = tfl.name_of(weights)
    if given.endswith(FILTER):
        return given.removesuffix(FILTER)
    parts = tfl.name_of(output).split(";")
    for part in parts + given.split(";"):
        if _LAYER_OP.search(part):
            return _LAYER_OP.sub("", part).removesuffix("/separable_conv2d")
    # Grouped convolutions and last layers lose their names, but their own quantizers do not.
    if owner := _OWN_INPUT_OP.match(tfl.name_of(source).partition(";")[0]):
        return owner[1]
    return re.sub(r"/BiasAdd\d*$", "", parts[0])
