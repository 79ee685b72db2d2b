// Strings as entries of one size, and the search for those in a table's buckets.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/strings.h"
#include "cpu/factorize/strings/hasher.h"
#include "cpu/keyset/regions.h"

namespace tallymark::cpu {

// An entry is 1 to kMaxPieces pieces, so that no branch depends on a length. The last byte of the
// first piece tells the string's extent, and the others hold the string. One that is too long is
// "distant": its first piece has its address and extent, and the rest are zeros.
struct Entries {
  // Beyond two cache lines, following an address costs little beside the comparison.
  static constexpr std::size_t kMaxPieces = 8;
  static_assert(kMaxPieces <= StringHasher::kSecrets);
  static constexpr std::uint64_t kDistant = std::uint64_t{0xFF} << 56;

  // By extent: ones for the string's bytes in a first piece, and then its last byte.
  using Masks = std::array<Piece, 4 * kMaxPieces * Piece::kBytes>;
  static const Masks kFirstPieceMasks;

  Piece* data;
  std::uint64_t* hashes;
  std::size_t pieces;

  static std::size_t pieces_for(Text text) { return text.bytes() / Piece::kBytes + 1; }
  static bool is_distant(const Piece* entry) { return entry->high >= kDistant; }
  static Text distant_text(const Piece* entry) {
    return {std::bit_cast<const std::byte*>(entry->low), entry->high ^ kDistant};
  }

  Piece* at(std::size_t i) const { return data + i * pieces; }
  Entries from(std::size_t i) const { return {at(i), hashes + i, pieces}; }

  void set(std::size_t i, Entries other, std::size_t j) const {
    for (std::size_t piece = 0; piece < pieces; ++piece) at(i)[piece] = other.at(j)[piece];
    hashes[i] = other.hashes[j];
  }

  [[gnu::always_inline]] bool are_of_one_string(const Piece* a, const Piece* b) const {
    if (is_distant(a)) return a->high == b->high && are_equal(distant_text(a), distant_text(b));
    std::uint64_t difference = 0;
    for (std::size_t piece = 0; piece < pieces; ++piece)
      difference |= (a[piece].low ^ b[piece].low) | (a[piece].high ^ b[piece].high);
    return difference == 0;
  }
};

// A slot is zero, or has an entry's id below its tag, the rest of its hash's low half. A bucket
// fills from its first slot, and overflows into the next bucket.
struct Buckets {
  static constexpr std::size_t kSlots = 8;
  // On average. About one entry in a hundred then overflows.
  static constexpr std::size_t kMaxEntries = kSlots / 2;

  static constexpr std::uint32_t kInUse = 1U << 31;  // Every hash has this bit.

  std::uint32_t* slots;
  int bits;  // Of their number, and at least 1.

  std::size_t count() const { return std::size_t{1} << bits; }
  std::size_t home_of(std::uint64_t hash) const { return hash >> (64 - bits); }
  std::uint32_t* at(std::size_t bucket) const { return slots + bucket * kSlots; }
  std::uint32_t id_mask() const { return static_cast<std::uint32_t>(count() * kMaxEntries - 1); }
};

struct TableView {
  Buckets buckets;
  Entries entries;  // By id. There is a first even in an empty table.
  std::size_t size;
};

// Each takes at most a block. The arrays that `look_up` writes, but for the entries, are Blocks.
struct EntryKernels {
  static const EntryKernels& get();

  // Makes the entries of strings that are padded, and writes the ids of those that the table has.
  // Lists the others in `absent`, and returns their number. It fetches what lies `read_ahead` bytes
  // after each string.
  std::size_t (*look_up)(TableView table, const StringHasher& hasher, std::span<const Text> texts,
                         std::size_t read_ahead, Piece* entries, std::uint64_t* hashes,
                         std::uint32_t* ids, std::uint32_t* absent);

  // Writes an id for each pick, and adds those that are new to the table, but for its size. Lists
  // those in `added`, and returns their number.
  std::size_t (*add)(TableView table, Entries entries, std::span<const std::uint32_t> picks,
                     std::uint32_t* ids, std::uint32_t* added);

  // Gives slots to entries that have none, each from the bucket of its place on. Lists those that
  // reach the bucket `end` in `spilled`, and returns their number.
  std::size_t (*place)(TableView table, std::span<const PlacedKey> keys, std::size_t first_id,
                       std::size_t end, std::uint32_t* spilled);
};

}  // namespace tallymark::cpu
