// Registers our kernels with TensorFlow's own resolver, as a program that builds TFLite would.
#include "larq_compute_engine/tflite/kernels/lce_ops_register.h"

// The one method that is needed of the class, which libtensorflow_cc defines.
namespace tflite {
class MutableOpResolver {
 public:
  __attribute__((visibility("default"))) void AddCustom(const char* name,
                                                        const TfLiteRegistration* registration,
                                                        int version = 1);
};
}  // namespace tflite

extern "C" __attribute__((visibility("default"))) void RegisterFast(
    tflite::MutableOpResolver* resolver) {
  compute_engine::tflite::RegisterLCECustomOps(resolver);
}

extern "C" __attribute__((visibility("default"))) void RegisterReference(
    tflite::MutableOpResolver* resolver) {
  compute_engine::tflite::RegisterLCECustomOps(resolver, true, true);
}
