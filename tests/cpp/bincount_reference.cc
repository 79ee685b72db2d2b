#include "bincount_reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <set>
#include <vector>

namespace tallymark::test {
namespace {

struct Binary {
  bool negative = false;
  std::set<int> ones;  // The exponents of the magnitude's set bits.
};

Binary to_binary(const std::map<int, int>& digits) {
  // The top digit outweighs all others together.
  Binary number{!digits.empty() && digits.rbegin()->second < 0, {}};
  const std::vector<std::pair<int, int>> descending(digits.rbegin(), digits.rend());
  for (const auto& [place, digit] : descending) {
    if ((digit < 0) == number.negative) {
      number.ones.insert(place);
      continue;
    }
    // Borrow from the lowest one so far.
    const int lender = *number.ones.begin();
    number.ones.erase(lender);
    for (int exponent = place; exponent < lender; ++exponent) number.ones.insert(exponent);
  }
  return number;
}

template <class Float>
Float nearest(const Binary& number) {
  using Limits = std::numeric_limits<Float>;
  if (number.ones.empty()) return 0;
  const int last_place = std::max(*number.ones.rbegin() + 1, Limits::min_exponent) - Limits::digits;
  long double magnitude = 0;
  for (const int one : number.ones) magnitude += one >= last_place ? std::ldexp(1.0L, one) : 0;
  const bool above_half = *number.ones.begin() < last_place - 1;
  if (number.ones.contains(last_place - 1) && (above_half || number.ones.contains(last_place))) {
    magnitude += std::ldexp(1.0L, last_place);
  }
  const Float rounded =
      magnitude > Limits::max() ? Limits::infinity() : static_cast<Float>(magnitude);
  return number.negative ? -rounded : rounded;
}

}  // namespace

void PaperSum::add(long double value) {
  if (!std::isfinite(value)) {
    non_finite_ += static_cast<double>(value);
    return;
  }
  int exponent = 0;
  auto bits = static_cast<std::uint64_t>(std::ldexp(std::frexp(std::abs(value), &exponent), 64));
  for (; bits != 0; bits &= bits - 1)
    add_digit(exponent - 64 + std::countr_zero(bits), value < 0 ? -1 : 1);
}

void PaperSum::add_digit(int exponent, int digit) {
  while (true) {
    const auto [place, was_empty] = digits_.try_emplace(exponent++, digit);
    if (was_empty) return;
    const bool cancels = place->second != digit;
    digits_.erase(place);
    if (cancels) return;
  }
}

std::optional<std::uint64_t> PaperSum::as(DType dtype) const {
  if (std::isnan(non_finite_)) return UINT64_MAX;
  const Binary number = to_binary(digits_);
  if (dtype == DType::kFloat64) {
    return std::bit_cast<std::uint64_t>(non_finite_ != 0 ? non_finite_ : nearest<double>(number));
  }
  if (dtype == DType::kFloat32) {
    return std::bit_cast<std::uint32_t>(non_finite_ != 0 ? static_cast<float>(non_finite_)
                                                         : nearest<float>(number));
  }
  const int sign_place = dtype == DType::kInt32 ? 31 : 63;
  std::uint64_t magnitude = 0;
  for (const int one : number.ones) {
    if (one > sign_place || (one == sign_place && (!number.negative || number.ones.size() > 1))) {
      return std::nullopt;
    }
    magnitude |= std::uint64_t{1} << one;
  }
  return (number.negative ? -magnitude : magnitude) & (UINT64_MAX >> (63 - sign_place));
}

}  // namespace tallymark::test
