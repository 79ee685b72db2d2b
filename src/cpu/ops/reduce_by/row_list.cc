#include "cpu/ops/reduce_by/row_list.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "cpu/ops/reduce_by/ids.h"
#include "cpu/partition/slots.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::reduce_by {
namespace {

// Within one core's reach, a plain counting sort takes 2 ns a row. Threads that partition such
// short input share its cache lines, and take this many times the work.
constexpr std::size_t kPartitionWork = 4;

RowList sort_alone(std::span<const std::uint32_t> ids, std::size_t groups) {
  // A group is counted two places up. Its cursor, one place up, ends as the next one's offset.
  RowList list{Buffer<std::uint32_t>(ids.size()), zeroed<std::uint32_t>(groups + 3)};
  std::uint32_t* cursors = &list.offsets[1];
  const auto group_of = [=](std::size_t row) { return std::min<std::size_t>(ids[row], groups); };
  for (std::size_t row = 0; row < ids.size(); ++row) ++cursors[group_of(row) + 1];
  std::partial_sum(cursors, cursors + groups + 1, cursors);
  for_each_slot(0, ids.size(), group_of, cursors,
                [positions = list.positions.data()](std::size_t row, std::size_t slot) {
                  positions[slot] = static_cast<std::uint32_t>(row);
                });
  return list;
}

RowList list_sorted(const Job& job, Buffer<std::uint32_t> groups) {
  const std::size_t size = job.call.ids.size;
  // Backwards, each group ends up with its first row, and an empty one with the next group's.
  const std::span<const std::uint32_t> ids(groups.data(), size);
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
  for_each_streamed_chunk(
      size, sizeof groups[0], job.machine.threads, [&](std::size_t begin, std::size_t end) {
        std::iota(&groups[begin], &groups[end], static_cast<std::uint32_t>(begin));
      });
  return {std::move(groups), std::move(offsets)};
}

}  // namespace

RowList list_rows(const Job& job) {
  const std::size_t size = job.call.ids.size;
  GroupList list = list_groups(job);
  if (list.sorted) return list_sorted(job, std::move(list.groups));
  const bool is_near = (size + job.groups) * sizeof(std::uint32_t) <= 4 * job.machine.l2_bytes;
  if (is_near && streaming_threads(16 * (size + job.groups), job.machine.threads) <= kPartitionWork)
    return sort_alone({list.groups.data(), size}, job.groups);
  return groups::members(std::move(list.groups), size, job.groups + 1, job.machine);
}

}  // namespace tallymark::cpu::reduce_by
