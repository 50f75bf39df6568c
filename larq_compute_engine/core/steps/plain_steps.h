// Steps that run one op with nothing fused. Their tensors are dense.
#ifndef LARQ_COMPUTE_ENGINE_CORE_STEPS_PLAIN_STEPS_H_
#define LARQ_COMPUTE_ENGINE_CORE_STEPS_PLAIN_STEPS_H_

#include <algorithm>

#include "larq_compute_engine/core/base/bits.h"
#include "larq_compute_engine/core/kernels/kernel.h"
#include "larq_compute_engine/core/ops/packing.h"
#include "larq_compute_engine/core/steps/step.h"

namespace compute_engine {

// Runs an op's reference, as one task.
template <typename Spec>
class ReferenceStep : public Step {
 public:
  ReferenceStep(const Spec& spec, int input, int output, uint64_t binary_macs = 0)
      : spec_(spec), input_(input), output_(output) {
    layout_.binary_macs = binary_macs;
  }

  void Run(const Task& task) const override {
    RunReference(spec_, task.tensors[input_].data, task.tensors[output_].data);
  }

 private:
  Spec spec_;
  int input_, output_;
};

// LceQuantize of int8 or bool.
class QuantizeBytesStep : public Step {
 public:
  QuantizeBytesStep(const Kernel& kernel, const QuantizeSpec& spec, int input, int output)
      : kernel_(kernel), spec_(spec), input_(input), output_(output) {
    constexpr size_t kBlockBytes = size_t{64} << 10;
    layout_.rows = spec.output_shape.rows();
    layout_.block_rows = CeilDiv(kBlockBytes, std::max<size_t>(spec.channels, 1));
    layout_.Follow(0);
  }

  void Run(const Task& task) const override {
    kernel_.routines->quantize_bytes({task.tensors[input_].row<int8_t>(task.begin),
                                      task.end - task.begin, spec_.channels, spec_.threshold,
                                      task.tensors[output_].row<uint32_t>(task.begin)});
  }

 private:
  const Kernel& kernel_;
  QuantizeSpec spec_;
  int input_, output_;
};

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_STEPS_PLAIN_STEPS_H_
