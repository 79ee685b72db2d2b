// Reductions over each block, over each repeat and over a whole tensor.
#pragma once

#include "elementwise.h"

namespace AscendC {

// The repeats come before the mask here, and after it in WholeReduce.
#define TALLYMARK_BLOCK_REDUCE(Name, op)                                                      \
  template <typename T, bool kSetMask = true>                                                 \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats,            \
            HostModel::Mask mask, int32_t dst_repeat_stride, int32_t src_block_stride,        \
            int32_t src_repeat_stride, HostModel::Site site = HostModel::Site::here()) {      \
    HostModel::reduce_repeats(                                                                \
        {#Name, site},                                                                        \
        {HostModel::Op::op, HostModel::float_type<T>(), ReduceOrder::ORDER_ONLY_VALUE, true}, \
        HostModel::Extent::of_repeats(kSetMask, mask, repeats), dst.handle(), src.handle(),   \
        {dst_repeat_stride, src_block_stride, src_repeat_stride});                            \
  }
TALLYMARK_BLOCK_REDUCE(BlockReduceMax, kMax)
TALLYMARK_BLOCK_REDUCE(BlockReduceMin, kMin)
TALLYMARK_BLOCK_REDUCE(BlockReduceSum, kAdd)
#undef TALLYMARK_BLOCK_REDUCE

#define TALLYMARK_FIND_EXTREME(WholeName, Name, op)                                              \
  template <typename T, bool kSetMask = true>                                                    \
  void WholeName(const LocalTensor<T>& dst, const LocalTensor<T>& src, HostModel::Mask mask,     \
                 int32_t repeats, int32_t dst_repeat_stride, int32_t src_block_stride,           \
                 int32_t src_repeat_stride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX,  \
                 HostModel::Site site = HostModel::Site::here()) {                               \
    HostModel::reduce_repeats(                                                                   \
        {#WholeName, site}, {HostModel::Op::op, HostModel::float_type<T>(), order},              \
        HostModel::Extent::of_repeats(kSetMask, mask, repeats), dst.handle(), src.handle(),      \
        {dst_repeat_stride, src_block_stride, src_repeat_stride});                               \
  }                                                                                              \
  template <typename T>                                                                          \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch, \
            int32_t count, bool with_index = false,                                              \
            HostModel::Site site = HostModel::Site::here()) {                                    \
    HostModel::reduce_all(                                                                       \
        {#Name, site},                                                                           \
        {HostModel::Op::op, HostModel::float_type<T>(),                                          \
         with_index ? ReduceOrder::ORDER_VALUE_INDEX : ReduceOrder::ORDER_ONLY_VALUE},           \
        dst.handle(), src.handle(), scratch.handle(), count);                                    \
  }
TALLYMARK_FIND_EXTREME(WholeReduceMax, ReduceMax, kMax)
TALLYMARK_FIND_EXTREME(WholeReduceMin, ReduceMin, kMin)
#undef TALLYMARK_FIND_EXTREME

template <typename T, bool kSetMask = true>
void WholeReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, HostModel::Mask mask,
                    int32_t repeats, int32_t dst_repeat_stride, int32_t src_block_stride,
                    int32_t src_repeat_stride, HostModel::Site site = HostModel::Site::here()) {
  HostModel::reduce_repeats({"WholeReduceSum", site},
                            {HostModel::Op::kAdd, HostModel::float_type<T>()},
                            HostModel::Extent::of_repeats(kSetMask, mask, repeats), dst.handle(),
                            src.handle(), {dst_repeat_stride, src_block_stride, src_repeat_stride});
}

template <typename T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,
               int32_t count, HostModel::Site site = HostModel::Site::here()) {
  HostModel::reduce_all({"ReduceSum", site}, {HostModel::Op::kAdd, HostModel::float_type<T>()},
                        dst.handle(), src.handle(), scratch.handle(), count);
}

}  // namespace AscendC
