#pragma once

#include "tallymark/ascend/tile.h"

namespace tallymark::ascend {

// -1, +0 or 1 for each of `count` elements of half or float, and NaN for NaN. `dst` may be `src`.
// `scratch` has sign_scratch_bytes(). See tile.h for the rest of the promise.
template <class T>
__aicore__ inline void sign_tile(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                 const LocalTensor<uint8_t>& scratch, uint32_t count) {
  static_assert(SupportType<T, half, float>(), "sign_tile takes half or float");
  if (count == 0) return;
  const auto size = static_cast<int32_t>(count);
  const LocalTensor<T> plus_one = as<T>(scratch);
  const LocalTensor<T> minus_one = plus_one[kPerBlock<T>];
  Duplicate(plus_one, static_cast<T>(1), kPerBlock<T>);
  Duplicate(minus_one, static_cast<T>(-1), kPerBlock<T>);

  // Scaling twice takes even the smallest subnormal past 1, and adding 0 turns -0 into +0.
  const auto scale = static_cast<T>(sizeof(T) == 2 ? 0x1p15F : 0x1p127F);
  Muls(dst, src, scale, size);
  PipeBarrier<PIPE_V>();
  Muls(dst, dst, scale, size);
  PipeBarrier<PIPE_V>();
  Adds(dst, dst, static_cast<T>(0), size);
  PipeBarrier<PIPE_V>();

  // Only the two-tensor forms of Min and Max are documented to keep NaN.
  const BinaryRepeatParams against_one_block(1, 1, 0, 8, 8, 0);
  SetMaskCount();
  SetVectorMask<T, MaskMode::COUNTER>(0, count);
  Min<T, false>(dst, dst, plus_one, MASK_PLACEHOLDER, 1, against_one_block);
  PipeBarrier<PIPE_V>();
  Max<T, false>(dst, dst, minus_one, MASK_PLACEHOLDER, 1, against_one_block);
  PipeBarrier<PIPE_V>();
  SetMaskNorm();
  ResetMask();
}

}  // namespace tallymark::ascend
