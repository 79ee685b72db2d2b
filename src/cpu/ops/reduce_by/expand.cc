#include "cpu/ops/reduce_by/expand.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <string_view>

#include "core/errors.h"
#include "cpu/ops/reduce_by/ids.h"
#include "cpu/read/gather.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::reduce_by {
namespace {

// Rows lie anywhere, so each is asked for this many rows ahead.
constexpr std::size_t kRowsAhead = 8;

void copy_rows(const std::uint32_t* groups, std::size_t size, const std::byte* from,
               std::size_t bytes, std::byte* to) {
  for (std::size_t i = 0; i < size; ++i, to += bytes) {
    if (i + kRowsAhead < size && groups[i + kRowsAhead] != kNoGroup) {
      const std::byte* later = from + groups[i + kRowsAhead] * bytes;
      __builtin_prefetch(later);
      __builtin_prefetch(later + bytes - 1);
    }
    if (groups[i] == kNoGroup) {
      std::memset(to, 0, bytes);
    } else {
      copy_bytes(from + groups[i] * bytes, bytes, to);
    }
  }
}

// The same for rows of one element, if no id was dropped.
template <class Bits>
void copy_elements(const std::uint32_t* groups, std::size_t size, const Bits* from, Bits* to) {
  for (std::size_t i = 0; i < size; ++i) to[i] = from[groups[i]];
}

}  // namespace

Array expand(const ArrayView& ids, const ArrayView& results, std::int64_t axis,
             const Machine& machine) {
  constexpr std::string_view kName = "expand_groups";
  apply_isa_setting();
  ReduceByCall call{Aggregate::kFirst, c_order(kName, "ids", ids),
                    c_order(kName, "results", results)};
  const std::size_t along = checked_axis(kName, axis, std::ssize(results.shape));
  const auto groups = static_cast<std::size_t>(results.shape[along]);
  if (is_float(call.ids.format) || groups > kMaxGroups ||
      (call.values.size > 1 && !call.values.is_plain()))
    refuse(kName, "ids must be integers, and results dense, with fewer than 2^32 groups");
  call.length = groups;
  call.drop = true;

  Array expanded{{}, results.dtype, {results.shape.begin(), results.shape.end()}};
  expanded.shape[along] = static_cast<std::int64_t>(call.ids.size);
  if (std::ranges::count(expanded.shape, 0) > 0) return expanded;
  std::size_t total = call.values.format.width;
  std::size_t row_bytes = total;
  for (std::size_t i = 0; i < expanded.shape.size(); ++i) {
    const auto size = static_cast<std::size_t>(expanded.shape[i]);
    if (__builtin_mul_overflow(total, size, &total)) throw std::bad_alloc();
    row_bytes *= i > along ? size : 1;
  }
  const GroupList list = list_groups({call, groups, machine, nullptr});
  expanded.data.resize(total);

  const std::size_t rows = call.ids.size;
  const auto copy = [&](std::size_t begin, std::size_t end) {
    while (begin < end) {
      const std::size_t size = std::min(end - begin, rows - begin % rows);
      const std::uint32_t* own = &list.groups[begin % rows];
      const std::byte* from = call.values.data + begin / rows * groups * row_bytes;
      std::byte* to = &expanded.data[begin * row_bytes];
      if (row_bytes == call.values.format.width && !list.dropped) {
        visit_width(row_bytes, [&]<class Bits>(Bits) {
          copy_elements(own, size, reinterpret_cast<const Bits*>(from),
                        reinterpret_cast<Bits*>(to));
        });
      } else {
        copy_rows(own, size, from, row_bytes, to);
      }
      begin += size;
    }
  };
  for_each_streamed_chunk(total / row_bytes, 2 * row_bytes + 8, machine.threads, copy);
  return expanded;
}

}  // namespace tallymark::cpu::reduce_by
