// Exact sums the slow and obvious way, with none of the library's arithmetic.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "tallymark/dtype.h"

namespace tallymark::test {

// A number as its binary digits, added one at a time, as on paper.
class PaperSum {
 public:
  void add(long double value);

  // The bits of the result; nothing if it is an integer that does not fit. Any NaN is all ones.
  std::optional<std::uint64_t> as(DType dtype) const;

 private:
  void add_digit(int exponent, int digit);

  std::map<int, int> digits_;  // By exponent, each 1 or -1.
  double non_finite_ = 0;
};

}  // namespace tallymark::test
