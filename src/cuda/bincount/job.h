// What bincount's kernels know of a call. How wide a sum is depends on the weights, and the host
// must not wait to learn that. So each kernel works out the rest, from these and the Findings.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/element_format.h"
#include "core/exact_sum.h"
#include "cuda/source.h"

namespace tallymark::cuda {

// What kernels leave for later ones, or for the host. It starts as zeros.
struct Findings {
  enum Magnitude : std::uint8_t { kLargest, kNotSmallest, kNonFinite };

  Maxima<3> weights;  // Over the bits of finite, nonzero magnitudes; and a flag.
  std::uint64_t met_bad_value;
  std::uint64_t not_first_overflow;
};

// A cell of the table is the limbs of `grid` and then, if needed, a count for each infinity.
struct Cell {
  exact::Grid grid;
  unsigned words;
};

struct Addends {
  enum Type : std::uint8_t { kOnes, kIntegers, kFloats };

  Type type = kOnes;
  ElementFormat format{Kind::kUnsigned, 1};
  exact::FloatFormat float_format{};
  bool spare_limb = false;  // For the carries of more than one launch.

  // The grid ends at the largest weight's top bit. Most weights are near that, and so touch as few
  // limbs as they can.
  __host__ __device__ Cell cell_for(const Maxima<3>& weights) const {
    exact::Count begin = 0;
    exact::Count end = 8 * static_cast<exact::Count>(format.width);
    if (type == kFloats) {
      const std::uint64_t largest = weights.of[Findings::kLargest];
      const std::uint64_t smallest = largest == 0 ? 0 : ~weights.of[Findings::kNotSmallest];
      begin = exact::float_term(smallest, float_format).exponent;
      end = exact::float_term(largest, float_format).exponent + float_format.fraction_bits + 1;
    }
    const exact::Count limbs = (end - begin + exact::kWideLimbBits - 1) / exact::kWideLimbBits;
    const exact::Grid grid{type == kFloats ? end - limbs * exact::kWideLimbBits : 0,
                           exact::kWideLimbBits, limbs + (spare_limb ? 1 : 0)};
    return {grid,
            static_cast<unsigned>(grid.limbs) + (weights.of[Findings::kNonFinite] != 0 ? 2 : 0)};
  }

  Cell widest_cell() const {
    if (type != kFloats) return cell_for({});
    return cell_for({{float_format.infinity() - 1, ~std::uint64_t{1}, 1}});
  }
};

// The cells that the table holds at one time. Ordinary weights need only the first round.
struct Round {
  Cell cell;
  std::size_t first_cell;
  std::size_t cells;
};

// A slab is all that shares the indices before the axis. It is contiguous in x and in the result.
struct Job {
  Source x;
  Source weights;
  Addends addends;
  std::uint64_t ceiling;  // Makes any true bool 1.
  std::uint64_t limit;    // The bins, or fewer, so that no negative value is below it.
  std::size_t inner;
  std::size_t slab_size;
  std::size_t slab_cells;
  std::size_t cells;
  std::uint64_t* table;
  std::size_t table_words;
  Findings* findings;  // Null if there is nothing to find.
  bool raises;

  __device__ Round round(std::size_t number) const {
    const Cell cell =
        addends.cell_for(addends.type == Addends::kFloats ? findings->weights : Maxima<3>{});
    const std::size_t per_round = table_words / cell.words;
    const std::size_t first = least(number * per_round, cells);
    return {cell, first, least(per_round, cells - first)};
  }
};

}  // namespace tallymark::cuda
