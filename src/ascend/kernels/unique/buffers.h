// Keys, and the unified buffer as all stages of unique share it.
#pragma once

#include "../transfer.h"

namespace tallymark::ascend {

inline constexpr uint32_t kLanes = kPerBlock<int32_t>;
inline constexpr uint32_t kRepeatLanes = kPerRepeat<int32_t>;

// An array of keys, each of one or two signed words, with a plane for each word. The last word is
// the most significant.
template <class Tensor, uint32_t kWords>
struct Planes {
  Tensor base;
  uint32_t pitch;
  uint32_t start;

  __aicore__ Tensor plane(uint32_t word) const { return base[start + word * pitch]; }
  __aicore__ Tensor block_before(uint32_t word) const {
    return base[start + word * pitch - kLanes];
  }
  __aicore__ Planes from(uint32_t index) const { return {base, pitch, start + index}; }

  // On the scalar pipe.
  __aicore__ bool exceeds(const Planes& other, uint32_t index) const {
    for (uint32_t word = kWords; word-- > 0;) {
      const int32_t ours = plane(word).GetValue(index);
      const int32_t theirs = other.plane(word).GetValue(index);
      if (ours != theirs) return ours > theirs;
    }
    return false;
  }
};

template <uint32_t kWords>
using LocalKeys = Planes<LocalTensor<int32_t>, kWords>;
template <uint32_t kWords>
using GlobalKeys = Planes<GlobalTensor<int32_t>, kWords>;

// Packs those of `count` words whose bit is set, and returns how many they are.
__aicore__ inline uint32_t compact(const LocalTensor<int32_t>& dst, const LocalTensor<int32_t>& src,
                                   const LocalTensor<uint8_t>& bits, uint32_t count) {
  uint64_t kept = 0;
  GatherMask(dst, src, as<uint32_t>(bits), true, count, GatherMaskParams(1, 1, 8, 0), kept);
  PipeBarrier<PIPE_V>();
  return static_cast<uint32_t>(kept);
}

// Reads one word that pipe V has written, and may write again.
__aicore__ inline int32_t read_word(const LocalTensor<int32_t>& words, uint32_t index) {
  synchronise<HardEvent::V_S>();
  const int32_t word = words.GetValue(index);
  synchronise<HardEvent::S_V>();
  return word;
}

// Five tiles of keys, a plane more for two-word keys, and a few bits for each key.
template <uint32_t kWords>
class Buffers {
 public:
  using Keys = LocalKeys<kWords>;

  __aicore__ Buffers(TPipe& pipe, uint32_t tile_size) : tile(tile_size) {
    const uint32_t tile_bytes = tile * kWords * 4;
    pipe.InitBuffer(inputs, 1, 2 * tile_bytes);
    pipe.InitBuffer(outputs, 1, tile_bytes);

    // Shifts read a block beyond either end of these planes, into lanes that are then ignored.
    const uint32_t pitch = tile + kLanes;
    const uint32_t words = 2 * kWords * pitch + kLanes;
    pipe.InitBuffer(keys_, (words + (kWords - 1) * tile) * 4);
    const LocalTensor<int32_t> keys = keys_.Get<int32_t>();
    front = {keys, pitch, kLanes};
    back = front.from(kWords * pitch);
    if constexpr (kWords > 1) spare_plane = keys[words];
    for (uint32_t at = 0; at < words; at += pitch) Duplicate(keys[at], 0, kLanes);

    const uint32_t mask_bytes = round_up(tile / 8 + 1, kBlockBytes);
    pipe.InitBuffer(masks_, 4 * mask_bytes);
    bits = masks_.Get<uint8_t>();
    more_bits = bits[mask_bytes];
    spare_bits = bits[2 * mask_bytes];
    shift_pattern_ = bits[3 * mask_bytes];
    Duplicate(as<int32_t>(shift_pattern_), -1, static_cast<int32_t>(mask_bytes / 4));
    PipeBarrier<PIPE_V>();
  }

  // A tile of keys in a tensor of one of the queues.
  __aicore__ Keys keys_in(const LocalTensor<int32_t>& tensor) const { return {tensor, tile, 0}; }

  __aicore__ void swap_sides() {
    const Keys old_front = front;
    front = back;
    back = old_front;
  }

  // dst[i] = src[i + distance], for a distance within a block. Compacting away the first words has
  // six times the published rate of Gather.
  __aicore__ void shift(const LocalTensor<int32_t>& dst, const LocalTensor<int32_t>& src,
                        uint32_t distance, uint32_t count) const {
    Duplicate(as<uint32_t>(shift_pattern_), ~0U << distance, 1);
    PipeBarrier<PIPE_V>();
    compact(dst, src, shift_pattern_, count + distance);
  }

  uint32_t tile;
  TQue<TPosition::VECIN, 1> inputs;  // Two tiles in one tensor.
  TQue<TPosition::VECOUT, 1> outputs;
  Keys front;  // Steps read the front, write the back, and swap the two.
  Keys back;
  LocalTensor<int32_t> spare_plane;
  LocalTensor<uint8_t> bits;
  LocalTensor<uint8_t> more_bits;
  LocalTensor<uint8_t> spare_bits;

 private:
  TBuf<TPosition::VECCALC> keys_;
  TBuf<TPosition::VECCALC> masks_;
  LocalTensor<uint8_t> shift_pattern_;
};

}  // namespace tallymark::ascend
