#include "larq_compute_engine/core/steps/patches.h"

#include <algorithm>
#include <cstring>

#include "larq_compute_engine/core/base/bits.h"

namespace compute_engine {
namespace {

// The same bits of several rows, and where each row's come from. Steps are in words.
struct Column {
  const uint32_t* source;
  size_t source_step;
  uint32_t* target;
  size_t target_step;
  size_t rows;
};

// Copies from kWords to 2 * kWords words in one or two moves, which may overlap.
template <size_t kWords>
void CopyShort(Column column, size_t words) {
  const size_t rest = words - kWords;
  for (; column.rows > 0; --column.rows) {
    std::memcpy(column.target, column.source, kWords * sizeof(uint32_t));
    std::memcpy(column.target + rest, column.source + rest, kWords * sizeof(uint32_t));
    column.source += column.source_step;
    column.target += column.target_step;
  }
}

void CopyWords(Column column, size_t words) {
  if (words <= 2) return CopyShort<1>(column, words);
  if (words <= 4) return CopyShort<2>(column, words);
  if (words <= 8) return CopyShort<4>(column, words);
  if (words <= 16) return CopyShort<8>(column, words);
  for (size_t row = 0; row < column.rows; ++row) {
    std::memcpy(column.target + row * column.target_step, column.source + row * column.source_step,
                words * sizeof(uint32_t));
  }
}

// Writes `count` bits, at most 56, with one store for each row. A row is filled in rising order, so
// only the first byte can hold bits that must stay, and a row has words to spare after the last.
template <typename Source, bool kStartsInByte>
void AppendBits(Column column, size_t source_bit, size_t target_bit, size_t count) {
  const uint64_t mask = (uint64_t{1} << count) - 1;
  const uint32_t* source = column.source + source_bit / kWordBits;
  auto* target = reinterpret_cast<uint8_t*>(column.target) + target_bit / 8;
  for (; column.rows > 0; --column.rows) {
    uint64_t bits = (LoadUnaligned<Source>(source) >> source_bit % kWordBits) & mask;
    if (kStartsInByte) bits = bits << target_bit % 8 | *target;
    std::memcpy(target, &bits, sizeof(bits));
    source += column.source_step;
    target += column.target_step * sizeof(uint32_t);
  }
}

void CopyBits(const Column& column, size_t source_bit, size_t target_bit, size_t bits) {
  while (bits > 0) {
    const size_t shift = source_bit % kWordBits, count = std::min({bits, size_t{56}, 64 - shift});
    const bool one_word = shift + count <= kWordBits;
    const auto append = target_bit % 8 == 0
                            ? (one_word ? AppendBits<uint32_t, false> : AppendBits<uint64_t, false>)
                            : (one_word ? AppendBits<uint32_t, true> : AppendBits<uint64_t, true>);
    append(column, source_bit, target_bit, count);
    source_bit += count;
    target_bit += count;
    bits -= count;
  }
}

}  // namespace

void GatherPatches(const Window& window, const PackedChannels& input, size_t begin, size_t end,
                   uint32_t* rows, size_t row_words) {
  std::memset(rows, 0, (end - begin) * row_words * sizeof(uint32_t));
  const Axis &x = window.x, &y = window.y;
  const bool whole_words = input.first % kWordBits == 0 && input.count % kWordBits == 0;
  // If neighbouring taps are neighbours in memory too, a row of the filter is one copy.
  const bool contiguous = x.dilation == 1 && input.count == input.pixel_words * kWordBits;

  window.ForEachUniformRun(begin, end, [&](const PixelRun& run, Range tap_rows, Range taps) {
    const int taps_at_once = contiguous ? taps.end - taps.begin : 1;
    for (int row = tap_rows.begin; row < tap_rows.end; ++row) {
      for (int tap = taps.begin; tap < taps.end; tap += taps_at_once) {
        const size_t pixel = window.InputPixel(run.image, y.At(run.y, row), x.At(run.x.begin, tap));
        Column column = {input.words + pixel * input.pixel_words, x.stride * input.pixel_words,
                         rows + run.offset * row_words, row_words, run.x.size()};
        const size_t target_bit = (static_cast<size_t>(row) * x.filter + tap) * input.count;
        if (whole_words) {
          column.source += input.first / kWordBits;
          column.target += target_bit / kWordBits;
          CopyWords(column, taps_at_once * (input.count / kWordBits));
        } else {
          CopyBits(column, input.first, target_bit, input.count);
        }
      }
    }
  });
}

}  // namespace compute_engine
