// Finds libLiteRt at run time, so that a wrong version is an error and not a crash.
#ifndef LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_LITERT_LIBRARY_H_
#define LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_LITERT_LIBRARY_H_

#include <memory>

#include "third_party/litert/litert_abi.h"

namespace compute_engine::runtime {

// Loads the file that LCE_LITERT_LIBRARY names, or else the one on the loader's path, on first
// use. Throws Error if it is missing or of another version.
const litert::Functions& LiteRt();

// Throws Error if a call that has no reason to fail did.
void CheckLiteRt(litert::Status status, const char* call);
#define LCE_CALL_LITERT(name, ...) CheckLiteRt(LiteRt().name(__VA_ARGS__), "LiteRt" #name)

struct LiteRtDeleter {
  void operator()(litert::CompiledModel* x) const { LiteRt().DestroyCompiledModel(x); }
  void operator()(litert::Environment* x) const { LiteRt().DestroyEnvironment(x); }
  void operator()(litert::Model* x) const { LiteRt().DestroyModel(x); }
  void operator()(litert::Options* x) const { LiteRt().DestroyOptions(x); }
  void operator()(litert::TensorBuffer* x) const { LiteRt().DestroyTensorBuffer(x); }
};

template <typename T>
using Owned = std::unique_ptr<T, LiteRtDeleter>;

}  // namespace compute_engine::runtime

#endif  // LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_LITERT_LIBRARY_H_
