// A string as one key: itself if it is short, and otherwise a hash.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/strings.h"
#include "cpu/factorize/strings/hasher.h"
#include "cpu/keys/key_reader.h"

namespace tallymark::cpu {

// Up to seven units below 256 lie above their number, so such keys order as their strings do, with
// that of a missing one last. Any other string's key has kHashed set.
class StringKeys : public KeySource<std::uint64_t> {
 public:
  static constexpr std::uint64_t kHashed = 8;

  // Tests make strings collide by keeping few bits of the hash.
  StringKeys(const StringSource& strings, std::uint64_t hash_mask)
      : strings_(strings), hasher_(hash_mask) {}

  void read(std::size_t begin, std::size_t count, std::uint64_t* keys) const override;
  void gather(std::span<const std::size_t> positions, std::uint64_t* keys) const override;

  // For a block of any texts, as they are: one of four-byte units always gets a hash.
  void keys_of(std::span<const Text> texts, bool padded, std::uint64_t* keys) const;

  // Whether any key so far was a hash.
  bool met_hashes() const { return met_hashes_; }

 private:
  template <bool kPadded>
  void make(std::span<const Text> texts, std::uint64_t* keys) const;

  const StringSource& strings_;
  StringHasher hasher_;
  mutable std::atomic<bool> met_hashes_ = false;
};

}  // namespace tallymark::cpu
