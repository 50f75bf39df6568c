// Two ways to count on 128-bit SIMD, for main.js to time: the kernel's `swizzle` lookup, and XOR
// with `popcnt`, which is here only to be compared with.
#ifdef __wasm_simd128__

#include <wasm_simd128.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>

#include "larq_compute_engine/core/base/aligned_buffer.h"
#include "larq_compute_engine/core/kernels/routines.h"
#include "larq_compute_engine/core/kernels/row_format.h"
#include "larq_compute_engine/core/kernels/target.h"

namespace compute_engine {
namespace {

using Format = RowFormat<16>;

// Tiles of two rows by four channels.
void PopcntProduct(const MatmulArgs& args) {
  constexpr size_t kChannels = Format::kTileChannels, kBytesPerFlush = 255 / 8 * 16;
  const size_t row_bytes = Format::RowBytes(args.depth);
  for (size_t first = 0; first < args.channels; first += kChannels) {
    const uint8_t* weights = args.weights + first * row_bytes;
    for (size_t row = 0; row < args.activations.rows; row += 2) {
      const uint32_t* rows[2] = {args.activations.row(row), args.activations.row(row + 1)};
      v128_t totals = wasm_i16x8_splat(0);  // A lane for each of the tile's dots.
      for (size_t at = 0; at < row_bytes;) {
        v128_t counts[2 * kChannels] = {};
        for (const size_t end = std::min(row_bytes, at + kBytesPerFlush); at < end; at += 16) {
          LCE_UNROLL for (size_t i = 0; i < 2 * kChannels; ++i) {
            const v128_t differ = wasm_v128_load(rows[i / kChannels] + at / 4) ^
                                  wasm_v128_load(weights + i % kChannels * row_bytes + at);
            counts[i] = wasm_i8x16_add(counts[i], wasm_i8x16_popcnt(differ));
          }
        }
        LCE_UNROLL for (v128_t& count : counts) count = wasm_u16x8_extadd_pairwise_u8x16(count);
        LCE_UNROLL for (size_t left = kChannels; left > 0; left /= 2) {
          LCE_UNROLL for (size_t i = 0; i < left; ++i) {
            counts[i] =
                wasm_i16x8_narrow_i32x4(wasm_u32x4_extadd_pairwise_u16x8(counts[2 * i]),
                                        wasm_u32x4_extadd_pairwise_u16x8(counts[2 * i + 1]));
          }
        }
        totals = wasm_i16x8_add(totals, counts[0]);
      }
      const v128_t dots = wasm_i16x8_sub(wasm_i16x8_splat(args.depth), wasm_i16x8_shl(totals, 1));
      wasm_v128_store64_lane(args.dots.row(row) + first, dots, 0);
      wasm_v128_store64_lane(args.dots.row(row + 1) + first, dots, 1);
    }
  }
}

constexpr Matmul kPopcntMatmul = Format::Describe(&PopcntProduct);

struct Problem {
  const Matmul* matmul;
  AlignedBuffer activations, weights, dots, scratch;
  MatmulArgs args;
};

BitRows RandomRows(size_t rows, size_t depth, AlignedBuffer& buffer) {
  const size_t stride = ActivationRowWords(depth);
  buffer = AlignedBuffer(rows * stride * sizeof(uint32_t));
  std::mt19937 random(rows);
  for (size_t row = 0; row < rows; ++row) {
    std::generate_n(buffer.data<uint32_t>() + row * stride, depth / kWordBits, std::ref(random));
  }
  return {buffer.data<uint32_t>(), rows, stride};
}

}  // namespace

// Rows are even, the depth is whole words, and channels are a multiple of kDotsPadding.
extern "C" __attribute__((used, visibility("default"))) Problem* prepare(bool popcnt, size_t rows,
                                                                         size_t depth,
                                                                         size_t channels) {
  auto problem = std::make_unique<Problem>();
  const Matmul& matmul = *(problem->matmul = popcnt ? &kPopcntMatmul : &kSimd128Matmul);
  AlignedBuffer filter;
  problem->weights = AlignedBuffer(matmul.packed_bytes(channels, depth));
  matmul.pack(RandomRows(channels, depth, filter), depth, problem->weights.data<uint8_t>());
  problem->dots = AlignedBuffer(rows * channels * sizeof(int16_t));
  problem->scratch = AlignedBuffer(matmul.scratch_bytes(rows, depth));
  problem->args = {RandomRows(rows, depth, problem->activations),
                   problem->weights.data<uint8_t>(),
                   depth,
                   channels,
                   {problem->dots.data<int16_t>(), channels},
                   problem->scratch.data()};
  return problem.release();
}

// Gives the dots.
extern "C" __attribute__((used, visibility("default"))) int16_t* multiply(const Problem* problem) {
  problem->matmul->run(problem->args);
  return problem->args.dots.values;
}

}  // namespace compute_engine

#endif  // __wasm_simd128__
