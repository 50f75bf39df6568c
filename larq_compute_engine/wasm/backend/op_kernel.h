// What a kernel for a builtin op is given, and what it must supply.
#ifndef LARQ_COMPUTE_ENGINE_WASM_BACKEND_OP_KERNEL_H_
#define LARQ_COMPUTE_ENGINE_WASM_BACKEND_OP_KERNEL_H_

#include <cstdint>
#include <vector>

#include "larq_compute_engine/wasm/backend/backend.h"
#include "larq_compute_engine/wasm/model/op.h"

namespace compute_engine::wasm {

// One use of an op: a node of a model, or a direct call.
struct Call {
  const OpOptions& options;
  OperatorCache& cache;
  AlignedBuffer& shared_workspace;
  std::vector<StoredTensor*> inputs = {}, outputs = {};  // An absent input is null.
  // For an operator without weights, which is not worth sharing. Null again after each `prepare`.
  XnnOperator own = nullptr;

  const StoredTensor& input(size_t i = 0) const { return *inputs[i]; }
  const StoredTensor* optional(size_t i) const { return i < inputs.size() ? inputs[i] : nullptr; }
  StoredTensor& output() const { return *outputs[0]; }

  // The values of an index input.
  std::vector<int> Indices(size_t i) const {
    return {input(i).as<int>(), input(i).as<int>() + input(i).shape.elements()};
  }

  // Valid until another kernel runs.
  void* Workspace(size_t bytes) const {
    if (shared_workspace.bytes() < bytes + kOverreadBytes) {
      shared_workspace = AlignedBuffer(bytes + kOverreadBytes);
    }
    return shared_workspace.data();
  }
};

using TypeSet = uint32_t;
constexpr TypeSet TypeBit(DataType type) { return 1U << static_cast<int>(type); }
constexpr TypeSet kFloat = TypeBit(DataType::kFloat32);
constexpr TypeSet kWords = kFloat | TypeBit(DataType::kInt32);
constexpr TypeSet kAnyType = kWords | TypeBit(DataType::kInt8) | TypeBit(DataType::kBool);

constexpr size_t kMany = SIZE_MAX;

// What is checked before a kernel sees a call. Besides, no value is empty or above XNNPACK's rank.
struct Signature {
  size_t min_inputs = 1, max_inputs = 1;  // Those beyond the minimum may be absent, unless kMany.
  TypeSet types = kFloat;                 // The values all have one of these, and the same one.
  uint32_t index_inputs = 0;              // Bit i: input i is no value, but a constant of int32.
  size_t max_outputs = 1;
  DataType output_type = DataType::kOther;  // If it is not that of the inputs.

  bool IsIndex(size_t input) const { return input < 32 && (index_inputs >> input & 1) != 0; }
};

struct OpKernel {
  const char* name;
  Signature signature;
  // Checks the rest, and sets the shapes of the outputs. Only constants have data yet.
  Status (*prepare)(Call& call);
  // Given a call that `prepare` has passed.
  Status (*run)(Call& call);
};

// Each file in kernels/ adds its own.
void AddConvolutionKernels(std::vector<OpKernel>& registry);
void AddElementwiseKernels(std::vector<OpKernel>& registry);
void AddLayoutKernels(std::vector<OpKernel>& registry);
void AddReductionKernels(std::vector<OpKernel>& registry);
void AddShapeKernels(std::vector<OpKernel>& registry);

}  // namespace compute_engine::wasm

#endif  // LARQ_COMPUTE_ENGINE_WASM_BACKEND_OP_KERNEL_H_
