// Handing out the slots of a counting sort.
#pragma once

#include <array>
#include <cstddef>

namespace tallymark::cpu {

// Calls store(i, cursors[part_of(i)]++) for each i in [begin, end). A store's address hangs on a
// load, so later loads may pass it and be done again. Taking a few slots first was three times
// faster for few parts.
template <class PartOf, class Cursor, class Store>
void for_each_slot(std::size_t begin, std::size_t end, const PartOf part_of, Cursor* cursors,
                   const Store store) {
  constexpr std::size_t kAtOnce = 8;
  for (; begin + kAtOnce <= end; begin += kAtOnce) {
    std::array<std::size_t, kAtOnce> slots;
    for (std::size_t i = 0; i < kAtOnce; ++i) slots[i] = part_of(begin + i);
    for (std::size_t& slot : slots) slot = cursors[slot]++;
    for (std::size_t i = 0; i < kAtOnce; ++i) store(begin + i, slots[i]);
  }
  for (; begin < end; ++begin) store(begin, cursors[part_of(begin)]++);
}

}  // namespace tallymark::cpu
