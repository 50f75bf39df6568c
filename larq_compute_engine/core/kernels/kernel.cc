#include "larq_compute_engine/core/kernels/kernel.h"

#include <cstdlib>
#include <cstring>
#include <string>

#include "larq_compute_engine/core/kernels/routines.h"

namespace compute_engine {
namespace {

#ifdef LCE_X86_64
constexpr CpuFeatures kPortableNeeds = kPopcnt;
#else
constexpr CpuFeatures kPortableNeeds = 0;
#endif

const Kernel kKernels[] = {
#ifdef LCE_X86_64
    {"avx512_vpopcnt", kPopcnt | kAvx2 | kAvx512 | kAvx512Vpopcntdq, true, &kAvx512VpopcntMatmul,
     &kAvx512VpopcntMatmul, &kAvx512RowMatmul, &kAvx512Routines},
    {"avx512", kPopcnt | kAvx2 | kAvx512, true, &kAvx512LookupMatmul, &kAvx2LookupMatmul,
     &kAvx512RowMatmul, &kAvx512Routines},
    {"avx2", kPopcnt | kAvx2, true, &kAvx2LookupMatmul, &kAvx2LookupMatmul, &kAvx2RowMatmul,
     &kAvx2Routines},
#endif
#ifdef LCE_AARCH64
    {"neon_dotprod", kNeon | kDotprod, true, &kNeonDotprodMatmul, &kNeonDotprodMatmul,
     &kNeonDotprodMatmul, &kNeonRoutines},
#endif
#ifdef LCE_NEON
    {"neon", kNeon, true, &kNeonMatmul, &kNeonMatmul, &kNeonMatmul, &kNeonRoutines},
#endif
#ifdef __wasm_simd128__
    {"simd128", 0, true, &kSimd128Matmul, &kSimd128Matmul, &kSimd128RowMatmul, &kSimd128Routines},
#endif
    {"portable", kPortableNeeds, false, &kPortableMatmul, &kPortableMatmul, &kPortableMatmul,
     &kPortableRoutines},
    {"reference", 0, false, nullptr, nullptr, nullptr, nullptr},
};

bool IsEmpty(const char* name) { return name == nullptr || *name == '\0'; }

}  // namespace

const Matmul& Kernel::MatmulFor(size_t rows, size_t channels) const {
  if (rows == 1) return *single_row_matmul;
  return channels <= 32 ? *narrow_matmul : *matmul;
}

std::vector<const Kernel*> SupportedKernels(CpuFeatures features) {
  std::vector<const Kernel*> kernels;
  for (const Kernel& kernel : kKernels) {
    if ((kernel.needs & ~features) == 0) kernels.push_back(&kernel);
  }
  return kernels;
}

Status SelectKernel(const char* name, CpuFeatures features, const Kernel** kernel) {
  std::string names;
  for (const Kernel* candidate : SupportedKernels(features)) {
    if (IsEmpty(name) || std::strcmp(name, candidate->name) == 0) {
      *kernel = candidate;
      return {};
    }
    names.append(names.empty() ? "" : ", ").append(candidate->name);
  }
  return Status::Error("'%.40s' is not a kernel that this CPU can run; it can run %s", name,
                       names.c_str());
}

Status SelectKernel(const char* name, const Kernel** kernel) {
  if (!IsEmpty(name)) return SelectKernel(name, DetectCpuFeatures(), kernel);
  const Status status = SelectKernel(std::getenv("LCE_KERNEL"), DetectCpuFeatures(), kernel);
  LCE_REQUIRE(status.ok(), "LCE_KERNEL: %s", status.message());
  return {};
}

}  // namespace compute_engine
