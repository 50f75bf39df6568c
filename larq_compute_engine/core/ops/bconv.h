// LceBconv2d, LceBGroupedConv2d and LceBDepthwiseConv2d: validation and the reference.
#ifndef LARQ_COMPUTE_ENGINE_CORE_OPS_BCONV_H_
#define LARQ_COMPUTE_ENGINE_CORE_OPS_BCONV_H_

#include <cstddef>
#include <cstdint>

#include "larq_compute_engine/core/ops/operands.h"
#include "larq_compute_engine/core/ops/window.h"

namespace compute_engine {

enum class BConvKind : uint8_t { kPlain, kGrouped, kDepthwise };

// Every dot product is then exact as a float.
constexpr size_t kMaxBConvDepth = size_t{1} << 24;
// Every depthwise dot product then fits an int16.
constexpr size_t kMaxDepthwiseTaps = INT16_MAX;

// With `dot` the exact sum of the +-1 products, the output is
//   float32  y = clamp(dot, dot_min, dot_max) * multiplier + bias
//   int8     saturate(round(y * inverse_scale + zero_point))
//   int32    bit 1 where depth() - dot > 2 * threshold
// The integer is scaled last. Folding depth() into the bias instead would lose about 1e-4 to
// cancellation, which flips signs in later layers.
struct BConvSpec {
  BConvKind kind = BConvKind::kPlain;
  Window window;
  size_t channels_in = 0, channels_out = 0;
  size_t groups = 1;          // channels_in if depthwise.
  bool zero_padding = false;  // Taps in the padding count 0, not +1.
  const uint32_t* filter = nullptr;

  DataType output_type = DataType::kFloat32;
  Shape output_shape;
  int dot_min = 0, dot_max = 0;
  const float* multiplier = nullptr;
  const float* bias = nullptr;
  const int32_t* threshold = nullptr;
  float inverse_scale = 0, zero_point = 0;

  size_t group_channels_in() const { return channels_in / groups; }
  size_t group_channels_out() const { return channels_out / groups; }
  size_t depth() const { return window.taps() * group_channels_in(); }
  uint64_t macs() const { return uint64_t{window.output_pixels()} * channels_out * depth(); }

  // The weight, +1 or -1, between an output channel and an input channel of its group.
  int Weight(size_t output_channel, size_t tap, size_t input_channel) const;
};

LCE_RUNS_ONCE Status ValidateBConv(BConvKind kind, const Operands& operands, BConvSpec* spec);

// One product at a time: the definition that kernels are tested against.
void RunReference(const BConvSpec& spec, const void* input, void* output);

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_OPS_BCONV_H_
