// The lookup product, which wins on x86, with `tbl` as its byte shuffle.
#include "benchmarks/arm/candidates.h"
#include "larq_compute_engine/core/base/cpu.h"

#ifdef LCE_AARCH64

#include <arm_neon.h>

#include "larq_compute_engine/core/kernels/lookup-inl.h"
#include "larq_compute_engine/core/kernels/vectors-inl.h"

namespace compute_engine {
namespace {

struct Tbl : Vectors<Tbl, 16> {
  static LCE_INLINE uint8x16_t Raw(U8 v) { return reinterpret_cast<uint8x16_t>(v); }

  // With 32 registers the compiler needs no help, and it can fuse each shift with its addition.
  static LCE_INLINE void Pin(U8& /*v*/) {}
  static LCE_INLINE U8 LoadTable(const uint8_t* table) { return Load(table); }
  static LCE_INLINE U8 Lookup(U8 table, U8 indices) {
    return reinterpret_cast<U8>(vqtbl1q_u8(Raw(table), Raw(indices)));
  }
  static LCE_INLINE U16 MulAdd(U8 v, int8_t even, int8_t odd) {
    const auto lanes = reinterpret_cast<U16>(v);
    return (lanes & 255) * static_cast<uint16_t>(even) + (lanes >> 8) * static_cast<uint16_t>(odd);
  }
  static LCE_INLINE U32 Interleave(const uint8_t* a, const uint8_t* b) {
    const uint8x8_t pairs =
        vzip1_u8(vcreate_u8(LoadUnaligned<uint32_t>(a)), vcreate_u8(LoadUnaligned<uint32_t>(b)));
    return reinterpret_cast<U32>(vmovl_u16(vreinterpret_u16_u8(pairs)));
  }
  static LCE_INLINE U64 SumBytes(U8 v) {
    return reinterpret_cast<U64>(vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(Raw(v)))));
  }
  static LCE_INLINE uint64_t SumLanes(U64 v) { return v[0] + v[1]; }
};

}  // namespace

constexpr Matmul kLookupNeonMatmul = lookup::kMatmulFor<Tbl>;

}  // namespace compute_engine

#endif  // LCE_AARCH64
