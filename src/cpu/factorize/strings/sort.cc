// Splitters cut the strings into parts, and each part is sorted a word at a time.
#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include <hwy/contrib/sort/vqsort.h>

#include "cpu/factorize/strings/hasher.h"
#include "cpu/factorize/strings/order.h"
#include "cpu/factorize/strings/strings.h"
#include "cpu/partition/partition.h"
#include "cpu/read/sample.h"

namespace tallymark::cpu {
namespace {

// A string's number, under a word of it.
using Entry = hwy::K64V64;

// A thread needs about this many strings to repay its waking, and a part as many samples.
constexpr std::size_t kStringsPerThread = 1024;
constexpr std::size_t kSamplesPerPart = 16;
// Enough to even out, but each doubling costs every string a comparison.
constexpr std::size_t kPartsPerThread = 4;

// Fewer strings than this are sorted by comparing them.
constexpr std::size_t kMinWordSortSize = 8;

// How far ahead a loop fetches the strings that it will read.
constexpr std::size_t kLookAhead = 8;

// A word has a string's next units above a byte that tells how many are left, up to one more than
// fit. Seven units fit if all are bytes; otherwise two, which are cut short beyond Unicode's range.
class PartSorter {
 public:
  explicit PartSorter(std::span<const Text> texts) : texts_(texts) {}

  void sort(std::span<Entry> part) {
    for (ties_ = {{part, 0}}; !ties_.empty();) {
      const auto [entries, depth] = ties_.back();
      ties_.pop_back();
      if (entries.size() >= kMinWordSortSize && sort_by_word(entries, depth)) continue;
      // Unlike std::sort, this stays in bounds if the text changes under it.
      std::ranges::make_heap(entries, order_from(depth));
      std::ranges::sort_heap(entries, order_from(depth));
    }
  }

 private:
  struct Tie {
    std::span<Entry> entries;
    std::size_t depth;  // The units in which they are known to agree.
  };

  struct Order {
    const Text* texts;
    std::size_t depth;
    bool operator()(Entry a, Entry b) const {
      return precedes(texts[a.value], texts[b.value], depth);
    }
  };

  Order order_from(std::size_t depth) const { return {texts_.data(), depth}; }

  // Returns false if a unit is too large for a word.
  bool sort_by_word(std::span<Entry> entries, std::size_t depth) {
    std::size_t common = SIZE_MAX;
    const Text first = texts_[entries[0].value];
    for (std::size_t i = 1; i < entries.size() && common > depth; ++i)
      common = common_units(first, fetch(entries, i, depth), depth, common);

    const std::size_t units = make_words(entries, common, 7) ? 7 : 2;
    if (units == 2 && !make_words(entries, common, units)) return false;
    hwy::VQSort(entries.data(), entries.size(), hwy::SortAscending());
    for (std::size_t begin = 0, end = 1; begin < entries.size(); begin = end++) {
      while (end < entries.size() && entries[end].key == entries[begin].key) ++end;
      if (end - begin > 1 && (entries[begin].key & UINT8_MAX) == units + 1)
        ties_.push_back({entries.subspan(begin, end - begin), common + units});
    }
    return true;
  }

  // Returns whether all units fit.
  bool make_words(std::span<Entry> entries, std::size_t depth, std::size_t units) const {
    const std::size_t unit_bits = 56 / units;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const Text text = fetch(entries, i, depth);
      const std::size_t left = text.units() - std::min(depth, text.units());
      const std::size_t taken = std::min(left, units);
      std::uint64_t word = 0;
      if (text.unit_shift() == 0 && units == 7) {
        word = __builtin_bswap64(Piece::of(text.data + text.units() - left, taken).low);
      } else {
        for (std::size_t j = 0; j < taken; ++j) {
          const std::uint64_t unit = text.unit(depth + j);
          if (unit >> unit_bits != 0) return false;
          word |= unit << (64 - (j + 1) * unit_bits);
        }
      }
      entries[i].key = text.is_missing() ? UINT64_MAX : word | std::min(left, units + 1);
    }
    return true;
  }

  Text fetch(std::span<const Entry> entries, std::size_t i, std::size_t depth) const {
    const auto ahead = [&](std::size_t by) -> const Text& {
      return texts_[entries[std::min(i + by, entries.size() - 1)].value];
    };
    __builtin_prefetch(&ahead(2 * kLookAhead));
    __builtin_prefetch(ahead(kLookAhead).data + (depth << ahead(kLookAhead).unit_shift()));
    return ahead(0);
  }

  std::span<const Text> texts_;
  std::vector<Tie> ties_;
};

std::vector<Text> splitters_of(std::span<const Text> texts, std::size_t parts) {
  if (parts == 1) return {};
  const Buffer<std::size_t> positions = sample_positions(texts.size(), parts * kSamplesPerPart, 0);
  Buffer<Entry> sample(positions.size());
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i].value = positions[i];
  PartSorter(texts).sort(sample);
  std::vector<Text> splitters;
  for (std::size_t part = 1; part < parts; ++part)
    splitters.push_back(texts[sample[part * kSamplesPerPart].value]);
  return splitters;
}

}  // namespace

Buffer<std::int64_t> rank_strings(std::span<const Text> texts, std::size_t threads) {
  threads = std::clamp<std::size_t>(texts.size() / kStringsPerThread, 1, threads);
  const std::size_t parts = threads == 1 ? 1 : std::bit_ceil(kPartsPerThread * threads);
  const std::vector<Text> splitters = splitters_of(texts, parts);
  // Until the end, this holds each string's part.
  Buffer<std::int64_t> ranks(texts.size());
  const Partition partition(
      texts.size(), parts, threads, [&](std::size_t i, std::size_t end, std::size_t* counts) {
        for (; i < end; ++i) {
          __builtin_prefetch(texts[std::min(i + kLookAhead, end - 1)].data);
          std::size_t part = 0;
          for (std::size_t step = parts / 2; step > 0; step /= 2)
            part += step * static_cast<std::size_t>(precedes(splitters[part + step - 1], texts[i]));
          ranks[i] = static_cast<std::int64_t>(part);
          ++counts[part];
        }
      });
  Scratch<Entry> storage;
  Entry* entries = storage.reserve(texts.size());
  partition.walk([&](std::size_t i, std::size_t end, std::size_t* cursors) {
    for (; i < end; ++i) entries[cursors[ranks[i]]++].value = i;
  });
  parallel_for(parts, threads, [&](std::size_t part, std::size_t) {
    const std::size_t first = partition.first_slot(part);
    PartSorter(texts).sort({entries + first, partition.slots(part)});
    for (std::size_t rank = first; rank < partition.first_slot(part + 1); ++rank)
      ranks[entries[rank].value] = static_cast<std::int64_t>(rank);
  });
  return ranks;
}

}  // namespace tallymark::cpu
