// Some rows of a column, in the buffers of an Arrow array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/layout.h"
#include "core/strings.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu::groups {

struct ArrowBuffers {
  Buffer<std::byte> present;  // A bit for each, or perhaps nothing if all are.
  Buffer<std::byte> offsets;  // Only of strings.
  Buffer<std::byte> values;
};

// For a column that stores its numbers or times in their own width, or for one chunk's codes.
ArrowBuffers take_numbers(const Layout& x, std::span<const std::int64_t> positions,
                          std::size_t threads);

// Offset is int32_t or int64_t. Returns nothing if the text is too long for it.
template <class Offset>
std::optional<ArrowBuffers> take_strings(const StringSource& strings,
                                         std::span<const std::int64_t> positions,
                                         std::size_t threads);

}  // namespace tallymark::cpu::groups
