// A float convolution or dense layer, computed as matrix products.
#ifndef LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_ACCELERATE_FLOAT_LAYER_H_
#define LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_ACCELERATE_FLOAT_LAYER_H_

#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include "larq_compute_engine/core/base/status.h"
#include "larq_compute_engine/core/base/tensor.h"
#include "larq_compute_engine/core/ops/window.h"
#include "larq_compute_engine/tflite/kernels/accelerate/blas.h"

namespace compute_engine::accelerate {

// output = clamp(input * weights + bias, min, max), where NaN stays NaN.
struct FloatLayerSpec {
  const float* weights;  // [channels_out][filter rows][filter columns][channels_in]
  const float* bias;     // Null for none.
  size_t channels_in, channels_out;
  std::optional<Window> window;  // A convolution's filter, strides and dilations.
  int padding = kPaddingValid;
  bool keep_dimensions = false;  // Whether a dense layer's output has its input's rank.
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
};

class FloatLayer {
 public:
  FloatLayer(const FloatLayerSpec& spec, Blas blas) : spec_(spec), blas_(blas) {}

  // Prepares for inputs of this shape, and gives the shape of their outputs.
  Status Plan(const Shape& input, Shape* output);
  void Run(const float* input, float* output);

 private:
  size_t depth() const { return spec_.channels_in * (spec_.window ? spec_.window->taps() : 1); }
  void GatherPatches(const Window& window, const float* input, size_t begin, size_t end);

  FloatLayerSpec spec_;
  Blas blas_;
  size_t rows_ = 0, block_rows_ = 0;
  std::vector<float> patches_;  // Empty if the input's own rows are the patches.
};

}  // namespace compute_engine::accelerate

#endif  // LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_ACCELERATE_FLOAT_LAYER_H_
