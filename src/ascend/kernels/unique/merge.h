// Merging sorted runs of tiles in global memory, two at a time.
//
// Even runs rise and odd ones fall, so a pair is one hill, whose smallest keys lie at its two feet.
// Every core makes the same number of output tiles whatever the keys are: it searches for where its
// first tile begins on either slope. Short pairs thus lie within a core, and long ones span many.
#pragma once

#include "network.h"

namespace tallymark::ascend {

// Stores a tile of the output queue, and frees it.
template <uint32_t kWords>
__aicore__ inline void send_keys(Buffers<kWords>& buffers, const GlobalKeys<kWords>& dst,
                                 LocalTensor<int32_t> output) {
  buffers.outputs.EnQue(output);
  output = buffers.outputs.template DeQue<int32_t>();
  for (uint32_t word = 0; word < kWords; ++word) {
    DataCopy(dst.plane(word), buffers.keys_in(output).plane(word), buffers.tile);
  }
  buffers.outputs.FreeTensor(output);
}

template <uint32_t kWords>
class Merger {
 public:
  __aicore__ Merger(Buffers<kWords>& buffers, const GlobalKeys<kWords>& dst,
                    const GlobalKeys<kWords>& src)
      : buffers_(buffers), tile_(buffers.tile), dst_(dst), src_(src) {}

  // Makes this core's share of the runs of twice `run` tiles.
  __aicore__ void merge(uint32_t run, uint32_t tiles) {
    // The searches read through the scalar cache, which may hold what was here two rounds ago.
    DataCacheCleanAndInvalid<int32_t, CacheLine::ENTIRE_DATA_CACHE, DcciDst::CACHELINE_OUT>(
        src_.base);
    const Share<uint32_t> share = core_share(tiles);
    for (uint32_t at = share.begin; at < share.end;) {
      const uint32_t number = at / (2 * run);
      const uint32_t first = number * 2 * run;
      const Share<uint32_t> pair{first, lesser(first + 2 * run, tiles)};
      const Share<uint32_t> part{at, lesser(pair.end, share.end)};
      merge_part(pair, lesser(first + run, tiles), part, number % 2 == 1);
      at = part.end;
    }
  }

 private:
  // The keys that are left of a pair: rising from `left`, and falling from `peak` to `right`.
  struct Hill {
    uint32_t left;
    uint32_t peak;
    uint32_t right;

    // Drops the `count` smallest, given the first and the last `count` keys. Where those windows
    // reach over the peak, they hold keys that lose every comparison, so they need no padding.
    template <class Keys>
    __aicore__ void drop(uint32_t count, const Keys& first, const Keys& last) {
      uint32_t low = 0;
      uint32_t high = lesser(count, peak - left);
      while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (first.exceeds(last, middle)) {
          high = middle;
        } else {
          low = middle + 1;
        }
      }
      left += low;
      right -= count - low;
    }
  };

  // `part` numbers tiles in ascending order of keys. All three ranges count tiles.
  __aicore__ void merge_part(Share<uint32_t> pair, uint32_t peak, Share<uint32_t> part,
                             bool descending) {
    Hill hill{pair.begin * tile_, peak * tile_, pair.end * tile_};
    const uint32_t skipped = (part.begin - pair.begin) * tile_;
    hill.drop(skipped, src_.from(hill.left), src_.from(hill.right - skipped));
    fetch(hill);

    Network<kWords> network(buffers_, descending);
    for (uint32_t at = part.begin; at < part.end; ++at) {
      LocalTensor<int32_t> input = buffers_.inputs.template DeQue<int32_t>();
      const LocalKeys<kWords> first = buffers_.keys_in(input);
      const LocalKeys<kWords> last = first.from(kWords * tile_);
      network.take_smaller_half(first, last);
      const bool more = at + 1 < part.end;
      if (more) {
        synchronise<HardEvent::MTE2_S>();
        hill.drop(tile_, first, last);
        synchronise<HardEvent::S_MTE2>();
      }
      buffers_.inputs.FreeTensor(input);
      if (more) fetch(hill);

      network.merge_blocks();
      const LocalTensor<int32_t> output = buffers_.outputs.template AllocTensor<int32_t>();
      network.merge_lanes(buffers_.keys_in(output));
      const uint32_t place = descending ? pair.end - 1 - (at - pair.begin) : at;
      send_keys(buffers_, dst_.from(place * tile_), output);
    }
  }

  __aicore__ void fetch(const Hill& hill) {
    const LocalTensor<int32_t> input = buffers_.inputs.template AllocTensor<int32_t>();
    const LocalKeys<kWords> first = buffers_.keys_in(input);
    for (uint32_t word = 0; word < kWords; ++word) {
      DataCopy(first.plane(word), src_.from(hill.left).plane(word), tile_);
      DataCopy(first.plane(kWords + word), src_.from(hill.right - tile_).plane(word), tile_);
    }
    buffers_.inputs.EnQue(input);
  }

  Buffers<kWords>& buffers_;
  uint32_t tile_;
  GlobalKeys<kWords> dst_;
  GlobalKeys<kWords> src_;
};

}  // namespace tallymark::ascend
