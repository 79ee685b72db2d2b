// The distance between the keys of neighbouring cells in a table.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace tallymark::cpu {

// Divides multiples exactly with one multiplication: by the inverse of the step's odd part, modulo
// the key's range (Granlund and Montgomery, 1994).
template <class Key>
class Step {
 public:
  explicit Step(Key step) : step_(step), zeros_(std::countr_zero(step)), inverse_(step >> zeros_) {
    // Each of Newton's rounds doubles the number of right bits, which start at three.
    for (int round = 0; round < 5; ++round) inverse_ *= 2 - inverse_ * (step >> zeros_);
  }

  bool is_one() const { return step_ == 1; }

  // For a distance that is no multiple, this exceeds the quotient of any that is.
  Key quotient(Key distance) const { return std::rotr<Key>(distance * inverse_, zeros_); }

  // Writes the low bits of each key's steps from `base`, and returns the most steps.
  Key offsets(std::span<const Key> keys, Key base, std::uint32_t* __restrict out) const {
    Key most = 0;
    for (const Key key : keys) {
      const Key steps = quotient(key - base);
      *out++ = static_cast<std::uint32_t>(steps);
      most = std::max(most, steps);
    }
    return most;
  }

  // Multiplies each key's distance from `base` by the step.
  void spread(std::span<Key> keys, Key base) const {
    for (Key& key : keys) key = base + (key - base) * step_;
  }

 private:
  Key step_;
  int zeros_;
  Key inverse_;
};

}  // namespace tallymark::cpu
