// Reads the main graph of a .tflite file. Needs neither Emscripten nor XNNPACK.
#ifndef LARQ_COMPUTE_ENGINE_WASM_MODEL_MODEL_FILE_H_
#define LARQ_COMPUTE_ENGINE_WASM_MODEL_MODEL_FILE_H_

#include <string>
#include <vector>

#include "larq_compute_engine/core/base/tensor.h"
#include "larq_compute_engine/wasm/model/op.h"

namespace compute_engine::wasm {

struct FileTensor : TensorInfo {
  std::string name;
  std::string type_name;  // Says more than `type` where that is kOther: "float16", "sparse int8".
};

struct ModelFile {
  std::vector<FileTensor> tensors;
  std::vector<Op> ops;
  std::vector<int> inputs, outputs;
};

// Reads nothing outside `bytes`, whatever they hold. On success:
// - every index is in range, and every shape has passed CheckShape;
// - a constant of a known type has exactly the bytes of its shape, though perhaps unaligned;
// - every other tensor of a known type is written once, as an input or by an op, before it is read.
// Constants and custom options point into `bytes`.
Status ReadModelFile(Bytes bytes, ModelFile* model);

}  // namespace compute_engine::wasm

#endif  // LARQ_COMPUTE_ENGINE_WASM_MODEL_MODEL_FILE_H_
