// Folds each contiguous row of a group into a slot: a few lanes that hold its largest key. There is
// a way for each range of widths, so that vectors are full however short the rows are.
// Only along-inl.h includes it, once for each target.

#include <algorithm>
#include <array>
#include <bit>

#include "cpu/ops/reduce/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::reduce::HWY_NAMESPACE {

// A group has enough slots that even the last halving of bytes has a whole vector.
constexpr std::size_t kGroupVectors = 64;

template <class Key, std::size_t kKeys>
struct alignas(kCacheLine) Slots
    : std::array<std::array<Key, (kGroupVectors + 1) * kLanes<Key>>, kKeys> {};

// The largest keys that each lane has met. AVX2 compares 64-bit numbers only as signed ones, so
// those have their top bit flipped, which the compiler folds into the order's constants.
template <class Key, std::size_t kKeys>
struct Tops {
  using Lanes = std::conditional_t<sizeof(Key) == 8, Tag<std::int64_t>, Tag<Key>>;
  std::array<hn::Vec<Lanes>, kKeys> keys;

  static HWY_INLINE KeyVector<Key> top_bit() {
    return hn::Set(Tag<Key>(), sizeof(Key) == 8 ? hwy::SignMask<Key>() : 0);
  }

  // Lanes that are not `present` get the lowest key.
  template <bool kIntegers = sizeof(Key) == 1, class... Mask>
  static HWY_INLINE Tops of(const Orders<Key, kKeys>& orders, KeyVector<Key> v, Mask... present) {
    Tops tops;
    for (std::size_t k = 0; k < kKeys; ++k) {
      auto key = kIntegers ? orders[k].integer_key(v) : orders[k].key(v);
      ((key = hn::IfThenElseZero(present, key)), ...);
      tops.set(k, key);
    }
    return tops;
  }

  // An addition merges with an order's turn.
  HWY_INLINE void set(std::size_t k, KeyVector<Key> key) {
    keys[k] = hn::BitCast(Lanes(), hn::Add(key, top_bit()));
  }

  HWY_INLINE KeyVector<Key> key(std::size_t k) const {
    return hn::Xor(hn::BitCast(Tag<Key>(), keys[k]), top_bit());
  }

  HWY_INLINE void meet(const Tops& other) {
    for (std::size_t k = 0; k < kKeys; ++k) keys[k] = hn::Max(keys[k], other.keys[k]);
  }

  // For one key. Returns where the new one was larger.
  HWY_INLINE hn::Mask<Tag<Key>> raise(KeyVector<Key> key) {
    Tops other;
    other.set(0, key);
    const auto larger = hn::Gt(other.keys[0], keys[0]);
    keys[0] = sizeof(Key) == 8 ? hn::IfThenElse(larger, other.keys[0], keys[0])
                               : hn::Max(keys[0], other.keys[0]);
    return hn::RebindMask(Tag<Key>(), larger);
  }

  HWY_INLINE void store(Slots<Key, kKeys>& slots, std::size_t vector) const {
    for (std::size_t k = 0; k < kKeys; ++k)
      hn::Store(key(k), Tag<Key>(), &slots[k][vector * kLanes<Key>]);
  }
};

// What a fold prefetches. Dense rows have `paced`, for each load. Rows that lie apart have the
// distance to a later row instead.
struct Ahead {
  Prefetcher paced;
  std::ptrdiff_t distance;

  template <class Key>
  HWY_INLINE void of(const Key* loaded) {
    if (distance == 0) return paced.turn();
    prefetch(loaded + distance);
    prefetch_into_l1(loaded + 512 / sizeof(Key));
  }
};

// Rows shorter than a vector, several to one if they lie close. A permute pads each to its slot by
// repeating its last element, so no padding can win.
template <class Key, std::size_t kKeys>
HWY_NOINLINE void fold_short(PlainRows<Key> rows, std::size_t slot, const Orders<Key, kKeys> orders,
                             Ahead ahead, Slots<Key, kKeys>& slots) {
  const Tag<Key> d;
  const auto set = [&](auto value)
                       TALLYMARK_SIMD_LAMBDA { return hn::Set(d, static_cast<Key>(value)); };
  const int slot_bits = std::countr_zero(slot);
  const auto lane = hn::Iota(d, 0);
  const auto padding =
      hn::IndicesFromVec(d, hn::Add(hn::Mul(hn::ShiftRightSame(lane, slot_bits), set(rows.stride)),
                                    hn::Min(hn::And(lane, set(slot - 1)), set(rows.width - 1))));
  const std::ptrdiff_t step = rows.stride * static_cast<std::ptrdiff_t>(kLanes<Key> >> slot_bits);
  const Key* end = rows.end();
  const Key* row = rows.data;
  for (std::size_t i = 0; i * kLanes<Key> < rows.count * slot; ++i, row += step) {
    ahead.of(row);
    Tops<Key, kKeys>::of(orders, hn::TableLookupLanes(load_before(row, end), padding))
        .store(slots, i);
  }
}

template <class Key>
constexpr std::size_t kBlockLanes = 16 / sizeof(Key);
constexpr std::size_t kBlocks = kLanes<std::uint8_t> / 16;

template <class Key, std::size_t kBlock = kBlocks - 1>
HWY_INLINE KeyVector<Key> load_blocks(const std::array<const Key*, kBlocks>& rows,
                                      std::size_t column) {
  const auto block = hn::LoadU(hn::FixedTag<Key, kBlockLanes<Key>>(), rows[kBlock] + column);
  if constexpr (kBlock == 0) {
    return hn::ResizeBitCast(Tag<Key>(), block);
  } else {
    return hn::InsertBlock<kBlock>(load_blocks<Key, kBlock - 1>(rows, column), block);
  }
}

// Rows of a few 16-byte blocks go side by side, a block of each to a vector. For rows of 17 that is
// twice as fast as a vector or two for each.
template <class Key, std::size_t kKeys>
HWY_NOINLINE void fold_by_blocks(PlainRows<Key> rows, const Orders<Key, kKeys> orders, Ahead ahead,
                                 Slots<Key, kKeys>& slots) {
  const std::size_t last = rows.width - kBlockLanes<Key>;
  // Blocks beyond the first `count` repeat the last row.
  const auto fold = [&](std::size_t first, std::size_t count) TALLYMARK_SIMD_LAMBDA {
    std::array<const Key*, kBlocks> own;
    for (std::size_t i = 0; i < kBlocks; ++i) own[i] = rows.row(first + std::min(i, count - 1));
    for (std::size_t i = 0; ahead.distance != 0 && i < kBlocks; ++i)
      prefetch(own[i] + ahead.distance);
    ahead.paced.turn();
    auto tops = Tops<Key, kKeys>::of(orders, load_blocks(own, last));
    std::size_t column = 0;
    do {
      ahead.paced.turn();
      tops.meet(tops.of(orders, load_blocks(own, column)));
      column += kBlockLanes<Key>;
    } while (column < last);
    tops.store(slots, first / kBlocks);
  };
  const std::size_t rest = rows.count % kBlocks;
  for (std::size_t vector = 0; vector < rows.count / kBlocks; ++vector)
    fold(vector * kBlocks, kBlocks);
  if (rest > 0) fold(rows.count - rest, rest);
}

// Rows of a vector or more. The last load of each overlaps the others.
template <bool kIntegers, class Key, std::size_t kKeys>
HWY_NOINLINE void fold_long(PlainRows<Key> rows, const Orders<Key, kKeys> orders, Ahead ahead,
                            Slots<Key, kKeys>& slots) {
  const std::size_t last = rows.width - kLanes<Key>;
  const auto tops_at = [&](const Key* address) TALLYMARK_SIMD_LAMBDA {
    ahead.of(address);
    return Tops<Key, kKeys>::template of<kIntegers>(orders, hn::LoadU(Tag<Key>(), address));
  };
  const Key* row = rows.data;
  for (std::size_t i = 0; i < rows.count; ++i, row += rows.stride) {
    auto tops = tops_at(row + last);
    for (std::size_t column = 0; column < last; column += kLanes<Key>)
      tops.meet(tops_at(row + column));
    tops.store(slots, i);
  }
}

// Enough running maxima to hide their latency.
constexpr std::size_t kAccumulators = 4;
// So much takes a microsecond, beside which a look at the maxima is free.
constexpr std::size_t kMaxStreamedBytes = 65536;

// Rows that repay aligned loads, which their ends overlap. A row stops once it has met elements
// that no other beats, and looks for those at ever longer intervals.
template <bool kIntegers, class Key, std::size_t kKeys>
HWY_NOINLINE void fold_streamed(PlainRows<Key> rows, Goal goal, std::ptrdiff_t distance,
                                Slots<Key, kKeys>& slots) {
  const Tag<Key> d;
  constexpr std::size_t kStep = kAccumulators * kLanes<Key>;
  const auto orders = orders_of<Key, kKeys>(goal);
  const auto tops_at = [&](const Key* address) TALLYMARK_SIMD_LAMBDA {
    return Tops<Key, kKeys>::template of<kIntegers>(orders, hn::LoadU(d, address));
  };
  std::array<KeyVector<Key>, kKeys> unbeatable;
  for (std::size_t k = 0; k < kKeys; ++k)
    unbeatable[k] = hn::Set(d, static_cast<Key>(unbeatable_value_key(goal.ranking(k))));
  const auto is_open = [&](const Tops<Key, kKeys>& tops) TALLYMARK_SIMD_LAMBDA {
    return hn::AllTrue(d, hn::Lt(tops.key(0), unbeatable[0])) ||
           hn::AllTrue(d, hn::Lt(tops.key(kKeys - 1), unbeatable[kKeys - 1]));
  };
  // Only bools often stop within a short row.
  const std::size_t first_length =
      goal.format.kind == Kind::kBool ? 4 * kStep : kMaxStreamedBytes / 8 / sizeof(Key);

  for (std::size_t i = 0; i < rows.count; ++i) {
    const Key* row = rows.row(i);
    const Key* last = row + rows.width - kStep;
    const Key* next =
        row + -reinterpret_cast<std::uintptr_t>(row) % (kLanes<Key> * sizeof(Key)) / sizeof(Key);
    auto all = tops_at(row);
    for (std::size_t length = first_length; next <= last && is_open(all);
         length = std::min(8 * length, kMaxStreamedBytes / sizeof(Key))) {
      std::array<Tops<Key, kKeys>, kAccumulators / kKeys> tops;
      tops.fill(all);
      for (const Key* stop = next + std::min(length, static_cast<std::size_t>(last - next));
           next <= stop; next += kStep) {
        for (std::size_t turn = 0; turn < kAccumulators; ++turn) {
          const Key* address = next + turn * kLanes<Key>;
          if (turn * kLanes<Key> * sizeof(Key) % kCacheLine == 0) prefetch(address + distance);
          tops[turn % tops.size()].meet(tops_at(address));
        }
      }
      all = tops[0];
      for (std::size_t turn = 1; turn < tops.size(); ++turn) all.meet(tops[turn]);
    }
    for (std::size_t turn = 0; next > last && turn < kAccumulators; ++turn)
      all.meet(tops_at(last + turn * kLanes<Key>));
    all.store(slots, i);
  }
}

}  // namespace tallymark::cpu::reduce::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
