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

  // Enough for most of these strings that fit within the limit, and at least kMinEntryBytes.
  static std::size_t entry_bytes_for(const StringSource& strings, std::size_t limit);

  explicit Witnesses(std::size_t entry_bytes);

  std::size_t entry_bytes() const { return entry_words_ * sizeof(std::uint64_t); }

  // Memory is touched only as the ids in use extend, within what has been reserved. Neither may
  // grow while another thread compares.
  void reserve(std::size_t ids);
  void extend(std::size_t ids, std::size_t threads);

  // Whether the long strings of a block, which have been listed, equal the witnesses of their ids.
  // One whose id has none becomes that. If `shared`, other threads may bring the same ids.
  bool agree(const TextBlock& block, const std::uint32_t* ids, bool shared);

  // Once no thread compares. Equal strings give the same extent in tables with the same entries.
  std::optional<Text> at(std::size_t id) const;

 private:
  template <bool kPadded>
  bool agree_on(const TextBlock& block, const std::uint32_t* ids, bool shared);
  std::uint64_t enter(std::uint64_t* entry, Text text, bool shared) const;
  bool fits(Text text) const { return sizeof(std::uint64_t) + text.bytes() <= entry_bytes(); }

  std::size_t entry_words_;
  std::size_t ids_ = 0;
  Scratch<std::uint64_t> storage_;
  std::uint64_t* entries_ = nullptr;
};

}  // namespace tallymark::cpu
