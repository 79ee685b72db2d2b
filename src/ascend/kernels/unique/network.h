// Bitonic sorting and merging of a tile of keys.
//
// The chip's Sort32 and MrgSort order only floats, at 2 a cycle, and leave the order of ties open.
// Min and Max take int32 at 64 a cycle, which pays for a network that is exact for every type.
//
// A stage compares the keys whose indices differ in one bit. For the bits that number a block, it
// compares the two halves of the tile and interleaves the results block by block. That rotates the
// block's number by one bit, so the same two instructions serve each bit from the top down, and
// after all of them every block is back in place. The three bits that number a lane need shifts.
#pragma once

#include "buffers.h"

namespace tallymark::ascend {

template <uint32_t kWords>
class Network {
 public:
  using Keys = LocalKeys<kWords>;

  __aicore__ Network(Buffers<kWords>& buffers, bool descending)
      : buffers_(buffers), tile_(buffers.tile), descending_(descending) {
    while (kLanes << block_bits_ < tile_) ++block_bits_;
  }

  // Sorts the front tile into `out`.
  //
  // The input has no order to keep, so the lanes stand for the top bits of the index, which are
  // compared least often. Runs that the network wants reversed are complemented instead.
  __aicore__ void sort(const Keys& out) {
    const uint32_t bits = block_bits_ + kLaneBits;
    for (uint32_t run_bits = 1; run_bits <= bits; ++run_bits) {
      for (uint32_t bit = bits; bit-- > 0;) {
        // The second case undoes the first of the round before.
        if (bit == run_bits || (bit + 1 == run_bits && bit > 0)) complement(bit);
        sort_stage(bit, bit < run_bits, out);
      }
    }
    for (uint32_t bit = 0; bit < kLaneBits; ++bit) {
      unzip(bit + 1 < kLaneBits ? buffers_.back : out);
      buffers_.swap_sides();
    }
  }

  // A merge has three parts, so that the caller can free its input early and claim its output late.
  // The smaller of each pair of a rising and a falling tile are the smallest half, and bitonic.
  __aicore__ void take_smaller_half(const Keys& rising, const Keys& falling) {
    order(rising, falling, tile_);
    keep(true, buffers_.front, rising, falling, {kAllLanes, tile_, 1});
    PipeBarrier<PIPE_V>();
  }

  __aicore__ void merge_blocks() {
    for (uint32_t bit = 0; bit < block_bits_; ++bit) exchange_halves();
  }

  __aicore__ void merge_lanes(const Keys& out) {
    for (uint32_t bit = kLaneBits; bit-- > 1;) {
      exchange_lanes(bit, buffers_.back, out);
      buffers_.swap_sides();
    }
    exchange_lanes(0, out, buffers_.back);
  }

 private:
  static constexpr uint32_t kLaneBits = 3;
  static constexpr uint64_t kAllLanes = ~uint64_t{0};

  // Which results to write, of how many, and how many blocks apart.
  struct Placement {
    uint64_t lanes;
    uint32_t count;
    uint8_t block_stride;

    __aicore__ uint8_t repeats() const { return static_cast<uint8_t>(count / kRepeatLanes); }
    __aicore__ uint8_t repeat_stride() const { return static_cast<uint8_t>(8 * block_stride); }
  };

  // The lanes whose number has `bit` set: 0xAAAA... for bit 0, 0xCCCC... for bit 1, and so on.
  __aicore__ static uint64_t lanes_with(uint32_t bit) {
    return ~(kAllLanes / ((uint64_t{1} << (1U << bit)) + 1));
  }

  // For two words, sets the bits where a <= b. Integers compare only for equality, but a word is no
  // larger than another exactly if it equals their minimum.
  __aicore__ void order(const Keys& a, const Keys& b, uint32_t count) const {
    if constexpr (kWords > 1) {
      for (uint32_t word = 0; word < kWords; ++word) {
        Min(buffers_.spare_plane, a.plane(word), b.plane(word), static_cast<int32_t>(count));
        PipeBarrier<PIPE_V>();
        Compare(word == 0 ? buffers_.more_bits : buffers_.bits, buffers_.spare_plane, a.plane(word),
                CMPMODE::EQ, count);
        PipeBarrier<PIPE_V>();
      }
      Compare(buffers_.spare_bits, a.plane(1), b.plane(1), CMPMODE::EQ, count);
      PipeBarrier<PIPE_V>();
      const LocalTensor<uint16_t> high_decides = as<uint16_t>(buffers_.spare_bits);
      const LocalTensor<uint16_t> low_allows = as<uint16_t>(buffers_.more_bits);
      const LocalTensor<uint16_t> high_allows = as<uint16_t>(buffers_.bits);
      const auto size = static_cast<int32_t>(count / 16);
      Not(high_decides, high_decides, size);
      PipeBarrier<PIPE_V>();
      Or(low_allows, low_allows, high_decides, size);
      PipeBarrier<PIPE_V>();
      And(high_allows, high_allows, low_allows, size);
      PipeBarrier<PIPE_V>();
    }
  }

  // Writes the smaller or the larger of each pair that `order` has seen.
  __aicore__ void keep(bool smaller, const Keys& dst, const Keys& a, const Keys& b,
                       Placement place) const {
    uint64_t mask[2] = {place.lanes, 0};
    const BinaryRepeatParams strides(place.block_stride, 1, 1, place.repeat_stride(), 8, 8);
    if constexpr (kWords > 1) {
      for (uint32_t word = 0; word < kWords; ++word) {
        Select(as<float>(dst.plane(word)), buffers_.bits, as<float>((smaller ? a : b).plane(word)),
               as<float>((smaller ? b : a).plane(word)), SELMODE::VSEL_TENSOR_TENSOR_MODE, mask,
               place.repeats(), strides);
        PipeBarrier<PIPE_V>();  // Every Select writes the library's scratch.
      }
    } else if (smaller) {
      Min(dst.plane(0), a.plane(0), b.plane(0), mask, place.repeats(), strides);
    } else {
      Max(dst.plane(0), a.plane(0), b.plane(0), mask, place.repeats(), strides);
    }
  }

  __aicore__ void exchange_halves() {
    const Keys lower = buffers_.front;
    const Keys upper = lower.from(tile_ / 2);
    const Placement every_other_block{kAllLanes, tile_ / 2, 2};
    order(lower, upper, tile_ / 2);
    keep(!descending_, buffers_.back, lower, upper, every_other_block);
    keep(descending_, buffers_.back.from(kLanes), lower, upper, every_other_block);
    PipeBarrier<PIPE_V>();
    buffers_.swap_sides();
  }

  // The rotation of exchange_halves alone.
  __aicore__ void interleave_halves() {
    const Placement place{kAllLanes, tile_ / 2, 2};
    for (uint32_t word = 0; word < kWords; ++word) {
      for (uint32_t side = 0; side < 2; ++side) {
        Copy(buffers_.back.from(side * kLanes).plane(word),
             buffers_.front.from(side * place.count).plane(word), uint64_t{kRepeatLanes},
             place.repeats(), CopyRepeatParams(place.block_stride, 1, place.repeat_stride(), 8));
      }
    }
    PipeBarrier<PIPE_V>();
    buffers_.swap_sides();
  }

  // Each lane meets its partner in a copy of the front that is shifted one way or the other.
  __aicore__ void exchange_lanes(uint32_t bit, const Keys& dst, const Keys& partners) const {
    const Keys& keys = buffers_.front;
    const uint32_t distance = 1U << bit;
    for (uint32_t side = 0; side < 2; ++side) {
      const bool upper = side == 1;
      for (uint32_t word = 0; word < kWords; ++word) {
        buffers_.shift(partners.plane(word), upper ? keys.block_before(word) : keys.plane(word),
                       upper ? kLanes - distance : distance, tile_);
      }
      order(keys, partners, tile_);
      keep(upper == descending_, dst, keys, partners,
           {upper ? lanes_with(bit) : ~lanes_with(bit), tile_, 1});
      PipeBarrier<PIPE_V>();
    }
  }

  __aicore__ void sort_stage(uint32_t bit, bool compares, const Keys& scratch) {
    if (bit < block_bits_) {
      compares ? exchange_halves() : interleave_halves();
    } else if (compares) {
      exchange_lanes(bit - block_bits_, buffers_.back, scratch);
      buffers_.swap_sides();
    }
  }

  // Complements the keys whose index has `bit` set, just before that bit's stage.
  __aicore__ void complement(uint32_t bit) const {
    const bool upper_half = bit < block_bits_;
    // Not takes 16-bit lanes, which puts a key's lane bit one place higher.
    const uint64_t lanes = upper_half ? kAllLanes : lanes_with(bit - block_bits_ + 1);
    const uint32_t first = upper_half ? tile_ / 2 : 0;
    uint64_t mask[2] = {lanes, lanes};
    for (uint32_t word = 0; word < kWords; ++word) {
      const LocalTensor<uint16_t> halves = as<uint16_t>(buffers_.front.from(first).plane(word));
      Not(halves, halves, mask, static_cast<uint8_t>((tile_ - first) / kRepeatLanes),
          UnaryRepeatParams());
    }
    PipeBarrier<PIPE_V>();
  }

  // Moves the lowest bit of each key's index to the top.
  __aicore__ void unzip(const Keys& dst) const {
    for (uint32_t word = 0; word < kWords; ++word) {
      take_alternate(dst.plane(word), buffers_.front.plane(word), Parity::kEven, tile_);
      take_alternate(dst.from(tile_ / 2).plane(word), buffers_.front.plane(word), Parity::kOdd,
                     tile_);
    }
  }

  Buffers<kWords>& buffers_;
  uint32_t tile_;
  bool descending_;
  uint32_t block_bits_ = 0;
};

}  // namespace tallymark::ascend
