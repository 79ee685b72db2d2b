#pragma once

#include <cstddef>
#include <cstdint>

#include "core/element_format.h"

namespace tallymark::cpu {

struct ElementwiseKernels {
  static const ElementwiseKernels& get();

  // Both arrays are aligned to their type. They may be the same.
  void (*sign)(const std::byte* elements, std::size_t size, ElementFormat format, std::byte* signs);

  // Repeats the pattern over `bytes` bytes at any address. The pattern's period divides `bytes`.
  void (*fill)(std::byte* data, std::size_t bytes, std::uint64_t pattern, bool bypass_caches);
};

}  // namespace tallymark::cpu
