// Per-op times: our delegate's own, then those that LiteRT's profiler reveals.
#ifndef LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_PROFILE_H_
#define LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_PROFILE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "larq_compute_engine/tflite/kernels/delegate.h"
#include "larq_compute_engine/tflite/runtime/c_api.h"
#include "larq_compute_engine/tflite/runtime/litert_library.h"

namespace compute_engine::runtime {

class Profile {
 public:
  Profile(litert::CompiledModel* compiled, TfLiteDelegate* delegate);

  // Call these around each run: LiteRT's buffer of events holds only a few runs.
  void BeginRun();
  void EndRun();

  void Reset();
  bool Row(size_t index, LceOpProfile& row) const;

 private:
  struct LiteRtRow {
    std::string op;
    uint64_t total_ns;
  };

  litert::Profiler* profiler_ = nullptr;
  TfLiteDelegate* delegate_;
  std::vector<litert::ProfilerEvent> events_;
  std::vector<LiteRtRow> rows_;
};

}  // namespace compute_engine::runtime

#endif  // LARQ_COMPUTE_ENGINE_TFLITE_RUNTIME_PROFILE_H_
