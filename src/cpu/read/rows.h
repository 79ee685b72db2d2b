// Walking any layout, a row at a time.
#pragma once

#include <algorithm>
#include <cstddef>

#include "core/layout.h"

namespace tallymark::cpu {

inline const std::byte* step(const std::byte* address, Axis axis, std::size_t steps) {
  return address + axis.stride * static_cast<std::ptrdiff_t>(steps);
}

inline const std::byte* address_of(const Layout& layout, std::size_t position) {
  if (layout.outer.empty()) return step(layout.data, layout.inner, position);
  const std::byte* address = step(layout.data, layout.inner, position % layout.inner.size);
  position /= layout.inner.size;
  for (const Axis axis : layout.outer) {
    address = step(address, axis, position % axis.size);
    position /= axis.size;
  }
  return address;
}

// Calls visit(first element, rows, length) for rectangles of equally long parts of the inner axis,
// which make up [begin, end). So short rows do not pay for divisions.
template <class Visitor>
void for_each_rectangle(const Layout& layout, std::size_t begin, std::size_t end, Visitor visit) {
  const std::size_t whole = layout.inner.size;
  const Axis rows = layout.outer.empty() ? Axis{1, 0} : layout.outer.front();
  while (begin < end) {
    const std::size_t length = std::min(whole - begin % whole, end - begin);
    const std::size_t count =
        length < whole ? 1 : std::min(rows.size - begin / whole % rows.size, (end - begin) / whole);
    visit(address_of(layout, begin), Axis{count, rows.stride}, length);
    begin += count * length;
  }
}

// The same a row at a time, with visit(first element, length).
template <class Visitor>
void for_each_row(const Layout& layout, std::size_t begin, std::size_t end, Visitor visit) {
  for_each_rectangle(layout, begin, end,
                     [&](const std::byte* first, Axis rows, std::size_t length) {
                       for (std::size_t row = 0; row < rows.size; ++row)
                         visit(step(first, rows, row), length);
                     });
}

}  // namespace tallymark::cpu
