// The micro-kernel for processors that have no popcount instruction, such as Cortex-M.
#ifndef LARQ_COMPUTE_ENGINE_MICRO_KERNELS_XOR_POPCOUNT_H_
#define LARQ_COMPUTE_ENGINE_MICRO_KERNELS_XOR_POPCOUNT_H_

#include <cstddef>
#include <cstdint>

namespace compute_engine::micro {

// Parts of `count` consecutive filters, where the model keeps them.
struct FilterRows {
  const uint32_t* words;
  size_t count, stride_words;
};

// counts[i] += sum over k < words of popcount(patch[k] ^ rows.words[i * rows.stride_words + k]).
void AddXorPopcounts(const uint32_t* patch, size_t words, const FilterRows& rows, uint32_t* counts);

}  // namespace compute_engine::micro

#endif  // LARQ_COMPUTE_ENGINE_MICRO_KERNELS_XOR_POPCOUNT_H_
