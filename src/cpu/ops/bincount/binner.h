#pragma once

#include <cstddef>
#include <cstdint>

namespace tallymark::cpu::bincount {

// Tells the bins of an array whose values are not bins themselves. Many threads use it at once.
class Binner {
 public:
  virtual ~Binner() = default;

  // For at most a batch of packed elements, into a padded array. One that is in no bin gets a
  // larger number than any bin has. Returns whether there was such an element.
  virtual bool find(const std::byte* elements, std::size_t size, std::uint32_t* bins) const = 0;
};

}  // namespace tallymark::cpu::bincount
