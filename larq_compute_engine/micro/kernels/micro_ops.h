// Larq Compute Engine's ops for TFLite Micro. `lce resolver` writes the calls that a model needs:
//   resolver.AddCustom("LceBconv2d", tflite::lce::Register_BCONV_2D());
#ifndef LARQ_COMPUTE_ENGINE_MICRO_KERNELS_MICRO_OPS_H_
#define LARQ_COMPUTE_ENGINE_MICRO_KERNELS_MICRO_OPS_H_

#include "tensorflow/lite/micro/micro_common.h"

// Some versions of TFLite Micro declare their types globally, and others in tflite. Names inside
// tflite find both.
namespace tflite::lce {

TFLMRegistration* Register_BCONV_2D();            // LceBconv2d
TFLMRegistration* Register_BDEPTHWISE_CONV_2D();  // LceBDepthwiseConv2d
TFLMRegistration* Register_BGROUPED_CONV_2D();    // LceBGroupedConv2d
TFLMRegistration* Register_BMAX_POOL_2D();        // LceBMaxPool2d
TFLMRegistration* Register_DEQUANTIZE();          // LceDequantize
TFLMRegistration* Register_QUANTIZE();            // LceQuantize
TFLMRegistration* Register_UNPACK_WEIGHTS();      // LceUnpackWeights

}  // namespace tflite::lce

#endif  // LARQ_COMPUTE_ENGINE_MICRO_KERNELS_MICRO_OPS_H_
