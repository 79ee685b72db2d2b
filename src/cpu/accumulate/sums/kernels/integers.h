// Additions of integer weights to a table.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/element_format.h"
#include "cpu/accumulate/kernels/cells.h"

namespace tallymark::cpu {

using Int128 = __int128;

struct IntegerSumKernels {
  static const IntegerSumKernels& get();

  // To signed totals of 8 or 16 bytes, which must not overflow.
  void (*add)(void* table, std::size_t width, Places places, const Addends& addends,
              ElementFormat weights);

  // Whether 8-byte weights all lie in [-2^bits, 2^bits), for `bits` up to 62.
  bool (*are_within)(const std::byte* weights, std::size_t size, ElementFormat format, int bits);

  // To signed totals of 4 or 8 bytes. Lists the cells that overflow, and returns their number.
  std::size_t (*add_checked)(void* table, std::size_t width, Places places, const Addends& addends,
                             ElementFormat weights, std::uint32_t* overflowed);
};

}  // namespace tallymark::cpu
