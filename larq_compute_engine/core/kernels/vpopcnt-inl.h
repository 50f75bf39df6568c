// The product for AVX-512 with VPOPCNTDQ. The includer supplies the intrinsics, so that a test can
// emulate them.
//
// One popcount serves two words. Let x = a1 ^ w1, A = a1 ^ a2 and W = w1 ^ w2. Where A == W, both
// words differ from the weights alike and count 2 x; elsewhere exactly one differs. So with
//   f = A == W ? x : W,
// each bit counts 2 f - W + A, and
//   dot = depth + 2 * sum popcount(W) - 2 * sum popcount(A) - 4 * sum popcount(f).
// That takes four instructions for each pair of words, where XOR, popcount and add take six.
#ifndef LARQ_COMPUTE_ENGINE_CORE_KERNELS_VPOPCNT_INL_H_
#define LARQ_COMPUTE_ENGINE_CORE_KERNELS_VPOPCNT_INL_H_

#include <algorithm>

#include "larq_compute_engine/core/kernels/matmul.h"
#include "larq_compute_engine/core/kernels/target.h"
#include "larq_compute_engine/core/kernels/vectors-inl.h"

LCE_BEGIN_TARGET
namespace compute_engine {

template <typename Simd>
class VpopcntProduct {
 public:
  // The weights are panels of up to kPanel channels: a term for each, and then for each pair of
  // words, w1 and W of each.
  static size_t PackedBytes(size_t channels, size_t depth) {
    return RoundUp(channels, kHalfPanel) * RowWords(depth) * sizeof(uint32_t);
  }

  static void Pack(BitRows filter, size_t depth, uint8_t* weights) {
    for (size_t first = 0; first < filter.rows; first += kPanel) {
      const size_t channels = std::min(kPanel, filter.rows - first);
      auto* panel = reinterpret_cast<uint32_t*>(weights + PackedBytes(first, depth));
      for (size_t c = 0; c < channels; ++c) {
        const uint32_t term =
            Encode(filter.row(first + c), depth, panel + c, RoundUp(channels, kHalfPanel));
        panel[c] = depth + term;
      }
    }
  }

  // The scratch holds the activation rows, encoded like a channel of a panel.
  static size_t ScratchBytes(size_t rows, size_t depth) {
    return RoundUp(rows, 2) * RowWords(depth) * sizeof(uint32_t);
  }

  static void Run(const MatmulArgs& args) {
    const size_t rows = RoundUp(args.activations.rows, 2);
    for (size_t row = 0; row < rows; ++row) {
      uint32_t* encoded = static_cast<uint32_t*>(args.scratch) + row * RowWords(args.depth);
      encoded[0] = Encode(args.activations.row(row), args.depth, encoded, 1);
    }
    for (size_t first = 0; first < args.channels; first += kPanel) {
      if (args.channels - first > kHalfPanel) {
        RunPanel<kPanel / kLanes>(args, rows, first);
      } else {
        RunPanel<kHalfPanel / kLanes>(args, rows, first);
      }
    }
  }

 private:
  using U32 = typename Simd::U32;
  static constexpr size_t kLanes = 16, kPanel = 64, kHalfPanel = 32;

  static size_t RowWords(size_t depth) { return 1 + RoundUp(WordsFor(depth), 2); }

  // Writes the pairs from target[stride] on, and returns twice the popcount of their XORs.
  static LCE_INLINE uint32_t Encode(const uint32_t* words, size_t depth, uint32_t* target,
                                    size_t stride) {
    uint32_t count = 0;
    for (size_t i = 0; i < WordsFor(depth); i += 2) {
      const uint32_t differ = words[i] ^ (i + 1 < WordsFor(depth) ? words[i + 1] : 0);
      target[(i + 1) * stride] = words[i];
      target[(i + 2) * stride] = differ;
      count += __builtin_popcount(differ);
    }
    return 2 * count;
  }

  template <size_t kRows, size_t kVectors>
  static LCE_INLINE void Tile(const MatmulArgs& args, size_t row, size_t first) {
    constexpr int kSelect = 0xB2;  // The truth table of (x, A, W) -> A == W ? x : W.
    const size_t words = RowWords(args.depth);
    const uint32_t* rows = static_cast<const uint32_t*>(args.scratch) + row * words;
    const auto* panel =
        reinterpret_cast<const uint32_t*>(args.weights + PackedBytes(first, args.depth));
    U32 counts[kRows][kVectors] = {};
    for (size_t i = 1; i < words; i += 2) {
      U32 w1[kVectors], w12[kVectors];
      LCE_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        w1[v] = Simd::Load(panel + (i * kVectors + v) * kLanes);
        w12[v] = Simd::Load(panel + ((i + 1) * kVectors + v) * kLanes);
      }
      LCE_UNROLL for (size_t r = 0; r < kRows; ++r) {
        const U32 a1 = U32{} + rows[r * words + i], a12 = U32{} + rows[r * words + i + 1];
        LCE_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          const __m512i f = _mm512_ternarylogic_epi32(reinterpret_cast<__m512i>(a1 ^ w1[v]),
                                                      reinterpret_cast<__m512i>(a12),
                                                      reinterpret_cast<__m512i>(w12[v]), kSelect);
          counts[r][v] += reinterpret_cast<U32>(_mm512_popcnt_epi32(f));
        }
      }
    }
    using Narrow = VectorOf<uint16_t, kLanes * sizeof(uint16_t)>;
    const Dots dots = args.dots;
    LCE_UNROLL for (size_t r = 0; r < kRows; ++r) {
      const uint32_t row_term = rows[r * words];
      LCE_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const U32 dot = Simd::Load(panel + v * kLanes) - row_term - (counts[r][v] << 2);
        *reinterpret_cast<Narrow::Unaligned*>(dots.row(row + r) + first + v * kLanes) =
            __builtin_convertvector(dot, Narrow::Type);
      }
    }
  }

  template <size_t kVectors>
  static void RunPanel(const MatmulArgs& args, size_t rows, size_t first) {
    size_t row = 0;
    for (; row + 4 <= rows; row += 4) Tile<4, kVectors>(args, row, first);
    if (row < rows) Tile<2, kVectors>(args, row, first);
  }
};

template <typename Simd>
constexpr Matmul kVpopcntMatmulFor = {
    &VpopcntProduct<Simd>::PackedBytes, &VpopcntProduct<Simd>::Pack,
    &VpopcntProduct<Simd>::ScratchBytes, &VpopcntProduct<Simd>::Run};

}  // namespace compute_engine
LCE_END_TARGET

#endif  // LARQ_COMPUTE_ENGINE_CORE_KERNELS_VPOPCNT_INL_H_
