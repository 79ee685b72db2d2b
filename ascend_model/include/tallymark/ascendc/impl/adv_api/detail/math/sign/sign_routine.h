// The Sign library routine. This folder is also on the include path, because the vendor's routines
// name their headers relative to it, as in "../../common/check.h".
#pragma once

#include "../../../../../kernel_basic_intf.h"

namespace AscendC {  // NOLINT(modernize-concat-nested-namespaces): that needs C++20.
inline namespace TALLYMARK_ASCEND_CHIP {

template <typename T, bool kReuseSource = false>
void Sign(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
          uint32_t count, HostModel::Site site = HostModel::Site::here()) {
  static_assert(HostModel::kIsFloat<T> || (__NPU_ARCH__ == 3510 && std::is_same_v<T, int64_t>),
                "Sign takes half or float, and int64_t on Ascend 950");
  HostModel::sign({"Sign", site}, HostModel::type_of<T>(), dst.handle(), src.handle(),
                  scratch.handle(), count);
}

template <typename T, bool kReuseSource = false>
void Sign(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
          HostModel::Site site = HostModel::Site::here()) {
  Sign(dst, src, scratch, src.GetSize(), site);
}

template <typename T, bool kReuseSource = false>
void Sign(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
          HostModel::Site site = HostModel::Site::here()) {
  Sign(dst, src, LocalTensor<uint8_t>(HostModel::stack_buffer({"Sign", site})), count, site);
}

template <typename T, bool kReuseSource = false>
void Sign(const LocalTensor<T>& dst, const LocalTensor<T>& src,
          HostModel::Site site = HostModel::Site::here()) {
  Sign(dst, src, src.GetSize(), site);
}

}  // namespace TALLYMARK_ASCEND_CHIP
}  // namespace AscendC
