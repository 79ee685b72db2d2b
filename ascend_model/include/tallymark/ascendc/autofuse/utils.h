// The helpers that kernels of the graph-autofusion project expect. They are not part of Ascend C,
// so "kernel_operator.h" leaves them out.
#pragma once

#include "../kernel_basic_intf.h"

inline constexpr uint32_t MAX_REPEAT_TIME = 255;

namespace KernelUtils {

template <typename T>
constexpr uint16_t BlkSize() {
  return AscendC::ONE_BLK_SIZE / sizeof(T);
}
template <typename T>
constexpr uint16_t RptSize() {
  return AscendC::ONE_REPEAT_BYTE_SIZE / sizeof(T);
}
template <typename T>
constexpr uint32_t BlkNum(uint32_t count) {
  return count / BlkSize<T>();
}
template <typename T>
constexpr uint32_t RptNum(uint32_t count) {
  return count / RptSize<T>();
}
constexpr uint32_t SizeAlign(uint32_t count, uint32_t alignment) {
  return AscendC::AlignUp(count, alignment);
}

template <typename T, typename U>
AscendC::LocalTensor<T> NewTensor(const AscendC::LocalTensor<U>& buffer, uint32_t offset,
                                  uint32_t count) {
  auto tensor = buffer[offset].template ReinterpretCast<T>();
  tensor.SetSize(count);
  return tensor;
}

}  // namespace KernelUtils
