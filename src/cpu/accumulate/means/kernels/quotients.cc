#include "cpu/accumulate/means/kernels/quotients.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/accumulate/means/kernels/quotients.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/means/kernels/results-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

// The quotient of a double by a smaller count is a tie between narrower floats only if it is exact.
// So its own rounding does no harm.
constexpr double kMaxPlainCount = 0x1p28;

template <class Float>
std::size_t round_to(const Estimates& sums, std::size_t size, bool divides, std::byte* results,
                     std::uint32_t* unproved) {
  const Doubles d;
  const auto store = [&](auto at, Vector result) TALLYMARK_SIMD_LAMBDA {
    auto* to = reinterpret_cast<Float*>(results);
    if constexpr (sizeof(Float) == 8) {
      at.store(with_one_nan(result), d, to);
    } else {
      store_bits(at, rounded_bits<Float>(with_one_nan(hn::DemoteTo(HalfFloats(), result))), to);
    }
  };
  std::size_t found = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const Vector high = at.load(d, sums.high.data());
    const Vector low = at.load(d, sums.low.data());
    const Vector doubt = at.load(d, sums.doubt.data());
    const Vector count = divides ? at.load_or(hn::Set(d, 1), d, sums.count.data()) : hn::Zero(d);
    const auto certain = hn::Eq(doubt, hn::Zero(d));
    const auto ordinary = hn::Lt(hn::Abs(high), hn::Set(d, kHugeSum));
    const auto plain = hn::And(hn::And(certain, hn::Eq(low, hn::Zero(d))),
                               hn::Lt(count, hn::Set(d, kMaxPlainCount)));
    if (sizeof(Float) < 8 && hn::AllTrue(d, plain))
      return store(at, nearest<Float>(divides ? hn::Div(high, count) : high));
    Vector result = result_of<Float>(high, low, count, divides);
    if (!hn::AllTrue(d, hn::And(certain, ordinary))) {
      const auto agree = ends_agree<Float>(high, low, doubt, count, divides);
      const auto infinite = hn::Not(hn::IsFinite(high));
      const auto proved = hn::Or(hn::And(ordinary, hn::Or(certain, agree)),
                                 sizeof(Float) == 8 ? hn::And(infinite, certain) : infinite);
      found += append_positions(d, at.offset, hn::Not(proved), unproved + found);
      result = hn::IfThenElse(infinite, high, result);
    }
    store(at, result);
  });
  return found;
}

template <class Float>
void round_exact_to(const Estimates& sums, std::size_t size, bool divides, Float* results) {
  const Doubles d;
  const auto value_at = [&](std::size_t i) TALLYMARK_SIMD_LAMBDA {
    const Vector sum = hn::Load(d, &sums.high[i]);
    return divides ? hn::Div(sum, hn::Load(d, &sums.count[i])) : sum;
  };
  if constexpr (sizeof(Float) == 8) {
    for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      at.store(with_one_nan(value_at(at.offset)), d, results);
    });
  } else {
    for_each_vector(hn::Twice<HalfFloats>(), size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      store_bits(at, bits_for<Float>(value_at(at.offset), value_at(at.offset + hn::Lanes(d))),
                 results);
    });
  }
}

std::size_t round_quotients(const Estimates& sums, std::size_t size, Quotient quotient,
                            std::byte* results, std::uint32_t* unproved) {
  return visit_float(quotient.result, [&]<class Float>(Float*) HWY_ATTR {
    return round_to<Float>(sums, size, quotient.divides, results, unproved);
  });
}

void round_exact(const Estimates& sums, std::size_t size, Quotient quotient, std::byte* results) {
  visit_float(quotient.result, [&]<class Float>(Float*) HWY_ATTR {
    round_exact_to(sums, size, quotient.divides, reinterpret_cast<Float*>(results));
  });
}

template <class Bits>
void fill_empty_of(const double* counts, std::size_t size, Bits bits, Bits* results) {
  const Doubles d;
  const hn::RebindToUnsigned<Doubles> du;
  const hn::Rebind<Bits, Doubles> narrow;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto empty = hn::BitCast(du, hn::VecFromMask(d, hn::Eq(at.load(d, counts), hn::Zero(d))));
    at.store(hn::IfVecThenElse(resize_lanes(narrow, empty), hn::Set(narrow, bits),
                               at.load(narrow, results)),
             narrow, results);
  });
}

void fill_empty(const double* counts, std::size_t size, std::uint64_t bits, std::size_t width,
                std::byte* results) {
  visit_width(width, [&]<class Bits>(Bits) HWY_ATTR {
    if constexpr (sizeof(Bits) > 1)
      fill_empty_of(counts, size, static_cast<Bits>(bits), reinterpret_cast<Bits*>(results));
  });
}

const QuotientKernels* quotient_kernels() {
  static constexpr QuotientKernels kTable{round_quotients, round_exact, fill_empty};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(QuotientKernels, quotient_kernels)
}
#endif
