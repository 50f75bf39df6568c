// The delegate's second kind of kernel, which runs one CONV_2D or FULLY_CONNECTED through CBLAS.
#ifndef LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_ACCELERATE_NODES_H_
#define LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_ACCELERATE_NODES_H_

#include "larq_compute_engine/core/base/status.h"
#include "third_party/litert/tflite_abi.h"

namespace compute_engine::accelerate {

// Takes every such node that is float32 throughout, has constant dense weights and no groups, and
// whose activation is at most a clamp. LinkedBlas() must not be null.
Status TakeFloatLayers(TfLiteContext& context, TfLiteDelegate* delegate);

}  // namespace compute_engine::accelerate

#endif  // LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_ACCELERATE_NODES_H_
