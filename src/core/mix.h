#pragma once

#include <cstdint>

namespace tallymark {

// Every bit of the result depends on every bit of `word`: SplitMix64's finaliser.
constexpr std::uint64_t mix(std::uint64_t word) {
  word = (word ^ word >> 30) * 0xBF58'476D'1CE4'E5B9;
  word = (word ^ word >> 27) * 0x94D0'49BB'1331'11EB;
  return word ^ word >> 31;
}

}  // namespace tallymark
