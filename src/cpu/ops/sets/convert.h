// Numbers or times in another type, where it has exactly their values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/key_type.h"
#include "cpu/ops/sets/marks.h"

namespace tallymark::cpu::sets {

class Converter {
 public:
  // The types are comparable.
  Converter(KeyType from, KeyType to);

  bool keeps_bits() const { return keeps_bits_; }

  // For at most a block. A value that the type lacks is marked foreign, and becomes anything.
  void convert(const std::byte* elements, std::size_t size, std::byte* out, Marks& marks) const;

 private:
  std::optional<__int128> rescaled(__int128 ticks) const;
  std::optional<std::int64_t> converted(std::int64_t time) const;

  KeyType from_;
  KeyType to_;
  bool keeps_bits_;
  // From one unit to the other or, if only one counts months, between days and the other.
  __int128 factor_ = 1;
  __int128 divisor_ = 1;
};

}  // namespace tallymark::cpu::sets
