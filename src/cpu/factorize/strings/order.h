// Strings are ordered by their units, with missing ones last.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/strings.h"
#include "cpu/factorize/strings/hasher.h"

namespace tallymark::cpu {

// The first unit from `depth` on, up to `limit`, in which they differ or one ends.
inline std::size_t common_units(Text a, Text b, std::size_t depth, std::size_t limit) {
  limit = std::min({limit, a.units(), b.units()});
  if (const unsigned shift = a.unit_shift(); shift == b.unit_shift()) {
    for (const std::size_t step = 8U >> shift; depth + step <= limit; depth += step) {
      const std::uint64_t difference = word_at<std::uint64_t>(a.data + (depth << shift)) ^
                                       word_at<std::uint64_t>(b.data + (depth << shift));
      if (difference != 0)
        return depth + (static_cast<unsigned>(std::countr_zero(difference)) / 8 >> shift);
    }
  }
  while (depth < limit && a.unit(depth) == b.unit(depth)) ++depth;
  return depth;
}

// They agree up to `depth`.
inline bool precedes(Text a, Text b, std::size_t depth = 0) {
  if (a.is_missing() || b.is_missing()) return !a.is_missing();
  depth = common_units(a, b, depth, SIZE_MAX);
  return depth < b.units() && (depth >= a.units() || a.unit(depth) < b.unit(depth));
}

}  // namespace tallymark::cpu
