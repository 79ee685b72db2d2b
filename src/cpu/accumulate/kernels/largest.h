#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/accumulate/kernels/cells.h"

namespace tallymark::cpu {

// A number of 16 bytes that, as a payload, is aligned to only 8.
struct WideKey {
  std::uint64_t low;
  std::uint64_t high;

  friend bool operator<(WideKey a, WideKey b) {
    return a.high <= b.high && (a.high < b.high || a.low < b.low);
  }
};

struct LargestKernels {
  static const LargestKernels& get();

  // Raises each element's cell to its payload. Both are unsigned, of 4, 8 or 16 bytes.
  void (*raise)(void* table, std::size_t width, Places places, const Addends& addends);
};

}  // namespace tallymark::cpu
