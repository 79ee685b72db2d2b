// The ways to find the groups of equal elements. None takes an empty array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "cuda/queue.h"
#include "cuda/unique/keys.h"

namespace tallymark::cuda {

// The outputs to make.
struct Wanted {
  UniqueOptions options;
  std::optional<DType> values;
  std::vector<std::int64_t> inverse_shape;

  // If set, nothing waits for the device: values and counts have this size, whatever the count.
  std::optional<std::size_t> padded_size{};
  std::uint64_t padding = 0;  // As a pattern for `fill`.
  std::int64_t* count = nullptr;
};

// The wanted outputs for `groups` groups, not yet written.
UniqueArrays allocate_outputs(const Queue& queue, const Wanted& wanted, std::size_t groups);

inline std::int64_t* integers_of(const DeviceArray& array) {
  return static_cast<std::int64_t*>(array.data);
}

struct Survey {
  Coded coded;
  std::size_t most_distinct;  // An estimate that is seldom too low.
};

// One pass, and a wait.
Survey survey(const Queue& queue, const Layout& x);

// These two take NaNs as equal. The hash table gives nothing if the keys do not fit.
UniqueArrays by_table(const Queue& queue, const Coded& coded, const Wanted& wanted);
std::optional<UniqueArrays> by_hash(const Queue& queue, const Coded& coded, std::size_t capacity,
                                    const Wanted& wanted);

// For at most Limits::launch_elements.
UniqueArrays by_radix_sort(const Queue& queue, const Coded& coded, const Wanted& wanted);

// These two write values only for rows of one element.
UniqueArrays by_merge_sort(const Queue& queue, const Rows& rows, const Wanted& wanted);
UniqueArrays by_neighbours(const Queue& queue, const Rows& rows, const Wanted& wanted);

}  // namespace tallymark::cuda
