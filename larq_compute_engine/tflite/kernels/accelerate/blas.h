// The one CBLAS routine that float layers need. It is the only code that --config=accelerate
// changes, so every build compiles the rest.
#ifndef LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_ACCELERATE_BLAS_H_
#define LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_ACCELERATE_BLAS_H_

namespace compute_engine::accelerate {

// output[i][j] += sum over k of input[i][k] * weights[j][k]. All three are dense, and none is
// empty.
struct Product {
  int rows, channels, depth;
  const float* input;
  const float* weights;
  float* output;
};

using Blas = void (*)(const Product& product);

// Null in a build that links no CBLAS.
Blas LinkedBlas();

}  // namespace compute_engine::accelerate

#endif  // LARQ_COMPUTE_ENGINE_TFLITE_KERNELS_ACCELERATE_BLAS_H_
