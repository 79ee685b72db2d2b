// The elements of a call, as batches of cells and weights. For 1-D input a cell is just the bin.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>

#include "core/bincount.h"
#include "cpu/accumulate/source.h"
#include "cpu/ops/bincount/binner.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu::bincount {

// Thrown on meeting a value that may not be dropped. The caller then looks for the first.
struct ValueOutOfRange : std::exception {};

struct Source final : accumulate::Source {
  Source(const Layout& values, const Layout* addends)
      : accumulate::Source(values.size, addends == nullptr ? 0 : addends->format.width),
        x(&values),
        weights(addends) {}

  // Without an axis, a batch's end is one more than its largest value, unless it is joint.
  void read_while(std::size_t begin, std::size_t end, accumulate::Payloads payloads,
                  const Visit& visit) const override;

  // The values at some positions. For one that is out of range, anything.
  Buffer<std::uint64_t> values_at(std::span<const std::size_t> positions) const;

  const Layout* x;
  // If set, a value is the flat index of the bins that its arrays give.
  const JointCall* joint = nullptr;
  std::span<const Binner* const> binners;
  const Layout* weights;  // Null for counts.
  std::size_t first = 0;  // The first position of x that belongs to this problem.
  // Values from here on are out of range, as negative and missing ones are.
  std::uint64_t limit = 0;
  bool drop = false;
  bool open_ended = false;  // Whether only negative values may be dropped.

  // With an axis, the element at first + i has the cell value * stride + offsets[i % period], which
  // is below `cells`. `offsets` goes on past one period as far as a batch may.
  const std::uint32_t* offsets = nullptr;
  std::size_t period = 1;
  std::uint32_t stride = 1;
  std::size_t cells = 0;
};

// Some elements from all over, as the words of IntegerKernels::widen. A missing one is zero.
Buffer<std::uint64_t> sample_words(const Layout& layout, std::size_t count);

}  // namespace tallymark::cpu::bincount
