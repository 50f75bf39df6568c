// Steps for the float ops around binary layers.
#ifndef LARQ_COMPUTE_ENGINE_CORE_STEPS_FLOAT_STEPS_H_
#define LARQ_COMPUTE_ENGINE_CORE_STEPS_FLOAT_STEPS_H_

#include <memory>

#include "larq_compute_engine/core/base/tensor.h"
#include "larq_compute_engine/core/kernels/kernel.h"
#include "larq_compute_engine/core/ops/window.h"
#include "larq_compute_engine/core/steps/stage_list.h"
#include "larq_compute_engine/core/steps/step.h"

namespace compute_engine {

// Runs the stages on a tensor.
std::unique_ptr<Step> MakeElementwiseStep(int input, StageList stages);

// Runs the stages on the maxima of a tensor's windows.
std::unique_ptr<Step> MakeMaxPoolStep(const Kernel& kernel, const Window& window, int input,
                                      StageList stages);

// Runs the stages on `left op right`, with both broadcast in any way. It is not fast: it serves
// when a resize has spoilt an op that was claimed for its simple broadcast.
struct BroadcastOperand {
  int tensor;
  Shape shape;
};
std::unique_ptr<Step> MakeBroadcastStep(const Kernel& kernel, StageOp op, BroadcastOperand left,
                                        BroadcastOperand right, StageList stages);

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_STEPS_FLOAT_STEPS_H_
