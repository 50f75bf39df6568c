// Times each micro-kernel's product alone, on one block of rows: KERNEL/rows/channels/depth.
#include <benchmark/benchmark.h>

#include "larq_compute_engine/core/base/aligned_buffer.h"
#include "larq_compute_engine/core/kernels/kernel.h"
#include "larq_compute_engine/core/testing/dice.h"

namespace compute_engine {
namespace {

AlignedBuffer RandomRows(size_t rows, size_t stride, size_t depth) {
  AlignedBuffer words(rows * stride * sizeof(uint32_t));
  Dice dice(rows);
  for (size_t i = 0; i < rows * stride; ++i) {
    if (i % stride < depth / kWordBits) words.data<uint32_t>()[i] = dice.Word();
  }
  return words;
}

void Product(benchmark::State& state, const Kernel* kernel) {
  const size_t rows = state.range(0), channels = state.range(1), depth = state.range(2);
  const Matmul& matmul = kernel->MatmulFor(rows, channels);
  const size_t stride = ActivationRowWords(depth), dots_stride = RoundUp(channels, kDotsPadding);
  const AlignedBuffer activations = RandomRows(RoundUp(rows, 2), stride, depth);
  const AlignedBuffer filter = RandomRows(channels, stride, depth);
  const AlignedBuffer weights(matmul.packed_bytes(channels, depth));
  const AlignedBuffer scratch(matmul.scratch_bytes(rows, depth));
  const AlignedBuffer dots(RoundUp(rows, 2) * dots_stride * sizeof(int16_t));
  matmul.pack({filter.data<uint32_t>(), channels, stride}, depth, weights.data<uint8_t>());
  for ([[maybe_unused]] auto iteration : state) {
    matmul.run({{activations.data<uint32_t>(), rows, stride},
                weights.data<uint8_t>(),
                depth,
                channels,
                {dots.data<int16_t>(), dots_stride},
                scratch.data()});
  }
  state.counters["MAC"] = {static_cast<double>(rows * channels * depth),
                           benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace
}  // namespace compute_engine

int main(int argc, char** argv) {
  for (const compute_engine::Kernel* kernel : compute_engine::SupportedKernels()) {
    if (kernel->is_reference()) continue;
    auto* family = benchmark::RegisterBenchmark(kernel->name, compute_engine::Product, kernel);
    for (const int channels : {32, 64, 128, 256, 512}) family->Args({64, channels, 9 * channels});
    family->Args({1, 4096, 4096});
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
}
