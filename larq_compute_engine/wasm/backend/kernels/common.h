// What several kernels share.
#ifndef LARQ_COMPUTE_ENGINE_WASM_BACKEND_KERNELS_COMMON_H_
#define LARQ_COMPUTE_ENGINE_WASM_BACKEND_KERNELS_COMMON_H_

#include <algorithm>
#include <cstddef>

#include "larq_compute_engine/core/ops/window.h"
#include "larq_compute_engine/wasm/backend/op_kernel.h"

namespace compute_engine::wasm {

// A shape of a rank that XNNPACK takes, in its type.
struct XnnShape {
  explicit XnnShape(const Shape& shape) : rank(shape.rank) { std::copy_n(shape.dims, rank, dims); }

  size_t rank;
  size_t dims[XNN_MAX_TENSOR_DIMS] = {};
};

// Counts a negative axis from the end.
inline Status ResolveAxis(int& axis, int rank) {
  LCE_REQUIRE(axis >= -rank && axis < rank, "axis %d is outside a tensor of rank %d", axis, rank);
  if (axis < 0) axis += rank;
  return {};
}

inline Status CheckRank(const StoredTensor& tensor, const char* role, int rank) {
  LCE_REQUIRE(tensor.shape.rank == rank, "%s is %s, but must have rank %d", role,
              ShapeText(tensor.shape).text, rank);
  return {};
}

// Fits a filter of this size to input 0, by the call's options. Explicit padding counts as input.
Status FitWindow(const Call& call, int filter_height, int filter_width, Window* window);

// The padding after an axis that FitWindow has fitted without explicit padding.
inline int PadAfter(const Axis& axis) {
  return std::max(0, axis.At(axis.output - 1, axis.filter - 1) + 1 - axis.input);
}

// Sets an operator up and runs it, if `reshaped`, the status of its reshape call, allows.
template <typename Setup>
Status RunOperator(xnn_operator_t op, xnn_status reshaped, const Setup& setup) {
  LCE_RETURN_IF_ERROR(XnnStatus(reshaped, "reshape its operator"));
  LCE_RETURN_IF_ERROR(XnnStatus(setup(), "set up its operator"));
  return XnnStatus(xnn_run_operator(op, nullptr), "run its operator");
}

Status RunUnary(xnn_unary_operator kind, const xnn_unary_params& params, const StoredTensor& input,
                StoredTensor& output);
Status RunBinary(xnn_binary_operator kind, const StoredTensor& left, const Shape& right_shape,
                 const void* right, StoredTensor& output);

// Clamps the output in place, if the call has a fused activation.
Status ApplyActivation(const Call& call);

inline Status PrepareSameShape(Call& call) {
  call.output().shape = call.input().shape;
  return {};
}

}  // namespace compute_engine::wasm

#endif  // LARQ_COMPUTE_ENGINE_WASM_BACKEND_KERNELS_COMMON_H_
