// The types of keys: which compare with each other, and which holds the values of two.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/element_format.h"
#include "tallymark/sets.h"

namespace tallymark {

struct KeyType {
  DType dtype;
  TimeUnit unit{};
  bool is_text = false;  // For strings, which are otherwise bytes.

  bool operator==(const KeyType&) const = default;
  ElementFormat format() const { return format_of(dtype); }
};

// As NumPy names it, or "str" or "bytes".
std::string name_of(KeyType type);

bool are_comparable(KeyType a, KeyType b);

// Whether every value of the number type `narrow` is one of `wide`.
bool holds(DType wide, DType narrow);

// The narrowest number type that holds both, with integers before floats.
std::optional<DType> holder_of(DType a, DType b);

// Years and months have no one length.
constexpr bool counts_months(TimeUnit unit) {
  return unit.base == TimeBase::kYear || unit.base == TimeBase::kMonth;
}

// In months, or else in attoseconds. The unit is known.
__int128 tick_length(TimeUnit unit);

__int128 common_divisor(__int128 a, __int128 b);

// The longest unit in which both are whole.
TimeUnit common_unit(TimeUnit a, TimeUnit b);

}  // namespace tallymark
