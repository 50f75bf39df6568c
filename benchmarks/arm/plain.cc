// The baseline: eor, cnt and add for each vector, on a tile of 4 rows by 4 channels in registers.
#include "benchmarks/arm/candidates.h"
#include "larq_compute_engine/core/base/cpu.h"

#ifdef LCE_AARCH64

#include <arm_neon.h>

#include <algorithm>

#include "larq_compute_engine/core/kernels/row_format.h"
#include "larq_compute_engine/core/kernels/target.h"

namespace compute_engine {
namespace {

using Format = RowFormat<16>;
constexpr size_t kTile = 4;
constexpr size_t kBytesPerFlush = size_t{255} / 8 * 16;

// Adds the tile's popcounts over bytes `at` to `end` of its rows and channels.
LCE_INLINE void Count(const uint8_t* const* rows, const uint8_t* weights, size_t row_bytes,
                      size_t at, size_t end, size_t* totals) {
  uint8x16_t counts[kTile * kTile];
  LCE_UNROLL for (size_t i = 0; i < kTile * kTile; ++i) counts[i] = vdupq_n_u8(0);
  do {
    const uint8x16_t w0 = vld1q_u8(weights + at), w1 = vld1q_u8(weights + row_bytes + at);
    const uint8x16_t w2 = vld1q_u8(weights + 2 * row_bytes + at);
    const uint8x16_t w3 = vld1q_u8(weights + 3 * row_bytes + at);
    LCE_UNROLL for (size_t r = 0; r < kTile; ++r) {
      const uint8x16_t bits = vld1q_u8(rows[r] + at);
      counts[r * kTile] += vcntq_u8(bits ^ w0);
      counts[r * kTile + 1] += vcntq_u8(bits ^ w1);
      counts[r * kTile + 2] += vcntq_u8(bits ^ w2);
      counts[r * kTile + 3] += vcntq_u8(bits ^ w3);
    }
    at += 16;
  } while (at != end);
  LCE_UNROLL for (size_t i = 0; i < kTile * kTile; ++i) totals[i] += vaddlvq_u8(counts[i]);
}

void Product(const MatmulArgs& arguments) {
  const MatmulArgs args = arguments;
  const size_t row_bytes = Format::RowBytes(args.depth), last = args.activations.rows - 1;
  for (size_t row = 0; row <= last; row += kTile) {
    const uint8_t* rows[kTile];
    for (size_t r = 0; r < kTile; ++r) {
      rows[r] = reinterpret_cast<const uint8_t*>(args.activations.row(std::min(row + r, last)));
    }
    for (size_t first = 0; first < args.channels; first += kTile) {
      size_t totals[kTile * kTile] = {};
      for (size_t at = 0; at < row_bytes; at += kBytesPerFlush) {
        Count(rows, args.weights + first * row_bytes, row_bytes, at,
              std::min(row_bytes, at + kBytesPerFlush), totals);
      }
      LCE_UNROLL for (size_t i = 0; i < kTile * kTile; ++i) {
        args.dots.row(std::min(row + i / kTile, last))[first + i % kTile] =
            static_cast<int16_t>(args.depth - 2 * totals[i]);
      }
    }
  }
}

}  // namespace

constexpr Matmul kPlainNeonMatmul = Format::Describe(&Product);

}  // namespace compute_engine

#endif  // LCE_AARCH64
