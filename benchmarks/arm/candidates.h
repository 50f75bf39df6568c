// The AArch64 products that the engine's own is measured against.
#ifndef BENCHMARKS_ARM_CANDIDATES_H_
#define BENCHMARKS_ARM_CANDIDATES_H_

#include "larq_compute_engine/core/kernels/matmul.h"

namespace compute_engine {

extern const Matmul kPlainNeonMatmul;
extern const Matmul kLookupNeonMatmul;

}  // namespace compute_engine

#endif  // BENCHMARKS_ARM_CANDIDATES_H_
