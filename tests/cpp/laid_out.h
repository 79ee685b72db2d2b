// Inputs in awkward places.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "inputs.h"

namespace tallymark::test {

// An input with its axes in a random order. Unless `dense`, they may also be reversed, spaced out
// or broadcast, and its elements unaligned or byte-swapped.
class LaidOut {
 public:
  LaidOut(const Input& input, std::vector<std::int64_t> shape, bool dense, Random& random);

  ArrayView read_only() const;
  void set(std::size_t position, std::uint64_t bits);

  // As they are now. Where elements share memory, these differ from the input.
  Input elements() const;

  MutableArrayView view;
  std::vector<std::byte> memory;

 private:
  std::size_t width_;
  std::vector<std::int64_t> offsets_;
};

// In C order.
Input elements_of(const MutableArrayView& view);
Input elements_of(Array array);

// A page between two that may not be touched.
class GuardedPage {
 public:
  GuardedPage();
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;
  ~GuardedPage();

  std::span<std::byte> bytes() const;

 private:
  void* mapping_;
};

}  // namespace tallymark::test
