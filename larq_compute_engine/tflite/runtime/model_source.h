// Hands a file or buffer to LiteRT, naming the cause when it is not a model.
#ifndef LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_MODEL_SOURCE_H_
#define LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_MODEL_SOURCE_H_

#include <string>
#include <string_view>
#include <vector>

#include "larq_compute_engine/tflite/runtime/litert_library.h"

namespace compute_engine::runtime {

// Both throw Error. `bytes` must be 16-byte aligned and outlive the model.
Owned<litert::Model> ReadModelFile(litert::Environment* environment, const std::string& path);
Owned<litert::Model> ReadModelBuffer(litert::Environment* environment, std::string_view bytes);

// Refuses what is no model, or too large, before it copies anything.
std::vector<char> CopyModelBuffer(std::string_view bytes);

}  // namespace compute_engine::runtime

#endif  // LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_MODEL_SOURCE_H_
