// The chips, sizes and options on which the kernels are compared with the CPU.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include <gtest/gtest.h>

#include "../cpp/inputs.h"
#include "ascend/operators.h"
#include "core/element_format.h"

namespace tallymark::test {

inline constexpr std::array<std::int64_t, 5> kCoreCounts{1, 2, 7, 40, 48};
inline constexpr std::uint32_t kSmallTiles = ascend::kMinTileBytes;
inline constexpr std::uint32_t kFullTiles = ascend::Limits{}.tile_bytes;

// The strict policy orders less than the automatic one, so it is the harder test.
inline ascend::Run run_on(std::int64_t cores, std::uint32_t tile_bytes) {
  return {{cores, tile_bytes}, {.sync = ascend_model::SyncPolicy::kStrict}};
}

// Both policies, and each of the model's readings of what the documents leave open.
inline std::vector<ascend::Run> alternative_runs(std::int64_t cores) {
  const ascend::Run strict = run_on(cores, kSmallTiles);
  std::vector<ascend::Run> runs{{strict.limits}};
  for (const auto& options : alternatives(strict.options)) runs.push_back({strict.limits, options});
  return runs;
}

// 1, and the element counts at and on either side of each of these sizes in bytes.
inline std::vector<std::size_t> sizes_around(std::size_t width,
                                             std::initializer_list<std::size_t> boundaries) {
  std::vector<std::size_t> sizes{1};
  for (const std::size_t bytes : boundaries) {
    for (std::size_t step = 0; step < 3; ++step) sizes.push_back(bytes / width - 1 + step);
  }
  return sizes;
}

// An input in memory.
struct Packed {
  explicit Packed(const Input& input) : dtype(input.dtype), bytes(input.packed()) {}

  ArrayView view() const {
    return {
        bytes.data(), dtype, {static_cast<std::int64_t>(bytes.size() / format_of(dtype).width)}};
  }

  DType dtype;
  std::vector<std::byte> bytes;
};

// Bit for bit, except that any NaN matches any other.
inline bool same_elements(DType dtype, std::span<const std::byte> a, std::span<const std::byte> b) {
  const ElementFormat format = format_of(dtype);
  const auto element = [&](std::span<const std::byte> bytes, std::size_t at) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[at], format.width);
    const bool is_nan =
        format.kind == Kind::kFloat && (bits & ~format.sign_bit()) > format.infinity;
    return is_nan ? format.all_bits() : bits;
  };
  if (a.size() != b.size()) return false;
  for (std::size_t at = 0; at < a.size(); at += format.width) {
    if (element(a, at) != element(b, at)) return false;
  }
  return true;
}

// The same with no NaN left, and nothing above zero, so that the order of the zeros and any
// intruding padding both show in a maximum.
inline Input at_most_zero(Input input) {
  const ElementFormat format = format_of(input.dtype);
  for (std::uint64_t& bits : input.bits) {
    if (format.kind == Kind::kFloat && (bits & ~format.sign_bit()) > format.infinity) {
      bits = format.infinity;
    }
    if (bits != 0) bits |= format.sign_bit();
  }
  return input;
}

}  // namespace tallymark::test
