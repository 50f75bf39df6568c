// What a generated smoke test uses of the interpreter, declared as the wheel exports it.
#ifndef LARQ_COMPUTE_ENGINE_MICRO_TESTS_DOUBLE_INTERPRETER_H_
#define LARQ_COMPUTE_ENGINE_MICRO_TESTS_DOUBLE_INTERPRETER_H_

#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

namespace tflite {

struct Model;

// A FlatBuffer starts with the offset of its root.
inline const Model* GetModel(const unsigned char* data) {
  return reinterpret_cast<const Model*>(data + *reinterpret_cast<const uint32_t*>(data));
}

inline void InitializeTarget() {}

namespace micro {

enum class MemoryPlannerType { kGreedy };
class MicroProfilerInterface;

struct MicroAllocator {
  static MicroAllocator* Create(uint8_t*, size_t, MemoryPlannerType = MemoryPlannerType::kGreedy);
};

struct MicroResourceVariables {
  static MicroResourceVariables* Create(MicroAllocator*, int);
};

class MicroInterpreter {
 public:
  MicroInterpreter(const Model*, const MicroOpResolver&, MicroAllocator*, MicroResourceVariables*,
                   MicroProfilerInterface* = nullptr);
  ~MicroInterpreter();
  TfLiteStatus AllocateTensors();
  TfLiteStatus Invoke();
  TfLiteTensor* input(size_t);

 private:
  alignas(16) char fields_[4096];
};

}  // namespace micro

using micro::MicroAllocator;
using micro::MicroInterpreter;
using micro::MicroResourceVariables;

}  // namespace tflite

#endif  // LARQ_COMPUTE_ENGINE_MICRO_TESTS_DOUBLE_INTERPRETER_H_
