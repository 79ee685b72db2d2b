// A stable sort of the rows by their codes: one partition by the high bits, and one by the rest.
#include "cpu/ops/groups/members.h"

#include <algorithm>
#include <bit>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "cpu/partition/partition.h"
#include "cpu/partition/slots.h"
#include "cpu/runtime/prefetch.h"

namespace tallymark::cpu::groups {
namespace {

// The lines that are being filled for this many parts fit the L1 cache.
constexpr int kPartBits = 9;

// Moving a row takes as long as streaming this many bytes.
constexpr std::size_t kRowBytes = 32;

// A part of this many rows or groups repays its set-up.
constexpr std::size_t kMinPartSize = 4096;

// Writes value_of(i) for each element by the order of part_of(i), and where each part begins.
template <class PartOf, class ValueOf, class Value, class Start>
void distribute(std::size_t size, const PartOf part_of, const ValueOf value_of, Value* values,
                std::span<Start> starts, std::size_t first_slot, std::size_t threads) {
  const Partition partition(size, starts.size(), streaming_threads(size * kRowBytes, threads),
                            [=](std::size_t i, std::size_t end, std::size_t* __restrict counts) {
                              for (; i < end; ++i) ++counts[part_of(i)];
                            });
  partition.walk([=](std::size_t begin, std::size_t end, std::size_t* cursors) {
    for_each_slot(begin, end, part_of, cursors, [=](std::size_t i, std::size_t slot) {
      // Where the cores share no cache, a fetch to read makes the whole sort a third slower.
      fetch_to_write(values + slot + 2 * kCacheLine / sizeof(Value));
      values[slot] = static_cast<Value>(value_of(i));
    });
  });
  for (std::size_t part = 0; part < starts.size(); ++part)
    starts[part] = static_cast<Start>(first_slot + partition.first_slot(part));
}

template <class T>
Buffer<T> to_scatter_into(std::size_t size, std::size_t threads) {
  Buffer<T> buffer(size);
  prefault(std::as_writable_bytes(std::span(buffer)), threads);
  return buffer;
}

// The first pass. Each word is a position, with the low bits of its code below it.
template <class Word, class Start>
Buffer<Word> sort_by_high_bits(const Layout& codes, std::size_t groups, int low_bits,
                               Buffer<Start>& starts, std::size_t threads) {
  Buffer<Word> words = to_scatter_into<Word>(codes.size, threads);
  const std::size_t parts = ((groups - 1) >> low_bits) + 1;
  starts.resize(parts + 1);
  starts[parts] = static_cast<Start>(codes.size);
  visit_width(codes.format.width, [&]<class Code>(Code) {
    const auto code_of = [data = reinterpret_cast<const Code*>(codes.data), groups](std::size_t i) {
      return std::min<std::size_t>(data[i], groups - 1);
    };
    const std::size_t low_mask = (std::size_t{1} << low_bits) - 1;
    distribute(
        codes.size, [=](std::size_t i) { return code_of(i) >> low_bits; },
        [=](std::size_t i) { return i << low_bits | (code_of(i) & low_mask); }, words.data(),
        std::span(starts.data(), parts), 0, threads);
  });
  return words;
}

// The second pass, for a part on one thread. Its narrow cursors and words stay in the nearest
// caches, and the results are written in order.
template <class Word>
class PartSorter {
 public:
  template <class Index>
  void sort(std::span<const Word> rows, int low_bits, std::size_t first_slot, Index* positions,
            std::span<Index> offsets) {
    const auto low_mask = static_cast<Word>((Word{1} << low_bits) - 1);
    std::uint32_t* __restrict cursors = cursors_.reserve(offsets.size());
    std::fill_n(cursors, offsets.size(), 0);
    for (const Word row : rows) ++cursors[row & low_mask];
    std::uint32_t slot = 0;
    for (std::size_t group = 0; group < offsets.size(); ++group) {
      offsets[group] = static_cast<Index>(first_slot + slot);
      slot += std::exchange(cursors[group], slot);
    }
    Word* __restrict sorted = sorted_.reserve(rows.size());
    for (const Word row : rows) sorted[cursors[row & low_mask]++] = row;
    for (std::size_t i = 0; i < rows.size(); ++i)
      positions[first_slot + i] = static_cast<Index>(sorted[i] >> low_bits);
  }

 private:
  Scratch<std::uint32_t> cursors_;
  Scratch<Word> sorted_;
};

// Both passes. It calls done_with_codes() between them. Words as wide as the positions are sorted
// in place.
template <class Word, class Result, class Callback>
Result sort_twice(const Layout& codes, std::size_t groups, int low_bits, std::size_t threads,
                  const Callback& done_with_codes) {
  using Index = decltype(Result::positions)::value_type;
  Buffer<Word> starts;
  Buffer<Word> words = sort_by_high_bits<Word>(codes, groups, low_bits, starts, threads);
  done_with_codes();
  const std::size_t size = words.size();
  const Word* all = words.data();
  constexpr bool kInPlace = sizeof(Word) == sizeof(Index);
  Result members{kInPlace ? Buffer<Index>(std::move(words)) : to_scatter_into<Index>(size, threads),
                 Buffer<Index>(groups + 1)};
  members.offsets[groups] = static_cast<Index>(size);

  const auto rows_of = [&](std::size_t part) -> std::size_t {
    return starts[part + 1] - starts[part];
  };
  const std::size_t span = std::size_t{1} << low_bits;
  const auto offsets_of = [&](std::size_t part) {
    return std::span(&members.offsets[part * span], std::min(span, groups - part * span));
  };
  // A part with much of a thread's share takes all threads, unless most parts are like it.
  const std::size_t large =
      std::min<std::size_t>(std::max(size / threads / 2, 4 * size / starts.size()), UINT32_MAX);
  for (std::size_t part = 0; part + 1 < starts.size(); ++part) {
    if (rows_of(part) <= large) continue;
    const Word* rows = all + starts[part];
    Buffer<Word> copy(kInPlace ? rows_of(part) : 0);
    for_each_streamed_chunk(copy.size(), sizeof(Word), threads,
                            [&](std::size_t begin, std::size_t end) {
                              std::copy(rows + begin, rows + end, &copy[begin]);
                            });
    if (kInPlace) rows = copy.data();
    distribute(
        rows_of(part), [=](std::size_t i) { return rows[i] & (span - 1); },
        [=](std::size_t i) { return rows[i] >> low_bits; }, members.positions.data() + starts[part],
        offsets_of(part), starts[part], threads);
  }
  std::vector<PartSorter<Word>> sorters(threads);
  parallel_for(starts.size() - 1, threads, [&](std::size_t part, std::size_t worker) {
    if (rows_of(part) > large) return;
    sorters[worker].sort({all + starts[part], rows_of(part)}, low_bits, starts[part],
                         members.positions.data(), offsets_of(part));
  });
  return members;
}

template <class Result, class Callback>
Result sort_rows(const Layout& codes, std::size_t groups, const Machine& machine,
                 const Callback& done_with_codes) {
  using Index = decltype(Result::positions)::value_type;
  const std::size_t size = codes.size;
  const std::size_t threads = streaming_threads(size * kRowBytes + groups * 8, machine.threads);
  const auto bits = static_cast<int>(std::bit_width(groups - 1));
  const std::size_t parts =
      std::clamp<std::size_t>(std::max(size, groups) / kMinPartSize, 2, 1 << kPartBits);
  const auto low_bits = static_cast<int>(std::bit_width((groups - 1) / parts));
  const int spare_bits = 32 - static_cast<int>(std::bit_width(size));

  // A second pass costs more than a first with several times the parts, or one within the cache.
  if (bits <= kPartBits + 3 ||
      size * sizeof(Index) + threads * groups * sizeof(std::size_t) < 2 * machine.l2_bytes) {
    Result members;
    members.positions = sort_by_high_bits<Index>(codes, groups, 0, members.offsets, threads);
    return members;
  }
  // Narrower words halve the first pass's traffic.
  if (sizeof(Index) == 8 && low_bits > spare_bits) {
    using Word = std::make_unsigned_t<Index>;
    return sort_twice<Word, Result>(codes, groups, low_bits, threads, done_with_codes);
  }
  return sort_twice<std::uint32_t, Result>(codes, groups, std::min(low_bits, spare_bits), threads,
                                           done_with_codes);
}

}  // namespace

Members members(const Layout& codes, std::size_t groups, std::size_t threads) {
  if (groups == 0) return {{}, zeroed<std::int64_t>(1)};
  return sort_rows<Members>(codes, groups, this_machine(threads), [] {});
}

ShortMembers members(Buffer<std::uint32_t> codes, std::size_t size, std::size_t groups,
                     const Machine& machine) {
  return sort_rows<ShortMembers>(unsigned_layout(std::span(codes.data(), size)), groups, machine,
                                 [&] { codes = {}; });
}

}  // namespace tallymark::cpu::groups
