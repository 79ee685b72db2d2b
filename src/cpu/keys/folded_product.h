// The step of the hashes of strings and of rows.
#pragma once

#include <cstdint>

namespace tallymark::cpu {

// Both halves of the product, so that every bit of each factor reaches every bit of the result.
// With one multiplication for both, GCC 12 passes them through the stack.
inline std::uint64_t folded_product(std::uint64_t a, std::uint64_t b) {
  return a * b ^ static_cast<std::uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
}

}  // namespace tallymark::cpu
