// Partitions keys by their ranges, and brings results back into the order of the input.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>

#include <hwy/cache_control.h>

#include "cpu/keys/key_reader.h"
#include "cpu/partition/kernels/classify.h"
#include "cpu/partition/partition.h"
#include "cpu/partition/slots.h"
#include "cpu/partition/splitters.h"

namespace tallymark::cpu {

// Keys of the dominant range are not moved: that range has one slot, which stands for them all.
template <class Key>
class Partitioner {
 public:
  // Classifies and counts.
  Partitioner(const KeyReader<Key>& input, const Splitters<Key>& splitters, std::size_t threads)
      : input_(input),
        splitters_(splitters),
        dominant_(splitters.dominant_range()),
        parts_(input.size(), splitters.tree().ranges, threads,
               [&](std::size_t begin, std::size_t end, std::size_t* counts) {
                 classify(begin, end, splitters.tree(), counts);
               }) {
    const auto first_in = [&](const auto& ranges) {
      return static_cast<std::size_t>(std::ranges::find(ranges, *dominant_) - ranges.begin());
    };
    if (dominant_) first_dominant_ = is_wide_ ? first_in(wide_ranges_) : first_in(ranges_);
  }

  const Partition& parts() const { return parts_; }

  // How many keys a range has.
  std::size_t count(std::size_t range) const {
    return parts_.slots(range) + (range == dominant_ ? input_.size() - parts_.slots() : 0);
  }

  // The size of the largest range that may have several keys, or 1.
  std::size_t largest_mixed_range() const {
    std::size_t largest = 1;
    for (std::size_t range = 0; range < parts_.parts(); ++range)
      largest = std::max(largest, splitters_.sole_key(range) ? 1 : parts_.slots(range));
    return largest;
  }

  // Writes each key to its slot, and likewise its position unless `positions` is null.
  template <class Position>
  void scatter(Key* keys, Position* positions) const {
    parts_.walk([&](std::size_t begin, std::size_t end, std::size_t* __restrict cursors) {
      input_.for_each_block(
          begin, end, [&](const Key* block, std::size_t size, std::size_t position) {
            if (positions == nullptr) {
              return for_each_moved(position, size, cursors, [=](std::size_t i, std::size_t slot) {
                store_in_slot(keys, slot, block[i]);
              });
            }
            for_each_moved(position, size, cursors, [=](std::size_t i, std::size_t slot) {
              store_in_slot(keys, slot, block[i]);
              store_in_slot(positions, slot, static_cast<Position>(position + i));
            });
          });
    });
    if (dominant_ && positions != nullptr)
      positions[parts_.first_slot(*dominant_)] = static_cast<Position>(first_dominant_);
  }

  // Within a walk, calls visit(position, slot) in order for each key of a block that has a slot.
  // The dominant range's slot is that of its first key.
  template <class Visitor>
  void for_each_slot(std::size_t position, std::size_t size, std::size_t* __restrict cursors,
                     const Visitor& visit) const {
    const std::size_t end = position + size;
    while (position < end) {
      const std::size_t stop = first_dominant_ > position ? std::min(first_dominant_, end) : end;
      if (position == first_dominant_ && dominant_) visit(position, parts_.first_slot(*dominant_));
      for_each_moved(position, stop - position, cursors,
                     [&](std::size_t i, std::size_t slot) { visit(position + i, slot); });
      position = stop;
    }
  }

  // Calls visit(begin, end) for the same slots of a whole chunk, a range at a time.
  template <class Visitor>
  void for_each_stretch(std::size_t chunk, const Visitor& visit) const {
    const Chunks& chunks = parts_.chunks();
    for (std::size_t range = 0; range < parts_.parts(); ++range) {
      if (range != dominant_) {
        std::apply(visit, parts_.slots_of(chunk, range));
      } else if (chunks.begin(chunk) <= first_dominant_ && first_dominant_ < chunks.end(chunk)) {
        visit(parts_.first_slot(range), parts_.first_slot(range + 1));
      }
    }
  }

  // Writes the value of each key's slot at the key's position.
  template <class Value, class Code>
  void unscatter(const Value* by_slot, Code* by_position) const {
    parts_.walk([&](std::size_t begin, std::size_t end, std::size_t* __restrict cursors) {
      for (std::size_t block = begin; block < end; block += kBlockSize) {
        const std::size_t size = std::min(kBlockSize, end - block);
        Code* out = by_position + block;
        if (dominant_)
          std::fill_n(out, size, static_cast<Code>(by_slot[parts_.first_slot(*dominant_)]));
        for_each_moved(block, size, cursors, [=](std::size_t i, std::size_t slot) {
          const Value* value = by_slot + slot;
          hwy::Prefetch(value + kCacheLine / sizeof(Value));
          out[i] = static_cast<Code>(*value);
        });
      }
    });
  }

  // Frees the memory that scatter and unscatter need.
  void release() {
    ranges_ = {};
    wide_ranges_ = {};
  }

 private:
  // Calls visit(i, slot) for each key of a block that is not dominant.
  template <class Visitor>
  void for_each_moved(std::size_t position, std::size_t size, std::size_t* __restrict cursors,
                      const Visitor visit) const {
    Block<std::uint16_t> widened;
    if (!is_wide_) std::copy_n(&ranges_[position], size, widened.data());
    const std::uint16_t* ranges = is_wide_ ? &wide_ranges_[position] : widened.data();
    if (!dominant_)
      return cpu::for_each_slot(0, size, [=](std::size_t i) { return ranges[i]; }, cursors, visit);
    Block<std::uint32_t> moved;
    const std::size_t count = kernels_.find_others(ranges, size, *dominant_, moved.data());
    for (std::size_t i = 0; i < count; ++i) visit(moved[i], cursors[ranges[moved[i]]]++);
  }

  void classify(std::size_t begin, std::size_t end, const SplitterTree<Key>& tree,
                std::size_t* counts) {
    // Counting has a cost for each call, so it takes as many ranges as stay in the L1 cache.
    constexpr std::size_t kBatchSize = 16384;
    std::size_t counted = begin;
    input_.for_each_block(begin, end, [&](const Key* keys, std::size_t size, std::size_t position) {
      if (is_wide_) {
        std::uint16_t* ranges = &wide_ranges_[position];
        kernels_.classify_wide(keys, size, tree, ranges);
        for (std::size_t i = 0; i < size; ++i) ++counts[ranges[i]];
        return;
      }
      kernels_.classify(keys, size, tree, &ranges_[position]);
      const std::size_t done = position + size;
      if (done - counted < kBatchSize && done < end) return;
      kernels_.count(&ranges_[counted], done - counted, tree.ranges, counts);
      counted = done;
    });
    if (dominant_) counts[*dominant_] = begin == 0 ? 1 : 0;
  }

  const KeyReader<Key>& input_;
  const Splitters<Key>& splitters_;
  const std::optional<std::uint16_t> dominant_;
  std::size_t first_dominant_ = 0;  // Its position.
  const ClassifyKernels<Key>& kernels_ = ClassifyKernels<Key>::get();
  const bool is_wide_ = splitters_.tree().ranges > kMaxByteRanges;
  // Each key's range is in one of these.
  Buffer<std::uint8_t> ranges_{is_wide_ ? 0 : input_.size()};
  Buffer<std::uint16_t> wide_ranges_{is_wide_ ? input_.size() : 0};
  Partition parts_;
};

}  // namespace tallymark::cpu
