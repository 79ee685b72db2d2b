// What each SIMT thread of bincount does. Launches take only scalars and raw pointers.
#pragma once

#include "kernel_operator.h"
#include "simt_api/asc_simt.h"

#define TALLYMARK_INLINE __aicore__ inline
#include "core/exact_sum.h"
#include "tallymark/ascend/sizes.h"
#include "tallymark/ascend/tiling_data.h"

namespace tallymark::ascend {

inline constexpr uint32_t kThreads = 1024;  // The language's default launch bound.

// A cell in the unified buffer and in global memory. Only the latter has 64-bit atomics, so a local
// limb is two unsigned words.
template <BinCells kCells>
struct CellTypes {
  using Local = uint32_t;
  using Total = int64_t;
};
template <>
struct CellTypes<BinCells::kCount> {
  using Local = int32_t;
  using Total = int64_t;
};
template <>
struct CellTypes<BinCells::kFloat> {
  using Local = float;
  using Total = float;
};

__aicore__ inline void add_to_limb(__gm__ int64_t* limbs, uint64_t index, int64_t piece) {
  asc_atomic_add(limbs + index, piece);
}

// The thread whose addition wraps the low word sees that in the old value, and carries.
__aicore__ inline void add_to_limb(__ubuf__ uint32_t* words, uint64_t index, int64_t piece) {
  const auto low = static_cast<uint32_t>(piece);
  const uint32_t carry = asc_atomic_add(words + 2 * index, low) > ~low ? 1 : 0;
  const uint32_t high = static_cast<uint32_t>(piece >> 32) + carry;
  if (high != 0) asc_atomic_add(words + 2 * index + 1, high);
}

// How weights of one type become limbs. The cell after the limbs of float weights tallies +inf in
// its low word and -inf in its high word.
struct WeightFormat {
  NumberKind kind;
  uint8_t bytes;
  uint8_t fraction_bits;
  uint32_t limbs;

  __aicore__ bool is_float() const { return kind == NumberKind::kFloat; }
  __aicore__ exact::FloatFormat floats() const {
    return {fraction_bits, 8 * bytes - 1 - fraction_bits};
  }
  __aicore__ exact::Grid grid() const {
    return {is_float() ? floats().min_exponent() : 0, exact::kWideLimbBits, limbs};
  }

  __aicore__ exact::Word read(__gm__ const uint8_t* weights, uint32_t index) const {
    if (bytes == 1) return weights[index];
    if (bytes == 2) return reinterpret_cast<__gm__ const uint16_t*>(weights)[index];
    if (bytes == 4) return reinterpret_cast<__gm__ const uint32_t*>(weights)[index];
    return reinterpret_cast<__gm__ const uint64_t*>(weights)[index];
  }

  __aicore__ exact::Term term_of(exact::Word bits) const {
    if (is_float()) return exact::float_term(bits, floats());
    if (kind == NumberKind::kBool) return exact::integer_term(bits != 0 ? 1 : 0, false);
    const exact::Word sign = kind == NumberKind::kSigned ? exact::Word{1} << (8 * bytes - 1) : 0;
    return exact::integer_term((bits ^ sign) - sign, sign != 0);
  }

  template <class Pointer>
  __aicore__ void add(Pointer cells, uint64_t first_cell, exact::Word bits) const {
    if (const unsigned met = is_float() ? exact::infinities_in(bits, floats()) : 0; met != 0) {
      add_to_limb(cells, first_cell + limbs,
                  ((met & exact::kPlusInfinity) != 0 ? 1 : 0) +
                      ((met & exact::kMinusInfinity) != 0 ? int64_t{1} << 32 : 0));
      return;
    }
    const exact::Term term = term_of(bits);
    const exact::Grid places = grid();
    const exact::Count lowest = (term.exponent - places.scale) / places.limb_bits;
    // A 64-bit magnitude reaches into three limbs at most.
    for (exact::Count limb = lowest; limb < lesser(lowest + 3, places.limbs); ++limb) {
      const exact::Limb piece =
          exact::piece_of(term, places.scale + limb * places.limb_bits, places.limb_bits);
      if (piece != 0) add_to_limb(cells, first_cell + static_cast<uint64_t>(limb), piece);
    }
  }

  __aicore__ exact::Term total_of(__ubuf__ const int64_t* cells) const {
    exact::Limb copy[exact::kMaxWideLimbs] = {};
    for (uint32_t limb = 0; limb < limbs; ++limb) copy[limb] = cells[limb];
    return exact::total_of(copy, grid());
  }

  __aicore__ unsigned infinities_of(__ubuf__ const int64_t* cells) const {
    const int64_t tally = is_float() ? cells[limbs] : 0;
    return (static_cast<uint32_t>(tally) != 0 ? exact::kPlusInfinity : 0) |
           (tally >> 32 != 0 ? exact::kMinusInfinity : 0);
  }
};

// `cells` are those of `bins` bins from `first_bin` on. Read as unsigned, a negative value lies
// past every bin, so one comparison drops both sides.
template <BinCells kCells, class Pointer>
__simt_vf__ __aicore__ LAUNCH_BOUND(kThreads) inline void add_values(
    Pointer cells, __gm__ const uint32_t* values, __gm__ const uint8_t* weights, uint32_t begin,
    uint32_t end, uint32_t first_bin, uint32_t bins, NumberKind kind, uint8_t bytes,
    uint8_t fraction_bits, uint32_t limbs, uint32_t cells_per_bin) {
  const WeightFormat format{kind, bytes, fraction_bits, limbs};
  for (uint32_t index = begin + threadIdx.x; index < end; index += kThreads) {
    const uint32_t bin = values[index] - first_bin;
    if (bin >= bins) continue;
    if constexpr (kCells == BinCells::kLimbs) {
      format.add(cells, uint64_t{bin} * cells_per_bin, format.read(weights, index));
    } else if constexpr (kCells == BinCells::kFloat) {
      asc_atomic_add(cells + bin, reinterpret_cast<__gm__ const float*>(weights)[index]);
    } else {
      asc_atomic_add(cells + bin, decltype(+*cells){1});
    }
  }
}

template <class Total, class Local>
__simt_vf__ __aicore__ LAUNCH_BOUND(kThreads) inline void flush_table(__gm__ Total* totals,
                                                                      __ubuf__ Local* table,
                                                                      uint32_t cells) {
  for (uint64_t cell = threadIdx.x; cell < cells; cell += kThreads) {
    Total sum = 0;
    if constexpr (AscendC::IsSameType<Local, uint32_t>::value) {
      sum = static_cast<Total>(uint64_t{table[2 * cell + 1]} << 32 | table[2 * cell]);
    } else {
      sum = table[cell];
    }
    if (sum != 0) asc_atomic_add(totals + cell, sum);
  }
}

// A count is rounded as one limb of unsigned weights. A result is one or two words.
__simt_vf__ __aicore__ LAUNCH_BOUND(kThreads) inline void round_bins(
    __ubuf__ uint32_t* results, __ubuf__ uint32_t* overflows, __ubuf__ const int64_t* totals,
    uint32_t first_bin, uint32_t bins, NumberKind kind, uint8_t bytes, uint8_t fraction_bits,
    uint32_t limbs, NumberKind result_kind, uint8_t result_bytes) {
  constexpr exact::FloatFormat kFloat32{23, 8};
  const WeightFormat format{kind, bytes, fraction_bits, limbs};
  const uint32_t words = result_bytes / 4U;
  for (uint64_t bin = threadIdx.x; bin < bins; bin += kThreads) {
    __ubuf__ const int64_t* cells = totals + bin * (format.is_float() ? limbs + 1 : limbs);
    const exact::Term total = format.total_of(cells);
    exact::Word result = 0;
    if (const unsigned met = format.infinities_of(cells); met != 0) {
      result = exact::non_finite_float(met, kFloat32);
    } else if (result_kind == NumberKind::kFloat) {
      result = exact::round_to_float(total, kFloat32);
    } else if (exact::excess_over_integer(total, exact::Count{8} * result_bytes) == 0) {
      result = exact::to_integer(total);
    } else {
      overflows[threadIdx.x] =
          lesser(overflows[threadIdx.x], first_bin + static_cast<uint32_t>(bin));
    }
    for (uint32_t word = 0; word < words; ++word) {
      results[bin * words + word] = static_cast<uint32_t>(result >> (32 * word));
    }
  }
}

__simt_vf__ __aicore__ LAUNCH_BOUND(1) inline void move_least_to_front(__ubuf__ uint32_t* slots) {
  for (uint32_t slot = 1; slot < kThreads; ++slot) slots[0] = lesser(slots[0], slots[slot]);
}

}  // namespace tallymark::ascend
