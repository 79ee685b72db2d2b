#include "cpu/ops/reduce_by/kernels/elements.h"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ops/reduce_by/kernels/elements.cc"
#include <hwy/foreach_target.h>

#include "cpu/order-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using reduce_by::PlaceList;

void spread_groups(const std::uint32_t* groups, std::size_t column, std::size_t size,
                   std::size_t width, std::uint32_t first_group, std::uint32_t* cells) {
  const hn::CappedTag<std::uint32_t, 8> d;
  if (width == 1) {
    return for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      const auto group = at.load(d, groups);
      const auto none = hn::VecFromMask(d, hn::Eq(group, hn::Set(d, UINT32_MAX)));
      at.store(hn::Or(hn::Add(group, hn::Set(d, first_group)), none), d, cells);
    });
  }
  for (std::size_t done = 0; done < size; ++groups, column = 0) {
    const std::size_t length = HWY_MIN(width - column, size - done);
    const auto none = hn::Set(d, *groups == UINT32_MAX ? UINT32_MAX : 0);
    const auto first = static_cast<std::uint32_t>((first_group + *groups) * width + column);
    auto next = hn::Add(hn::Iota(d, 0), hn::Set(d, first));
    std::size_t i = 0;
    do {
      hn::StoreU(hn::Or(next, none), d, cells + done + i);
      next = hn::Add(next, hn::Set(d, static_cast<std::uint32_t>(hn::Lanes(d))));
      i += hn::Lanes(d);
    } while (i < length);
    done += length;
  }
}

template <class Bits>
void unmark_nans_of(const Bits* elements, std::size_t size, ElementFormat format,
                    std::uint64_t* marks) {
  const hn::ScalableTag<Bits> d;
  const RankKeys<hn::ScalableTag<Bits>> order({format});
  for (std::size_t first = 0; first < size; first += 64) {
    std::uint64_t nans = 0;
    for_each_vector(d, HWY_MIN(64, size - first), [&](auto at) TALLYMARK_SIMD_LAMBDA {
      at.read_ahead(elements + first);
      nans |= bits_of(d, order.is_nan(at.load(d, elements + first))) << at.offset;
    });
    marks[first / 64] &= ~nans;
  }
}

void unmark_nans(const std::byte* elements, std::size_t size, ElementFormat format,
                 std::uint64_t* marks) {
  visit_width(format.width, [&]<class Bits>(Bits) HWY_ATTR {
    if constexpr (sizeof(Bits) > 1)
      unmark_nans_of(reinterpret_cast<const Bits*>(elements), size, format, marks);
  });
}

template <class Bits>
using KeyOf = std::conditional_t<sizeof(Bits) == 8, Bits, std::uint32_t>;

template <class Bits>
bool value_keys_of(const Bits* elements, std::size_t size, Ranking ranking, bool skips_nan,
                   KeyOf<Bits>* keys) {
  const hn::ScalableTag<KeyOf<Bits>> wide;
  using D = hn::Rebind<Bits, decltype(wide)>;
  const D d;
  const ValueKeys<D> order(ranking);
  const RankKeys<D> ranks(ranking);
  auto zeros = hn::MaskFalse(d);
  const auto convert = [&](const auto& key_of) TALLYMARK_SIMD_LAMBDA {
    for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      at.read_ahead(elements);
      const auto element = at.load(d, elements);
      const auto key = order.key(element);
      zeros = hn::Or(zeros, at.within(d, hn::Eq(key, hn::Zero(d))));
      at.store(resize_lanes(wide, key_of(element, key)), wide, keys);
    });
  };
  if (sizeof(Bits) > 1 && skips_nan) {
    convert([&](auto element, auto key)
                TALLYMARK_SIMD_LAMBDA { return hn::IfThenZeroElse(ranks.is_nan(element), key); });
  } else {
    convert([](auto /*element*/, auto key) TALLYMARK_SIMD_LAMBDA { return key; });
  }
  return !hn::AllFalse(d, zeros);
}

bool value_keys(const std::byte* elements, std::size_t size, Ranking ranking, bool skips_nan,
                std::byte* keys) {
  return visit_width(ranking.format.width, [&]<class Bits>(Bits) HWY_ATTR {
    return value_keys_of(reinterpret_cast<const Bits*>(elements), size, ranking, skips_nan,
                         reinterpret_cast<KeyOf<Bits>*>(keys));
  });
}

template <class Bits>
void key_values_of(const KeyOf<Bits>* keys, std::size_t size, Ranking ranking,
                   std::optional<std::uint64_t> fill, Bits* elements) {
  const hn::ScalableTag<KeyOf<Bits>> wide;
  using D = hn::Rebind<Bits, decltype(wide)>;
  const D d;
  const ValueKeys<D> order(ranking);
  const auto zero = fill ? hn::Set(d, static_cast<Bits>(*fill)) : order.element(hn::Zero(d));
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto key = resize_lanes(d, at.load(wide, keys));
    at.store(hn::IfThenElse(hn::Eq(key, hn::Zero(d)), zero, order.element(key)), d, elements);
  });
}

void key_values(const std::byte* keys, std::size_t size, Ranking ranking,
                std::optional<std::uint64_t> fill, std::byte* elements) {
  visit_width(ranking.format.width, [&]<class Bits>(Bits) HWY_ATTR {
    key_values_of(reinterpret_cast<const KeyOf<Bits>*>(keys), size, ranking, fill,
                  reinterpret_cast<Bits*>(elements));
  });
}

using Words = hn::ScalableTag<std::uint64_t>;

// Calls visit(VectorAt, the numbers of those places).
template <class Visitor>
HWY_INLINE void for_each_number(const PlaceList list, std::size_t size, const Visitor& visit) {
  const Words d;
  const auto flip = hn::Set(d, list.order.last_wins ? 0 : ~std::uint64_t{0});
  const auto shift = hn::Set(d, list.order.last_wins ? 1 : list.order.rows + 1);
  auto counted = hn::Add(hn::Iota(d, 0), hn::Set(d, list.first));
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto place = list.places == nullptr ? counted : at.load(d, list.places);
    counted = hn::Add(counted, hn::Set(d, hn::Lanes(d)));
    visit(at, hn::Add(hn::Xor(place, flip), shift));
  });
}

template <class Bits>
void place_numbers_of(const Bits* elements, ElementFormat format, const PlaceList& list,
                      std::size_t size, std::size_t place_bytes, std::byte* numbers) {
  const Words d;
  const hn::Rebind<std::uint32_t, Words> half;
  const RankKeys<Words> order({at_top_of<std::uint64_t>(format)});
  for_each_number(list, size, [&](auto at, auto number) TALLYMARK_SIMD_LAMBDA {
    if (elements != nullptr) {
      at.read_ahead(elements);
      const auto element = resize_lanes(d, at.load(hn::Rebind<Bits, Words>(), elements));
      number =
          hn::IfThenZeroElse(order.is_nan(hn::ShiftLeft<64 - 8 * sizeof(Bits)>(element)), number);
    }
    if (place_bytes == 8)
      return hn::StoreU(number, d, reinterpret_cast<std::uint64_t*>(numbers) + at.offset);
    hn::StoreU(hn::TruncateTo(half, number), half,
               reinterpret_cast<std::uint32_t*>(numbers) + at.offset);
  });
}

void place_numbers(const std::byte* elements, ElementFormat format, const PlaceList& places,
                   std::size_t size, std::size_t place_bytes, std::byte* numbers) {
  visit_width(format.width, [&]<class Bits>(Bits) HWY_ATTR {
    // No byte is a NaN.
    using Read = std::conditional_t<sizeof(Bits) == 1, std::uint16_t, Bits>;
    place_numbers_of(reinterpret_cast<const Read*>(elements), format, places, size, place_bytes,
                     numbers);
  });
}

// Stores whole vectors, since a batch is padded.
template <class Bits>
void place_keys_of(const Bits* elements, Ranking ranking, const PlaceList& list, std::size_t size,
                   std::size_t place_bytes, std::byte* keys) {
  const Words d;
  using Narrow = hn::Rebind<Bits, Words>;
  const RankKeys<Narrow> order(ranking);
  auto* words = reinterpret_cast<std::uint64_t*>(keys);
  for_each_number(list, size, [&](auto at, auto number) TALLYMARK_SIMD_LAMBDA {
    at.read_ahead(elements);
    const auto key = resize_lanes(d, order.key(at.load(Narrow(), elements)));
    if (place_bytes == 8) return hn::StoreInterleaved2(number, key, d, words + 2 * at.offset);
    hn::StoreU(hn::Or(number, hn::ShiftLeft<32>(key)), d, words + at.offset);
  });
}

void place_keys(const std::byte* elements, Ranking ranking, const PlaceList& places,
                std::size_t size, std::size_t place_bytes, std::byte* keys) {
  visit_width(ranking.format.width, [&]<class Bits>(Bits) HWY_ATTR {
    place_keys_of(reinterpret_cast<const Bits*>(elements), ranking, places, size, place_bytes,
                  keys);
  });
}

const reduce_by::ElementKernels* element_kernels() {
  static constexpr reduce_by::ElementKernels kTable{spread_groups, unmark_nans,   value_keys,
                                                    key_values,    place_numbers, place_keys};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(reduce_by::ElementKernels, element_kernels)
}
#endif
