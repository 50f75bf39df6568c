// The binary convolutions for microcontrollers. They read the weights where the model keeps them,
// so those stay in flash, and need RAM only for the input under one position of the filter.
#ifndef LARQ_COMPUTE_ENGINE_MICRO_KERNELS_CONVOLUTION_H_
#define LARQ_COMPUTE_ENGINE_MICRO_KERNELS_CONVOLUTION_H_

#include <cstddef>

#include "larq_compute_engine/core/ops/bconv.h"

namespace compute_engine::micro {

// Refuses a filter whose unused bits are not 0, as the format requires. Other hosts clear them
// while they repack the filter; here they would be counted.
LCE_RUNS_ONCE Status CheckUnusedBits(const BConvSpec& spec);

// The size of one output channel's filter, or 0 if the convolution is depthwise.
size_t ScratchBytes(const BConvSpec& spec);

// Gives what RunReference gives. `scratch` is aligned for words.
void Convolve(const BConvSpec& spec, const void* input, void* output, void* scratch);

}  // namespace compute_engine::micro

#endif  // LARQ_COMPUTE_ENGINE_MICRO_KERNELS_CONVOLUTION_H_
