#include "larq_compute_engine/tflite/runtime/tensors.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>

#include "larq_compute_engine/tflite/runtime/error.h"
#include "larq_compute_engine/tflite/runtime/model.h"

namespace compute_engine::runtime {
namespace {

static_assert(LCE_MAX_RANK == litert::kMaxRank);

// LiteRT's kernels count elements in an int.
constexpr int64_t kMaxElements = INT32_MAX;
// XNNPACK may read this far past the end of a tensor.
constexpr size_t kReadAheadBytes = 128;

struct Type {
  LceType id;
  const char* name;
  size_t bytes;
};

constexpr Type kTypes[] = {
    {kLceFloat16, "float16", 2}, {kLceFloat32, "float32", 4}, {kLceFloat64, "float64", 8},
    {kLceInt8, "int8", 1},       {kLceInt16, "int16", 2},     {kLceInt32, "int32", 4},
    {kLceInt64, "int64", 8},     {kLceUInt8, "uint8", 1},     {kLceBool, "bool", 1},
};

const Type* FindType(int id) {
  for (const Type& type : kTypes) {
    if (type.id == id) return &type;
  }
  return nullptr;
}

void* AllocateZeroed(size_t bytes) {
  const size_t blocks = (bytes + kReadAheadBytes) / litert::kBufferAlignment + 1;
  void* memory = std::aligned_alloc(litert::kBufferAlignment, blocks * litert::kBufferAlignment);
  if (memory == nullptr) throw std::bad_alloc();
  return std::memset(memory, 0, blocks * litert::kBufferAlignment);
}

void ReadQuantization(litert::Tensor* tensor, LceTensor& description) {
  int kind = 0;
  LCE_CALL_LITERT(GetQuantizationTypeId, tensor, &kind);
  if (kind != litert::kPerTensorQuantization) return;
  litert::Quantization quantization{};
  LCE_CALL_LITERT(GetPerTensorQuantization, tensor, &quantization);
  description.scale = quantization.scale;
  description.zero_point = static_cast<int32_t>(quantization.zero_point);
}

}  // namespace

const char* TypeName(int type) {
  const Type* found = FindType(type);
  return found != nullptr ? found->name : nullptr;
}

void CheckShape(const char* name, const LceShape& shape) {
  const std::string subject = std::string("tensor '") + name + "' cannot have ";
  if (shape.rank > LCE_MAX_RANK) {
    throw Error(kLceInvalidArgument, subject + "rank " + std::to_string(shape.rank) +
                                         ": the limit is " + std::to_string(LCE_MAX_RANK));
  }
  int64_t elements = 1;
  for (size_t i = 0; i < shape.rank; ++i) {
    elements *= shape.dimensions[i];
    if (elements < 1 || elements > kMaxElements) {
      throw Error(
          kLceInvalidArgument,
          subject + "shape " + lce::ToString(shape) +
              (elements < 1 ? ": dimensions must be positive"
                            : ": the limit is " + std::to_string(kMaxElements) + " elements"));
    }
  }
}

void Tensors::Add(litert::Tensor* tensor, const char* signature_name,
                  const litert::Layout& layout) {
  LceTensor description{};
  description.signature_name = signature_name;
  LCE_CALL_LITERT(GetTensorName, tensor, &description.name);
  ReadQuantization(tensor, description);

  litert::RankedTensorType ranked{};
  LCE_CALL_LITERT(GetRankedTensorType, tensor, &ranked);
  ranked.layout = layout;
  const Type* type = FindType(ranked.element_type);
  if (type == nullptr) {
    throw Error(kLceInvalidModel, std::string("tensor '") + description.name +
                                      "' has TFLite type " + std::to_string(ranked.element_type) +
                                      ", which an input or output cannot have");
  }
  description.type = type->id;
  description.shape.rank = layout.rank;
  std::copy_n(layout.dimensions, std::min<size_t>(layout.rank, LCE_MAX_RANK),
              description.shape.dimensions);
  CheckShape(description.name, description.shape);
  description.bytes = lce::ElementCount(description.shape) * type->bytes;

  Storage storage{{AllocateZeroed(description.bytes), std::free}, nullptr};
  description.data = storage.memory.get();
  litert::TensorBuffer* buffer = nullptr;
  LCE_CALL_LITERT(CreateTensorBufferFromHostMemory, &ranked, description.data, description.bytes,
                  nullptr, &buffer);
  storage.buffer.reset(buffer);
  storage_.push_back(std::move(storage));
  descriptions_.push_back(description);
  handles_.push_back(buffer);
}

}  // namespace compute_engine::runtime
