// A witness is one string of a class, with which the others are compared.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/strings.h"
#include "cpu/factorize/strings/keys.h"
#include "cpu/runtime/memory.h"

namespace tallymark::cpu {

// Entries of one size, by id. A string that fits is copied in, so that comparing takes one cache
// miss. Of any other an entry has the head and the address.
class Witnesses {
 public:
  static constexpr std::size_t kMinEntryBytes = 32;

  // Enough for most of these strings.
  static std::size_t entry_bytes_for(const StringSource& strings);

  // An entry takes at most `entry_bytes`, if that is above the least. Only a `shared` table takes
  // several threads at once.
  Witnesses(std::size_t entry_bytes, bool shared);

  std::size_t entry_bytes() const { return entry_words_ * sizeof(std::uint64_t); }

  // While no thread compares.
  void grow(std::size_t ids, std::size_t threads);

  // Whether the long strings of a block, which have been listed, equal the witnesses of their ids.
  // One whose id has none becomes that.
  bool agree(const TextBlock& block, const std::uint32_t* ids);

  // Once no thread compares. Equal strings give the same extent in tables with the same entries.
  std::optional<Text> at(std::size_t id) const;

 private:
  template <bool kPadded>
  bool agree_on(const TextBlock& block, const std::uint32_t* ids);
  std::uint64_t enter(std::uint64_t* entry, Text text) const;
  bool fits(Text text) const { return sizeof(std::uint64_t) + text.bytes() <= entry_bytes(); }

  std::size_t entry_words_;
  bool shared_;
  std::size_t ids_ = 0;
  Scratch<std::uint64_t> storage_;
  std::uint64_t* entries_ = nullptr;
};

}  // namespace tallymark::cpu
