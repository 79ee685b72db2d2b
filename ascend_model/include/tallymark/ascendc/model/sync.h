// Ordering between pipes and between cores.
#pragma once

#include "tensor.h"

namespace AscendC {

template <pipe_t kPipe>
void PipeBarrier(Model::Site site = Model::Site::here()) {
  static_assert(kPipe != PIPE_S, "PipeBarrier does not take PIPE_S");
  Model::pipe_barrier({"PipeBarrier", site}, kPipe);
}

template <HardEvent kEvent>
void SetFlag(int32_t id, Model::Site site = Model::Site::here()) {
  Model::set_flag({"SetFlag", site}, kEvent, id);
}

template <HardEvent kEvent>
void WaitFlag(int32_t id, Model::Site site = Model::Site::here()) {
  Model::wait_flag({"WaitFlag", site}, kEvent, id);
}

template <typename T, CacheLine kExtent, DcciDst kTarget = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor,
                              Model::Site site = Model::Site::here()) {
  static_assert(kTarget != DcciDst::CACHELINE_ATOMIC, "CACHELINE_ATOMIC is not supported");
  Model::clean_cache({"DataCacheCleanAndInvalid", site}, tensor.handle(), kExtent, kTarget);
}

template <bool kVectorCoresOnly = true>
void SyncAll(Model::Site site = Model::Site::here()) {
  Model::sync_all({"SyncAll", site}, kVectorCoresOnly);
}

template <bool kVectorCoresOnly = true>
void SyncAll(const GlobalTensor<int32_t>& flags, const LocalTensor<int32_t>& scratch,
             int32_t cores = 0, Model::Site site = Model::Site::here()) {
  Model::sync_all({"SyncAll", site}, flags.handle(), scratch.handle(), cores);
}

template <bool kVectorCoresOnly = true>
void IBSet(const GlobalTensor<int32_t>& flags, const LocalTensor<int32_t>& scratch, int32_t core,
           int32_t event, Model::Site site = Model::Site::here()) {
  Model::signal_core({"IBSet", site}, true, flags.handle(), scratch.handle(), core, event);
}

template <bool kVectorCoresOnly = true>
void IBWait(const GlobalTensor<int32_t>& flags, const LocalTensor<int32_t>& scratch, int32_t core,
            int32_t event, Model::Site site = Model::Site::here()) {
  Model::signal_core({"IBWait", site}, false, flags.handle(), scratch.handle(), core, event);
}

}  // namespace AscendC
