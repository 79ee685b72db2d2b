// A checked array, reduced to the fewest axes that visit its elements in a given order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/element_format.h"
#include "tallymark/array_view.h"

namespace tallymark {

struct Axis {
  std::size_t size;
  std::ptrdiff_t stride;  // In bytes.

  // Whether one step along this axis is a step past the end of `faster`.
  bool continues(Axis faster) const {
    return stride == faster.stride * static_cast<std::ptrdiff_t>(faster.size);
  }
};

struct Layout {
  const std::byte* data;
  ElementFormat format;
  bool byte_swapped = false;
  std::size_t size = 1;
  Axis inner{1, 0};           // The axis that varies fastest.
  std::vector<Axis> outer{};  // The others, fastest first, each longer than 1.

  // Adds an axis that varies more slowly than all so far, merged with the last if it continues it.
  void add_slower_axis(Axis axis);

  // Whether the elements can be read as a plain C array.
  bool is_plain() const {
    return outer.empty() && inner.stride == static_cast<std::ptrdiff_t>(format.width) &&
           !byte_swapped && (reinterpret_cast<std::uintptr_t>(data) & (format.width - 1)) == 0;
  }
};

inline Layout plain_layout(const void* data, ElementFormat format, std::size_t size) {
  return {.data = static_cast<const std::byte*>(data),
          .format = format,
          .size = size,
          .inner = {size, static_cast<std::ptrdiff_t>(format.width)}};
}

// A range of integers, read as unsigned ones.
template <class Range>
Layout unsigned_layout(const Range& range) {
  return plain_layout(range.data(), {Kind::kUnsigned, sizeof *range.data()}, range.size());
}

// Checks the view, naming `function` and `argument` in errors, and visits it in C order.
Layout c_order(std::string_view function, std::string_view argument, const ArrayView& x);

// The same for a view that must have rank 0 and this type.
Layout checked_scalar(std::string_view function, std::string_view argument, const ArrayView& value,
                      DType dtype);

// Counts a negative axis from the end, or throws AxisError.
std::size_t checked_axis(std::string_view function, std::int64_t axis, std::int64_t rank);

// Whether the two have any address in common between their lowest and highest.
bool may_overlap(const Layout& a, const Layout& b);

// Visits the same elements by rising address, for work that ignores their order.
Layout memory_order(const Layout& layout);

}  // namespace tallymark
