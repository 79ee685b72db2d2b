#include "cpu/accumulate/sums/kernels/rounding.h"

#include <algorithm>
#include <array>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/accumulate/sums/kernels/rounding.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/means/kernels/exact-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using exact::Limb;
// Wider vectors would spend their gain on sorting the parts of each sum into lanes.
using Doubles = hn::CappedTag<double, 4>;
using Floats = hn::Rebind<float, Doubles>;
using Vector = hn::Vec<Doubles>;

// To sum + error, where `sum` is the double nearest to that.
HWY_INLINE hn::Vec<Floats> nearest_float(Vector sum, Vector error) {
  return hn::DemoteTo(Floats(), rounded_to_odd(sum, error));
}

// Returns whether all sums are right. Limbs below 2^51 convert exactly, and then adding two is the
// only rounding.
template <std::size_t kLimbs, class Float>
bool try_round(const Limb* sums, std::size_t size, exact::Grid grid, Float* results) {
  const Doubles d;
  const hn::RebindToSigned<Doubles> di;
  auto limb_bits = hn::Zero(di);
  const auto value_of = [&](auto limb, exact::Count unit_exponent) TALLYMARK_SIMD_LAMBDA {
    const auto anchor = hn::Set(d, anchor_for(unit_exponent));
    limb_bits = hn::Or(limb_bits, hn::Add(limb, hn::Set(di, Limb{1} << 51)));
    return hn::Sub(hn::BitCast(d, hn::Add(limb, hn::BitCast(di, anchor))), anchor);
  };
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    Vector total;
    Vector error = hn::Zero(d);
    if constexpr (kLimbs == 1) {
      total = value_of(at.load(di, sums), grid.scale);
    } else {
      const Limb* from = sums + 2 * at.offset;
      const bool whole = at.lanes == hn::Lanes(d);
      const std::size_t first = HWY_MIN(2 * at.lanes, hn::Lanes(d));
      const auto a = whole ? hn::LoadU(di, from) : hn::LoadN(di, from, first);
      const auto b =
          whole ? hn::LoadU(di, from + first) : hn::LoadN(di, from + first, 2 * at.lanes - first);
      total = value_of(hn::ConcatEven(di, b, a), grid.scale);
      error = two_sum(total, value_of(hn::ConcatOdd(di, b, a), grid.scale + grid.limb_bits));
    }
    if constexpr (sizeof(Float) == 8) {
      at.store(total, d, results);
    } else {
      at.store(nearest_float(total, error), Floats(), results);
    }
  });
  return hn::AllTrue(di, hn::Eq(hn::ShiftRight<52>(limb_bits), hn::Zero(di)));
}

template <std::size_t kLimbs, class Float>
void round_to(const Limb* sums, std::size_t size, exact::Grid grid, std::byte* results) {
  if (try_round<kLimbs>(sums, size, grid, reinterpret_cast<Float*>(results))) return;
  // The compiler vectorises the core's arithmetic.
  constexpr auto kFormat = format_of(sizeof(Float) == 8 ? DType::kFloat64 : DType::kFloat32);
  auto* HWY_RESTRICT bits = reinterpret_cast<hwy::MakeUnsigned<Float>*>(results);
  for (std::size_t i = 0; i < size; ++i) {
    const exact::Term total = kLimbs == 1 ? exact::total_of_one(sums[i], grid.scale)
                                          : exact::total_of_two(sums[2 * i], sums[2 * i + 1], grid);
    bits[i] =
        static_cast<hwy::MakeUnsigned<Float>>(exact::round_to_float(total, kFormat.float_format()));
  }
}

void round_limbs(const Limb* sums, std::size_t size, exact::Grid grid, ElementFormat format,
                 std::byte* results) {
  if (format.width == 8)
    return (grid.limbs == 1 ? round_to<1, double> : round_to<2, double>)(sums, size, grid, results);
  (grid.limbs == 1 ? round_to<1, float> : round_to<2, float>)(sums, size, grid, results);
}

// Loads a pair of doubles from each of a vector's worth of cascades, with no shuffle across blocks.
template <class D>
HWY_INLINE void load_pairs(D d, const double* pairs, Vector& firsts, Vector& seconds) {
  const auto blocks = [&](const double* pair) TALLYMARK_SIMD_LAMBDA {
    if constexpr (hn::MaxLanes(D()) == 2) {
      return hn::LoadU(d, pair);
    } else {
      return hn::Combine(d, hn::LoadU(hn::Half<D>(), pair + 8), hn::LoadU(hn::Half<D>(), pair));
    }
  };
  firsts = hn::InterleaveLower(d, blocks(pairs), blocks(pairs + 4));
  seconds = hn::InterleaveUpper(d, blocks(pairs), blocks(pairs + 4));
}

// Two more exact additions leave the true sum as high + error + rest, where `high` is the double
// nearest to high + error, and |rest| <= doubt. With no doubt, that is the proof. Otherwise:
//  - A double is right if |error| + doubt is below half the smaller gap beside `high`. That half is
//    a double or rounds to zero, so rounding the left side cannot carry it past.
//  - A float is right if both ends of an interval around the true sum round to it. The interval's
//    radius has a margin for the rounding of its own ends.
// Any overflow on the way gives a NaN, which fails these tests, or a result that is not finite.
template <class Float>
std::size_t round_cascades_to(const Cascade* sums, std::size_t size, Float* results,
                              std::uint32_t* unproved) {
  const Doubles d;
  std::array<Cascade, hn::MaxLanes(d)> tail;
  std::copy(sums + size / tail.size() * tail.size(), sums + size, tail.begin());
  std::size_t count = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const Cascade* from = at.lanes == hn::Lanes(d) ? sums + at.offset : tail.data();
    Vector high, low, pending, slack;  // NOLINT(readability-isolate-declaration)
    load_pairs(d, reinterpret_cast<const double*>(from), high, low);
    load_pairs(d, reinterpret_cast<const double*>(from) + 2, pending, slack);
    const auto finite = hn::IsFinite(high);
    const Vector lost = hn::Add(slack, hn::Abs(two_sum(low, pending)));
    const Vector doubt = hn::IfThenElseZero(finite, hn::Add(lost, lost));
    const Vector error = hn::IfThenElseZero(finite, two_sum(high, hn::IfThenElseZero(finite, low)));
    // The same NaN as the other arithmetics give.
    high =
        hn::IfThenElse(hn::IsNaN(high), hn::Set(d, std::numeric_limits<double>::quiet_NaN()), high);
    const Vector reach = hn::Add(hn::Abs(error), doubt);
    auto proved = hn::And(hn::Eq(doubt, hn::Zero(d)), hn::IsFinite(error));
    if constexpr (sizeof(Float) == 8) {
      const Vector below = hn::Mul(high, hn::Set(d, 1 - 0x1p-53));
      const Vector half_gap = hn::Mul(hn::And(below, hn::Inf(d)), hn::Set(d, 0x1p-53));
      proved = hn::Or(proved, hn::Lt(reach, half_gap));
      at.store(high, d, results);
    } else {
      const Vector radius = hn::MulAdd(hn::Abs(high), hn::Set(d, 0x1p-51), hn::Add(reach, reach));
      const auto rounded = [&](Vector end) TALLYMARK_SIMD_LAMBDA {
        return hn::BitCast(hn::RebindToSigned<Doubles>(),
                           hn::PromoteTo(d, hn::DemoteTo(Floats(), end)));
      };
      const auto agree = hn::Eq(rounded(hn::Sub(high, radius)), rounded(hn::Add(high, radius)));
      proved = hn::Or(proved, hn::And(hn::RebindMask(d, agree), hn::IsFinite(radius)));
      at.store(nearest_float(high, error), Floats(), results);
    }
    if (!hn::AllTrue(d, proved))
      count += append_positions(d, at.offset, hn::Not(proved), unproved + count);
  });
  return count;
}

std::size_t round_cascades(const Cascade* sums, std::size_t size, ElementFormat format,
                           std::byte* results, std::uint32_t* unproved) {
  if (format.width == 8)
    return round_cascades_to(sums, size, reinterpret_cast<double*>(results), unproved);
  return round_cascades_to(sums, size, reinterpret_cast<float*>(results), unproved);
}

const RoundingKernels* rounding_kernels() {
  static constexpr RoundingKernels kTable{round_limbs, round_cascades};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(RoundingKernels, rounding_kernels)
}
#endif
