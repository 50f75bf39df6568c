#include "larq_compute_engine/core/graph/schedule.h"

#include <algorithm>
#include <map>

#include "larq_compute_engine/core/base/bits.h"

namespace compute_engine {
namespace {

// With fewer rows than this, a band would spend its time fetching each layer's weights again.
constexpr size_t kMinBandRows = 128;

size_t BandRows(const std::vector<StepFootprint>& steps, size_t first, size_t end,
                size_t band_bytes) {
  std::map<int, size_t> widest;
  for (size_t step = first; step < end; ++step) {
    for (const auto& [root, row_bytes] : steps[step].buffers) {
      widest[root] = std::max(widest[root], row_bytes);
    }
  }
  size_t row_bytes = 1;
  for (const auto& [root, bytes] : widest) row_bytes += bytes;
  const size_t rows = steps[first].layout.rows;
  const size_t bands = end - first == 1 ? 1 : rows / std::max(band_bytes / row_bytes, kMinBandRows);
  return CeilDiv(rows, std::max<size_t>(bands, 1));
}

}  // namespace

Schedule MakeSchedule(const std::vector<StepFootprint>& steps, size_t band_bytes) {
  Schedule schedule;
  std::vector<size_t> done(steps.size()), wanted(steps.size());
  for (size_t first = 0, end = 0; first < steps.size(); first = end) {
    // The first step finds its inputs complete, so it may be of any kind that works by rows.
    const size_t rows = steps[first].layout.rows;
    for (end = first + 1; end < steps.size(); ++end) {
      const StepLayout& layout = steps[end].layout;
      if (layout.rows != rows || layout.lookahead_rows == StepLayout::kWholeInput) break;
    }
    schedule.phases.resize(end, first);

    const size_t band = BandRows(steps, first, end, band_bytes);
    while (done[end - 1] < rows) {
      wanted[end - 1] = std::min(rows, done[end - 1] + band);
      for (size_t step = end - 1; step > first; --step) {
        wanted[step - 1] = std::min(rows, wanted[step] + steps[step].layout.lookahead_rows);
      }
      for (size_t step = first; step < end; ++step) {
        if (wanted[step] > done[step]) schedule.items.push_back({step, done[step], wanted[step]});
        done[step] = wanted[step];
      }
    }
  }
  return schedule;
}

}  // namespace compute_engine
