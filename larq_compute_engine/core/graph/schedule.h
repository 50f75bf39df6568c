// Orders the work. Running each step to its end would stream every large tensor through the cache
// once for each layer, so a run of steps over the same pixels advances together, band by band.
#ifndef LARQ_COMPUTE_ENGINE_CORE_GRAPH_SCHEDULE_H_
#define LARQ_COMPUTE_ENGINE_CORE_GRAPH_SCHEDULE_H_

#include <cstddef>
#include <vector>

#include "larq_compute_engine/core/steps/step.h"

namespace compute_engine {

struct StepFootprint {
  StepLayout layout;
  // The buffers that it touches, each with the bytes that it touches for each row.
  struct Buffer {
    int root;
    size_t row_bytes;
  };
  std::vector<Buffer> buffers;
};

struct Schedule {
  struct Item {
    size_t step, begin, end;
  };
  std::vector<Item> items;
  std::vector<size_t> phases;  // For each step; the steps of one run share one.
};

// Within a run, a step is never behind a later one, so reading or overwriting its rows is safe.
Schedule MakeSchedule(const std::vector<StepFootprint>& steps, size_t band_bytes);

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_GRAPH_SCHEDULE_H_
