// Which form a set of keys takes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cpu/runtime/machine.h"

namespace tallymark::cpu {

enum class SetForm : std::uint8_t {
  kFew,     // Compared one by one.
  kBitmap,  // Only that, which tells no positions.
  kDirect,  // An id for each key of their span.
  kHash,
  kSorted,  // For keys that a hash table cannot take.
};

struct SetUse {
  std::optional<std::size_t> lookups{};  // Unknown for a set that is kept, and so must be small.
  bool needs_positions = true;
  std::optional<SetForm> imposed{};  // By a test, for keys that can take it.
};

struct SetPlan {
  SetForm form;
  bool has_bitmap = false;
  std::size_t slots = 0;
};

// There are `size` keys of `key_bytes`, and the largest is `reach` above the smallest.
SetPlan plan_set(std::size_t size, std::size_t key_bytes, std::uint64_t reach, const SetUse& use,
                 const Machine& machine);

}  // namespace tallymark::cpu
