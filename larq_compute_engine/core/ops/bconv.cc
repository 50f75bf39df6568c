#include "larq_compute_engine/core/ops/bconv.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <iterator>

#include "larq_compute_engine/core/base/bits.h"

namespace compute_engine {
namespace {

enum Input : uint8_t { kInput, kFilter, kMultiplier, kBias, kThreshold, kInputCount };

constexpr int kNoLimit = static_cast<int>(kMaxBConvDepth);
// The bounds on the dot product for each value of `fused_activation_function`.
constexpr Range kActivations[] = {{-kNoLimit, kNoLimit}, {0, kNoLimit}, {-1, 1}, {0, 6}};

// `count` is the option that only the newer ops have: `groups` or `depth_multiplier`.
Status ValidateFilter(const TensorInfo* filter, int count, BConvSpec& spec) {
  const int* dims = filter->shape.dims;
  Shape expected = filter->shape;
  if (spec.kind == BConvKind::kDepthwise) {
    LCE_REQUIRE(uint64_t{spec.channels_in} * count <= kMaxElements,
                "%zu channels with depth_multiplier %d are too many", spec.channels_in, count);
    LCE_REQUIRE(spec.window.taps() <= kMaxDepthwiseTaps,
                "the filter has %zu taps; the limit is %zu", spec.window.taps(), kMaxDepthwiseTaps);
    spec.groups = spec.channels_in;
    spec.channels_out = spec.channels_in * count;
    expected = {4, {1, dims[1], dims[2], static_cast<int>(WordsFor(spec.channels_out))}};
  } else {
    LCE_REQUIRE(dims[0] > 0 && dims[3] > 0, "the filter %s is empty", ShapeText(expected).text);
    spec.channels_out = dims[0];
    spec.groups = count;
    if (spec.kind == BConvKind::kPlain) {
      const size_t words = WordsFor(spec.channels_in);
      spec.groups = words / dims[3];
      LCE_REQUIRE(
          words % dims[3] == 0 && (spec.groups == 1 || spec.channels_in % kWordBits == 0),
          "%zu channels need %zu words, or whole words in each group, but the filter has %d",
          spec.channels_in, words, dims[3]);
    }
    LCE_REQUIRE(spec.channels_in % spec.groups == 0 && spec.channels_out % spec.groups == 0,
                "%zu input and %zu output channels do not divide into %zu groups", spec.channels_in,
                spec.channels_out, spec.groups);
    expected = expected.WithChannels(WordsFor(spec.group_channels_in()));
  }
  LCE_RETURN_IF_ERROR(CheckConstant(filter, "the filter", DataType::kInt32, expected));
  LCE_REQUIRE(uint64_t{spec.window.taps()} * spec.group_channels_in() <= kMaxBConvDepth,
              "%zu taps of %zu channels are over the limit of %zu products for each output",
              spec.window.taps(), spec.group_channels_in(), kMaxBConvDepth);
  spec.filter = static_cast<const uint32_t*>(filter->constant);
  return {};
}

Status ValidateOutput(const Operands& operands, BConvSpec& spec) {
  const TensorInfo* const* inputs = operands.inputs;
  LCE_RETURN_IF_ERROR(CheckTensor(operands.output, "the output",
                                  {DataType::kFloat32, DataType::kInt8, DataType::kInt32}));
  spec.output_type = operands.output->type;
  const Shape per_channel = {1, {static_cast<int>(spec.channels_out)}};
  if (spec.output_type == DataType::kInt32) {
    LCE_RETURN_IF_ERROR(
        CheckConstant(inputs[kThreshold], "output_threshold", DataType::kInt32, per_channel));
    spec.threshold = static_cast<const int32_t*>(inputs[kThreshold]->constant);
    spec.output_shape = spec.window.OutputShape(WordsFor(spec.channels_out));
  } else {
    LCE_RETURN_IF_ERROR(CheckConstant(inputs[kMultiplier], "post_activation_multiplier",
                                      DataType::kFloat32, per_channel));
    LCE_RETURN_IF_ERROR(
        CheckConstant(inputs[kBias], "post_activation_bias", DataType::kFloat32, per_channel));
    spec.multiplier = static_cast<const float*>(inputs[kMultiplier]->constant);
    spec.bias = static_cast<const float*>(inputs[kBias]->constant);
    spec.output_shape = spec.window.OutputShape(spec.channels_out);
  }
  if (spec.output_type == DataType::kInt8) {
    LCE_RETURN_IF_ERROR(CheckQuantization(*operands.output, "the output"));
    spec.inverse_scale = 1 / operands.output->scale;
    spec.zero_point = static_cast<float>(operands.output->zero_point);
  }
  return CheckShape(spec.output_shape, "the output");
}

int Dot(const BConvSpec& spec, const uint32_t* input, int image, int y, int x, size_t channel) {
  const Window& window = spec.window;
  const size_t channels = spec.group_channels_in();
  const size_t first = channel / spec.group_channels_out() * channels;
  int dot = 0;
  for (size_t tap = 0; tap < window.taps(); ++tap) {
    const int row = window.y.At(y, static_cast<int>(tap) / window.x.filter);
    const int column = window.x.At(x, static_cast<int>(tap) % window.x.filter);
    const bool inside = window.y.Contains(row) && window.x.Contains(column);
    if (!inside && spec.zero_padding) continue;
    const uint32_t* pixel =
        inside ? input + window.InputPixel(image, row, column) * WordsFor(spec.channels_in)
               : nullptr;
    for (size_t c = 0; c < channels; ++c) {
      dot += (inside ? GetSign(pixel, first + c) : 1) * spec.Weight(channel, tap, c);
    }
  }
  return dot;
}

void WriteOutput(const BConvSpec& spec, int dot, size_t pixel, size_t channel, void* output) {
  const size_t row = pixel * spec.output_shape.channels();
  if (spec.output_type == DataType::kInt32) {
    const bool bit = static_cast<int>(spec.depth()) - dot > 2 * int64_t{spec.threshold[channel]};
    AppendBit(static_cast<uint32_t*>(output) + row, channel, bit);
    return;
  }
  const auto clamped = static_cast<float>(std::clamp(dot, spec.dot_min, spec.dot_max));
  const float value = clamped * spec.multiplier[channel] + spec.bias[channel];
  if (spec.output_type == DataType::kFloat32) {
    static_cast<float*>(output)[row + channel] = value;
    return;
  }
  const float level = value * spec.inverse_scale + spec.zero_point;
  const float saturated = level > INT8_MIN ? std::min<float>(level, INT8_MAX) : INT8_MIN;
  static_cast<int8_t*>(output)[row + channel] = static_cast<int8_t>(std::nearbyint(saturated));
}

}  // namespace

int BConvSpec::Weight(size_t output_channel, size_t tap, size_t input_channel) const {
  if (kind == BConvKind::kDepthwise) {
    return GetSign(filter + tap * WordsFor(channels_out), output_channel);
  }
  const size_t row = output_channel * window.taps() + tap;
  return GetSign(filter + row * WordsFor(group_channels_in()), input_channel);
}

Status ValidateBConv(BConvKind kind, const Operands& operands, BConvSpec* spec) {
  *spec = {};
  spec->kind = kind;
  Window& window = spec->window;
  int channels_in = 0, padding = 0, pad_values = 0, activation = 0, count = 1;
  const Option options[] = {
      {"channels_in", 1, static_cast<int>(kMaxElements), &channels_in},
      {"stride_height", 1, kMaxWindowExtent, &window.y.stride},
      {"stride_width", 1, kMaxWindowExtent, &window.x.stride},
      {"dilation_height_factor", 1, kMaxWindowExtent, &window.y.dilation},
      {"dilation_width_factor", 1, kMaxWindowExtent, &window.x.dilation},
      {"padding", kPaddingSame, kPaddingValid, &padding},
      {"pad_values", 0, 1, &pad_values},
      {"fused_activation_function", 0, static_cast<int>(std::size(kActivations)) - 1, &activation},
      {kind == BConvKind::kGrouped ? "groups" : "depth_multiplier", 1, INT_MAX, &count},
  };
  LCE_RETURN_IF_ERROR(CheckInputCount(operands, kInputCount));
  LCE_RETURN_IF_ERROR(ReadOptions(operands.options, options,
                                  std::size(options) - (kind == BConvKind::kPlain ? 1 : 0)));
  spec->channels_in = channels_in;
  spec->zero_padding = padding == kPaddingSame && pad_values == 0;
  spec->dot_min = kActivations[activation].begin;
  spec->dot_max = kActivations[activation].end;

  const TensorInfo* input = operands.inputs[kInput];
  const TensorInfo* filter = operands.inputs[kFilter];
  LCE_RETURN_IF_ERROR(CheckTensor(input, "the input", {DataType::kInt32}, 4));
  LCE_RETURN_IF_ERROR(CheckTensor(filter, "the filter", {DataType::kInt32}, 4));
  LCE_REQUIRE(input->shape.channels() == WordsFor(channels_in),
              "%d channels need %zu words, but the input has %zu", channels_in,
              WordsFor(channels_in), input->shape.channels());
  window.y.filter = filter->shape.dims[1];
  window.x.filter = filter->shape.dims[2];
  LCE_RETURN_IF_ERROR(window.Fit(input->shape, padding));
  LCE_RETURN_IF_ERROR(ValidateFilter(filter, count, *spec));
  return ValidateOutput(operands, *spec);
}

void RunReference(const BConvSpec& spec, const void* input, void* output) {
  spec.window.ForEachPixel(
      0, spec.window.output_pixels(), [&](size_t pixel, int image, int y, int x) {
        for (size_t channel = 0; channel < spec.channels_out; ++channel) {
          const int dot = Dot(spec, static_cast<const uint32_t*>(input), image, y, x, channel);
          WriteOutput(spec, dot, pixel, channel, output);
        }
      });
}

}  // namespace compute_engine
