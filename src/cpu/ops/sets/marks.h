// The few elements of a block that are not looked up by their keys.
#pragma once

#include <cstdint>

#include "cpu/read/block.h"

namespace tallymark::cpu::sets {

// Flags. What is missing is not foreign, even if it has both.
inline constexpr std::uint8_t kForeign = 1;  // It equals nothing on the other side.
inline constexpr std::uint8_t kMissing = 2;

class Marks {
 public:
  // Not defaulted, since making one must not clear its flags.
  Marks() {}  // NOLINT(modernize-use-equals-default)

  bool any() const { return any_; }
  const std::uint8_t* flags() const { return flags_.data(); }  // Only if there are any.

  std::uint8_t* edit() {
    if (!any_) flags_.fill(0);
    any_ = true;
    return flags_.data();
  }

 private:
  bool any_ = false;
  Block<std::uint8_t> flags_;
};

}  // namespace tallymark::cpu::sets
