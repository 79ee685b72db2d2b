#include "cpu/factorize/strings/kernels/entries.h"

#include <array>
#include <utility>

#include "cpu/runtime/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/factorize/strings/kernels/entries.cc"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using Words = hn::Full128<std::uint64_t>;
using Halves = hn::Full128<std::uint32_t>;
using Slots = hn::CappedTag<std::uint32_t, Buckets::kSlots>;

// In strings, from one step of a lookup to the next: far enough for a miss to end.
constexpr std::size_t kLookAhead = 24;

// Entries and buckets that take no more are near enough without that.
constexpr std::size_t kNearBytes = std::size_t{128} << 10;

// With this many buckets to an entry, all but 3% of those are in their bucket's first slot.
constexpr std::size_t kSparseBuckets = 16;

// A bit for each quarter of a piece.
constexpr std::uint32_t kAllEqual = 0b1111;

HWY_INLINE hn::Vec<Words> load_piece(const void* bytes) {
  return hn::BitCast(
      Words(), hn::LoadU(hn::Full128<std::uint8_t>(), static_cast<const std::uint8_t*>(bytes)));
}

HWY_INLINE void store_piece(hn::Vec<Words> words, Piece* piece) {
  hn::StoreU(words, Words(), &piece->low);
}

// A bit for each slot of a bucket whose bits under the mask are those of `wanted`.
HWY_INLINE std::uint64_t matches_in(const std::uint32_t* bucket, hn::Vec<Slots> mask,
                                    std::uint32_t wanted) {
  const Slots d;
  std::uint64_t bits = 0;
  for (std::size_t at = 0; at < Buckets::kSlots; at += hn::MaxLanes(d)) {
    const auto difference = hn::And(hn::Xor(hn::Load(d, bucket + at), hn::Set(d, wanted)), mask);
    bits |= bits_of(d, hn::Eq(difference, hn::Zero(d))) << at;
  }
  return bits;
}

HWY_INLINE bool is_full(const std::uint32_t* bucket) { return bucket[Buckets::kSlots - 1] != 0; }

HWY_INLINE std::uint32_t* first_empty(std::uint32_t* bucket) {
  return bucket + std::countr_zero(matches_in(bucket, hn::Set(Slots(), UINT32_MAX), 0));
}

// kAllEqual if they are.
HWY_INLINE std::uint32_t equal_bits_of(const Piece* a, const Piece* b, std::size_t pieces) {
  const auto equal_in = [&](std::size_t piece) TALLYMARK_SIMD_LAMBDA {
    return hn::Eq(hn::BitCast(Halves(), load_piece(a + piece)),
                  hn::BitCast(Halves(), load_piece(b + piece)));
  };
  auto equal = equal_in(0);
  for (std::size_t piece = 1; piece < pieces; ++piece) equal = hn::And(equal, equal_in(piece));
  return static_cast<std::uint32_t>(bits_of(Halves(), equal));
}

// The slot of an entry's string, or the empty one that it would take.
HWY_NOINLINE std::uint32_t* search(const TableView& table, const Piece* entry, std::uint64_t hash) {
  const auto& [buckets, entries, size] = table;
  const auto tag_mask = hn::Set(Slots(), ~buckets.id_mask());
  for (std::size_t at = buckets.home_of(hash);; at = (at + 1) & (buckets.count() - 1)) {
    std::uint32_t* bucket = buckets.at(at);
    for (std::uint64_t bits = matches_in(bucket, tag_mask, static_cast<std::uint32_t>(hash));
         bits != 0; bits &= bits - 1) {
      std::uint32_t* slot = bucket + std::countr_zero(bits);
      if (entries.are_of_one_string(entry, entries.at(*slot & buckets.id_mask()))) return slot;
    }
    if (!is_full(bucket)) return first_empty(bucket);
  }
}

// The step of UMAC's hash: the product of each word's halves, after a secret is added to them.
template <class V>
HWY_INLINE V products_of(V words, V secret) {
  const hn::Repartition<std::uint32_t, hn::DFromV<V>> d;
  const auto halves = hn::Add(hn::BitCast(d, words), hn::BitCast(d, secret));
  return hn::MulEven(halves, hn::Reverse2(d, halves));
}

// Further on in a string, the processor's own prefetcher finds its way.
HWY_INLINE void fetch_start(Text text, std::size_t offset) {
  constexpr std::size_t kMostBytes = 8 * kCacheLine;
  // A loop as long as the string would end in a wrong guess.
  const std::size_t last = HWY_MIN(text.bytes(), kMostBytes) - 1;
  for (std::size_t first = 0; first <= last; first += kMostBytes / 2) {
    for (std::size_t at = first; at < first + kMostBytes / 2; at += kCacheLine)
      __builtin_prefetch(text.data + offset + HWY_MIN(at, last), 0, 2);
  }
  __builtin_prefetch(text.data + offset + last, 0, 2);
}

// These two return a digest of the string.
HWY_NOINLINE Piece make_distant(const StringHasher& hasher, Text text, std::size_t read_ahead,
                                Piece* entry, std::size_t pieces) {
  fetch_start(text, read_ahead);
  *entry = {std::bit_cast<std::uint64_t>(text.data), text.extent | Entries::kDistant};
  for (std::size_t piece = 1; piece < pieces; ++piece) entry[piece] = {};
  return {hasher.hash(Piece::of(text.data, Piece::kBytes), text), 0};
}

// Pieces after the first never reach past the end, and so may overlap.
HWY_INLINE hn::Vec<Words> make_inline(const StringHasher& hasher, Text text, Piece* entry,
                                      std::size_t pieces) {
  const Words d;
  const auto last_byte = hn::Dup128VecFromValues(d, 0, Entries::kDistant);
  auto digest = hn::And(hn::Or(load_piece(text.data), last_byte),
                        load_piece(&Entries::kFirstPieceMasks[text.extent]));
  store_piece(digest, entry);
  const std::size_t last = HWY_MAX(text.bytes(), Piece::kBytes) - Piece::kBytes;
  const auto has_more = hn::Set(d, 0 - static_cast<std::uint64_t>(text.bytes() >= Piece::kBytes));
  for (std::size_t piece = 1; piece < pieces; ++piece) {
    const auto words =
        hn::And(load_piece(text.data + std::min(piece * Piece::kBytes - 1, last)), has_more);
    store_piece(words, entry + piece);
    digest = hn::Add(digest, products_of(words, load_piece(&hasher.secret(piece))));
  }
  return digest;
}

template <std::size_t kPieces>
HWY_NOINLINE void make_entries(const StringHasher& hasher, std::span<const Text> texts,
                               std::size_t read_ahead, Piece* __restrict entries,
                               Piece* __restrict digests) {
  constexpr std::size_t kBytes = kPieces * Piece::kBytes;
  const std::size_t size = texts.size();
  HWY_UNROLL(2)
  for (std::size_t i = 0; i < size; ++i) {
    const Text text = texts[i];
    for (std::size_t at = 0; at < kBytes; at += kCacheLine)
      __builtin_prefetch(text.data + read_ahead + at, 0, 2);
    if (text.extent < Text::of(nullptr, kBytes).extent) [[likely]] {
      store_piece(make_inline(hasher, text, entries + i * kPieces, kPieces), digests + i);
    } else {
      digests[i] = make_distant(hasher, text, read_ahead, entries + i * kPieces, kPieces);
    }
  }
}

// All three arrays are padded. A home is the place of a bucket's first slot.
void hash_digests(const StringHasher& hasher, const Piece* digests, std::size_t size,
                  Buckets buckets, std::uint64_t* hashes, std::uint64_t* homes) {
  const hn::ScalableTag<std::uint64_t> d;
  const hn::Repartition<std::uint32_t, decltype(d)> d_halves;
  const auto secret = hn::LoadDup128(d, &hasher.secret(0).low);
  const auto stir = [&](auto v) TALLYMARK_SIMD_LAMBDA {
    // 2^32 over the golden ratio.
    return hn::BitCast(d, hn::Mul(hn::BitCast(d_halves, v), hn::Set(d_halves, 0x9E37'79B9)));
  };
  const auto sums_at = [&](std::size_t i) TALLYMARK_SIMD_LAMBDA {
    const auto products = products_of(hn::Load(d, &digests[i].low), secret);
    return hn::Add(products, hn::Reverse2(d, products));
  };
  const auto mask = hn::Set(d, hasher.mask());
  for (std::size_t i = 0; i < size; i += hn::Lanes(d)) {
    // Strings that count up have sums in even steps, which can crowd a few buckets.
    auto hash = stir(hn::ConcatEven(d, sums_at(i + hn::Lanes(d) / 2), sums_at(i)));
    hash = hn::And(hn::Xor(hash, hn::ShiftRight<17>(hash)), mask);
    hash = hn::Or(stir(hn::Xor(hash, hn::ShiftLeft<32>(hash))), hn::Set(d, Buckets::kInUse));
    hn::Store(hash, d, hashes + i);
    const auto bucket = hn::ShiftRightSame(hash, 64 - buckets.bits);
    hn::Store(hn::ShiftLeft<std::countr_zero(Buckets::kSlots)>(bucket), d, homes + i);
  }
}

// The first slot with that tag, or else the last. If that is empty, the table lacks the string.
HWY_INLINE std::uint32_t likely_slot(const std::uint32_t* bucket, hn::Vec<Slots> tag_mask,
                                     std::uint32_t tag) {
  return bucket[std::countr_zero(matches_in(bucket, tag_mask, tag) | 1U << (Buckets::kSlots - 1))];
}

// Compares each entry with that of its likely slot.
template <std::size_t kPieces>
HWY_NOINLINE void guess(TableView table, std::size_t size, const Piece* entries,
                        const std::uint64_t* hashes, const std::uint64_t* homes,
                        std::uint32_t* __restrict slots, std::uint32_t* __restrict equal_bits) {
  const std::uint32_t id_mask = table.buckets.id_mask();
  const auto tag_mask = hn::Set(Slots(), ~id_mask);
  const auto entry_in = [&](std::uint32_t slot) {
    return table.entries.data + std::size_t{slot & id_mask} * kPieces;
  };
  const auto fetch = [&](std::size_t i) TALLYMARK_SIMD_LAMBDA {
    __builtin_prefetch(table.buckets.slots + homes[i]);
  };
  const auto choose = [&](std::size_t i) TALLYMARK_SIMD_LAMBDA {
    return slots[i] = likely_slot(table.buckets.slots + homes[i], tag_mask,
                                  static_cast<std::uint32_t>(hashes[i]));
  };
  const auto choose_and_fetch = [&](std::size_t i) TALLYMARK_SIMD_LAMBDA {
    const Piece* entry = entry_in(choose(i));
    __builtin_prefetch(entry);
    if (kPieces > 2 && kPieces != 4) __builtin_prefetch(entry + kPieces - 1);
    if (kPieces > 5 && kPieces != 8) __builtin_prefetch(entry + kPieces / 2);
  };
  const auto compare = [&](std::size_t i) TALLYMARK_SIMD_LAMBDA {
    equal_bits[i] = equal_bits_of(entries + i * kPieces, entry_in(slots[i]), kPieces);
  };

  if (table.size * kSparseBuckets <= table.buckets.count()) {
    HWY_UNROLL(2)
    for (std::size_t i = 0; i < size; ++i) {
      slots[i] = table.buckets.slots[homes[i]];
      compare(i);
    }
    return;
  }
  // One loop takes the three steps for different strings, so that their misses overlap.
  std::size_t done = 0;
  std::size_t chosen = 0;
  if (table.size * (kPieces + 4) * Piece::kBytes > kNearBytes && size > 2 * kLookAhead) {
    for (std::size_t i = 0; i < 2 * kLookAhead; ++i) fetch(i);
    for (std::size_t i = 0; i < kLookAhead; ++i) choose_and_fetch(i);
    for (; done < size - 2 * kLookAhead; ++done) {
      fetch(done + 2 * kLookAhead);
      choose_and_fetch(done + kLookAhead);
      compare(done);
    }
    for (chosen = done + kLookAhead; chosen < size; ++chosen) choose_and_fetch(chosen);
  }
  HWY_UNROLL(2)
  for (; chosen < size; ++chosen) choose(chosen);
  HWY_UNROLL(2)
  for (; done < size; ++done) compare(done);
}

template <std::size_t kPieces>
HWY_NOINLINE std::size_t add_entries(const TableView& table, Entries entries,
                                     std::span<const std::uint32_t> picks,
                                     std::uint32_t* __restrict ids,
                                     std::uint32_t* __restrict added) {
  const Buckets buckets = table.buckets;
  const Entries known{table.entries.data, table.entries.hashes, kPieces};
  entries.pieces = kPieces;
  const std::uint32_t id_mask = buckets.id_mask();
  const auto tag_mask = hn::Set(Slots(), ~id_mask);
  const auto fetch = [&](std::uint32_t i) TALLYMARK_SIMD_LAMBDA {
    fetch_to_write(buckets.at(buckets.home_of(entries.hashes[i])));
    // Another thread may have made them.
    __builtin_prefetch(entries.hashes + i + 2 * kLookAhead);
    for (std::size_t piece = 0; piece < kPieces; piece += kCacheLine / Piece::kBytes)
      __builtin_prefetch(entries.at(i) + piece);
  };
  for (const std::uint32_t i : picks.first(HWY_MIN(kLookAhead, picks.size()))) fetch(i);
  auto next = static_cast<std::uint32_t>(table.size);
  for (std::size_t pick = 0; pick < picks.size(); ++pick) {
    if (pick + kLookAhead < picks.size()) fetch(picks[pick + kLookAhead]);
    const std::uint32_t i = picks[pick];
    const auto tag = static_cast<std::uint32_t>(entries.hashes[i]);
    std::uint32_t* bucket = buckets.at(buckets.home_of(entries.hashes[i]));
    const std::uint64_t matches = matches_in(bucket, tag_mask, tag);
    std::uint32_t* slot = nullptr;
    if (matches == 0 && !is_full(bucket)) {
      slot = first_empty(bucket);
    } else {
      ids[i] = likely_slot(bucket, tag_mask, tag) & id_mask;
      if (equal_bits_of(entries.at(i), known.at(ids[i]), kPieces) == kAllEqual) continue;
      slot = search(table, entries.at(i), entries.hashes[i]);
      ids[i] = *slot & id_mask;
      if (*slot != 0) continue;
    }
    for (std::size_t piece = 0; piece < kPieces; piece += kCacheLine / Piece::kBytes)
      fetch_to_write(known.at(next + kLookAhead) + piece);
    known.set(next, entries, i);
    *added++ = i;
    ids[i] = next;
    *slot = (tag & ~id_mask) | next++;
  }
  return next - table.size;
}

// Loops over so few pieces would be mostly their own set-up, so each number has its own code.
struct ForPieces {
  decltype(&make_entries<1>) make;
  decltype(&guess<1>) guess_all;
  decltype(&add_entries<1>) add;
};

template <std::size_t... kLess>
constexpr std::array<ForPieces, sizeof...(kLess)> list_for(std::index_sequence<kLess...>) {
  return {ForPieces{make_entries<kLess + 1>, guess<kLess + 1>, add_entries<kLess + 1>}...};
}

const ForPieces& code_for(const TableView& table) {
  static constexpr auto kList = list_for(std::make_index_sequence<Entries::kMaxPieces>());
  return kList[table.entries.pieces - 1];
}

// Gives the picks their true slots. Most are distant strings, whose likely slots are right.
void settle(const TableView& table, std::span<const std::uint32_t> picks, const Piece* entries,
            const std::uint64_t* hashes, std::uint32_t* slots) {
  // Each takes several cache lines, and much longer than an entry.
  constexpr std::size_t kAhead = kLookAhead / 4;
  const auto likely_entry = [&](std::size_t pick) {
    return table.entries.at(slots[picks[pick]] & table.buckets.id_mask());
  };
  for (std::size_t next = 0; next < picks.size() + kAhead; ++next) {
    if (next < picks.size() && Entries::is_distant(likely_entry(next)))
      fetch_start(Entries::distant_text(likely_entry(next)), 0);
    if (next < kAhead) continue;
    const std::uint32_t i = picks[next - kAhead];
    const Piece* entry = entries + i * table.entries.pieces;
    if (!table.entries.are_of_one_string(entry, likely_entry(next - kAhead)))
      slots[i] = *search(table, entry, hashes[i]);
  }
}

std::size_t look_up(TableView table, const StringHasher& hasher, std::span<const Text> texts,
                    std::size_t read_ahead, Piece* entries, std::uint64_t* hashes,
                    std::uint32_t* ids, std::uint32_t* absent) {
  const std::size_t size = texts.size();
  Block<Piece> digests;
  std::fill_n(&digests[size], kPadding / 2, Piece{});
  code_for(table).make(hasher, texts, read_ahead, entries, digests.data());
  Block<std::uint64_t> homes;
  hash_digests(hasher, digests.data(), size, table.buckets, hashes, homes.data());
  Block<std::uint32_t> equal_bits;
  std::uint32_t* slots = ids;
  code_for(table).guess_all(table, size, entries, hashes, homes.data(), slots, equal_bits.data());

  const hn::ScalableTag<std::uint32_t> d;
  std::size_t count = 0;
  const auto list = [&](auto at, auto mask) TALLYMARK_SIMD_LAMBDA {
    count += append_positions(d, at.offset, at.within(d, mask), absent + count);
  };
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto doubtful = hn::And(hn::Ne(at.load(d, equal_bits.data()), hn::Set(d, kAllEqual)),
                                  hn::Ne(at.load(d, slots), hn::Zero(d)));
    if (!hn::AllFalse(d, doubtful)) list(at, doubtful);
  });
  const std::span doubtful(absent, std::exchange(count, 0));
  settle(table, doubtful, entries, hashes, slots);
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto found = at.load(d, slots);
    at.store(hn::And(found, hn::Set(d, table.buckets.id_mask())), d, ids);
    list(at, hn::Eq(found, hn::Zero(d)));
  });
  return count;
}

std::size_t add(TableView table, Entries entries, std::span<const std::uint32_t> picks,
                std::uint32_t* ids, std::uint32_t* added) {
  return code_for(table).add(table, entries, picks, ids, added);
}

std::size_t place(TableView table, std::span<const PlacedKey> keys, std::size_t first_id,
                  std::size_t end, std::uint32_t* spilled) {
  const Buckets buckets = table.buckets;
  const std::uint64_t* hashes = table.entries.hashes + first_id;
  for (const PlacedKey key : keys) {
    fetch_to_write(buckets.at(key.place));
    __builtin_prefetch(hashes + key.id, 0, 2);
  }
  std::size_t count = 0;
  for (const PlacedKey key : keys) {
    std::size_t at = key.place;
    while (at < end && is_full(buckets.at(at))) ++at;
    if (at == end) {
      spilled[count++] = key.id;
    } else {
      *first_empty(buckets.at(at)) =
          (static_cast<std::uint32_t>(hashes[key.id]) & ~buckets.id_mask()) |
          static_cast<std::uint32_t>(first_id + key.id);
    }
  }
  return count;
}

const EntryKernels* entry_kernels() {
  static constexpr EntryKernels kTable{look_up, add, place};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {

constexpr Entries::Masks Entries::kFirstPieceMasks = [] {
  Masks masks{};
  for (std::size_t extent = 0; extent < masks.size(); ++extent) {
    const std::size_t bytes = extent >> 2;
    const std::size_t shift = extent & 3;
    const auto ones = [=](std::size_t from, std::size_t most) {
      const std::size_t count = std::min(bytes - std::min(bytes, from), most);
      return count == 0 ? 0 : UINT64_MAX >> 8 * (8 - count);
    };
    // Strings of bytes have the numbers below 128, and each wider unit half as many after those.
    const std::uint64_t number = 256 - (256 >> shift) + (bytes >> shift);
    masks[extent] = {ones(0, 8), ones(8, 7) | number << 56};
  }
  return masks;
}();

TALLYMARK_DISPATCH_PLAIN(EntryKernels, entry_kernels)

}  // namespace tallymark::cpu
#endif
