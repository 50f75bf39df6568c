"""The binary convolutions of the lq dialect."""

import abc
from collections.abc import Sequence

import numpy as np
from xdsl.dialects import builtin
from xdsl.dialects.builtin import IntegerAttr, NoneType, StringAttr, TensorType
from xdsl.interfaces import HasFolderInterface
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from larq_compute_engine.mlir.dialects import checks, semantics, tfl, types
from larq_compute_engine.mlir.dialects.semantics import Window
from larq_compute_engine.mlir.dialects.types import Array


class BinaryConvOp(IRDLOperation, HasFolderInterface, abc.ABC):
    """What the three convolutions share. They differ in grouping and in the filter's layout."""

    input = operand_def(TensorType)
    filter = operand_def(TensorType)
    post_activation_multiplier = operand_def(TensorType | NoneType)
    post_activation_bias = operand_def(TensorType | NoneType)
    output_threshold = operand_def(TensorType | NoneType)
    output = result_def(TensorType)

    channels_in = prop_def(IntegerAttr)
    dilation_height_factor = prop_def(IntegerAttr)
    dilation_width_factor = prop_def(IntegerAttr)
    fused_activation_function = prop_def(StringAttr)
    pad_values = prop_def(IntegerAttr)
    padding = prop_def(StringAttr)
    stride_height = prop_def(IntegerAttr)
    stride_width = prop_def(IntegerAttr)

    traits = traits_def(Pure())

    @property
    def kernel_shape(self) -> types.Shape:
        """[O, KH, KW, channels_in / groups], whatever the filter's layout."""
        return types.logical_shape(self.filter)

    @property
    def group_count(self) -> int:
        return self.channels_in.value.data // self.kernel_shape[3]

    @property
    def depth(self) -> int:
        """K, the number of terms in a dot product."""
        return int(np.prod(self.kernel_shape[1:]))

    @property
    def window(self) -> Window:
        return Window(
            (self.kernel_shape[1], self.kernel_shape[2]),
            (self.stride_height.value.data, self.stride_width.value.data),
            (self.dilation_height_factor.value.data, self.dilation_width_factor.value.data),
        )

    @property
    def pads_with_zero(self) -> bool:
        return self.padding.data == "SAME" and self.pad_values.value.data == 0

    def kernel(self) -> Array | None:
        """A constant filter as booleans of `kernel_shape`, true for -1."""
        packed = tfl.stored(self.filter)
        count = types.logical_shape(self.filter)[-1]
        return None if packed is None else self.reorder(semantics.unpack(packed, count))

    @staticmethod
    def reorder(kernel: Array) -> Array:
        """Turns the filter's layout into that of `kernel_shape`, and back."""
        return kernel

    @abc.abstractmethod
    def verify_groups(self, channels: int, filter_channels: int) -> None: ...

    def verify_(self) -> None:
        checks.positive(self, "stride_height", "stride_width")
        checks.positive(self, "dilation_height_factor", "dilation_width_factor")
        checks.choice(self, "pad_values", (0, 1))
        checks.choice(self, "fused_activation_function", semantics.CLAMPS)
        checks.rank(self.input, "input", 4)
        checks.rank(self.filter, "filter", 4)
        channels, declared = checks.packed(self.input, "input"), self.channels_in.value.data
        checks.require(
            channels == declared, f"channels_in is {declared}, but the input has {channels}"
        )
        checks.require(min(types.shape(self.filter)) > 0, "the filter's shape must be static")
        self.verify_groups(channels, checks.packed(self.filter, "filter"))
        outputs = self.kernel_shape[0]
        checks.require(
            outputs % self.group_count == 0,
            f"{outputs} filters do not divide into {self.group_count} groups",
        )
        self._verify_output(outputs)
        checks.windowed(self, self.window, outputs)

    def _verify_output(self, outputs: int) -> None:
        scaling = {"multiplier": self.post_activation_multiplier, "bias": self.post_activation_bias}
        if types.channels(self.output) is not None:
            checks.packed(self.output, "output")
            checks.vector(self.output_threshold, "threshold", builtin.i32, outputs)
            for role, value in scaling.items():
                checks.absent(value, role, "when the output is packed")
            return
        checks.require(
            types.is_float(self.output) or types.is_int8(self.output),
            "the output must be f32, quantized i8 or packed",
        )
        for role, value in scaling.items():
            checks.vector(value, role, builtin.f32, outputs)
        checks.absent(self.output_threshold, "threshold", "unless the output is packed")

    def fold(self) -> Sequence[SSAValue | Attribute] | None:
        image = tfl.stored(self.input)
        if image is None or (kernel := self.kernel()) is None:
            return None
        dot = semantics.convolve(
            semantics.signs(semantics.unpack(image, self.channels_in.value.data)),
            semantics.signs(kernel),
            self.window,
            self.padding.data,
            self.pad_values.value.data,
        )
        multiplier, bias, threshold = map(tfl.stored, self.operands[2:])
        if threshold is not None:
            negative = self.depth - dot.astype(np.int64) > 2 * threshold.astype(np.int64)
            return [tfl.dense_array(semantics.pack(negative))]
        if multiplier is None or bias is None:
            return None
        clamp = semantics.CLAMPS[self.fused_activation_function.data]
        result = np.clip(dot, *clamp).astype(np.float32) * multiplier + bias
        if (quantization := types.quantization(self.output)) is not None:
            result = semantics.to_stored(result, quantization, np.dtype(np.int8))
        return [tfl.dense_array(result)]


@irdl_op_definition
class Bconv2dOp(BinaryConvOp):
    """A 2-D convolution of packed signs with a packed filter `[O, KH, KW, channels_in / groups]`.

    With `dot` the ±1 dot product and `K` its number of terms, a float or int8 output is
    `activation(dot) * multiplier + bias`, and a packed output has bit 1 where
    `K - dot > 2 * threshold`. `padding` is `"SAME"` or `"VALID"`. Padded taps count as +1 if
    `pad_values` is 1, and as nothing if it is 0. With several groups, each must hold a multiple
    of 32 channels.
    """

    name = "lq.Bconv2d"

    def verify_groups(self, channels: int, filter_channels: int) -> None:
        checks.require(
            channels % filter_channels == 0,
            f"{channels} channels do not divide into groups of {filter_channels}",
        )
        checks.require(
            channels == filter_channels or filter_channels % types.WORD_BITS == 0,
            f"groups must hold a multiple of 32 channels, not {filter_channels}",
        )


@irdl_op_definition
class BGroupedConv2dOp(BinaryConvOp):
    """As `lq.Bconv2d`, but a group may hold any number of channels."""

    name = "lq.BGroupedConv2d"

    groups = prop_def(IntegerAttr)

    def verify_groups(self, channels: int, filter_channels: int) -> None:
        groups = self.groups.value.data
        checks.require(
            groups * filter_channels == channels,
            f"{groups} groups of {filter_channels} channels do not make {channels}",
        )


@irdl_op_definition
class BDepthwiseConv2dOp(BinaryConvOp):
    """As `lq.Bconv2d`, but each output channel reads one input channel.

    The filter is `[1, KH, KW, channels_in * depth_multiplier]`. Output channel
    `c * depth_multiplier + m` reads input channel `c`.
    """

    name = "lq.BDepthwiseConv2d"

    depth_multiplier = prop_def(IntegerAttr)

    @property
    def kernel_shape(self) -> types.Shape:
        first, height, width, outputs = types.logical_shape(self.filter)
        return outputs, height, width, first

    @staticmethod
    def reorder(kernel: Array) -> Array:
        return kernel.swapaxes(0, 3)

    def verify_groups(self, channels: int, filter_channels: int) -> None:
        checks.require(self.kernel_shape[3] == 1, "the filter's first dimension must be 1")
        expected = channels * self.depth_multiplier.value.data
        checks.require(
            filter_channels == expected,
            f"the filter must have {expected} channels, but has {filter_channels}",
        )
