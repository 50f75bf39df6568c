#include "larq_compute_engine/tflite/runtime/profile.h"

#include <cstring>

namespace compute_engine::runtime {
namespace {

bool IsLiteRtOp(const litert::ProfilerEvent& event) {
  const bool is_op = event.type == litert::kNodeEvent || event.type == litert::kDelegateOpEvent ||
                     event.type == litert::kDelegateProfiledOpEvent;
  // A whole partition of a delegate is one event, whose parts have rows of their own.
  return is_op && event.tag != nullptr && std::strstr(event.tag, "Delegate") == nullptr;
}

}  // namespace

Profile::Profile(litert::CompiledModel* compiled, TfLiteDelegate* delegate) : delegate_(delegate) {
  LCE_CALL_LITERT(CompiledModelGetProfiler, compiled, &profiler_);
}

void Profile::BeginRun() {
  LCE_CALL_LITERT(ResetProfiler, profiler_);
  LCE_CALL_LITERT(StartProfiler, profiler_);
}

void Profile::EndRun() {
  int count = 0;
  LCE_CALL_LITERT(GetNumProfilerEvents, profiler_, &count);
  if (count <= 0) return;
  events_.resize(static_cast<size_t>(count));
  LCE_CALL_LITERT(GetProfilerEvents, profiler_, count, events_.data());

  // XNNPACK numbers its ops afresh in each partition, so only their order identifies them. With
  // control flow that order varies; an op then joins the next row of its kind, or starts one.
  size_t next = 0;
  for (const litert::ProfilerEvent& event : events_) {
    if (!IsLiteRtOp(event)) continue;
    while (next < rows_.size() && rows_[next].op != event.tag) ++next;
    if (next == rows_.size()) rows_.push_back({event.tag, 0});
    rows_[next++].total_ns += event.elapsed_us * 1000;
  }
}

void Profile::Reset() {
  rows_.clear();
  LceDelegateResetProfile(delegate_);
}

bool Profile::Row(size_t index, LceOpProfile& row) const {
  LceProfileRow ours{};
  if (LceDelegateProfileRow(delegate_, index, &ours) != 0) {
    row = {ours.ops, ours.name, true, ours.macs, ours.total_ns};
    return true;
  }
  size_t our_count = 0;
  while (LceDelegateProfileRow(delegate_, our_count, &ours) != 0) ++our_count;
  if (index - our_count >= rows_.size()) return false;
  const LiteRtRow& theirs = rows_[index - our_count];
  row = {theirs.op.c_str(), "", false, 0, theirs.total_ns};
  return true;
}

}  // namespace compute_engine::runtime
