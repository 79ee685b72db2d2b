#include "cpu/ops/groups/take.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <limits>
#include <mutex>
#include <numeric>
#include <utility>

#include "core/chunks.h"
#include "cpu/read/gather.h"
#include "cpu/read/rows.h"
#include "cpu/read/texts.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::groups {
namespace {

// Taking a row takes as long as streaming this many bytes.
constexpr std::size_t kRowBytes = 64;

// Far enough for a miss to end.
constexpr std::size_t kLookAhead = 16;

// Writes is_set(i) for a chunk of work, which begins on a whole byte.
template <class IsSet>
void write_bits(std::byte* bits, std::size_t i, std::size_t end, const IsSet& is_set) {
  for (; i < end; i += 8) {
    unsigned byte = 0;
    for (std::size_t bit = 0; bit < std::min<std::size_t>(8, end - i); ++bit)
      byte |= (is_set(i + bit) ? 1U : 0U) << bit;
    bits[i / 8] = static_cast<std::byte>(byte);
  }
}

}  // namespace

ArrowBuffers take_numbers(const Layout& x, std::span<const std::int64_t> positions,
                          std::size_t threads) {
  if (x.chunks == nullptr) return {{}, {}, elements_at(x, positions, threads)};
  const std::size_t size = positions.size();
  const Chunk* const first = x.chunks->chunks.data();
  const std::size_t width = first->stored.format.width;
  ArrowBuffers taken{Buffer<std::byte>(divide_up(size, 8)), {}, Buffer<std::byte>(size * width)};
  for_each_streamed_chunk(size, kRowBytes, threads, [&](std::size_t begin, std::size_t end) {
    visit_width(width, [&, last = x.size - 1, places = positions.data()]<class Word>(Word) {
      auto* values = reinterpret_cast<Word*>(taken.values.data());
      const Chunk* chunk = first;
      write_bits(taken.present.data(), begin, end, [&](std::size_t i) {
        // The bound matters only if another thread changed the input while it was grouped.
        const std::size_t position = std::min(static_cast<std::size_t>(places[i]), last);
        if (position - chunk->position >= chunk->stored.size) chunk = x.chunks->chunk_at(position);
        const std::size_t within = position - chunk->position;
        Word value;
        std::memcpy(&value, address_of(chunk->stored, within), sizeof value);
        values[i] = value;
        return !chunk->present || chunk->present[within];
      });
    });
  });
  return taken;
}

template <class Offset>
std::optional<ArrowBuffers> take_strings(const StringSource& strings,
                                         std::span<const std::int64_t> positions,
                                         std::size_t threads) {
  const std::size_t size = positions.size();
  threads = streaming_threads(size * kRowBytes, threads);
  const Chunks chunks = Chunks::balanced(size, threads);
  const std::scoped_lock lock(strings);
  Buffer<Text> texts(size);
  Buffer<std::size_t> starts = zeroed<std::size_t>(chunks.count() + 1);
  std::atomic<bool> has_missing = false;
  parallel_for(chunks.count(), threads, [&](std::size_t chunk, std::size_t) {
    const std::size_t begin = chunks.begin(chunk);
    const std::span own(&texts[begin], chunks.end(chunk) - begin);
    texts_at(strings, positions.subspan(begin, own.size()), own.data());
    starts[chunk + 1] = std::transform_reduce(own.begin(), own.end(), std::size_t{0}, std::plus(),
                                              [](Text text) { return text.bytes(); });
    if (std::ranges::any_of(own, &Text::is_missing)) has_missing = true;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const std::size_t bytes = starts[chunks.count()];
  if (std::cmp_greater(bytes, std::numeric_limits<Offset>::max())) return std::nullopt;

  Buffer<Offset> offsets(size + 1);
  offsets[size] = static_cast<Offset>(bytes);
  Buffer<std::byte> values(bytes);
  parallel_for(chunks.count(), threads, [&, all = texts.data()](std::size_t chunk, std::size_t) {
    std::size_t at = starts[chunk];
    for (std::size_t i = chunks.begin(chunk), end = chunks.end(chunk); i < end; ++i) {
      const Text later = all[std::min(i + kLookAhead, end - 1)];
      __builtin_prefetch(later.data, 0, 2);
      __builtin_prefetch(later.data + later.bytes(), 0, 2);
      offsets[i] = static_cast<Offset>(at);
      const std::size_t length = all[i].bytes();
      if (length > 0) copy_bytes(all[i].data, length, &values[at]);
      at += length;
    }
  });
  ArrowBuffers taken{{}, Buffer<std::byte>(std::move(offsets)), std::move(values)};
  if (!has_missing) return taken;
  taken.present.resize(divide_up(size, 8));
  for_each_streamed_chunk(size, sizeof(Text), threads, [&](std::size_t begin, std::size_t end) {
    write_bits(taken.present.data(), begin, end,
               [&](std::size_t i) { return !texts[i].is_missing(); });
  });
  return taken;
}

template std::optional<ArrowBuffers> take_strings<std::int32_t>(const StringSource&,
                                                                std::span<const std::int64_t>,
                                                                std::size_t);
template std::optional<ArrowBuffers> take_strings<std::int64_t>(const StringSource&,
                                                                std::span<const std::int64_t>,
                                                                std::size_t);

}  // namespace tallymark::cpu::groups
