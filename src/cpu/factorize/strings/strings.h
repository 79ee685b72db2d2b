// The classes of equal strings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/strings.h"
#include "cpu/factorize/codes.h"

namespace tallymark::cpu {

enum class ClassOrder : std::uint8_t { kAscending, kFirstAppearance, kAny };

// There is at least one string. Missing ones are a class, which ascends last.
Classes classes_of(const StringSource& strings, ClassOrder order, std::size_t threads);

// Each one's place in ascending order. They are distinct.
Buffer<std::int64_t> rank_strings(std::span<const Text> texts, std::size_t threads);

}  // namespace tallymark::cpu
