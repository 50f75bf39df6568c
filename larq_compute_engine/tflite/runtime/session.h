// One model, compiled and ready to run: what an LceModel holds.
#ifndef LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_SESSION_H_
#define LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_SESSION_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "larq_compute_engine/tflite/runtime/c_api.h"
#include "larq_compute_engine/tflite/runtime/compiler.h"
#include "larq_compute_engine/tflite/runtime/litert_library.h"
#include "larq_compute_engine/tflite/runtime/profile.h"
#include "larq_compute_engine/tflite/runtime/tensors.h"

namespace compute_engine::runtime {

// c_api.h states the contracts. Failures throw Error.
class Session {
 public:
  Session(const std::string& path, const LceOptions& options);
  Session(const char* data, size_t bytes, const LceOptions& options);

  void ResizeInputs(const std::vector<LceShape>& shapes);
  void Run();

  const std::vector<LceTensor>& inputs() const { return inputs_.descriptions(); }
  const std::vector<LceTensor>& outputs() const { return outputs_.descriptions(); }
  const char* kernel() const { return LceDelegateKernel(compiler_.delegate()); }

  bool ProfileRow(size_t index, LceOpProfile& row) const;
  void ResetProfile();

 private:
  void Compile(const LceOptions& options);
  void SetInputShapes(const std::vector<LceShape>& shapes, bool allow_fixed);
  // Has every op prepare itself, and returns the outputs' layouts.
  std::vector<litert::Layout> Prepare(LceStatus on_failure);
  void AllocateTensors(const std::vector<litert::Layout>& output_layouts);
  // What the ops have reported since the last call, as one line.
  std::string TakeErrors();

  // Members are destroyed from the bottom up, and each needs those above it.
  Compiler compiler_;
  std::vector<char> model_bytes_;
  Owned<litert::Model> model_;
  litert::Signature* signature_ = nullptr;
  Tensors inputs_;
  Tensors outputs_;
  Owned<litert::CompiledModel> compiled_;
  std::optional<Profile> profile_;
  bool resize_fixed_dimensions_ = false;
};

}  // namespace compute_engine::runtime

#endif  // LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_SESSION_H_
