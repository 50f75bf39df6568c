// Times whole layers from packed input to output, on each kernel: KERNEL/LAYER.
#include <benchmark/benchmark.h>

#include <string>
#include <vector>

#include "larq_compute_engine/core/base/aligned_buffer.h"
#include "larq_compute_engine/core/graph/program.h"
#include "larq_compute_engine/core/testing/test_graph.h"

namespace compute_engine {
namespace {

struct Layer {
  const char* name;
  int size;  // The input's height and width.
  ConvLayer conv;
  bool residual = false;  // Also adds a shortcut and packs the sum.
};

constexpr OpKind kPlain = OpKind::kBConv2d;
constexpr Axis k1 = {1}, k3 = {3}, k3By2 = {3, 2};
constexpr int kSame = kPaddingSame;

const Layer kLayers[] = {
    {"block_56x56x64", 56, {kPlain, 64, 64}, true},
    {"block_28x28x128", 28, {kPlain, 128, 128}, true},
    {"block_14x14x256", 14, {kPlain, 256, 256}, true},
    {"block_7x7x512", 7, {kPlain, 512, 512}, true},
    {"block_56x56x32", 56, {kPlain, 32, 32}, true},
    {"zero_padding", 56, {kPlain, 64, 64, 1, k3, k3, kSame, 0}},
    {"int8_output", 56, {kPlain, 64, 64, 1, k3, k3, kSame, 1, 0, DataType::kInt8}},
    {"packed_output", 56, {kPlain, 64, 64, 1, k3, k3, kSame, 1, 0, DataType::kInt32}},
    {"stride_2", 56, {kPlain, 64, 128, 1, k3By2, k3By2}},
    {"1x1", 28, {kPlain, 256, 256, 1, k1, k1}},
    {"dense", 1, {kPlain, 4096, 4096, 1, k1, k1}},
    {"3_channels", 56, {kPlain, 3, 32}},
    {"16_channels", 56, {kPlain, 16, 16}},
    {"24_channels", 56, {kPlain, 24, 24}},
    {"56_channels", 56, {kPlain, 56, 56}},
    {"grouped", 28, {OpKind::kBGroupedConv2d, 128, 128, 8}},
    {"depthwise", 56, {OpKind::kBDepthwiseConv2d, 128, 128}},
};

void RunLayer(benchmark::State& state, const Kernel* kernel, const Layer& layer) {
  TestGraph graph(0);
  const Shape input = {4, {1, layer.size, layer.size, layer.conv.channels_in}};
  const int packed = graph.Input(DataType::kInt32, input.WithChannels(WordsFor(input.channels())));
  int output = graph.Conv(packed, layer.conv);
  if (layer.residual) {
    output = graph.Builtin(OpKind::kAdd, {output, graph.Input(DataType::kFloat32, input)});
    graph.Keep(graph.Quantize(output));
  }
  graph.Keep(output);

  Program program({kernel});
  const Status status = program.Plan(graph.Describe());
  if (!status.ok()) return state.SkipWithError(status.message());
  std::vector<AlignedBuffer> buffers;
  std::vector<void*> addresses;
  for (size_t i = 0; i < graph.tensors.size(); ++i) {
    char* data = buffers.emplace_back(graph.tensors[i].bytes()).data();
    std::copy(graph.values[i].begin(), graph.values[i].end(), data);
    addresses.push_back(data);
  }
  const AlignedBuffer workspace(program.workspace_bytes());
  ThreadPool pool(1);
  for ([[maybe_unused]] auto iteration : state) {
    program.Run(addresses.data(), workspace.data(), pool);
  }
  state.counters["MAC"] = {static_cast<double>(program.profile()[0].binary_macs),
                           benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace
}  // namespace compute_engine

int main(int argc, char** argv) {
  for (const compute_engine::Kernel* kernel : compute_engine::SupportedKernels()) {
    if (kernel->is_reference()) continue;
    for (const compute_engine::Layer& layer : compute_engine::kLayers) {
      const std::string name = std::string(kernel->name) + "/" + layer.name;
      benchmark::RegisterBenchmark(name.c_str(), compute_engine::RunLayer, kernel, layer)
          ->Unit(benchmark::kMicrosecond);
    }
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
}
