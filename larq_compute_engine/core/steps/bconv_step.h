// The one convolution engine. For each block of pixels it gathers patches, multiplies them by the
// filter into exact integers, takes back what zero padding should not have added, and runs the
// epilogue. Every feature therefore works with every kernel.
#ifndef LARQ_COMPUTE_ENGINE_CORE_STEPS_BCONV_STEP_H_
#define LARQ_COMPUTE_ENGINE_CORE_STEPS_BCONV_STEP_H_

#include <memory>

#include "larq_compute_engine/core/kernels/kernel.h"
#include "larq_compute_engine/core/ops/bconv.h"
#include "larq_compute_engine/core/steps/packed_filter.h"
#include "larq_compute_engine/core/steps/stage_list.h"
#include "larq_compute_engine/core/steps/step.h"

namespace compute_engine {

// A convolution may put this many stages in front of those that it is given.
constexpr size_t kBConvOwnStages = 3;

// `filter` is used again if it suits this kernel and shape, and is replaced if not.
std::unique_ptr<Step> MakeBConvStep(const Kernel& kernel, const BConvSpec& spec, int input,
                                    StageList stages, int threads,
                                    std::shared_ptr<const PackedFilter>& filter);

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_STEPS_BCONV_STEP_H_
