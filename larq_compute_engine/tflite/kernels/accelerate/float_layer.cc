#include "larq_compute_engine/tflite/kernels/accelerate/float_layer.h"

#include <algorithm>
#include <cmath>

namespace compute_engine::accelerate {
namespace {

// A block's patches and results stay in the L2 cache from gathering to clamping, unless that would
// leave too few rows to pay for reading the weights.
constexpr size_t kBlockFloats = size_t{1} << 18;
constexpr size_t kMinBlockRows = 64;

}  // namespace

Status FloatLayer::Plan(const Shape& input, Shape* output) {
  LCE_RETURN_IF_ERROR(CheckShape(input, "the input"));
  const bool channels_fit = input.rank > 0 && input.channels() == spec_.channels_in;
  bool gathers = false;
  if (spec_.window) {
    Window& window = *spec_.window;
    LCE_REQUIRE(input.rank == 4 && channels_fit, "the input is %s, but must be [N, H, W, %zu]",
                ShapeText(input).text, spec_.channels_in);
    LCE_RETURN_IF_ERROR(window.Fit(input, spec_.padding));
    *output = window.OutputShape(spec_.channels_out);
    gathers = window.taps() > 1 || window.y.stride > 1 || window.x.stride > 1;
  } else {
    LCE_REQUIRE(spec_.keep_dimensions ? channels_fit : input.elements() % spec_.channels_in == 0,
                "the input is %s, but the weights take rows of %zu values", ShapeText(input).text,
                spec_.channels_in);
    const Shape matrix = {2, {static_cast<int>(input.elements() / spec_.channels_in), 0}};
    *output = (spec_.keep_dimensions ? input : matrix).WithChannels(spec_.channels_out);
  }
  LCE_RETURN_IF_ERROR(CheckShape(*output, "the output"));
  rows_ = output->rows();
  block_rows_ = std::max(kMinBlockRows, kBlockFloats / (depth() + spec_.channels_out));
  patches_.assign(gathers ? std::min(rows_, block_rows_) * depth() : 0, 0);
  return {};
}

void FloatLayer::GatherPatches(const Window& window, const float* input, size_t begin, size_t end) {
  const Axis &y = window.y, &x = window.x;
  const size_t channels = spec_.channels_in, patch_floats = depth();
  window.ForEachUniformRun(begin, end, [&](const PixelRun& run, Range rows, Range columns) {
    float* patch = patches_.data() + run.offset * patch_floats;
    if (rows.size() * columns.size() < window.taps()) {
      std::fill_n(patch, run.x.size() * patch_floats, 0.0F);
    }
    // Without dilation, the taps of a filter row are neighbours in memory too.
    const int at_once = x.dilation == 1 ? columns.end - columns.begin : 1;
    for (int position = run.x.begin; position < run.x.end; ++position, patch += patch_floats) {
      for (int row = rows.begin; row < rows.end; ++row) {
        for (int column = columns.begin; column < columns.end; column += at_once) {
          const size_t pixel =
              window.InputPixel(run.image, y.At(run.y, row), x.At(position, column));
          std::copy_n(input + pixel * channels, at_once * channels,
                      patch + (static_cast<size_t>(row) * x.filter + column) * channels);
        }
      }
    }
  });
}

void FloatLayer::Run(const float* input, float* output) {
  const size_t channels = spec_.channels_out;
  const float min = spec_.min, max = spec_.max;
  for (size_t begin = 0; begin < rows_; begin += block_rows_) {
    const size_t rows = std::min(block_rows_, rows_ - begin);
    float* const results = output + begin * channels;
    for (size_t row = 0; row < rows; ++row) {
      if (spec_.bias != nullptr) {
        std::copy_n(spec_.bias, channels, results + row * channels);
      } else {
        std::fill_n(results + row * channels, channels, 0.0F);
      }
    }
    const bool gathers = spec_.window && !patches_.empty();
    if (gathers) GatherPatches(*spec_.window, input, begin, begin + rows);
    blas_({static_cast<int>(rows), static_cast<int>(channels), static_cast<int>(depth()),
           gathers ? patches_.data() : input + begin * depth(), spec_.weights, results});
    if (std::isinf(min) && std::isinf(max)) continue;
    for (size_t i = 0; i < rows * channels; ++i) results[i] = std::clamp(results[i], min, max);
  }
}

}  // namespace compute_engine::accelerate
