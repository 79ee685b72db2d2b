// Sums of floats down a stack. Include it after <hwy/foreach_target.h>.
#if defined(TALLYMARK_COLUMNS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLYMARK_COLUMNS_INL_H
#undef TALLYMARK_COLUMNS_INL_H
#else
#define TALLYMARK_COLUMNS_INL_H
#endif

#include <array>
#include <bit>

#include "cpu/accumulate/means/kernels/results-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {

using Floats = hn::ScalableTag<float>;

// A sum of this many rows is at most 2^growth times its largest term.
HWY_INLINE int growth_of(std::size_t rows) { return static_cast<int>(std::bit_width(rows - 1)); }

HWY_INLINE Vector count_of(std::size_t rows) { return hn::Set(Doubles(), static_cast<int>(rows)); }

// The sums of a vector of columns of doubles, down a stack. `low` sums the errors of `high`, and so
// is below rows^2 * 2^-53 of the largest term. It is exact if the terms are close enough together.
// If not, each addition errs by at most 2^-53 of that.
struct DoubleColumns {
  Vector high;
  Vector low;
  Range range;

  static HWY_INLINE DoubleColumns none() {
    return {hn::Zero(Doubles()), hn::Zero(Doubles()), Range::none()};
  }
  HWY_INLINE void add(Vector term) {
    range.meet(term);
    low = hn::Add(low, two_sum(high, term));
  }
  HWY_INLINE Vector largest() const { return hn::BitCast(Doubles(), range.top); }
  HWY_INLINE hn::Mask<Doubles> may_err(std::size_t rows) const {
    return range.exceeds(Doubles(), 52 - 2 * growth_of(rows));
  }
  HWY_INLINE Vector doubt(std::size_t rows) const {
    const Vector error = hn::Mul(count_of(rows * rows * rows), hn::Set(Doubles(), 0x1p-105));
    return hn::IfThenElseZero(may_err(rows), hn::Mul(largest(), error));
  }
};

// The same for narrower floats. Their sum in a double is exact if their magnitudes are close enough
// together. If not, each addition errs by at most 2^-53 of the largest possible sum.
template <class Float>
struct FloatColumns {
  std::array<Vector, 2> halves;
  Range range;

  static HWY_INLINE FloatColumns none() {
    return {{hn::Zero(Doubles()), hn::Zero(Doubles())}, Range::none()};
  }
  static HWY_INLINE std::array<Vector, 2> halves_of(auto v) {
    return {hn::PromoteLowerTo(Doubles(), v), hn::PromoteUpperTo(Doubles(), v)};
  }
  HWY_INLINE void add(hn::Vec<Floats> terms, const std::array<Vector, 2>& wide) {
    range.meet(terms);
    halves = {hn::Add(halves[0], wide[0]), hn::Add(halves[1], wide[1])};
  }
  template <bool kPartial>
  HWY_INLINE void add(VectorAt<kPartial> at, const BitsOf<Float>* row) {
    const auto terms = load_floats<Float>(Floats(), at, row);
    if constexpr (kPartial || sizeof(Float) == 2) return add(terms, halves_of(terms));
    // Loading the halves again costs less than a shuffle.
    add(terms, {load_doubles<Float>(Doubles(), at, row),
                load_doubles<Float>(Doubles(), at, row + hn::Lanes(Doubles()))});
  }
  HWY_INLINE hn::Mask<Floats> may_err(std::size_t rows) const {
    return range.exceeds(Floats(), 52 - hwy::MantissaBits<Float>() - growth_of(rows));
  }
  // An infinity or a NaN makes the sum certain.
  HWY_INLINE std::array<Vector, 2> doubts(std::size_t rows) const {
    const auto largest = hn::BitCast(Floats(), range.top);
    const auto [lower, upper] =
        halves_of(hn::IfThenElseZero(hn::And(may_err(rows), hn::IsFinite(largest)), largest));
    const Vector error = hn::Mul(count_of(rows * rows), hn::Set(Doubles(), 0x1p-53));
    return {hn::Mul(lower, error), hn::Mul(upper, error)};
  }
};

}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
