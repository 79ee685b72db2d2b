#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "cpu/unique/key_reader.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu {

// One key from a random place in each of `size` equal stretches of the input, in input order. Even
// spacing would fall into step with periodic data. `size` is at most the input's.
template <class Key>
Buffer<Key> draw_sample(const KeyReader<Key>& input, std::size_t size, std::uint64_t seed) {
  const std::size_t stretch = input.size() / size;
  const std::size_t longer_stretches = input.size() % size;
  const std::uint64_t reach = std::min<std::uint64_t>(stretch, UINT32_MAX);
  Buffer<std::size_t> positions(size);
  std::size_t begin = 0;
  for (std::size_t i = 0; i < size; ++i) {
    seed = seed * 6364136223846793005 + 1442695040888963407;  // Knuth's MMIX generator.
    positions[i] = begin + ((seed >> 32) * reach >> 32);
    begin += stretch + (i < longer_stretches ? 1 : 0);
  }
  Buffer<Key> sample(size);
  input.read(positions, sample.data());
  return sample;
}

}  // namespace tallymark::cpu
