// Cuts the keys into ranges of about equal population.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "cpu/keys/key_reader.h"
#include "cpu/partition/kernels/classify.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu {

template <class Key>
class Splitters {
 public:
  // A key that fills a range's worth of the sample gets a range of its own.
  Splitters(Buffer<Key> sample, std::size_t count);

  // 64 samples a range even the ranges out to within an eighth; smaller inputs cannot afford them.
  Splitters(const KeyReader<Key>& input, std::size_t count, std::uint64_t seed, std::size_t threads)
      : Splitters(input.sample(std::min(input.size(),
                                        std::clamp(input.size() / 128, 16 * count, 64 * count)),
                               seed, threads),
                  count) {}

  const SplitterTree<Key>& tree() const { return tree_; }

  // The range's key, if it can hold no other.
  std::optional<Key> sole_key(std::size_t range) const {
    const auto& last_keys = tree_.splitters;
    const bool sole = range == 0 ? last_keys[0] == 0 : last_keys[range] - last_keys[range - 1] == 1;
    return sole ? std::optional(last_keys[range]) : std::nullopt;
  }

  // The range of a key so common that it is cheaper to leave it out than to move it.
  std::optional<std::uint16_t> dominant_range() const { return dominant_range_; }

 private:
  SplitterTree<Key> tree_{};
  std::optional<std::uint16_t> dominant_range_;
};

}  // namespace tallymark::cpu
