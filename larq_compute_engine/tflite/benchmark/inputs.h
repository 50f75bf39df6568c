// The shapes and values that a model is timed on.
#ifndef LARQ_COMPUTE_ENGINE_TFLITE_BENCHMARK_INPUTS_H_
#define LARQ_COMPUTE_ENGINE_TFLITE_BENCHMARK_INPUTS_H_

#include <string>
#include <vector>

#include "larq_compute_engine/tflite/runtime/c_api.h"

namespace compute_engine::benchmark {

// Every input's shape, after the texts of --input_layer and --input_layer_shape. An input goes by
// its tensor's name or its signature's. Throws std::invalid_argument.
std::vector<LceShape> RequestedShapes(const std::vector<LceTensor>& inputs,
                                      const std::string& names, const std::string& shapes);

// The same values every time. Float16 and wide integers, which may be indices, stay zero.
void FillWithNoise(const LceTensor& tensor);

}  // namespace compute_engine::benchmark

#endif  // LARQ_COMPUTE_ENGINE_TFLITE_BENCHMARK_INPUTS_H_
