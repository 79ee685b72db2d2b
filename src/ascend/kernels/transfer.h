// What the whole kernels share: a core's part of the work, and copies of any length.
#pragma once

#include "tallymark/ascend/fill_tile.h"
#include "tallymark/ascend/tile.h"

namespace tallymark::ascend {

template <class Index>
struct Share {
  Index begin;
  Index end;
};

// Shares differ in size by at most one, and the longer ones come first.
template <class Index>
__aicore__ inline Share<Index> share_of(Index total, uint32_t part, uint32_t parts) {
  const Index size = total / parts;
  const Index longer = total % parts;
  const Index begin = part * size + lesser<Index>(part, longer);
  return {begin, begin + size + (part < longer ? 1 : 0)};
}

__aicore__ inline uint32_t this_core() { return static_cast<uint32_t>(GetBlockIdx()); }
__aicore__ inline uint32_t core_count() { return static_cast<uint32_t>(GetBlockNum()); }

template <class Index>
__aicore__ inline Share<Index> core_share(Index total) {
  return share_of(total, this_core(), core_count());
}

// The size of the piece that starts at `at`, when pieces of `most` run up to `end`.
__aicore__ inline uint32_t piece_size(uint64_t at, uint64_t end, uint32_t most) {
  return static_cast<uint32_t>(lesser<uint64_t>(end - at, most));
}

template <class T>
__aicore__ inline GlobalTensor<T> global(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
  return tensor;
}

template <class T>
__aicore__ inline DataCopyExtParams one_row(uint32_t count) {
  return {1, count * static_cast<uint32_t>(sizeof(T)), 0, 0, 0};
}

// Also overwrites the rest of the last block of `dst`.
template <class T>
__aicore__ inline void load(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count) {
  DataCopyPad(dst, src, one_row<T>(count), DataCopyPadExtParams<T>());
}

template <class T>
__aicore__ inline void store(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                             uint32_t count) {
  DataCopyPad(dst, src, one_row<T>(count));
}

// Stores a tensor of an output queue once pipe V has written it, and frees it.
template <class Queue, class T>
__aicore__ inline void send(Queue& queue, const GlobalTensor<T>& dst, LocalTensor<T> src,
                            uint32_t count) {
  queue.EnQue(src);
  src = queue.template DeQue<T>();
  store(dst, src, count);
  queue.FreeTensor(src);
}

// Fills this core's share of `size` elements. The tile is written once and then only read, so its
// copies overlap with no second buffer.
template <class T>
__aicore__ inline void fill_share(const GlobalTensor<T>& dst, uint64_t size, T value,
                                  const LocalTensor<T>& buffer, uint32_t tile) {
  const Share<uint64_t> tiles = core_share(divide_up<uint64_t>(size, tile));
  if (tiles.begin == tiles.end) return;
  fill_tile(buffer, value, piece_size(tiles.begin * tile, size, tile));
  synchronise<HardEvent::V_MTE3>();
  for (uint64_t at = tiles.begin * tile; at < tiles.end * tile; at += tile) {
    store(dst[at], buffer, piece_size(at, size, tile));
  }
}

}  // namespace tallymark::ascend
