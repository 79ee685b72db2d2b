#include "cpu/unique/renumber.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cpu/parallel.h"
#include "cpu/unique/unique.h"

namespace tallymark::cpu {
namespace {

// A random access takes about as long as streaming this many bytes.
constexpr std::size_t kAccessBytes = 16;

}  // namespace

void permute(Buffer<std::int64_t>& elements, std::span<const std::int64_t> places,
             std::size_t threads) {
  Buffer<std::int64_t> moved(elements.size());
  prefault(std::as_writable_bytes(std::span(moved)), threads);
  for_each_streamed_chunk(
      moved.size(), kAccessBytes, threads,
      [places, to = moved.data(), from = elements.data()](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) to[places[i]] = from[i];
      });
  elements = std::move(moved);
}

void renumber(Result& classes, std::span<const std::int64_t> ranks, std::size_t threads) {
  permute(classes.index, ranks, threads);
  permute(classes.counts, ranks, threads);
  for_each_streamed_chunk(
      classes.inverse.size(), kAccessBytes, threads,
      [inverse = classes.inverse.data(), rank = ranks.data()](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) inverse[i] = rank[inverse[i]];
      });
}

void order_by_first_appearance(Result& classes, std::size_t threads) {
  if (std::ranges::is_sorted(classes.index)) return;
  if (classes.index.size() == classes.inverse.size()) {
    // Every element is a class of its own.
    for_each_streamed_chunk(classes.index.size(), kAccessBytes, threads,
                            [&](std::size_t begin, std::size_t end) {
                              for (auto* output : {&classes.index, &classes.inverse})
                                std::iota(output->data() + begin, output->data() + end,
                                          static_cast<std::int64_t>(begin));
                            });
    return;
  }
  // The first positions are distinct integers, so their own inverse ranks them.
  Result firsts = unique(unsigned_layout(classes.index),
                         {.inverse = !classes.inverse.empty() || !classes.counts.empty()}, threads);
  classes.index = {};
  renumber(classes, firsts.inverse, threads);
  classes.index = Buffer<std::int64_t>(std::move(firsts.values));
}

}  // namespace tallymark::cpu
