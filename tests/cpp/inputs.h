// Seeded inputs of every type, in the patterns that the schedules treat differently.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tallymark/tallymark.h"

namespace tallymark::test {

using Random = std::mt19937_64;

// Fixed, unless --gtest_shuffle asks for fresh inputs.
std::uint64_t seed();

struct Input {
  DType dtype;
  std::vector<std::uint64_t> bits;  // Each element's, zero-extended.

  std::size_t width() const;
  std::vector<std::byte> packed() const;
};

enum class Pattern : std::uint8_t {
  kRandom,
  kFew,
  kRepeated,
  kSkewed,
  kNarrow,
  kOutliers,
  kClusters,
  kIslands,
  kHighBits,
  kDominant,
  kRuns,
  kExtremes,
  kConstant,
};
inline constexpr std::size_t kPatterns = 13;
inline constexpr std::size_t kDTypes = 13;

Input make_input(DType dtype, Pattern pattern, std::size_t size, Random& random);

// The sixteen combinations of options, by number.
UniqueOptions options_numbered(std::size_t number);

std::string describe(const Input& input, UniqueOptions options);

}  // namespace tallymark::test
