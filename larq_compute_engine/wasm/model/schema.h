// What the numbers in a .tflite file stand for.
#ifndef LARQ_COMPUTE_ENGINE_WASM_MODEL_SCHEMA_H_
#define LARQ_COMPUTE_ENGINE_WASM_MODEL_SCHEMA_H_

#include <string>

#include "larq_compute_engine/wasm/model/flatbuffer.h"
#include "larq_compute_engine/wasm/model/op.h"

namespace compute_engine::wasm {

constexpr int kCustomOpCode = 32;

// These describe an unknown number, too.
std::string BuiltinName(int code);
std::string TensorTypeName(int code);

// Fills in the options of the builtin `op`, whose name is set, from the file's table of this type.
Status ReadBuiltinOptions(FlatBuffer& file, int type, const Table& table, Op& op);

}  // namespace compute_engine::wasm

#endif  // LARQ_COMPUTE_ENGINE_WASM_MODEL_SCHEMA_H_
