// The weight layout of the products that count `activation ^ filter` directly: the filter's rows as
// they are, each padded to whole units of kUnitBytes, and as many as fill the last tile.
#ifndef LARQ_COMPUTE_ENGINE_CORE_KERNELS_ROW_FORMAT_H_
#define LARQ_COMPUTE_ENGINE_CORE_KERNELS_ROW_FORMAT_H_

#include <cstring>

#include "larq_compute_engine/core/kernels/matmul.h"

namespace compute_engine {

template <size_t kUnitBytes>
struct RowFormat {
  static constexpr size_t kTileChannels = 4;

  static constexpr size_t RowBytes(size_t depth) { return RoundUp(CeilDiv(depth, 8), kUnitBytes); }

  static size_t PackedBytes(size_t channels, size_t depth) {
    return RoundUp(channels, kTileChannels) * RowBytes(depth);
  }

  static void Pack(BitRows filter, size_t depth, uint8_t* weights) {
    for (size_t row = 0; row < filter.rows; ++row) {
      std::memcpy(weights + row * RowBytes(depth), filter.row(row), CeilDiv(depth, 8));
    }
  }

  static size_t ScratchBytes(size_t /*rows*/, size_t /*depth*/) { return 0; }

  static constexpr Matmul Describe(void (*run)(const MatmulArgs&)) {
    return {&PackedBytes, &Pack, &ScratchBytes, run};
  }
};

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_KERNELS_ROW_FORMAT_H_
