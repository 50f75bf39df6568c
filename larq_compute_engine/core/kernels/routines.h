// What the file of each instruction set gives to the table in kernel.cc.
#ifndef LARQ_COMPUTE_ENGINE_CORE_KERNELS_ROUTINES_H_
#define LARQ_COMPUTE_ENGINE_CORE_KERNELS_ROUTINES_H_

#include "larq_compute_engine/core/base/cpu.h"
#include "larq_compute_engine/core/kernels/kernel.h"

namespace compute_engine {

extern const Matmul kPortableMatmul;
extern const VectorRoutines kPortableRoutines;

#ifdef LCE_X86_64
extern const Matmul kAvx2LookupMatmul;
extern const Matmul kAvx2RowMatmul;
extern const VectorRoutines kAvx2Routines;

extern const Matmul kAvx512LookupMatmul;
extern const Matmul kAvx512RowMatmul;
extern const VectorRoutines kAvx512Routines;

extern const Matmul kAvx512VpopcntMatmul;
#endif

#ifdef LCE_NEON
extern const Matmul kNeonMatmul;
extern const VectorRoutines kNeonRoutines;
#endif

#ifdef LCE_AARCH64
extern const Matmul kNeonDotprodMatmul;
#endif

#ifdef __wasm_simd128__
extern const Matmul kSimd128Matmul;
extern const Matmul kSimd128RowMatmul;
extern const VectorRoutines kSimd128Routines;
#endif

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_KERNELS_ROUTINES_H_
