#include "cpu/unique/range_solver.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "cpu/parallel.h"
#include "cpu/unique/kernels/runs.h"

namespace tallymark::cpu {
namespace {

// A bitmap beats sorting up to this many bits a key, and a size that stays in the L2 cache.
constexpr std::size_t kMaxBitsPerKey = 48;
constexpr std::size_t kMaxBitmapBits = std::size_t{1} << 21;

// The filter has a slot for every two to four keys, and at most 128 KB of them.
constexpr int kMaxFilterBits = 15;

// Fewer keys than this sort in one network, faster than the filter can try them.
constexpr std::size_t kMinFilteredSize = 257;

}  // namespace

template <class Key>
RangeSolution<Key> RangeSolver<Key>::solve(std::span<Key> keys) {
  const Bounds<Key> bounds = KeyKernels<Key>::get().bounds(keys.data(), keys.size());
  const bool dense =
      bounds.max - bounds.min < std::min(keys.size() * kMaxBitsPerKey, kMaxBitmapBits);
  const std::size_t distinct = dense ? solve_dense(keys, bounds) : solve_sparse(keys, bounds);
  return {{distinct_.data(), distinct}, index_.data(), inverse_.data(), counts_.data()};
}

template <class Key>
std::size_t RangeSolver<Key>::solve_dense(std::span<const Key> keys, Bounds<Key> bounds) {
  const auto& kernels = BitmapKernels<Key>::get();
  const std::size_t words = (bounds.max - bounds.min) / kWordBits + 1;
  BitmapWord* bitmap = bitmap_.reserve(words);
  std::fill_n(bitmap, words, 0);
  std::uint32_t* offsets = array(inverse_);
  KeyKernels<Key>::get().offsets(keys.data(), keys.size(), bounds.min, 0, offsets);
  kernels.insert(offsets, keys.size(), bitmap);
  const std::size_t distinct = kernels.list(bitmap, words, bounds.min, array(distinct_));

  if (needs_ranks()) {
    RankEntry* ranks = ranks_.reserve(2 * words);
    kernels.make_ranks(bitmap, words, 0, ranks);
    kernels.look_up(ranks, offsets, keys.size(), offsets);
    derive_from_inverse(keys.size(), distinct);
  }
  return distinct;
}

template <class Key>
std::size_t RangeSolver<Key>::solve_sparse(std::span<Key> keys, Bounds<Key> bounds) {
  const std::size_t size = keys.size();
  const std::size_t kept = expect_repeats_ && size >= kMinFilteredSize ? filter(keys) : size;
  const std::size_t distinct = kept < size ? solve_filtered(keys, kept, bounds)
                                           : solve_by_sort(keys, bounds, wanted_, inverse_);
  // Neighbouring ranges are alike. The filter pays when it drops more than half.
  expect_repeats_ = 2 * distinct < size;
  return distinct;
}

// A small table remembers the latest position of each hash. A key that is found there has a "twin";
// any other is an "original". Returns the number of originals, or of all keys if the first ones
// show too few twins.
template <class Key>
std::size_t RangeSolver<Key>::filter(std::span<const Key> keys) {
  const auto& kernels = KeyKernels<Key>::get();
  const int bits = std::min(static_cast<int>(std::bit_width(keys.size())) - 2, kMaxFilterBits);
  std::uint32_t* latest = filter_.reserve(std::size_t{1} << bits);
  std::fill_n(latest, std::size_t{1} << bits, 0);
  std::uint32_t* originals = array(originals_);
  originals[0] = 0;
  std::size_t kept = 1;

  Block<std::uint32_t> hashes;
  Block<std::uint32_t> unused_twins;
  Block<Key> twin_keys;
  const auto scan = [&](std::size_t begin, std::size_t end) {
    for (std::size_t block = begin; block < end; block += kBlockSize) {
      const std::size_t size = std::min(kBlockSize, end - block);
      std::uint32_t* twins = needs_ranks() ? array(twins_) + block : unused_twins.data();
      kernels.hash(&keys[block], size, bits, hashes.data());
      for (std::size_t i = 0; i < size; ++i) {
        const std::uint32_t twin =
            std::exchange(latest[hashes[i]], static_cast<std::uint32_t>(block + i));
        twins[i] = twin;
        twin_keys[i] = keys[twin];
      }
      kept += kernels.differ(&keys[block], twin_keys.data(), size, block, originals + kept);
    }
  };
  // Keys that occur three times each show 16% twins in the first eighth.
  const std::size_t trial = keys.size() / 8;
  scan(0, trial);
  if (trial - kept < trial / 8) return keys.size();
  scan(trial, keys.size());
  return kept;
}

template <class Key>
std::size_t RangeSolver<Key>::solve_filtered(std::span<Key> keys, std::size_t kept,
                                             Bounds<Key> bounds) {
  const std::uint32_t* originals = originals_.data();
  for (std::size_t i = 0; i < kept; ++i) keys[i] = keys[originals[i]];
  // The counts are made last, so until then their memory can hold the originals' ranks.
  const std::size_t distinct =
      solve_by_sort(keys.first(kept), bounds, {.inverse = needs_ranks()}, counts_);
  if (!needs_ranks()) return distinct;

  const std::uint32_t* ranks = counts_.data();
  std::uint32_t* twins = twins_.data();
  std::uint32_t* inverse = array(inverse_);
  for (std::size_t i = 0; i < kept; ++i) {
    inverse[originals[i]] = ranks[i];
    twins[originals[i]] = originals[i];
  }
  for (std::size_t i = 0; i < keys.size(); ++i) inverse[i] = inverse[twins[i]];
  derive_from_inverse(keys.size(), distinct);
  return distinct;
}

template <class Key>
std::size_t RangeSolver<Key>::solve_by_sort(std::span<const Key> keys, Bounds<Key> bounds,
                                            UniqueOptions wanted, Scratch<std::uint32_t>& ranks) {
  const std::size_t size = keys.size();
  // The distinct keys overwrite the sorted ones, far enough behind not to spoil those unread.
  Key* sorted = array(distinct_) + kPadding;
  std::uint32_t* order = array(order_);
  sorter_.sort(keys, bounds, wanted.index || wanted.inverse, sorted, order);

  if (wanted.inverse) {
    std::uint32_t* inverse = array(ranks);
    std::uint32_t rank = 0;
    inverse[order[0]] = 0;
    for (std::size_t i = 1; i < size; ++i) {
      rank += sorted[i] != sorted[i - 1] ? 1 : 0;
      inverse[order[i]] = rank;
    }
  }
  std::uint32_t* starts = wanted.index || wanted.counts ? array(counts_) : nullptr;
  const std::size_t distinct =
      RunKernels<Key>::get().find_runs(sorted, size, array(distinct_), starts);
  if (wanted.index) {
    std::uint32_t* index = array(index_);
    for (std::size_t rank = 0; rank < distinct; ++rank) index[rank] = order[starts[rank]];
  }
  if (wanted.counts) {
    for (std::size_t rank = 0; rank < distinct; ++rank) {
      starts[rank] = starts[rank + 1] - starts[rank];
    }
  }
  return distinct;
}

template <class Key>
void RangeSolver<Key>::derive_from_inverse(std::size_t size, std::size_t distinct) {
  const std::uint32_t* inverse = inverse_.data();
  if (wanted_.index) {
    std::uint32_t* index = array(index_);
    for (auto i = static_cast<std::uint32_t>(size); i-- > 0;) index[inverse[i]] = i;
  }
  if (wanted_.counts) {
    std::uint32_t* counts = array(counts_);
    std::fill_n(counts, distinct, 0);
    for (std::size_t i = 0; i < size; ++i) ++counts[inverse[i]];
  }
}

template class RangeSolver<std::uint32_t>;
template class RangeSolver<std::uint64_t>;

}  // namespace tallymark::cpu
