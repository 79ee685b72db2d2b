// The vector instructions that move elements between lanes: gathers, broadcasts and sorts.
#pragma once

#include "elementwise.h"

namespace AscendC {

template <typename T, typename U>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& pattern,
                bool counted, uint32_t mask, const GatherMaskParams& params, uint64_t& kept,
                HostModel::Site site = HostModel::Site::here()) {
  static_assert(std::is_same_v<U, std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>>,
                "The pattern is uint16_t for 16-bit elements and uint32_t for 32-bit ones");
  kept = HostModel::gather_mask({"GatherMask", site}, HostModel::movable_type<T>(), dst.handle(),
                                src.handle(), &pattern.handle(), 0, counted, mask, params);
}
template <typename T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern, bool counted,
                uint32_t mask, const GatherMaskParams& params, uint64_t& kept,
                HostModel::Site site = HostModel::Site::here()) {
  kept = HostModel::gather_mask({"GatherMask", site}, HostModel::movable_type<T>(), dst.handle(),
                                src.handle(), nullptr, pattern, counted, mask, params);
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count,
            HostModel::Site site = HostModel::Site::here()) {
  HostModel::gather({"Gather", site}, HostModel::movable_type<T>(),
                    HostModel::Extent::of_count(count), {dst.handle()}, src.handle(),
                    offsets.handle(), base);
}
template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, HostModel::Mask mask,
            int64_t repeats, uint16_t repeat_stride,
            HostModel::Site site = HostModel::Site::here()) {
  HostModel::gather({"Gather", site}, HostModel::movable_type<T>(),
                    HostModel::Extent::of_repeats(true, mask, repeats),
                    {dst.handle(), 1, repeat_stride}, src.handle(), offsets.handle(), base);
}

template <typename T, typename... Rest>
void Scatter(const LocalTensor<T>& /*dst*/, const Rest&... /*rest*/) {
  static_assert(sizeof(T) == 0, "Atlas A2 has no Scatter");
}

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeats,
          const BrcbRepeatParams& params, HostModel::Site site = HostModel::Site::here()) {
  HostModel::broadcast({"Brcb", site}, HostModel::movable_type<T>(),
                       HostModel::dst_operand(dst, params), src.handle(), repeats);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               HostModel::Site site = HostModel::Site::here()) {
  static_assert(HostModel::kOneOf<T, int16_t, uint16_t, half>,
                "Transpose takes int16_t, uint16_t or half");
  HostModel::transpose({"Transpose", site}, dst.handle(), src.handle());
}

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
            const LocalTensor<uint32_t>& payloads, int32_t repeats,
            HostModel::Site site = HostModel::Site::here()) {
  HostModel::sort32({"Sort32", site}, HostModel::float_type<T>(), dst.handle(), scores.handle(),
                    payloads.handle(), repeats);
}

template <typename T>
struct MrgSortSrcList {
  MrgSortSrcList() = default;
  MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second,
                 const LocalTensor<T>& third, const LocalTensor<T>& fourth)
      : src1(first), src2(second), src3(third), src4(fourth) {}

  LocalTensor<T> src1;
  LocalTensor<T> src2;
  LocalTensor<T> src3;
  LocalTensor<T> src4;
};

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const MrgSort4Info& info,
             HostModel::Site site = HostModel::Site::here()) {
  HostModel::merge(
      {"MrgSort", site}, HostModel::float_type<T>(), dst.handle(),
      {lists.src1.handle(), lists.src2.handle(), lists.src3.handle(), lists.src4.handle()}, info);
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth,
                             HostModel::Site site = HostModel::Site::here()) {
  const uint64_t taken = HostModel::merge_result({"GetMrgSortResult", site});
  first = static_cast<uint16_t>(taken);
  second = static_cast<uint16_t>(taken >> 16);
  third = static_cast<uint16_t>(taken >> 32);
  fourth = static_cast<uint16_t>(taken >> 48);
}

}  // namespace AscendC
