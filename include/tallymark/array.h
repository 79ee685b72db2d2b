#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tallymark/buffer.h"
#include "tallymark/dtype.h"

namespace tallymark {

// A result of any type and rank, with no gaps. `Buffer<T>(std::move(array.data))` gives the
// elements their type.
struct Array {
  Buffer<std::byte> data;
  DType dtype{};
  std::vector<std::int64_t> shape{};
  std::vector<std::int64_t> strides{};  // In bytes. Empty for C order.
};

}  // namespace tallymark
