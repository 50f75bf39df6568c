// Reads the options that delegate.h lists.
#ifndef LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_DELEGATE_OPTIONS_H_
#define LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_DELEGATE_OPTIONS_H_

#include <cstddef>

#include "larq_compute_engine/core/base/status.h"
#include "larq_compute_engine/core/kernels/kernel.h"

namespace compute_engine::tflite {

struct DelegateOptions {
  const Kernel* kernel = nullptr;
  int threads = 0;  // Zero for the interpreter's count.
  bool accelerate = false;
  bool profile = false;
};

Status ParseDelegateOptions(const char* const* keys, const char* const* values, size_t count,
                            DelegateOptions* options);

}  // namespace compute_engine::tflite

#endif  // LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_DELEGATE_OPTIONS_H_
