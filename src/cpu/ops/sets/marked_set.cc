#include "cpu/ops/sets/marked_set.h"
#include "cpu/runtime/blocks.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace tallymark::cpu::sets {
namespace {

struct MarkCounts {
  std::size_t foreign = 0;
  std::size_t missing = 0;
  std::uint64_t first_missing = UINT64_MAX;

  void add(std::span<const std::uint8_t> flags, std::size_t position) {
    const auto is_missing = [](std::uint8_t flag) { return flag >= kMissing; };
    const auto count = static_cast<std::size_t>(std::ranges::count_if(flags, is_missing));
    if (count > 0 && missing == 0)
      first_missing = position + static_cast<std::size_t>(std::ranges::find_if(flags, is_missing) -
                                                          flags.begin());
    missing += count;
    foreign += static_cast<std::size_t>(std::ranges::count(flags, kForeign));
  }
};

}  // namespace

// The keys begin with the first that has no mark. Later marked ones repeat it, and so are not
// found.
template <class Key>
KeyPositions<Key> MarkedSet<Key>::take_keys(const Build& build, const Read& read, Key origin) {
  const std::size_t size = build.entries.size;
  std::mutex mutex;
  const auto take = [&](const MarkCounts& counts) {
    const std::scoped_lock lock(mutex);
    foreign_ += counts.foreign;
    missing_ += counts.missing;
    first_missing_ = std::min(first_missing_, counts.first_missing);
  };

  std::size_t first = 0;
  Block<Key> head;
  for (std::size_t count = 1; first < size;) {
    Marks marks;
    read(first, count, head.data(), marks);
    if (!marks.any() || marks.flags()[0] == 0) break;
    const std::span flags(marks.flags(), std::find(marks.flags(), marks.flags() + count, 0));
    MarkCounts counts;
    counts.add(flags, first);
    take(counts);
    first += flags.size();
    count = std::min(kBlockSize, size - first);
  }

  Buffer<Key> keys(size - first);
  const auto read_chunk = [&](std::size_t chunk_begin, std::size_t chunk_end) {
    MarkCounts counts;
    for_each_block_in(chunk_begin, chunk_end, [&](std::size_t begin, std::size_t count) {
      Key* own = &keys[begin];
      Marks marks;
      read(first + begin, count, own, marks);
      if (!marks.any()) return;
      counts.add({marks.flags(), count}, first + begin);
      for (std::size_t i = 0; i < count; ++i) own[i] = marks.flags()[i] != 0 ? head[0] : own[i];
    });
    take(counts);
  };
  for_each_streamed_chunk(keys.size(), cost_of(build.entries), build.threads, read_chunk);
  return {std::move(keys), first, origin, build.use, build.threads};
}

template <class Key>
void MarkedSet<Key>::find(std::span<const Key> keys, const Marks& marks,
                          std::int64_t* positions) const {
  keys_.find(keys, positions);
  if (!marks.any()) return;
  const std::array<std::int64_t, 4> answers{0, -1, static_cast<std::int64_t>(first_missing_),
                                            static_cast<std::int64_t>(first_missing_)};
  const std::uint8_t* flags = marks.flags();
  // Masks, since a branch on each would be a guess.
  for (std::size_t i = 0; i < keys.size(); ++i)
    positions[i] = (positions[i] & -static_cast<std::int64_t>(flags[i] == 0)) | answers[flags[i]];
}

template <class Key>
void MarkedSet<Key>::contains(std::span<const Key> keys, const Marks& marks,
                              std::uint8_t* found) const {
  keys_.contains(keys, found);
  if (!marks.any()) return;
  const std::uint8_t has_missing = missing_ > 0 ? 1 : 0;
  const std::uint8_t* flags = marks.flags();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    found[i] =
        static_cast<std::uint8_t>((found[i] & static_cast<std::uint8_t>(flags[i] == 0)) |
                                  (has_missing & static_cast<std::uint8_t>(flags[i] >= kMissing)));
  }
}

template class MarkedSet<std::uint32_t>;
template class MarkedSet<std::uint64_t>;

}  // namespace tallymark::cpu::sets
