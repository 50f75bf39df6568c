#include "larq_compute_engine/wasm/backend/registry.h"

#include <algorithm>

namespace compute_engine::wasm {
namespace {

// Also gives the type of the values.
Status CheckInputs(const OpKernel& kernel, const Call& call, DataType* type) {
  const Signature& signature = kernel.signature;
  const size_t count = call.inputs.size();
  LCE_REQUIRE(count >= signature.min_inputs, "it has %zu inputs, but needs %zu", count,
              signature.min_inputs);
  LCE_REQUIRE(count <= signature.max_inputs, "it has %zu inputs, but takes at most %zu", count,
              signature.max_inputs);
  for (size_t i = 0; i < count; ++i) {
    const StoredTensor* input = call.inputs[i];
    if (input == nullptr) {
      LCE_REQUIRE(i >= signature.min_inputs && signature.max_inputs != kMany, "input %zu is absent",
                  i);
      continue;
    }
    LCE_REQUIRE(TakesInput(kernel, i, input->type), "input %zu cannot be %s in the %s backend", i,
                TypeName(input->type), kBackendName);
    if (signature.IsIndex(i)) {
      LCE_REQUIRE(input->constant != nullptr, "input %zu must be a constant", i);
      continue;
    }
    if (*type == DataType::kOther) *type = input->type;
    LCE_REQUIRE(input->type == *type, "input %zu is %s, but an earlier one is %s", i,
                TypeName(input->type), TypeName(*type));
    LCE_REQUIRE(input->shape.elements() > 0, "input %zu is empty: %s", i,
                ShapeText(input->shape).text);
    LCE_REQUIRE(input->shape.rank <= XNN_MAX_TENSOR_DIMS, "input %zu has rank %d; the limit is %d",
                i, input->shape.rank, XNN_MAX_TENSOR_DIMS);
  }
  return {};
}

}  // namespace

const std::vector<OpKernel>& RegisteredKernels() {
  static const std::vector<OpKernel> kKernels = [] {
    std::vector<OpKernel> kernels;
    AddConvolutionKernels(kernels);
    AddElementwiseKernels(kernels);
    AddLayoutKernels(kernels);
    AddReductionKernels(kernels);
    AddShapeKernels(kernels);
    return kernels;
  }();
  return kKernels;
}

const OpKernel* FindKernel(const std::string& name) {
  const std::vector<OpKernel>& kernels = RegisteredKernels();
  const auto found = std::find_if(kernels.begin(), kernels.end(),
                                  [&](const OpKernel& kernel) { return name == kernel.name; });
  return found == kernels.end() ? nullptr : &*found;
}

bool TakesInput(const OpKernel& kernel, size_t input, DataType type) {
  if (kernel.signature.IsIndex(input)) return type == DataType::kInt32;
  return (kernel.signature.types & TypeBit(type)) != 0;
}

bool TakesOutput(const OpKernel& kernel, DataType type) {
  if (kernel.signature.output_type != DataType::kOther) return type == kernel.signature.output_type;
  return (kernel.signature.types & TypeBit(type)) != 0;
}

Status Prepare(const OpKernel& kernel, Call& call) {
  DataType type = DataType::kOther;
  LCE_RETURN_IF_ERROR(CheckInputs(kernel, call, &type));
  if (kernel.signature.output_type != DataType::kOther) type = kernel.signature.output_type;
  LCE_REQUIRE(!call.outputs.empty() && call.outputs.size() <= kernel.signature.max_outputs,
              "it cannot have %zu outputs", call.outputs.size());
  for (StoredTensor* output : call.outputs) {
    if (output->type == DataType::kOther) output->type = type;
    LCE_REQUIRE(output->type == type, "an output is %s, but must be %s", TypeName(output->type),
                TypeName(type));
  }
  call.own = nullptr;
  LCE_RETURN_IF_ERROR(kernel.prepare(call));
  for (const StoredTensor* output : call.outputs) {
    LCE_RETURN_IF_ERROR(CheckShape(output->shape, "the output"));
    LCE_REQUIRE(output->shape.elements() > 0, "the output would be empty: %s",
                ShapeText(output->shape).text);
  }
  return {};
}

Status Evaluate(const OpKernel& kernel, Call& call) {
  LCE_RETURN_IF_ERROR(Prepare(kernel, call));
  for (StoredTensor* output : call.outputs) output->Allocate();
  return kernel.run(call);
}

}  // namespace compute_engine::wasm
