// Chooses a schedule, and builds rows, the order of first appearance and padding on the schedules.
#include "cuda/unique/unique.h"

#include <bit>
#include <utility>

#include "core/elementwise.h"
#include "cuda/elementwise/elementwise.h"
#include "cuda/unique/marks.h"
#include "cuda/unique/schedules.h"

namespace tallymark::cuda {
namespace {

// A table of 64 KiB is cleared and ranked within the time that the launches take anyway.
constexpr std::uint64_t kFreeCodes = std::uint64_t{1} << 18;

// With more distinct keys than this share, the hash table outgrows the cache, and sorting them
// approaches the cost of sorting all.
constexpr std::size_t kMinRepeats = 6;

// ---- Flat

// Gives `use` the rows of `whole`, where each is `first` at another address.
template <class User>
UniqueArrays with_rows(const Queue& queue, const Layout& whole, const Layout& first,
                       const User& use) {
  const std::size_t width = whole.format.width;
  const std::size_t count = whole.size / first.size;
  const Source source(whole);
  // Two strides must reach every element.
  if (!source.bytewise && first.outer.empty() && whole.outer.size() <= (first.size > 1 ? 1 : 0)) {
    const auto row_stride = whole.outer.empty()
                                ? whole.inner.stride * static_cast<std::ptrdiff_t>(first.size)
                                : whole.outer[0].stride;
    return use(Rows{whole.data, {count, row_stride}, first.inner, width, Keys(whole.format)});
  }
  const auto memory = queue.scratch<std::byte>(whole.size * width);
  copy(queue, whole, plain_layout(memory.get(), whole.format, whole.size));
  return use(Rows{memory.get(),
                  {count, static_cast<std::ptrdiff_t>(first.size * width)},
                  {first.size, static_cast<std::ptrdiff_t>(width)},
                  width,
                  Keys(whole.format)});
}

UniqueArrays by_comparing(const Queue& queue, const Layout& whole, const Layout& first,
                          const Wanted& wanted, bool consecutive = false) {
  return with_rows(queue, whole, first, [&](const Rows& rows) {
    return consecutive ? by_neighbours(queue, rows, wanted) : by_merge_sort(queue, rows, wanted);
  });
}

Layout one_element_of(const Layout& x) { return plain_layout(x.data, x.format, 1); }

UniqueArrays by_sorting(const Queue& queue, const Layout& x, const Coded& coded,
                        const Wanted& wanted) {
  if (x.size <= queue.limits.launch_elements) return by_radix_sort(queue, coded, wanted);
  return by_comparing(queue, x, one_element_of(x), wanted);
}

UniqueArrays flat_groups(const Queue& queue, const Layout& x, const Wanted& wanted,
                         const UniquePlan* imposed) {
  const auto [coded, most_distinct] = survey(queue, x);
  const UniquePlan plan = imposed != nullptr
                              ? *imposed
                              : plan_unique(x.size, coded.last_code, most_distinct, queue.limits);
  if (plan.schedule == UniqueSchedule::kMergeSort)
    return by_comparing(queue, x, one_element_of(x), wanted);
  if (wanted.options.equal_nan || coded.first_nan == kNone) {
    if (plan.schedule == UniqueSchedule::kTable) return by_table(queue, coded, wanted);
    if (plan.schedule == UniqueSchedule::kHash) {
      if (auto outputs = by_hash(queue, coded, plan.capacity, wanted)) return *std::move(outputs);
    }
  }
  return by_sorting(queue, x, coded, wanted);
}

// ---- Rows

__global__ void pack_rows(const __grid_constant__ Coded coded, std::size_t columns, unsigned bits,
                          std::byte* packed, std::size_t width) {
  for_each_index(coded.x.size / columns, [&](std::size_t row) {
    std::uint64_t word = 0;
    for (std::size_t i = row * columns; i < (row + 1) * columns; ++i) {
      word = word << bits | coded.code_of(coded.x.at(i));
    }
    store_word(packed + row * width, width, word);
  });
}

// Rows whose codes fit one word together are a flat problem.
UniqueArrays row_groups(const Queue& queue, const Layout& whole, const Layout& first,
                        const Wanted& wanted, const UniquePlan* imposed) {
  if (first.size > 64) return by_comparing(queue, whole, first, wanted);
  const Coded coded = survey(queue, whole).coded;
  const auto bits = static_cast<unsigned>(std::bit_width(coded.last_code));
  if (bits * first.size > 64 || (!wanted.options.equal_nan && coded.first_nan != kNone)) {
    return by_comparing(queue, whole, first, wanted);
  }
  const std::size_t count = whole.size / first.size;
  const ElementFormat format = format_of(bits * first.size <= 32 ? DType::kUInt32 : DType::kUInt64);
  const auto packed = queue.scratch<std::byte>(count * format.width);
  launch(queue, pack_rows, thread_each(count), coded, first.size, bits, packed.get(), format.width);
  return flat_groups(queue, plain_layout(packed.get(), format, count), wanted, imposed);
}

__global__ void take_rows(const __grid_constant__ Source whole, std::size_t columns,
                          std::uint64_t ceiling, const std::int64_t* index, std::size_t count,
                          std::byte* values) {
  for_each_index(count * columns, [&](std::size_t i) {
    const std::size_t group = i / columns;
    const std::size_t from =
        static_cast<std::size_t>(index[group]) * columns + (i - group * columns);
    store_word(values + i * whole.width, whole.width, least(whole.at(from), ceiling));
  });
}

// ---- The order of first appearance: a group's new number is the rank of its first position.

__global__ void mark_firsts(const std::int64_t* index, std::size_t count, Marks firsts) {
  for_each_index(count, [&](std::size_t i) { firsts.set(static_cast<std::size_t>(index[i])); });
}

// Afterwards `index` holds the new numbers.
__global__ void move_groups(Marks firsts, std::size_t count, std::int64_t* index,
                            const std::int64_t* counts, std::int64_t* new_index,
                            std::int64_t* new_counts) {
  for_each_index(count, [&](std::size_t i) {
    const std::size_t number = firsts.rank(static_cast<std::size_t>(index[i]));
    new_index[number] = index[i];
    if (counts != nullptr) new_counts[number] = counts[i];
    index[i] = static_cast<std::int64_t>(number);
  });
}

__global__ void renumber(std::int64_t* inverse, std::size_t size, const std::int64_t* numbers) {
  for_each_index(size, [&](std::size_t i) { inverse[i] = numbers[inverse[i]]; });
}

UniqueArrays by_first_appearance(const Queue& queue, UniqueArrays sorted, std::size_t size,
                                 Wanted wanted) {
  const auto count = static_cast<std::size_t>(sorted.index.shape[0]);
  const RankedMarks firsts(queue, size);
  launch(queue, mark_firsts, thread_each(count), integers_of(sorted.index), count, firsts.marks());
  firsts.rank(queue);

  const bool inverse = std::exchange(wanted.options.inverse, false);
  UniqueArrays moved = allocate_outputs(queue, wanted, count);
  launch(queue, move_groups, thread_each(count), firsts.marks(), count, integers_of(sorted.index),
         integers_of(sorted.counts), integers_of(moved.index), integers_of(moved.counts));
  launch(queue, renumber, thread_each(inverse ? size : 0), integers_of(sorted.inverse), size,
         integers_of(sorted.index));
  moved.inverse = std::move(sorted.inverse);
  return moved;
}

// ---- No elements

// `size` empty slices are all equal.
UniqueArrays groups_of_nothing(const Queue& queue, std::size_t size, const Wanted& wanted) {
  const auto count = least<std::size_t>(size, 1);
  UniqueArrays outputs = allocate_outputs(queue, wanted, count);
  const auto set = [&](const DeviceArray& array, std::size_t length, std::uint64_t value) {
    if (array.data != nullptr)
      fill(queue, plain_layout(array.data, format_of(DType::kInt64), length), value);
  };
  set(outputs.index, count, 0);
  set(outputs.inverse, size, 0);
  set(outputs.counts, count, size);
  return outputs;
}

UniqueArrays groups_of(const Queue& queue, const UniqueCall& call, const Layout& whole,
                       const Slices& slices, const Wanted& wanted) {
  if (whole.size == 0) return groups_of_nothing(queue, slices.rows.size, wanted);
  if (call.consecutive) return by_comparing(queue, whole, slices.first, wanted, true);
  UniqueArrays outputs = slices.first.size == 1
                             ? flat_groups(queue, whole, wanted, call.imposed)
                             : row_groups(queue, whole, slices.first, wanted, call.imposed);
  if (call.options.sorted) return outputs;
  return by_first_appearance(queue, std::move(outputs), slices.rows.size, wanted);
}

}  // namespace

UniquePlan plan_unique(std::size_t size, std::uint64_t last_code, std::size_t most_distinct,
                       const Limits& limits) {
  // A table is read at random, so it pays while it takes half of the L2 cache at most, or if it is
  // no larger than a byte an element.
  constexpr std::size_t kCodesPerByte = kMarksPerWord / sizeof(MarkWord);
  const std::size_t table_bytes = most(least(limits.l2_bytes / 2, 16 * size), size);
  if (last_code < most(table_bytes * kCodesPerByte, kFreeCodes)) return {UniqueSchedule::kTable};
  if (most_distinct <= least(size / kMinRepeats, limits.launch_elements / 2)) {
    return {UniqueSchedule::kHash, 2 * most_distinct};
  }
  return {UniqueSchedule::kRadixSort};
}

UniqueArrays allocate_outputs(const Queue& queue, const Wanted& wanted, std::size_t groups) {
  const std::vector shape{static_cast<std::int64_t>(groups)};
  UniqueArrays outputs;
  if (wanted.values) outputs.values = queue.result(*wanted.values, shape);
  if (wanted.options.index) outputs.index = queue.result(DType::kInt64, shape);
  if (wanted.options.inverse) outputs.inverse = queue.result(DType::kInt64, wanted.inverse_shape);
  if (wanted.options.counts) outputs.counts = queue.result(DType::kInt64, shape);
  if (wanted.padded_size) {
    fill(queue, plain_layout(outputs.values.data, format_of(outputs.values.dtype), groups),
         wanted.padding);
  }
  return outputs;
}

UniqueArrays unique(const Queue& queue, const UniqueCall& call) {
  Layout whole = c_order(call.name(), "x", call.x);
  Slices slices{{whole.size, 0}, one_element_of(whole), call.x.dtype};
  Wanted wanted{call.options, call.x.dtype, call.x.shape};
  if (call.axis) {
    slices = slices_along(call.name(), call.x, *call.axis);
    whole = slices.first;
    if (whole.size > 0) whole.add_slower_axis(slices.rows);
    wanted.inverse_shape = {static_cast<std::int64_t>(slices.rows.size)};
  }
  queue.check_reachable("x", whole);
  queue.will_wait("the number of values depends on x; unique_padded does not wait");
  if (!call.axis && (call.options.sorted || call.consecutive)) {
    return groups_of(queue, call, whole, slices, wanted);
  }

  // The values are then copied from their first occurrences.
  wanted.values.reset();
  wanted.options.index = true;
  UniqueArrays outputs = groups_of(queue, call, whole, slices, wanted);
  const auto count = static_cast<std::size_t>(outputs.index.shape[0]);
  Stacked stacked =
      call.axis ? stacked_slices(call.x, *call.axis, count) : Stacked{outputs.index.shape, {}};
  outputs.values = queue.result(call.x.dtype, std::move(stacked.shape), std::move(stacked.strides));
  launch(queue, take_rows, thread_each(count * slices.first.size), Source(whole), slices.first.size,
         whole.format.max_key(), integers_of(outputs.index), count,
         static_cast<std::byte*>(outputs.values.data));
  if (!call.options.index) outputs.index = {};
  return outputs;
}

// Without a survey, which the host would have to wait for, this sorts every bit of the keys.
PaddedArrays unique_padded(const Queue& queue, const PaddedCall& call, const ArrayView& x) {
  queue.check_reachable("x", call.x);
  DeviceArray count = queue.result(DType::kInt64, {});
  const Wanted wanted{{.inverse = true, .counts = true, .equal_nan = call.equal_nan},
                      x.dtype,
                      x.shape,
                      call.size,
                      pattern_of(call.fill_value, false),
                      integers_of(count)};
  UniqueArrays outputs;
  if (call.x.size == 0) {
    outputs = allocate_outputs(queue, wanted, call.size);
    queue.set_bytes(outputs.counts.data, 0, call.size * sizeof(std::int64_t));
    queue.set_bytes(count.data, 0, sizeof(std::int64_t));
  } else {
    const Coded coded{Source(call.x), Keys(call.x.format), {}, call.x.format.max_key()};
    outputs = by_sorting(queue, call.x, coded, wanted);
  }
  return {std::move(outputs.values), std::move(outputs.counts), std::move(outputs.inverse),
          std::move(count)};
}

}  // namespace tallymark::cuda
