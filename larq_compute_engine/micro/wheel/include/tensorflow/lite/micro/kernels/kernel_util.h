// See ../micro_common.h.
#ifndef LARQ_COMPUTE_ENGINE_MICRO_WHEEL_KERNEL_UTIL_H_
#define LARQ_COMPUTE_ENGINE_MICRO_WHEEL_KERNEL_UTIL_H_

#include "tensorflow/lite/micro/micro_common.h"

namespace tflite::micro {

const TfLiteEvalTensor* GetEvalInput(const TfLiteContext*, const TfLiteNode*, int index);
TfLiteEvalTensor* GetEvalOutput(const TfLiteContext*, const TfLiteNode*, int index);

}  // namespace tflite::micro

#endif  // LARQ_COMPUTE_ENGINE_MICRO_WHEEL_KERNEL_UTIL_H_
