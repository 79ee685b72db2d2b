// TPipe, which divides the unified buffer, and the buffers and queues that it fills.
#pragma once

#include "tensor.h"

namespace tallymark::ascend_model::detail {

constexpr bool in_unified_buffer(AscendC::TPosition position) {
  using AscendC::TPosition;
  return position == TPosition::VECIN || position == TPosition::VECOUT ||
         position == TPosition::VECCALC;
}

constexpr QueueShape queue_shape(AscendC::TPosition from, AscendC::TPosition to, int32_t depth) {
  using AscendC::HardEvent;
  using AscendC::TPosition;
  if (from == TPosition::VECCALC || to == TPosition::VECCALC) {
    return {TPosition::VECCALC, HardEvent::V_V, HardEvent::V_V, depth};
  }
  if (from == TPosition::GM) return {to, HardEvent::MTE2_V, HardEvent::V_MTE2, depth};
  if (to == TPosition::GM) return {from, HardEvent::V_MTE3, HardEvent::MTE3_V, depth};
  return {from, HardEvent::MTE2_MTE3, HardEvent::MTE3_MTE2, depth};
}

}  // namespace tallymark::ascend_model::detail

namespace AscendC {

inline namespace TALLYMARK_ASCEND_CHIP {
class TPipe;
}

template <TPosition kPosition = TPosition::LCM>
class TBuf {
  static_assert(HostModel::in_unified_buffer(kPosition),
                "A vector core has only VECIN, VECOUT and VECCALC");

 public:
  template <typename T>
  LocalTensor<T> Get(HostModel::Site site = HostModel::Site::here()) const {
    return LocalTensor<T>(HostModel::buffer_tensor({"Get", site}, buffer_, 0, buffer_.bytes));
  }
  template <typename T>
  LocalTensor<T> Get(uint32_t count, HostModel::Site site = HostModel::Site::here()) const {
    return LocalTensor<T>(HostModel::buffer_tensor({"Get", site}, buffer_, 0, count * sizeof(T)));
  }
  template <typename T>
  LocalTensor<T> GetWithOffset(uint32_t count, uint32_t byte_offset,
                               HostModel::Site site = HostModel::Site::here()) const {
    return LocalTensor<T>(
        HostModel::buffer_tensor({"GetWithOffset", site}, buffer_, byte_offset, count * sizeof(T)));
  }

 private:
  friend TPipe;
  HostModel::Local buffer_;
};

template <TPosition kFrom, TPosition kTo, int32_t kDepth, auto kMask = 0>
class TQueBind {
  static constexpr HostModel::QueueShape kShape = HostModel::queue_shape(kFrom, kTo, kDepth);
  static_assert(HostModel::in_unified_buffer(kShape.position) &&
                    (kTo == TPosition::GM || HostModel::in_unified_buffer(kTo)),
                "A vector core has only VECIN, VECOUT and VECCALC");

 public:
  template <typename T>
  LocalTensor<T> AllocTensor(HostModel::Site site = HostModel::Site::here()) {
    return LocalTensor<T>(HostModel::alloc_tensor({"AllocTensor", site}, queue_));
  }
  template <typename T>
  bool EnQue(const LocalTensor<T>& tensor, HostModel::Site site = HostModel::Site::here()) {
    HostModel::enqueue({"EnQue", site}, queue_, tensor.handle());
    return true;
  }
  template <typename T>
  LocalTensor<T> DeQue(HostModel::Site site = HostModel::Site::here()) {
    return LocalTensor<T>(HostModel::dequeue({"DeQue", site}, queue_));
  }
  template <typename T>
  void FreeTensor(const LocalTensor<T>& tensor, HostModel::Site site = HostModel::Site::here()) {
    HostModel::free_tensor({"FreeTensor", site}, queue_, tensor.handle());
  }
  void FreeAllEvent(HostModel::Site site = HostModel::Site::here()) {
    HostModel::free_queue_events({"FreeAllEvent", site}, queue_);
  }

 private:
  friend TPipe;
  uint32_t queue_ = 0;
};

template <TPosition kPosition, int32_t kDepth, auto kMask = 0>
class TQue
    : public TQueBind<kPosition == TPosition::VECOUT ? kPosition : TPosition::GM,
                      kPosition == TPosition::VECOUT ? TPosition::GM : kPosition, kDepth, kMask> {};

inline namespace TALLYMARK_ASCEND_CHIP {

// NOLINTBEGIN(readability-convert-member-functions-to-static): the core holds the pipe's state.
class TPipe {
 public:
  // NOLINTNEXTLINE(misc-explicit-constructor): `TPipe pipe = {}` must work.
  TPipe(HostModel::Site site = HostModel::Site::here()) {
    HostModel::open_pipe({"TPipe", site}, this, __NPU_ARCH__);
  }
  TPipe(const TPipe&) = delete;
  TPipe& operator=(const TPipe&) = delete;
  ~TPipe() { Destroy(); }

  template <TPosition kPosition>
  bool InitBuffer(TBuf<kPosition>& buffer, uint32_t bytes,
                  HostModel::Site site = HostModel::Site::here()) {
    buffer.buffer_ = HostModel::init_buffer({"InitBuffer", site}, bytes);
    return true;
  }
  template <TPosition kFrom, TPosition kTo, int32_t kDepth, auto kMask>
  bool InitBuffer(TQueBind<kFrom, kTo, kDepth, kMask>& queue, uint8_t buffers, uint32_t bytes,
                  HostModel::Site site = HostModel::Site::here()) {
    queue.queue_ = HostModel::init_queue(
        {"InitBuffer", site}, HostModel::queue_shape(kFrom, kTo, kDepth), buffers, bytes);
    return true;
  }
  void Reset(HostModel::Site site = HostModel::Site::here()) {
    HostModel::reset_pipe({"Reset", site});
  }
  void Destroy() { HostModel::close_pipe(this); }

  TEventID FetchEventID(HardEvent event, HostModel::Site site = HostModel::Site::here()) {
    return HostModel::find_event({"FetchEventID", site}, event, false);
  }
  template <HardEvent kEvent>
  TEventID FetchEventID(HostModel::Site site = HostModel::Site::here()) {
    return FetchEventID(kEvent, site);
  }
  template <HardEvent kEvent>
  TEventID AllocEventID(HostModel::Site site = HostModel::Site::here()) {
    return HostModel::find_event({"AllocEventID", site}, kEvent, true);
  }
  template <HardEvent kEvent>
  void ReleaseEventID(int32_t id, HostModel::Site site = HostModel::Site::here()) {
    HostModel::release_event({"ReleaseEventID", site}, kEvent, id);
  }
};
// NOLINTEND(readability-convert-member-functions-to-static)

inline TPipe* GetTPipePtr(HostModel::Site site = HostModel::Site::here()) {
  return static_cast<TPipe*>(HostModel::live_pipe({"GetTPipePtr", site}));
}

}  // namespace TALLYMARK_ASCEND_CHIP

// The unallocated rest of the unified buffer, which stays unreserved.
template <typename T, TPosition kPosition>
bool PopStackBuffer(LocalTensor<T>& tensor, HostModel::Site site = HostModel::Site::here()) {
  static_assert(HostModel::in_unified_buffer(kPosition),
                "A vector core has only VECIN, VECOUT and VECCALC");
  tensor = LocalTensor<T>(HostModel::stack_buffer({"PopStackBuffer", site}));
  return true;
}

}  // namespace AscendC

using AscendC::GetTPipePtr;  // NOLINT(misc-unused-using-decls)
