// Compiles parts of a file for an instruction set, so that no build needs flags for single files.
//
// A kernel file defines LCE_TARGET before its includes. Code between LCE_BEGIN_TARGET and
// LCE_END_TARGET may then use those instructions. It must have internal linkage, as templates do
// when they are given the file's own `Simd` type, and no #include may stand inside: the linker
// could otherwise keep that copy of an inline function for CPUs that cannot run it.
#ifndef LARQ_COMPUTE_ENGINE_CORE_KERNELS_TARGET_H_
#define LARQ_COMPUTE_ENGINE_CORE_KERNELS_TARGET_H_

#include <cstddef>
#include <cstdint>

#define LCE_PRAGMA_TEXT(text) _Pragma(#text)
#define LCE_PRAGMA(text) LCE_PRAGMA_TEXT(text)

#if !defined(LCE_TARGET)
#define LCE_BEGIN_TARGET
#define LCE_END_TARGET
#elif defined(__clang__)
#define LCE_BEGIN_TARGET \
  LCE_PRAGMA(clang attribute push(__attribute__((target(LCE_TARGET))), apply_to = function))
#define LCE_END_TARGET LCE_PRAGMA(clang attribute pop)
#else
#define LCE_BEGIN_TARGET LCE_PRAGMA(GCC push_options) LCE_PRAGMA(GCC target(LCE_TARGET))
#define LCE_END_TARGET LCE_PRAGMA(GCC pop_options)
#endif

#define LCE_INLINE inline __attribute__((always_inline))
// Arrays of vectors stay in registers only if the loops over them are unrolled.
#define LCE_UNROLL _Pragma("GCC unroll 16")

namespace compute_engine {

// The compilers' vector types, whose operators work lane by lane. The `Unaligned` ones are for
// reading and writing any memory.
template <typename Lane, size_t kBytes>
struct VectorOf {
  // NOLINTBEGIN(modernize-use-using): GCC drops the attributes of an alias of a dependent type.
  typedef Lane Type __attribute__((vector_size(kBytes)));
  typedef Lane Unaligned __attribute__((vector_size(kBytes), aligned(1), may_alias));
  // NOLINTEND(modernize-use-using)
};

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_KERNELS_TARGET_H_
