#include "core/elementwise.h"

#include <array>
#include <bit>

namespace tallymark {

std::uint64_t pattern_of(const Layout& value, bool byte_swapped) {
  const std::size_t width = value.format.width;
  std::array<std::byte, 8> bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::size_t within = i & (width - 1);
    bytes[i] = value.data[value.byte_swapped == byte_swapped ? within : width - 1 - within];
  }
  return std::bit_cast<std::uint64_t>(bytes);
}

Layout each_element_once(const Layout& x) {
  Layout layout = memory_order(x);
  while (!layout.outer.empty() && layout.outer.back().stride == 0) {
    layout.size /= layout.outer.back().size;
    layout.outer.pop_back();
  }
  if (layout.inner.stride == 0) layout.size = layout.inner.size = 1;
  return layout;
}

}  // namespace tallymark
