// From a task's elements to what they add, and where.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/bincount/block_table.h"
#include "cuda/bincount/job.h"

namespace tallymark::cuda {

struct Task {
  std::size_t begin;
  std::size_t end;
  std::size_t first_cell;
  std::size_t cells;
  std::size_t slab;
  bool is_flat;  // Whether a cell is the slab's first plus the value.
};

// The values that a flat task takes.
struct Window {
  std::uint64_t first;
  std::uint64_t size;
};

__device__ inline Window window_of(const Job& job, const Task& task) {
  const std::size_t first = task.first_cell - task.slab * job.slab_cells;
  return {first, least(task.cells, job.limit - least(job.limit, first))};
}

// Follows the cell of the value 0 from one element to the next, without dividing again.
class Origin {
 public:
  __device__ Origin(const Job& job, const Task& task, std::size_t position) : job_(job) {
    const std::size_t slab = task.is_flat ? task.slab : position / job.slab_size;
    slab_cell_ = slab * job.slab_cells - task.first_cell;
    if (task.is_flat) return;
    within_ = position - slab * job.slab_size;
    column_ = job.inner == 1 ? 0 : within_ % job.inner;
  }

  // Counts from the task's first cell, and wraps round below it.
  __device__ std::uint64_t cell_of(std::uint64_t value) const {
    return slab_cell_ + value * job_.inner + column_;
  }

  __device__ void advance() {
    if (++column_ == job_.inner) column_ = 0;
    if (++within_ < job_.slab_size) return;
    within_ = 0;
    slab_cell_ += job_.slab_cells;
  }

 private:
  const Job& job_;
  std::uint64_t slab_cell_;
  std::size_t within_ = 0;
  std::size_t column_ = 0;
};

template <unsigned kPieces>
__device__ Addend<kPieces> split_term(exact::Term term, const exact::Grid& grid) {
  // Only a zero lies below the grid.
  const auto above = static_cast<unsigned>(most(static_cast<int>(term.exponent - grid.scale), 0));
  constexpr auto kBits = static_cast<unsigned>(exact::kWideLimbBits);
  term.exponent = above % kBits;
  std::array<exact::Limb, 3> pieces{};
  exact::add_to_wide(pieces.data(), 0, term);
  Addend<kPieces> addend{above / kBits, {}};
  for (unsigned i = 0; i < kPieces; ++i) addend.pieces[i] = pieces[i];
  return addend;
}

template <unsigned kPieces>
__device__ Addend<kPieces> split_float(std::uint64_t bits, exact::FloatFormat format,
                                       const exact::Grid& grid) {
  if (const unsigned met = exact::infinities_in(bits, format); met != 0) {
    return {
        static_cast<unsigned>(grid.limbs),
        {(met & exact::kPlusInfinity) != 0 ? 1 : 0, (met & exact::kMinusInfinity) != 0 ? 1 : 0}};
  }
  return split_term<kPieces>(exact::float_term(bits, format), grid);
}

// The kinds of weight. Those that are common are compiled apart and for flat tasks alone, which
// leaves them a fraction of the instructions.

struct Ones {
  static constexpr bool kFlat = false;

  __device__ static Addend<1> split(std::uint64_t, const Addends&, const exact::Grid&) {
    return {0, {1}};
  }
};

struct AnyWeights {
  static constexpr bool kFlat = false;

  __device__ static Addend<3> split(std::uint64_t bits, const Addends& addends,
                                    const exact::Grid& grid) {
    if (addends.type == Addends::kFloats) return split_float<3>(bits, addends.float_format, grid);
    const bool is_signed = addends.format.kind == Kind::kSigned;
    const std::uint64_t sign = is_signed ? addends.format.sign_bit() : 0;
    return split_term<3>(
        exact::integer_term((least(bits, addends.format.max_key()) ^ sign) - sign, is_signed),
        grid);
  }
};

template <class Bits>
struct FlatFloats {
  static constexpr bool kFlat = true;
  static constexpr unsigned kPieces = sizeof(Bits) / 4 + 1;

  __device__ static Addend<kPieces> split(std::uint64_t bits, const Addends&,
                                          const exact::Grid& grid) {
    constexpr exact::FloatFormat kFormat =
        sizeof(Bits) == 4 ? exact::FloatFormat{23, 8} : exact::FloatFormat{52, 11};
    return split_float<kPieces>(static_cast<Bits>(bits), kFormat, grid);
  }
};

}  // namespace tallymark::cuda
