// The schedules whose groups are runs: of sorted codes, of sorted rows, or of the input as it is.
#include "cuda/elementwise/elementwise.h"
#include "cuda/unique/cccl.h"
#include "cuda/unique/marks.h"
#include "cuda/unique/schedules.h"

namespace tallymark::cuda {
namespace {

// An Order lists the elements so that equal ones are neighbours, the first occurrence first. It
// marks where each run begins.

struct CodeOrder {
  Coded coded;
  const std::byte* codes;
  std::size_t width;
  const std::uint32_t* positions;  // Null if no output needs them.
  bool nans_differ;

  __device__ std::uint64_t code(std::size_t i) const { return load_word(codes + i * width, width); }
  __device__ std::size_t position(std::size_t i) const {
    return positions == nullptr ? kNone : positions[i];
  }
  __device__ bool is_marked(std::size_t i) const {
    return i == 0 || code(i) != code(i - 1) ||
           (nans_differ && coded.keys.is_nan(coded.coding.decode(code(i))));
  }
  __device__ void write_value(std::byte* values, std::size_t group, std::size_t i) const {
    coded.write_value(values, group, code(i), position(i));
  }
};

struct RowOrder {
  Rows rows;
  const std::uint64_t* positions;  // Null for the input's own order.
  bool nans_differ;
  std::uint64_t ceiling;  // Makes any true bool 1.

  __device__ std::size_t position(std::size_t i) const {
    return positions == nullptr ? i : positions[i];
  }
  __device__ bool is_marked(std::size_t i) const {
    return i == 0 || rows.compare(position(i - 1), position(i), nans_differ) != 0;
  }
  __device__ void write_value(std::byte* values, std::size_t group, std::size_t i) const {
    store_word(values + group * rows.width, rows.width, least(rows.at(position(i), 0), ceiling));
  }
};

// Any may be null. Only the first `kept` groups are written, but `starts` has room for one more.
struct RunOutputs {
  std::size_t kept;
  std::byte* values;
  std::int64_t* index;
  std::int64_t* inverse;
  std::int64_t* starts;
  std::int64_t* count;
};

template <class Order>
__global__ void write_runs(const __grid_constant__ Order order, std::size_t size, Marks heads,
                           RunOutputs to) {
  for_each_index(size, [&](std::size_t i) {
    const bool is_head = heads.has(i);
    const std::size_t group = heads.rank(i) - (is_head ? 0 : 1);
    if (to.inverse != nullptr) {
      to.inverse[order.position(i)] = static_cast<std::int64_t>(least(group, to.kept));
    }
    if (i + 1 == size && to.count != nullptr) *to.count = static_cast<std::int64_t>(group + 1);
    if (!is_head || group > to.kept) return;
    if (to.starts != nullptr) to.starts[group] = static_cast<std::int64_t>(i);
    if (group == to.kept) return;
    if (to.values != nullptr) order.write_value(to.values, group, i);
    if (to.index != nullptr) to.index[group] = static_cast<std::int64_t>(order.position(i));
  });
}

__global__ void measure_runs(const std::int64_t* starts, std::size_t groups, std::int64_t* counts) {
  for_each_index(groups, [&](std::size_t i) { counts[i] = starts[i + 1] - starts[i]; });
}

template <class Order>
UniqueArrays groups_of_runs(const Queue& queue, const Order& order, std::size_t size,
                            const Wanted& wanted) {
  const RankedMarks heads(queue, size, order);
  const std::size_t kept = wanted.padded_size ? *wanted.padded_size : heads.count(queue);
  UniqueArrays outputs = allocate_outputs(queue, wanted, kept);

  // A run that does not exist starts at the end, which gives the padding its count of 0.
  const auto starts = queue.scratch<std::int64_t>(wanted.options.counts ? kept + 1 : 0);
  if (wanted.options.counts) {
    const std::size_t known = wanted.padded_size ? 0 : kept;
    fill(queue, plain_layout(starts.get() + known, format_of(DType::kInt64), kept + 1 - known),
         size);
  }
  launch(queue, write_runs<Order>, thread_each(size), order, size, heads.marks(),
         RunOutputs{kept, static_cast<std::byte*>(outputs.values.data), integers_of(outputs.index),
                    integers_of(outputs.inverse), starts.get(), wanted.count});
  if (wanted.options.counts) {
    launch(queue, measure_runs, thread_each(kept), starts.get(), kept, integers_of(outputs.counts));
  }
  return outputs;
}

__global__ void list_codes(const __grid_constant__ Coded coded, std::byte* codes, std::size_t width,
                           std::uint32_t* positions) {
  const std::size_t size = coded.x.size;
  for_each_quad(coded.x, [&](std::size_t i, Quad words) {
    for (std::uint64_t& word : words) word = coded.code_of(word);
    if (width == 4) {
      store_quad(reinterpret_cast<std::uint32_t*>(codes), i, size, words);
    } else {
      store_quad(reinterpret_cast<std::uint64_t*>(codes), i, size, words);
    }
    if (positions != nullptr) store_quad(positions, i, size, {i, i + 1, i + 2, i + 3});
  });
}

__global__ void count_up(std::uint64_t* numbers, std::size_t size) {
  for_each_index(size, [&](std::size_t i) { numbers[i] = i; });
}

UniqueArrays groups_of_rows(const Queue& queue, const Rows& rows, const std::uint64_t* positions,
                            const Wanted& wanted) {
  const RowOrder order{rows, positions, !wanted.options.equal_nan,
                       wanted.values ? format_of(*wanted.values).max_key() : 0};
  return groups_of_runs(queue, order, rows.rows.size, wanted);
}

}  // namespace

UniqueArrays by_radix_sort(const Queue& queue, const Coded& coded, const Wanted& wanted) {
  const UniqueOptions options = wanted.options;
  const bool parts_nans = !options.equal_nan && coded.first_nan != kNone;
  CodeList list(queue, coded.x.size, coded.last_code,
                options.index || options.inverse || parts_nans);
  launch_one_wave(queue, list_codes, thread_each_quad(list.size), coded, list.codes.get(),
                  list.width, list.positions.get());
  sort_codes(queue, list, coded.last_code);
  const CodeOrder order{coded, list.codes.get(), list.width, list.positions.get(),
                        !options.equal_nan};
  return groups_of_runs(queue, order, list.size, wanted);
}

UniqueArrays by_merge_sort(const Queue& queue, const Rows& rows, const Wanted& wanted) {
  const auto positions = queue.scratch<std::uint64_t>(rows.rows.size);
  launch(queue, count_up, thread_each(rows.rows.size), positions.get(), rows.rows.size);
  sort_rows(queue, rows, positions.get());
  return groups_of_rows(queue, rows, positions.get(), wanted);
}

UniqueArrays by_neighbours(const Queue& queue, const Rows& rows, const Wanted& wanted) {
  return groups_of_rows(queue, rows, nullptr, wanted);
}

}  // namespace tallymark::cuda
