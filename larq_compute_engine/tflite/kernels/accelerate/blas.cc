#include "larq_compute_engine/tflite/kernels/accelerate/blas.h"

#ifdef LCE_ACCELERATE
// Declared here because a cross-build has no Apple headers. The CBLAS standard fixes the interface.
extern "C" void cblas_sgemm(int order, int transpose_a, int transpose_b, int m, int n, int k,
                            float alpha, const float* a, int a_stride, const float* b, int b_stride,
                            float beta, float* c, int c_stride);
#endif

namespace compute_engine::accelerate {

Blas LinkedBlas() {
#ifdef LCE_ACCELERATE
  return [](const Product& p) {
    constexpr int kRowMajor = 101, kAsItIs = 111, kTransposed = 112;
    cblas_sgemm(kRowMajor, kAsItIs, kTransposed, p.rows, p.channels, p.depth, 1, p.input, p.depth,
                p.weights, p.depth, 1, p.output, p.channels);
  };
#else
  return nullptr;
#endif
}

}  // namespace compute_engine::accelerate
