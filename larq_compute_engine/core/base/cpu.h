// The instruction sets that kernels are chosen by.
#ifndef LARQ_COMPUTE_ENGINE_CORE_BASE_CPU_H_
#define LARQ_COMPUTE_ENGINE_CORE_BASE_CPU_H_

#include <cstdint>

#if defined(__x86_64__)
#define LCE_X86_64
#elif defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)
#define LCE_NEON  // Part of AArch64. An ARMv7 build has it if its flags say so.
#if defined(__aarch64__)
#define LCE_AARCH64
#endif
#endif

namespace compute_engine {

using CpuFeatures = uint32_t;

constexpr CpuFeatures kPopcnt = 1 << 0;
constexpr CpuFeatures kAvx2 = 1 << 1;    // With FMA.
constexpr CpuFeatures kAvx512 = 1 << 2;  // F, BW, DQ and VL.
constexpr CpuFeatures kAvx512Vpopcntdq = 1 << 3;
constexpr CpuFeatures kNeon = 1 << 8;
constexpr CpuFeatures kDotprod = 1 << 9;

struct CpuFeatureName {
  CpuFeatures feature;
  const char* name;
};

inline constexpr CpuFeatureName kCpuFeatureNames[] = {
    {kPopcnt, "popcnt"},   {kAvx2, "avx2"},
    {kAvx512, "avx512bw"}, {kAvx512Vpopcntdq, "avx512vpopcntdq"},
    {kNeon, "neon"},       {kDotprod, "dotprod"},
};

// What both this CPU and the operating system support.
CpuFeatures DetectCpuFeatures();

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_BASE_CPU_H_
