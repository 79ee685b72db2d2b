// Finds where each contiguous row first has its extreme.
// Only along-inl.h includes it, once for each target.

#include <algorithm>
#include <bit>

#include "cpu/ops/reduce/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::reduce::HWY_NAMESPACE {

// Up to this many vectors, searching a whole row costs less than one mispredicted exit.
constexpr std::size_t kMaxSearchedWhole = 16;
// A longer one has a branch for this many.
constexpr std::size_t kSearchedAtOnce = 4;

// Writes the place of the first element of row i that converts to wanted[i].
template <class Key, class Convert>
HWY_NOINLINE void search(PlainRows<Key> rows, const Key* wanted, const Convert convert,
                         Prefetcher ahead, std::int64_t* HWY_RESTRICT places) {
  const Tag<Key> d;
  constexpr std::size_t kN = kLanes<Key>;
  const Key* row = rows.data;
  const auto equal = [&](KeyVector<Key> v, std::size_t i) TALLYMARK_SIMD_LAMBDA {
    ahead.turn();
    return hn::Eq(convert(v), hn::Set(d, wanted[i]));
  };
  const auto matches = [&](KeyVector<Key> v, std::size_t i)
                           TALLYMARK_SIMD_LAMBDA { return bits_of(d, equal(v, i)); };
  if (rows.width <= kN) {
    // The extreme is in the row, so lanes beyond its end come too late to matter.
    const Key* end = rows.end();
    for (std::size_t i = 0; i < rows.count; ++i, row += rows.stride)
      places[i] = std::countr_zero(matches(load_before(row, end), i));
    return;
  }
  const std::size_t last = rows.width - kN;
  if (rows.width <= 64) {
    for (std::size_t i = 0; i < rows.count; ++i, row += rows.stride) {
      std::uint64_t bits =
          matches(hn::LoadU(d, row + last), i) << last | matches(hn::LoadU(d, row), i);
      for (std::size_t column = kN; column < last; column += kN)
        bits |= matches(hn::LoadU(d, row + column), i) << column;
      places[i] = std::countr_zero(bits);
    }
    return;
  }
  const auto place_among = [&](std::size_t i, std::size_t first,
                               std::size_t vectors) TALLYMARK_SIMD_LAMBDA {
    // The last is left out, since it has the extreme if no other does.
    std::uint32_t misses = 0;
    for (const Key* next = row + first + (vectors - 1) * kN; next != row + first;) {
      next -= kN;
      misses += misses + (matches(hn::LoadU(d, next), i) == 0 ? 1 : 0);
    }
    const std::size_t column =
        std::min(first + kN * static_cast<std::size_t>(std::countr_one(misses)), last);
    return static_cast<std::int64_t>(column) +
           std::countr_zero(matches(hn::LoadU(d, row + column), i));
  };
  if (rows.width <= kMaxSearchedWhole * kN) {
    const std::size_t vectors = divide_up(rows.width, kN);
    for (std::size_t i = 0; i < rows.count; ++i, row += rows.stride)
      places[i] = place_among(i, 0, vectors);
    return;
  }
  const std::size_t last_step = rows.width - kSearchedAtOnce * kN;
  for (std::size_t i = 0; i < rows.count; ++i, row += rows.stride) {
    std::size_t column = 0;
    for (; column < last_step; column += kSearchedAtOnce * kN) {
      auto found = hn::MaskFalse(d);
      HWY_UNROLL(4)
      for (std::size_t turn = 0; turn < kSearchedAtOnce; ++turn)
        found = hn::Or(found, equal(hn::LoadU(d, row + column + turn * kN), i));
      if (!hn::AllFalse(d, found)) break;
    }
    places[i] = place_among(i, std::min(column, last_step), kSearchedAtOnce);
  }
}

// From each row's largest value key, which it overwrites, to its rank key and, unless `places` is
// null, its place.
template <class Key>
HWY_NOINLINE void find_places(PlainRows<Key> rows, Goal goal, Key* tops, Prefetcher ahead,
                              Key* keys, std::int64_t* places) {
  const Tag<Key> d;
  const ValueKeys<Tag<Key>> values(goal.ranking(0));
  const RankKeys<Tag<Key>> ranks(goal.ranking(0));
  auto ties = hn::MaskFalse(d);
  for_each_vector(d, rows.count, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto element = values.element(hn::Load(d, tops + at.offset));
    hn::Store(element, d, tops + at.offset);
    at.store(ranks.key(element), d, keys);
    ties = hn::Or(ties, at.within(d, hn::Or(ranks.is_zero(element), ranks.is_nan(element))));
  });
  if (places == nullptr) return;
  // Unless an extreme ties with other bit patterns, its own bits find it.
  if (goal.format.kind == Kind::kBool ||
      (goal.format.kind == Kind::kFloat && !hn::AllFalse(d, ties))) {
    search(
        rows, keys, [ranks](auto v) TALLYMARK_SIMD_LAMBDA { return ranks.key(v); }, ahead, places);
  } else {
    search(rows, tops, [](auto v) TALLYMARK_SIMD_LAMBDA { return v; }, ahead, places);
  }
}

}  // namespace tallymark::cpu::reduce::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
