// unique the slow and obvious way: by value, with none of the library's keys.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

#include "inputs.h"

namespace tallymark::test {

// The number that an element's bits stand for, exactly.
long double value_of(DType dtype, std::uint64_t bits);

// The positions of the elements in a stable ascending order, NaNs last.
std::vector<std::size_t> ascending_order(const Input& input);

// The outputs that unique should give.
struct Expected {
  Input values;
  std::vector<std::int64_t> index{};
  std::vector<std::int64_t> inverse{};
  std::vector<std::int64_t> counts{};

  void add_value(std::uint64_t bits) {
    values.bits.push_back(values.dtype == DType::kBool && bits != 0 ? 1 : bits);
  }

  // Compares bit for bit, and requires the outputs that were not asked for to be empty.
  testing::AssertionResult matches(const UniqueResult<std::byte>& result,
                                   UniqueOptions options) const;
};

class Reference {
 public:
  explicit Reference(const Input& input) : input_(input), order_(ascending_order(input)) {}

  testing::AssertionResult matches(const UniqueResult<std::byte>& result,
                                   UniqueOptions options) const;

 private:
  const Input& input_;
  std::vector<std::size_t> order_;
};

}  // namespace tallymark::test
