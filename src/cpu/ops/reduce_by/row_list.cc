#include "cpu/ops/reduce_by/row_list.h"

#include <algorithm>
#include <span>
#include <utility>

#include "cpu/ops/reduce_by/ids.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::reduce_by {

RowList list_rows(const Job& job) {
  const std::size_t size = job.call.ids.size;
  GroupList list = list_groups(job);
  if (!list.sorted)
    return groups::members(std::move(list.groups), size, job.groups + 1, job.machine);

  // Backwards, each group ends up with its first row, and an empty one with the next group's.
  const std::span<const std::uint32_t> ids(list.groups.data(), size);
  Buffer<std::uint32_t> offsets(job.groups + 1);
  const auto find_offsets = [&](std::size_t begin, std::size_t end) {
    const auto first_row = [&](std::size_t group) {
      return static_cast<std::uint32_t>(std::ranges::lower_bound(ids, std::min(group, job.groups)) -
                                        ids.begin());
    };
    std::uint32_t next = first_row(end);
    std::fill(&offsets[begin], offsets.data() + end, next);
    for (std::uint32_t row = next, first = first_row(begin); row > first; --row)
      offsets[ids[row - 1]] = row - 1;
    for (; end > begin; --end) offsets[end - 1] = next = std::min(next, offsets[end - 1]);
  };
  for_each_streamed_chunk(offsets.size(), 8 * (1 + size / job.groups), job.machine.threads,
                          find_offsets);
  return {{}, std::move(offsets)};
}

}  // namespace tallymark::cpu::reduce_by
