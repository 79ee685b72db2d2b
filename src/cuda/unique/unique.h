#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/unique.h"
#include "cuda/queue.h"

namespace tallymark::cuda {

enum class UniqueSchedule : std::uint8_t { kTable, kHash, kRadixSort, kMergeSort };

struct UniquePlan {
  UniqueSchedule schedule;
  std::size_t capacity = 0;  // Of the hash table.
};

UniquePlan plan_unique(std::size_t size, std::uint64_t last_code, std::size_t most_distinct,
                       const Limits& limits);

struct UniqueCall {
  const ArrayView& x;
  std::optional<std::int64_t> axis;
  UniqueOptions options;
  bool consecutive = false;
  const UniquePlan* imposed = nullptr;  // For tests.

  std::string_view name() const { return consecutive ? "unique_consecutive" : "unique"; }
};

UniqueArrays unique(const Queue& queue, const UniqueCall& call);

PaddedArrays unique_padded(const Queue& queue, const PaddedCall& call, const ArrayView& x);

}  // namespace tallymark::cuda
