// Cells that hold a sum beside its count, so that one addition of vectors serves both.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/element_format.h"
#include "core/exact_sum.h"
#include "cpu/accumulate/kernels/cells.h"
#include "cpu/accumulate/means/kernels/quotients.h"

namespace tallymark::cpu {

// For integers of at most 32 bits, and floats that one limb suits: the sum, and the count. The
// upper half of that counts the values that were rounded to the grid.
using CountedWord = std::array<std::uint64_t, 2>;

// For the others: a grid's two limbs, the count, and how many values were rounded to
// the grid. A value that is too large for it, or not finite, spoils the count.
using CountedLimbs = std::array<std::uint64_t, 4>;

// A cell takes fewer than 2^kMaxCountBits values.
inline constexpr int kMaxCountBits = 30;

// With any more, a sum of two limbs might not fit two doubles.
inline constexpr exact::Count kMaxCountedLimbBits = 42;

inline constexpr exact::Grid kIntegerGrid{0, 32, 2};

// The grid is kIntegerGrid for integers. For floats it suits anchors.
struct CountedKernels {
  static const CountedKernels& get();

  // Returns whether any value was too large, or not finite, which spoils the table.
  bool (*add_to_words)(CountedWord* table, Places places, const Addends& addends,
                       ElementFormat values, exact::Grid grid);
  void (*add_to_limbs)(CountedLimbs* table, Places places, const Addends& addends,
                       ElementFormat values, exact::Grid grid);

  // Each reads at most a block of cells, in whole vectors.
  void (*estimate_words)(const CountedWord* cells, std::size_t size, exact::Grid grid,
                         Estimates& sums);
  void (*estimate_limbs)(const CountedLimbs* cells, std::size_t size, exact::Grid grid,
                         Estimates& sums);
};

}  // namespace tallymark::cpu
