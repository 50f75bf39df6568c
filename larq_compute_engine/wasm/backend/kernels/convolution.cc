// The ops with weights, whose operators are cached: convolutions and dense layers.
#include <cstdint>

#include "larq_compute_engine/wasm/backend/kernels/common.h"

namespace compute_engine::wasm {
namespace {

// Packing can make a filter 16 times as large, and XNNPACK does not check that size for overflow.
constexpr size_t kMaxPackedFloats = size_t{1} << 28;

Status CheckWeights(const Call& call, size_t groups, size_t channels) {
  const StoredTensor *filter = call.inputs[1], *bias = call.optional(2);
  LCE_REQUIRE(bias == nullptr || bias->shape.elements() == channels,
              "the bias is %s, but the filter has %zu output channels", ShapeText(bias->shape).text,
              channels);
  const uint64_t depth = filter->shape.elements() / channels;
  LCE_REQUIRE((channels + uint64_t{8} * groups) * (depth + 4) <= kMaxPackedFloats,
              "the filter %s is too large", ShapeText(filter->shape).text);
  return {};
}

// Gets the operator of `create(before..., filter, bias, min, max, flags, caches...)`.
template <typename Create, typename... Before>
Status GetOperator(const Call& call, xnn_operator_t* op, uint32_t flags, Create create,
                   Before... before) {
  const StoredTensor *filter = call.inputs[1], *bias = call.optional(2);
  const Status status =
      call.cache.Get(op, filter->id, bias != nullptr ? bias->id : kNoTensor, create, before...,
                     filter->as(), bias != nullptr ? bias->as() : nullptr, call.options.min,
                     call.options.max, flags, xnn_code_cache_t{}, xnn_weights_cache_t{});
  LCE_REQUIRE(status.ok(), "%s (the filter is %s, and the activation clamps to [%g, %g])",
              status.message(), ShapeText(filter->shape).text, call.options.min, call.options.max);
  return {};
}

struct Convolution {
  Window window;
  size_t groups = 1, input_channels = 0, output_channels = 0;
};

// The filter is [output channels, height, width, input channels of a group], or if depthwise
// [1, height, width, output channels].
Status Describe(const Call& call, bool depthwise, Convolution* convolution) {
  LCE_RETURN_IF_ERROR(CheckRank(call.input(1), "the filter", 4));
  const Shape& filter = call.input(1).shape;
  LCE_RETURN_IF_ERROR(FitWindow(call, filter.dims[1], filter.dims[2], &convolution->window));
  const size_t channels = convolution->input_channels = call.input().shape.channels();
  LCE_REQUIRE(!depthwise || filter.dims[0] == 1, "the filter is %s, but its first size must be 1",
              ShapeText(filter).text);
  LCE_REQUIRE(depthwise || channels % filter.channels() == 0,
              "the input has %zu channels, which is no multiple of the filter's %zu", channels,
              filter.channels());
  convolution->groups = depthwise ? channels : channels / filter.channels();
  convolution->output_channels = filter.dims[depthwise ? 3 : 0];
  LCE_REQUIRE(convolution->output_channels % convolution->groups == 0,
              "the filter's %zu output channels do not divide into %zu groups",
              convolution->output_channels, convolution->groups);
  return CheckWeights(call, convolution->groups, convolution->output_channels);
}

template <bool kDepthwise>
Status PrepareConvolution(Call& call) {
  Convolution convolution;
  LCE_RETURN_IF_ERROR(Describe(call, kDepthwise, &convolution));
  call.output().shape = convolution.window.OutputShape(convolution.output_channels);
  return {};
}

// Where a stride is longer than the filter, SAME can leave input over. XNNPACK then computes a
// negative padding in an unsigned type, and reads the wrong pixels.
bool SameFlagIsSafe(const Axis& axis) {
  return axis.stride <= (axis.filter - 1) * axis.dilation + 1;
}

Status RunConvolution(Call& call, bool depthwise) {
  Convolution convolution;
  LCE_RETURN_IF_ERROR(Describe(call, depthwise, &convolution));
  const auto& [window, groups, input_channels, output_channels] = convolution;
  const Axis &y = window.y, &x = window.x;
  const OpOptions& options = call.options;
  int top = options.pad_top, bottom = options.pad_bottom;
  int left = options.pad_left, right = options.pad_right;
  uint32_t flags = depthwise ? XNN_FLAG_DEPTHWISE_CONVOLUTION : 0;
  if (options.padding == kPaddingSame && SameFlagIsSafe(y) && SameFlagIsSafe(x)) {
    flags |= XNN_FLAG_TENSORFLOW_SAME_PADDING;
  } else if (options.padding == kPaddingSame) {
    top = y.pad_before;
    bottom = PadAfter(y);
    left = x.pad_before;
    right = PadAfter(x);
  }
  xnn_operator_t op = nullptr;
  LCE_RETURN_IF_ERROR(GetOperator(call, &op, flags, &xnn_create_convolution2d_nhwc_f32, top, right,
                                  bottom, left, y.filter, x.filter, y.stride, x.stride, y.dilation,
                                  x.dilation, groups, input_channels / groups,
                                  output_channels / groups, input_channels, output_channels));
  const int* dims = call.input().shape.dims;
  size_t workspace_bytes = 0, alignment = 0;
  const xnn_status reshaped = xnn_reshape_convolution2d_nhwc_f32(
      op, dims[0], dims[1], dims[2], &workspace_bytes, &alignment, nullptr, nullptr, nullptr);
  // An operator that ran out of memory may be half reshaped.
  if (reshaped != xnn_status_success) call.cache.Forget(call.input(1).id);
  return RunOperator(op, reshaped, [&] {
    return xnn_setup_convolution2d_nhwc_f32(op, call.Workspace(workspace_bytes), call.input().as(),
                                            call.output().as());
  });
}

// The filter is [output channels, input channels].
Status PrepareDense(Call& call) {
  LCE_RETURN_IF_ERROR(CheckRank(call.input(1), "the filter", 2));
  LCE_REQUIRE(call.options.weights_format == 0, "weights_format is %d, but must be 0",
              call.options.weights_format);
  const Shape &input = call.input().shape, &filter = call.input(1).shape;
  const bool keep_dims = call.options.keep_dims != 0 && input.rank > 0;
  LCE_REQUIRE(
      keep_dims ? input.channels() == filter.channels() : input.elements() % filter.channels() == 0,
      "the input %s does not make rows of the filter's %zu channels", ShapeText(input).text,
      filter.channels());
  const int rows = static_cast<int>(input.elements() / filter.channels());
  call.output().shape =
      keep_dims ? input.WithChannels(filter.rows()) : Shape{2, {rows, filter.dims[0]}};
  return CheckWeights(call, 1, filter.rows());
}

// Only with one matrix on the right, which makes it a dense layer.
Status PrepareMatmul(Call& call) {
  LCE_RETURN_IF_ERROR(CheckRank(call.input(1), "the right side", 2));
  LCE_REQUIRE(call.options.transpose_left == 0, "adj_x is set, which is not supported");
  const Shape &left = call.input().shape, &right = call.input(1).shape;
  const int depth_axis = call.options.transpose_right != 0 ? 1 : 0;
  LCE_REQUIRE(left.rank >= 2 && left.dims[left.rank - 1] == right.dims[depth_axis],
              "the inputs %s and %s cannot be multiplied", ShapeText(left).text,
              ShapeText(right).text);
  call.output().shape = left.WithChannels(right.dims[1 - depth_axis]);
  return CheckWeights(call, 1, call.output().shape.channels());
}

Status RunDense(Call& call, uint32_t flags) {
  const size_t outputs = call.output().shape.channels();
  const size_t inputs = call.input(1).shape.elements() / outputs;
  xnn_operator_t op = nullptr;
  LCE_RETURN_IF_ERROR(GetOperator(call, &op, flags, &xnn_create_fully_connected_nc_f32, inputs,
                                  outputs, inputs, outputs));
  return RunOperator(
      op, xnn_reshape_fully_connected_nc_f32(op, call.output().shape.rows(), nullptr),
      [&] { return xnn_setup_fully_connected_nc_f32(op, call.input().as(), call.output().as()); });
}

}  // namespace

void AddConvolutionKernels(std::vector<OpKernel>& registry) {
  registry.insert(
      registry.end(),
      {
          {"CONV_2D",
           {2, 3},
           PrepareConvolution<false>,
           [](Call& call) { return RunConvolution(call, false); }},
          {"DEPTHWISE_CONV_2D",
           {2, 3},
           PrepareConvolution<true>,
           [](Call& call) { return RunConvolution(call, true); }},
          {"FULLY_CONNECTED", {2, 3}, PrepareDense, [](Call& call) { return RunDense(call, 0); }},
          {"BATCH_MATMUL",
           {2, 2},
           PrepareMatmul,
           [](Call& call) {
             return RunDense(call,
                             call.options.transpose_right != 0 ? 0 : XNN_FLAG_TRANSPOSE_WEIGHTS);
           }},
      });
}

}  // namespace compute_engine::wasm
