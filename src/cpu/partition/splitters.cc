#include "cpu/partition/splitters.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "cpu/keys/sort_keys.h"

namespace tallymark::cpu {
namespace {

// Leaving a key out costs every other key a little. It pays from about a fifth of the input.
constexpr std::size_t kDominantShare = 5;

template <class Key>
void lay_grid(std::size_t splitters, SplitterTree<Key>& tree) {
  const Key base = tree.splitters[0];
  tree.top = tree.splitters[splitters - 1];
  const std::size_t cells = std::min(tree.ranges * kGridCellsPerRange, kMaxGridCells);
  tree.cell_shift = static_cast<int>(std::bit_width((tree.top - base) / cells));
  tree.lowest_ranges.resize(cells);
  std::size_t filled = 0;
  std::size_t crowd = 0;
  std::size_t most = 0;
  for (std::size_t range = 0; range < splitters; ++range) {
    const std::size_t end = std::size_t{(tree.splitters[range] - base) >> tree.cell_shift} + 1;
    std::fill(tree.lowest_ranges.data() + filled, tree.lowest_ranges.data() + end, range);
    crowd = end == std::exchange(filled, end) ? crowd + 1 : 1;
    most = std::max(most, crowd);
  }
  tree.first_step = std::bit_floor(most);
}

}  // namespace

template <class Key>
Splitters<Key>::Splitters(Buffer<Key> sample, std::size_t count) {
  sort_keys(sample.data(), sample.size());
  auto& last_keys = tree_.splitters;
  last_keys.resize(2 * std::max(count, kQuickRanges));
  std::ranges::fill(last_keys, ~Key{0});
  tree_.ranges = count;
  std::size_t ranges = 0;
  std::size_t dominant_count = sample.size() / kDominantShare;

  // Each step shares what is left of the sample among the ranges that are left.
  for (const Key* rest = sample.begin(); rest < sample.end() && ranges + 1 < count;) {
    const std::size_t share = static_cast<std::size_t>(sample.end() - rest) / (count - ranges);
    const Key key = rest[std::max<std::size_t>(share, 1) - 1];
    const auto [first, end] = std::equal_range<const Key*>(rest, sample.end(), key);
    const auto copies = static_cast<std::size_t>(end - first);
    if (copies > 1 && copies >= share && ranges + 2 < count) {
      const bool follows_gap = ranges == 0 ? key > 0 : key - last_keys[ranges - 1] > 1;
      if (follows_gap) last_keys[ranges++] = key - 1;
      if (copies > dominant_count) {
        dominant_count = copies;
        dominant_range_ = static_cast<std::uint16_t>(ranges);
      }
    }
    last_keys[ranges++] = key;
    rest = end;
  }

  // Range r ends at the node that an in-order walk visits r-th.
  for (std::size_t range = 0; count <= kQuickRanges && range + 1 < count; ++range) {
    tree_.nodes[(count + range + 1) >> (std::countr_zero(range + 1) + 1)] = last_keys[range];
  }
  lay_grid(ranges, tree_);
}

template class Splitters<std::uint32_t>;
template class Splitters<std::uint64_t>;

}  // namespace tallymark::cpu
