// The set operations on numbers and times.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/sets.h"
#include "tallymark/sets.h"

namespace tallymark::cpu::sets {

enum class Combination : std::uint8_t { kIntersection, kUnion, kDifference };

SetValues combine(std::string_view function, Combination combination, const KeyColumn& a,
                  const KeyColumn& b, std::size_t threads);

}  // namespace tallymark::cpu::sets
