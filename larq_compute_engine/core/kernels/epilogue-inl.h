// The epilogue for any vector width; epilogue.h has the contract. `Simd` supplies
//   Min(a, b), Max(a, b)        which give b if either is NaN
//   LoadFirst(p, n)             the first n floats of a vector, touching no others
//   StoreFirst(p, n, v)
//   LoadDots(p, min, max, v)    32 clamped int16, as floats
//   Signs(v)                    the word of 32 floats
//   StoreInt8(p, v)             32 floats in the range of int8, rounded to even
#ifndef LARQ_COMPUTE_ENGINE_CORE_KERNELS_EPILOGUE_INL_H_
#define LARQ_COMPUTE_ENGINE_CORE_KERNELS_EPILOGUE_INL_H_

#include <algorithm>
#include <cstring>
#include <utility>

#include "larq_compute_engine/core/base/bits.h"
#include "larq_compute_engine/core/kernels/epilogue.h"
#include "larq_compute_engine/core/kernels/target.h"

LCE_BEGIN_TARGET
namespace compute_engine {

// One word's worth of channels in registers: all 32, or if `kPartial`, the first `count`.
template <typename Simd, bool kPartial>
struct FloatWord {
  using F32 = typename Simd::F32;
  static constexpr size_t kLanes = Simd::kFloatLanes;

  static LCE_INLINE size_t LanesInUse(size_t i, size_t count) {
    return count <= i * kLanes ? 0 : std::min(kLanes, count - i * kLanes);
  }

  static LCE_INLINE F32 Read(const float* source, size_t i, size_t count) {
    return kPartial ? Simd::LoadFirst(source + i * kLanes, LanesInUse(i, count))
                    : Simd::Load(source + i * kLanes);
  }

  LCE_INLINE void Load(const float* source, size_t count) {
    LCE_UNROLL for (size_t i = 0; i < Simd::kPerWord; ++i) v[i] = Read(source, i, count);
  }

  LCE_INLINE void Store(float* target, size_t count) const {
    LCE_UNROLL for (size_t i = 0; i < Simd::kPerWord; ++i) {
      if (kPartial) {
        Simd::StoreFirst(target + i * kLanes, LanesInUse(i, count), v[i]);
      } else {
        Simd::Store(target + i * kLanes, v[i]);
      }
    }
  }

  template <bool kDots>
  LCE_INLINE void Start(const char* row, const DotScaling& scaling, size_t channel, size_t count) {
    if (!kDots) return Load(reinterpret_cast<const float*>(row) + channel, count);
    Simd::LoadDots(reinterpret_cast<const int16_t*>(row) + channel, scaling.min, scaling.max, v);
    LCE_UNROLL for (size_t i = 0; i < Simd::kPerWord; ++i) {
      const size_t at = channel + i * kLanes;
      v[i] = v[i] * Simd::Load(scaling.multiplier + at) + Simd::Load(scaling.bias + at);
    }
  }

  template <StageOp kOp>
  LCE_INLINE void Apply(const Stage& stage, char* row, size_t channel, size_t count) {
    if constexpr (kOp == StageOp::kStoreFloat) {
      Store(reinterpret_cast<float*>(row) + channel, count);
    } else if constexpr (kOp == StageOp::kStoreSigns) {
      *reinterpret_cast<uint32_t*>(row + channel / 8) = Simd::Signs(v) & LowBits(count);
    } else if constexpr (kOp == StageOp::kStoreInt8) {
      F32 levels[Simd::kPerWord];
      LCE_UNROLL for (size_t i = 0; i < Simd::kPerWord; ++i) {
        levels[i] = Simd::Min(Simd::Max(v[i] * stage.a + stage.b, Simd::Splat(INT8_MIN)),
                              Simd::Splat(INT8_MAX));
      }
      int8_t bytes[kWordBits];
      Simd::StoreInt8(bytes, levels);
      std::memcpy(row + channel, bytes, count);
    } else if constexpr (kOp == StageOp::kClamp) {
      LCE_UNROLL for (F32& value : v) {
        value = Simd::Min(Simd::Splat(stage.b), Simd::Max(Simd::Splat(stage.a), value));
      }
    } else {
      LCE_UNROLL for (size_t i = 0; i < Simd::kPerWord; ++i) {
        const F32 x = Read(reinterpret_cast<const float*>(row) + channel, i, count);
        if (kOp == StageOp::kAdd) v[i] = v[i] + x;
        if (kOp == StageOp::kSub) v[i] = v[i] - x;
        if (kOp == StageOp::kSubFrom) v[i] = x - v[i];
        if (kOp == StageOp::kMul) v[i] = v[i] * x;
        if (kOp == StageOp::kPRelu) v[i] = v[i] < 0 ? v[i] * x : v[i];
      }
    }
  }

  F32 v[Simd::kPerWord];
};

template <typename Simd, bool kDots>
class Epilogue {
 public:
  static void Run(const EpilogueArgs& args) {
    const size_t whole = args.channels / kWordBits * kWordBits;
    if (whole > 0) RunWords<false>(args, 0, whole);
    if (whole < args.channels) RunWords<true>(args, whole, args.channels);
  }

 private:
  // The commonest programs are compiled; others are interpreted.
  template <bool kPartial>
  static void RunWords(const EpilogueArgs& args, size_t first, size_t end) {
    using Op = StageOp;
    if (TryCompiled<kPartial, Op::kStoreSigns>(args, first, end) ||
        TryCompiled<kPartial, Op::kStoreFloat>(args, first, end) ||
        TryCompiled<kPartial, Op::kAdd, Op::kStoreFloat, Op::kStoreSigns>(args, first, end)) {
      return;
    }
    if constexpr (kPartial) {
      Interpret<1, true>(args, 0, args.rows, first, end);
    } else if (!TryCompiled<false, Op::kAdd, Op::kStoreFloat>(args, first, end) &&
               !TryCompiled<false, Op::kAdd, Op::kClamp, Op::kStoreFloat>(args, first, end) &&
               !TryCompiled<false, Op::kMul, Op::kAdd, Op::kStoreSigns>(args, first, end)) {
      // Eight vectors at a time share the cost of interpreting.
      constexpr size_t kRows = 8 / Simd::kPerWord;
      const size_t tiled = args.rows / kRows * kRows;
      Interpret<kRows, false>(args, 0, tiled, first, end);
      Interpret<1, false>(args, tiled, args.rows, first, end);
    }
  }

  template <bool kPartial, StageOp... kOps>
  static LCE_INLINE bool TryCompiled(const EpilogueArgs& args, size_t first, size_t end) {
    const Stage* stage = args.stages;
    if (args.stage_count != sizeof...(kOps) || !(((stage++)->op == kOps) && ...)) return false;
    Compiled<kPartial, kOps...>(args, first, end, std::make_index_sequence<sizeof...(kOps)>());
    return true;
  }

  template <bool kPartial, StageOp... kOps, size_t... kIndex>
  static __attribute__((noinline)) void Compiled(const EpilogueArgs args, size_t first, size_t end,
                                                 std::index_sequence<kIndex...> /*indices*/) {
    // Copies, which the stores cannot alias.
    const Stage stages[] = {args.stages[kIndex]...};
    const DotScaling scaling = kDots ? *args.scaling : DotScaling{};
    const size_t count = kPartial ? end - first : kWordBits;
    const char* source = static_cast<const char*>(args.source);
    char* rows[] = {stages[kIndex].data...};
    for (size_t row = 0; row < args.rows; ++row) {
      size_t channel = first;
      do {
        FloatWord<Simd, kPartial> word;
        word.template Start<kDots>(source, scaling, channel, count);
        (word.template Apply<kOps>(stages[kIndex], rows[kIndex], channel, count), ...);
        channel += kWordBits;
      } while (!kPartial && channel < end);
      source += args.source_stride_bytes;
      ((rows[kIndex] += stages[kIndex].stride_bytes), ...);
    }
  }

  template <StageOp kOp, typename Word, size_t kRows>
  static LCE_INLINE void ApplyToAll(Word (&words)[kRows], const Stage stage, size_t row,
                                    size_t channel, size_t count) {
    LCE_UNROLL for (size_t r = 0; r < kRows; ++r) {
      words[r].template Apply<kOp>(stage, stage.data + (row + r) * stage.stride_bytes, channel,
                                   count);
    }
  }

  template <size_t kRows, bool kPartial>
  static __attribute__((noinline)) void Interpret(const EpilogueArgs args, size_t first_row,
                                                  size_t end_row, size_t first, size_t end) {
    const DotScaling scaling = kDots ? *args.scaling : DotScaling{};
    const size_t count = kPartial ? end - first : kWordBits;
    for (size_t row = first_row; row < end_row; row += kRows) {
      for (size_t channel = first; channel < end; channel += kWordBits) {
        FloatWord<Simd, kPartial> words[kRows];
        LCE_UNROLL for (size_t r = 0; r < kRows; ++r) {
          words[r].template Start<kDots>(
              static_cast<const char*>(args.source) + (row + r) * args.source_stride_bytes, scaling,
              channel, count);
        }
        for (const Stage* stage = args.stages; stage != args.stages + args.stage_count; ++stage) {
#define LCE_STAGE(op)                                            \
  case StageOp::op:                                              \
    ApplyToAll<StageOp::op>(words, *stage, row, channel, count); \
    break
          switch (stage->op) {
            LCE_STAGE(kAdd);
            LCE_STAGE(kSub);
            LCE_STAGE(kSubFrom);
            LCE_STAGE(kMul);
            LCE_STAGE(kPRelu);
            LCE_STAGE(kClamp);
            LCE_STAGE(kStoreFloat);
            LCE_STAGE(kStoreSigns);
            LCE_STAGE(kStoreInt8);
          }
#undef LCE_STAGE
        }
      }
    }
  }
};

template <typename Simd>
void RunEpilogue(const EpilogueArgs& args) {
  if (args.scaling != nullptr) {
    Epilogue<Simd, true>::Run(args);
  } else {
    Epilogue<Simd, false>::Run(args);
  }
}

}  // namespace compute_engine
LCE_END_TARGET

#endif  // LARQ_COMPUTE_ENGINE_CORE_KERNELS_EPILOGUE_INL_H_
