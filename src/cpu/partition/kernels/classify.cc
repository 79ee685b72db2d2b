#include "cpu/partition/kernels/classify.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/partition/kernels/classify.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

// table[index % kSize] in each lane, by permutes.
template <std::size_t kSize, class D, class V = hn::Vec<D>>
HWY_INLINE V look_up(D d, const hn::TFromD<D>* table, V index) {
  constexpr std::size_t kLanes = hn::MaxLanes(D());
  if constexpr (kSize <= kLanes) {
    return hn::TableLookupLanes(hn::LoadU(d, table), hn::IndicesFromVec(d, index));
  } else if constexpr (kSize == 2 * kLanes) {
    const auto indices = hn::IndicesFromVec(d, hn::And(index, hn::Set(d, kSize - 1)));
    return hn::TwoTablesLookupLanes(d, hn::LoadU(d, table), hn::LoadU(d, table + kLanes), indices);
  } else {
    return hn::IfThenElse(hn::TestBit(index, hn::Set(d, kSize / 2)),
                          look_up<kSize / 2>(d, table + kSize / 2, index),
                          look_up<kSize / 2>(d, table, index));
  }
}

// From each key's node among the kNodes of one level to its range. Four vectors go down together,
// to hide the latency of each step.
template <std::size_t kNodes, class D, class V = hn::Vec<D>>
HWY_INLINE void descend(D d, const SplitterTree<hn::TFromD<D>>& tree, const std::array<V, 4>& keys,
                        std::array<V, 4>& nodes) {
  if constexpr (kNodes < kQuickRanges) {
    if (kNodes >= kMinRanges && kNodes == tree.ranges) return;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const auto goes_right = hn::Gt(keys[i], look_up<kNodes>(d, &tree.nodes[kNodes], nodes[i]));
      const V left = hn::Add(nodes[i], nodes[i]);
      nodes[i] = hn::MaskedAddOr(left, goes_right, left, hn::Set(d, 1));
    }
    descend<2 * kNodes>(d, tree, keys, nodes);
  }
}

template <class Key, class Range>
void classify_by_grid(const Key* keys, std::size_t size, const SplitterTree<Key>& tree,
                      Range* ranges) {
  const hn::ScalableTag<Key> d;
  const Key* splitters = tree.splitters.data();
  const auto base = hn::Set(d, splitters[0]);
  Block<Key> cells;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto inside = hn::Min(hn::Max(at.load(d, keys), base), hn::Set(d, tree.top));
    hn::StoreU(hn::ShiftRightSame(hn::Sub(inside, base), tree.cell_shift), d, &cells[at.offset]);
  });
  const std::uint16_t* lowest = tree.lowest_ranges.data();
  const auto search = [&](auto first_step) TALLYMARK_SIMD_LAMBDA {
    for (std::size_t i = 0; i < size; ++i) {
      std::size_t range = lowest[cells[i]];
      for (std::size_t step = first_step; step > 0; step /= 2)
        range += step * static_cast<std::size_t>(keys[i] > splitters[range + step - 1]);
      ranges[i] = static_cast<Range>(range);
    }
  };
  // Short searches are unrolled. Steps too many do no harm.
  if (tree.first_step <= 1) return search(std::integral_constant<std::size_t, 1>());
  if (tree.first_step <= 2) return search(std::integral_constant<std::size_t, 2>());
  if (tree.first_step <= 8) return search(std::integral_constant<std::size_t, 8>());
  if (tree.first_step <= 64) return search(std::integral_constant<std::size_t, 64>());
  search(tree.first_step);
}

template <class Key>
void classify(const Key* keys, std::size_t size, const SplitterTree<Key>& tree,
              std::uint8_t* ranges) {
  const hn::ScalableTag<Key> d;
  constexpr std::size_t kLanes = hn::MaxLanes(d);
  std::size_t done = 0;
  // The permutes take time for each vector of splitters, and the grid for each of its steps.
  if constexpr (kLanes >= 8) {
    const bool permutes_win =
        tree.ranges <= kQuickRanges &&
        (kLanes * sizeof(Key) >= 64 || tree.ranges <= 4 * kLanes * tree.first_step);
    const hn::Rebind<std::uint8_t, decltype(d)> d8;
    for (; permutes_win && done + 4 * kLanes <= size; done += 4 * kLanes) {
      std::array<hn::Vec<decltype(d)>, 4> group;
      std::array<hn::Vec<decltype(d)>, 4> nodes;
      for (std::size_t i = 0; i < group.size(); ++i) {
        group[i] = hn::LoadU(d, keys + done + i * kLanes);
        nodes[i] = hn::Zero(d);
      }
      descend<1>(d, tree, group, nodes);
      for (std::size_t i = 0; i < group.size(); ++i) {
        hn::StoreU(hn::TruncateTo(d8, nodes[i]), d8, ranges + done + i * kLanes);
      }
    }
  }
  if (done < size) classify_by_grid(keys + done, size - done, tree, ranges + done);
}

void count(const std::uint8_t* ranges, std::size_t size, std::size_t range_count,
           std::size_t* counts) {
  const hn::ScalableTag<std::uint8_t> d;
  // A vector compare takes one cycle and a scalar increment two.
  if (range_count <= hn::Lanes(d)) {
    for (std::size_t range = 0; range < range_count; ++range) {
      const auto wanted = hn::Set(d, static_cast<std::uint8_t>(range));
      std::size_t found = 0;
      for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
        found += count_true(d, at.within(d, hn::Eq(at.load(d, ranges), wanted)));
      });
      counts[range] += found;
    }
    return;
  }
  // Copies let the additions overlap when neighbours share a range.
  std::array<std::array<std::uint32_t, kMaxByteRanges>, 4> copies{};
  std::size_t i = 0;
  while (i + copies.size() <= size) {
    for (auto& copy : copies) ++copy[ranges[i++]];
  }
  for (; i < size; ++i) ++counts[ranges[i]];
  for (const auto& copy : copies) {
    for (std::size_t range = 0; range < range_count; ++range) counts[range] += copy[range];
  }
}

std::size_t find_others(const std::uint16_t* ranges, std::size_t size, std::uint16_t excluded,
                        std::uint32_t* positions) {
  const hn::ScalableTag<std::uint32_t> d;
  const hn::Rebind<std::uint16_t, decltype(d)> d16;
  std::size_t found = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto others = hn::Ne(hn::PromoteTo(d, at.load(d16, ranges)), hn::Set(d, excluded));
    found += append_positions(d, at.offset, at.within(d, others), positions + found);
  });
  return found;
}

template <class Key>
const ClassifyKernels<Key>* classify_kernels() {
  static constexpr ClassifyKernels<Key> kTable{classify<Key>, classify_by_grid<Key, std::uint16_t>,
                                               count, find_others};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH(ClassifyKernels, classify_kernels);
}
#endif
