#include "cpu/factorize/renumber.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cpu/factorize/factorize.h"
#include "cpu/runtime/atomics.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// A random access takes about as long as streaming this many bytes.
constexpr std::size_t kAccessBytes = 16;

}  // namespace

void relabel(std::span<std::int64_t> inverse, std::span<const std::int64_t> ranks,
             std::size_t threads) {
  const CodeSpan codes{reinterpret_cast<std::byte*>(inverse.data()), sizeof(std::int64_t)};
  codes.copy_all(inverse.size(), ranks, codes, threads);
}

void permute(Buffer<std::int64_t>& elements, std::span<const std::int64_t> places,
             std::size_t threads) {
  Buffer<std::int64_t> moved(elements.size());
  prefault(std::as_writable_bytes(std::span(moved)), threads);
  for_each_streamed_chunk(moved.size(), kAccessBytes, threads, [&](auto begin, auto end) {
    // Captures would be loaded again after each atomic store.
    const std::span<const std::int64_t> place = places;
    const std::int64_t* const from = elements.data();
    std::int64_t* const to = moved.data();
    for (std::size_t i = begin; i < end; ++i) store_to(to[place[i]], from[i]);
  });
  elements = std::move(moved);
}

void renumber(Result& classes, std::span<const std::int64_t> ranks, std::size_t count,
              std::size_t threads) {
  const auto move = [&](Buffer<std::int64_t>& by_class, std::int64_t initial, const auto& combine) {
    if (count == ranks.size() || by_class.empty()) return permute(by_class, ranks, threads);
    Buffer<std::int64_t> merged(count);
    for_each_streamed_chunk(count, sizeof initial, threads,
                            [&](std::size_t begin, std::size_t end) {
                              std::fill(&merged[begin], merged.data() + end, initial);
                            });
    for_each_streamed_chunk(ranks.size(), 4 * kAccessBytes, threads, [&](auto begin, auto end) {
      for (std::size_t i = begin; i < end; ++i)
        combine(merged[static_cast<std::size_t>(ranks[i])], by_class[i]);
    });
    by_class = std::move(merged);
  };
  move(classes.index, INT64_MAX, lower_to<std::int64_t>);
  move(classes.counts, 0,
       [](std::int64_t& total, std::int64_t more) { std::atomic_ref(total) += more; });
  relabel(classes.inverse, ranks, threads);
}

Buffer<std::int64_t> sort_by_index(Result& classes, bool needs_places, std::size_t threads) {
  // The first positions are distinct integers, so their own inverse ranks them.
  Result firsts = factorize(unsigned_layout(classes.index),
                            {.inverse = needs_places || !classes.counts.empty()}, threads);
  // They are fewer only if another thread has changed the input.
  const std::size_t count = classes.index.size();
  classes.index = Buffer<std::int64_t>(std::move(firsts.values));
  if (classes.index.size() < count) classes.index = zeroed<std::int64_t>(count);
  if (!classes.counts.empty()) permute(classes.counts, firsts.inverse, threads);
  return std::move(firsts.inverse);
}

bool ascends(std::span<const std::int64_t> index, std::size_t threads) {
  std::atomic<bool> so_far = true;
  for_each_streamed_chunk(index.size(), kAccessBytes, threads, [&](auto begin, auto end) {
    if (!std::is_sorted(&index[begin == 0 ? 0 : begin - 1], index.data() + end)) so_far = false;
  });
  return so_far;
}

bool order_by_first_appearance(Result& classes, std::size_t threads) {
  if (ascends(classes.index, threads)) return false;
  if (classes.index.size() == classes.inverse.size()) {
    // Every element is a class of its own.
    for_each_streamed_chunk(classes.index.size(), kAccessBytes, threads,
                            [&](std::size_t begin, std::size_t end) {
                              for (auto* output : {&classes.index, &classes.inverse})
                                std::iota(output->data() + begin, output->data() + end,
                                          static_cast<std::int64_t>(begin));
                            });
  } else {
    relabel(classes.inverse, sort_by_index(classes, !classes.inverse.empty(), threads), threads);
  }
  return true;
}

}  // namespace tallymark::cpu
