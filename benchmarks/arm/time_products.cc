// Checks and times each product on the shapes of QuickNet's layers. The argument is the seconds to
// spend on each.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <utility>
#include <vector>

#include "benchmarks/arm/candidates.h"
#include "larq_compute_engine/core/base/aligned_buffer.h"
#include "larq_compute_engine/core/kernels/kernel.h"

namespace compute_engine {
namespace {

constexpr size_t kRows = 64;  // One block of a convolution's pixels.
constexpr size_t kChannels[] = {64, 128, 256, 512};

std::vector<uint32_t> RandomRows(size_t rows, size_t depth, std::mt19937& random) {
  std::vector<uint32_t> words(rows * ActivationRowWords(depth));
  for (size_t row = 0; row < rows; ++row) {
    std::generate_n(&words[row * ActivationRowWords(depth)], depth / kWordBits, std::ref(random));
  }
  return words;
}

bool IsRight(const MatmulArgs& args, BitRows filter) {
  for (size_t i = 0; i < kRows * args.channels; ++i) {
    const size_t row = i / args.channels, channel = i % args.channels;
    auto dot = static_cast<int>(args.depth);
    for (size_t word = 0; word < args.depth / kWordBits; ++word) {
      dot -= 2 * __builtin_popcount(args.activations.row(row)[word] ^ filter.row(channel)[word]);
    }
    if (args.dots.row(row)[channel] != dot) return false;
  }
  return true;
}

// Returns the MACs per nanosecond of the fastest run, or zero for a wrong result.
double Measure(const Matmul& matmul, size_t channels, double seconds) {
  const size_t depth = 9 * channels, stride = ActivationRowWords(depth);
  std::mt19937 random(channels);
  const std::vector<uint32_t> activations = RandomRows(kRows, depth, random);
  const std::vector<uint32_t> filter_words = RandomRows(channels, depth, random);
  const BitRows filter = {filter_words.data(), channels, stride};
  const AlignedBuffer weights(matmul.packed_bytes(channels, depth));
  const AlignedBuffer scratch(matmul.scratch_bytes(kRows, depth));
  std::vector<int16_t> dots(kRows * channels);
  matmul.pack(filter, depth, weights.data<uint8_t>());
  const MatmulArgs args = {{activations.data(), kRows, stride},
                           weights.data<uint8_t>(),
                           depth,
                           channels,
                           {dots.data(), channels},
                           scratch.data()};
  double fastest = 1e9, spent = 0;
  do {
    const auto start = std::chrono::steady_clock::now();
    matmul.run(args);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    fastest = std::min(fastest, taken.count());
    spent += taken.count();
  } while (spent < seconds);
  return IsRight(args, filter) ? static_cast<double>(kRows * channels * depth) / fastest * 1e-9 : 0;
}

}  // namespace
}  // namespace compute_engine

int main(int argc, char** argv) {
  namespace lce = compute_engine;
  const double seconds = argc > 1 ? std::strtod(argv[1], nullptr) : 0.5;
  std::vector<std::pair<const char*, const lce::Matmul*>> products;
#ifdef LCE_AARCH64
  products = {{"plain", &lce::kPlainNeonMatmul}, {"lookup", &lce::kLookupNeonMatmul}};
#endif
  for (const lce::Kernel* kernel : lce::SupportedKernels()) {
    if (kernel->simd) products.emplace_back(kernel->name, kernel->matmul);
  }
  std::printf("%-14s", "MACs per ns");
  for (const size_t channels : lce::kChannels) std::printf("  3x3x%-3zu", channels);
  for (const auto& [name, matmul] : products) {
    std::printf("\n%-14s", name);
    for (const size_t channels : lce::kChannels) {
      const double rate = lce::Measure(*matmul, channels, seconds);
      if (rate == 0) {
        std::fprintf(stderr, "error: %s is wrong at %zu channels\n", name, channels);
        return 1;
      }
      std::printf("%9.1f", rate);
    }
  }
  std::printf("\n");
  return 0;
}
