// The product for a single row, as in a dense layer: XOR, then a popcount by nibble lookup. `Simd`
// is as for lookup-inl.h.
#ifndef LARQ_COMPUTE_ENGINE_CORE_KERNELS_ROW_PRODUCT_INL_H_
#define LARQ_COMPUTE_ENGINE_CORE_KERNELS_ROW_PRODUCT_INL_H_

#include <algorithm>

#include "larq_compute_engine/core/kernels/row_format.h"
#include "larq_compute_engine/core/kernels/target.h"

LCE_BEGIN_TARGET
namespace compute_engine {

template <typename Simd>
void RowProduct(const MatmulArgs& args) {
  using U8 = typename Simd::U8;
  using Format = RowFormat<Simd::kBytes>;
  constexpr size_t kChannels = Format::kTileChannels;
  constexpr size_t kBytesPerFlush = 255 / 8 * Simd::kBytes;  // A byte gains at most 8 a vector.
  static constexpr uint8_t kPopcounts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
  const U8 table = Simd::LoadTable(kPopcounts);
  const size_t row_bytes = Format::RowBytes(args.depth);

  for (size_t row = 0; row < args.activations.rows; ++row) {
    const auto* activations = reinterpret_cast<const uint8_t*>(args.activations.row(row));
    for (size_t first = 0; first < args.channels; first += kChannels) {
      const uint8_t* weights = args.weights + first * row_bytes;
      typename Simd::U64 totals = {};  // 16 bits for each channel.
      for (size_t at = 0; at < row_bytes;) {
        U8 counts[kChannels] = {};
        for (const size_t end = std::min(row_bytes, at + kBytesPerFlush); at < end;
             at += Simd::kBytes) {
          const U8 bits = Simd::Load(activations + at);
          LCE_UNROLL for (size_t c = 0; c < kChannels; ++c) {
            // Four interleaved streams are more than the hardware fetches far enough ahead.
            __builtin_prefetch(weights + (kChannels + c) * row_bytes + at);
            const U8 differ = bits ^ Simd::Load(weights + c * row_bytes + at);
            const auto high =
                reinterpret_cast<U8>(reinterpret_cast<typename Simd::U16>(differ) >> 4);
            counts[c] += Simd::Lookup(table, differ & 15) + Simd::Lookup(table, high & 15);
          }
        }
        LCE_UNROLL for (size_t c = 0; c < kChannels; ++c) {
          totals += Simd::SumBytes(counts[c]) << (16 * c);
        }
      }
      const uint64_t counts = Simd::SumLanes(totals);
      LCE_UNROLL for (size_t c = 0; c < kChannels; ++c) {
        args.dots.row(row)[first + c] = static_cast<int16_t>(args.depth - 2 * (counts >> (16 * c)));
      }
    }
  }
}

}  // namespace compute_engine
LCE_END_TARGET

#endif  // LARQ_COMPUTE_ENGINE_CORE_KERNELS_ROW_PRODUCT_INL_H_
