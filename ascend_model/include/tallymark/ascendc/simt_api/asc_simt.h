// Thread blocks on Ascend 950. Threads run one after another, so there is no barrier between them.
#pragma once

#include "../model/language.h"

#if __NPU_ARCH__ != 3510
#error "Atlas A2 has no SIMT; define __NPU_ARCH__ as 3510 for Ascend 950"
#endif

// NOLINTBEGIN(bugprone-reserved-identifier): the vendor chose these.
#define __simt_vf__
#define __simt_callee__
#define __launch_bounds__(threads)
#define LAUNCH_BOUND(threads)
// NOLINTEND(bugprone-reserved-identifier)

namespace tallymark::ascend_model::detail {

// Captures the kernel's line, which cannot follow a pack of arguments.
struct ThreadBlock {
  // NOLINTNEXTLINE(misc-explicit-constructor)
  ThreadBlock(const Dim3& extents, Site caller = Site::here()) : shape(extents), site(caller) {}

  Dim3 shape;
  Site site;
};

template <typename T>
const volatile void* pointer_argument([[maybe_unused]] const T& argument) {
  if constexpr (std::is_convertible_v<T, const volatile void*>)
    return argument;
  else
    return nullptr;
}

template <auto kFunction, typename... Arguments>
void run_threads(const char* name, const ThreadBlock& block, const Arguments&... arguments) {
  auto thread = [&] { kFunction(arguments...); };
  run_threads(
      {name, block.site}, block.shape, {pointer_argument(arguments)...},
      [](void* context) { (*static_cast<decltype(thread)*>(context))(); }, &thread);
}

template <int32_t kDimension>
uint32_t component(const Dim3& extents) {
  static_assert(kDimension >= 0 && kDimension <= 2, "A thread block has three dimensions");
  if (kDimension == 0) return extents.x;
  return kDimension == 1 ? extents.y : extents.z;
}

}  // namespace tallymark::ascend_model::detail

using dim3 = AscendC::HostModel::Dim3;
using AscendC::HostModel::blockDim;
using AscendC::HostModel::threadIdx;

template <auto kFunction, typename... Arguments>
void asc_vf_call(const AscendC::HostModel::ThreadBlock& block, Arguments... arguments) {
  AscendC::HostModel::run_threads<kFunction>("asc_vf_call", block, arguments...);
}

// Returns the old value. For the 16-bit types that is unreliable, and the model gives NaN.
template <typename T>
T asc_atomic_add(T* address, std::common_type_t<T> value,
                 AscendC::HostModel::Site site = AscendC::HostModel::Site::here()) {
  namespace model = AscendC::HostModel;
  static_assert(model::kOneOf<T, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float>,
                "asc_atomic_add takes 32- and 64-bit integers, half, bfloat16_t or float");
  return model::from_bits<T>(model::thread_atomic_add({"asc_atomic_add", site}, model::type_of<T>(),
                                                      address, model::to_bits(value)));
}

namespace AscendC::Simt {

using Dim3 = dim3;

template <auto kFunction, typename... Arguments>
void VF_CALL(const HostModel::ThreadBlock& block, Arguments... arguments) {
  HostModel::run_threads<kFunction>("VF_CALL", block, arguments...);
}

template <int32_t kDimension = 0>
uint32_t GetThreadIdx() {
  return HostModel::component<kDimension>(threadIdx);
}

template <int32_t kDimension = 0>
uint32_t GetThreadNum() {
  return HostModel::component<kDimension>(blockDim);
}

}  // namespace AscendC::Simt
