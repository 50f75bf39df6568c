// Ops on each value, or on each pair of values after broadcasting.
#include <cstdint>

#include "larq_compute_engine/core/graph/validate.h"
#include "larq_compute_engine/core/ops/operands.h"
#include "larq_compute_engine/wasm/backend/kernels/common.h"

namespace compute_engine::wasm {
namespace {

// All of these broadcast as the core's ADD does.
Status PrepareBinary(Call& call) {
  std::vector<Tensor> tensors(3);
  for (Tensor& tensor : tensors) tensor.type = DataType::kFloat32;
  for (size_t i = 0; i < 2; ++i) tensors[i].shape = call.input(i).shape;
  Node add;
  add.kind = OpKind::kAdd;
  add.inputs = {0, 1};
  add.outputs = {2};
  return ValidateNode(tensors, add, &call.output().shape);
}

template <xnn_binary_operator kKind>
OpKernel Binary(const char* name, TypeSet types = kFloat) {
  return {name, {2, 2, types}, PrepareBinary, [](Call& call) {
            const StoredTensor &left = call.input(0), &right = call.input(1);
            LCE_RETURN_IF_ERROR(RunBinary(kKind, left, right.shape, right.data, call.output()));
            return ApplyActivation(call);
          }};
}

template <xnn_unary_operator kKind>
OpKernel Unary(const char* name) {
  return {name, {}, PrepareSameShape, [](Call& call) {
            xnn_unary_params params = {};
            params.leaky_relu.negative_slope = call.options.factor;
            return RunUnary(kKind, params, call.input(), call.output());
          }};
}

constexpr int kUnbounded = INT32_MAX;

template <int kMin, int kMax>
OpKernel Clamp(const char* name) {
  return {name, {}, PrepareSameShape, [](Call& call) {
            xnn_unary_params params = {};
            params.clamp = {kMin,
                            kMax == kUnbounded ? OpOptions::kNoBound : static_cast<float>(kMax)};
            return RunUnary(xnn_unary_clamp, params, call.input(), call.output());
          }};
}

// These two stand at the ends of a binary layer with int8 input or output.
Status PrepareConversion(Call& call) {
  LCE_RETURN_IF_ERROR(CheckQuantization(call.input(), "the input"));
  LCE_RETURN_IF_ERROR(CheckQuantization(call.output(), "the output"));
  return PrepareSameShape(call);
}

Status RunConversion(Call& call) {
  const auto type = [](const StoredTensor& tensor) {
    return tensor.type == DataType::kInt8 ? xnn_datatype_qint8 : xnn_datatype_fp32;
  };
  const StoredTensor &input = call.input(), &output = call.output();
  const xnn_quantization_params from = {input.zero_point, input.scale};
  const xnn_quantization_params to = {output.zero_point, output.scale};
  const size_t count = input.shape.elements();
  return XnnStatus(xnn_run_unary_elementwise_nc(xnn_unary_convert, type(input), type(output),
                                                nullptr, &from, &to, 0, 1, count, count, count,
                                                nullptr, input.data, output.data),
                   "convert");
}

}  // namespace

void AddElementwiseKernels(std::vector<OpKernel>& registry) {
  registry.insert(
      registry.end(),
      {
          Binary<xnn_binary_add>("ADD"),
          // The converter flips packed channels with this.
          Binary<xnn_binary_bitwise_xor>("BITWISE_XOR", TypeBit(DataType::kInt32)),
          Binary<xnn_binary_divide>("DIV"),
          Binary<xnn_binary_maximum>("MAXIMUM"),
          Binary<xnn_binary_minimum>("MINIMUM"),
          Binary<xnn_binary_multiply>("MUL"),
          Binary<xnn_binary_prelu>("PRELU"),
          Binary<xnn_binary_squared_difference>("SQUARED_DIFFERENCE"),
          Binary<xnn_binary_subtract>("SUB"),
          Clamp<0, kUnbounded>("RELU"),
          Clamp<0, 6>("RELU6"),
          Clamp<0, 1>("RELU_0_TO_1"),
          Clamp<-1, 1>("RELU_N1_TO_1"),
          Unary<xnn_unary_abs>("ABS"),
          Unary<xnn_unary_ceiling>("CEIL"),
          Unary<xnn_unary_floor>("FLOOR"),
          Unary<xnn_unary_hardswish>("HARD_SWISH"),
          Unary<xnn_unary_leaky_relu>("LEAKY_RELU"),
          Unary<xnn_unary_sigmoid>("LOGISTIC"),
          Unary<xnn_unary_negate>("NEG"),
          Unary<xnn_unary_bankers_rounding>("ROUND"),
          Unary<xnn_unary_reciprocal_square_root>("RSQRT"),
          Unary<xnn_unary_sign>("SIGN"),
          Unary<xnn_unary_square_root>("SQRT"),
          Unary<xnn_unary_square>("SQUARE"),
          Unary<xnn_unary_tanh>("TANH"),
          {"QUANTIZE", {1, 1, kFloat, 0, 1, DataType::kInt8}, PrepareConversion, RunConversion},
          {"DEQUANTIZE",
           {1, 1, TypeBit(DataType::kInt8), 0, 1, DataType::kFloat32},
           PrepareConversion,
           RunConversion},
      });
}

}  // namespace compute_engine::wasm
