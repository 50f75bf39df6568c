#include "larq_compute_engine/wasm/backend/kernels/common.h"

#include <cstdint>

namespace compute_engine::wasm {

Status FitWindow(const Call& call, int filter_height, int filter_width, Window* window) {
  const OpOptions& options = call.options;
  LCE_RETURN_IF_ERROR(CheckRank(call.input(), "the input", 4));
  for (const int pad : {options.pad_top, options.pad_bottom, options.pad_left, options.pad_right}) {
    LCE_REQUIRE(pad >= 0 && pad <= kMaxWindowExtent, "a padding is %d, but must be from 0 to %d",
                pad, kMaxWindowExtent);
  }
  Shape padded = call.input().shape;
  padded.dims[1] += options.pad_top + options.pad_bottom;
  padded.dims[2] += options.pad_left + options.pad_right;
  window->y = {filter_height, options.stride_height, options.dilation_height};
  window->x = {filter_width, options.stride_width, options.dilation_width};
  LCE_RETURN_IF_ERROR(window->Fit(padded, options.padding));
  // XNNPACK keeps a pointer for each tap of each pixel, and does not check that size for overflow.
  constexpr double kMaxPointers = 1 << 26;
  const double taps = static_cast<double>(filter_height) * filter_width;
  LCE_REQUIRE(taps * window->y.output * window->x.output <= kMaxPointers,
              "a %d x %d filter at %d x %d positions is too large", filter_height, filter_width,
              window->y.output, window->x.output);
  return {};
}

Status RunUnary(xnn_unary_operator kind, const xnn_unary_params& params, const StoredTensor& input,
                StoredTensor& output) {
  const size_t count = input.shape.elements();
  return XnnStatus(xnn_run_unary_elementwise_nc(kind, xnn_datatype_fp32, xnn_datatype_fp32, &params,
                                                nullptr, nullptr, 0, 1, count, count, count,
                                                nullptr, input.data, output.data),
                   "run an elementwise op");
}

Status RunBinary(xnn_binary_operator kind, const StoredTensor& left, const Shape& right_shape,
                 const void* right, StoredTensor& output) {
  const XnnShape a(left.shape), b(right_shape);
  const xnn_datatype type = left.type == DataType::kInt32 ? xnn_datatype_int32 : xnn_datatype_fp32;
  return XnnStatus(
      xnn_run_binary_elementwise_nd(kind, type, nullptr, nullptr, nullptr, 0, a.rank, a.dims,
                                    b.rank, b.dims, left.data, right, output.data, nullptr),
      "run an elementwise op");
}

Status ApplyActivation(const Call& call) {
  xnn_unary_params params = {};
  params.clamp = {call.options.min, call.options.max};
  if (params.clamp.min == -OpOptions::kNoBound && params.clamp.max == OpOptions::kNoBound)
    return {};
  LCE_REQUIRE(call.output().type == DataType::kFloat32, "%s cannot have an activation",
              TypeName(call.output().type));
  return RunUnary(xnn_unary_clamp, params, call.output(), call.output());
}

}  // namespace compute_engine::wasm
