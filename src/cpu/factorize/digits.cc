#include "cpu/factorize/digits.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <numeric>
#include <utility>

#include "core/chunks.h"
#include "core/order.h"
#include "cpu/factorize/factorize.h"
#include "cpu/read/chunks.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

int bits_in(std::span<const Digit> digits) {
  return std::accumulate(digits.begin(), digits.end(), 0,
                         [](int sum, const Digit& digit) { return sum + digit.bits(); });
}

// Packs a block at a time, as the schedules read it.
template <class Word>
class PackedDigits : public KeySource<Word> {
 public:
  explicit PackedDigits(std::span<const Digit> digits) {
    int shift = bits_in(digits);
    for (const Digit& digit : digits) {
      shift -= digit.bits();
      if (digit.bits() == 0) continue;
      if (digit.source.format.width == sizeof(std::uint64_t)) {
        wide_.emplace_back(digit, shift);
      } else {
        narrow_.emplace_back(digit, shift);
      }
    }
  }

  void read(std::size_t begin, std::size_t count, Word* words) const override {
    pack(count, words, [=](const auto& reader, auto* keys) { reader.read(begin, count, keys); });
  }

  void gather(std::span<const std::size_t> positions, Word* words) const override {
    pack(positions.size(), words,
         [=](const auto& reader, auto* keys) { reader.read(positions, keys); });
  }

 private:
  template <class Key>
  struct Placed {
    Placed(const Digit& of, int at) : digit(of), reader(of.source), shift(at) {}

    const Digit& digit;
    KeyReader<Key> reader;
    int shift;
  };

  template <class Read>
  void pack(std::size_t count, Word* words, const Read& read_keys) const {
    std::fill_n(words, count, 0);
    for (Block<std::uint32_t> keys; const auto& [digit, reader, shift] : narrow_) {
      read_keys(reader, keys.data());
      if (const std::uint32_t* ranks = digit.ranks.data()) {
        for (std::size_t i = 0; i < count; ++i) keys[i] = ranks[keys[i]];
      }
      kernels_.place_narrow(keys.data(), count, digit.range, shift, words);
    }
    for (Block<std::uint64_t> keys; const auto& [digit, reader, shift] : wide_) {
      read_keys(reader, keys.data());
      kernels_.place_wide(keys.data(), count, digit.range, shift, words);
    }
  }

  const DigitKernels<Word>& kernels_ = DigitKernels<Word>::get();
  std::deque<Placed<std::uint32_t>> narrow_;
  std::deque<Placed<std::uint64_t>> wide_;
};

// The first position of each word, in order of appearance or of the words. It stops at the row that
// brings the last `possible` one.
template <class Word>
Buffer<std::int64_t> scan_for_firsts(std::span<const Word> words, std::size_t span,
                                     std::size_t possible, bool sorted) {
  Buffer<std::int64_t> index(possible);
  Buffer<std::uint16_t> seen = zeroed<std::uint16_t>(span);
  std::size_t count = 0;
  for (std::size_t i = 0; i < words.size() && count < possible; ++i) {
    index[count] = static_cast<std::int64_t>(i);
    count += 1U - std::exchange(seen[words[i]], 1);
  }
  index.resize(count);
  if (!sorted) return index;
  std::exclusive_scan(seen.begin(), seen.end(), seen.begin(), std::uint16_t{0});
  Buffer<std::int64_t> by_word(count);
  for (const std::int64_t first : index)
    by_word[seen[words[static_cast<std::size_t>(first)]]] = first;
  return by_word;
}

Buffer<std::int64_t> firsts_of(Codes& words, std::size_t span, std::size_t possible, bool sorted,
                               std::size_t threads) {
  // Fewer rows would get one thread, and a plan for them costs as much as the scan.
  constexpr std::size_t kMinPlannedSize = 32768;
  const std::size_t size = words.size();
  Buffer<std::int64_t> index;
  if (size < kMinPlannedSize) {
    words.span().visit([&](const auto* all) {
      index = scan_for_firsts(std::span(all, size), span, possible, sorted);
    });
    return index;
  }
  const auto solve = [&](std::size_t rows) {
    return factorize(plain_layout(words.span().data, words.layout().format, rows),
                     {.index = true, .sorted = sorted}, threads)
        .index;
  };
  // A head of the rows that has every possible word tells all.
  if (const std::size_t head = kHeadPerKey * possible; head < size / kHeadPerKey)
    index = solve(head);
  return index.size() < possible ? solve(size) : std::move(index);
}

// Words this narrow are written out once, and become the codes in place.
Classes classes_of_narrow(std::span<const Digit> digits, std::size_t size, bool sorted,
                          std::size_t threads) {
  const std::size_t span = std::size_t{1} << bits_in(digits);
  Codes codes(size, Codes::width_for(span));
  const PackedDigits<std::uint32_t> packed(digits);
  for_each_streamed_chunk(
      size, 2 * sizeof(std::uint64_t) * digits.size(), threads,
      [&](std::size_t begin, std::size_t end) {
        KeyReader<std::uint32_t>(packed, size)
            .for_each_block(begin, end, [&](auto* words, std::size_t count, std::size_t position) {
              codes.span().write(position, {words, count}, nullptr);
            });
      });
  std::size_t possible = 1;
  for (const Digit& digit : digits) possible *= digit.range.top + 1;
  Buffer<std::int64_t> index = firsts_of(codes, span, possible, sorted, threads);
  Buffer<std::int64_t> ranks(span);
  bool are_ranks = Codes::width_for(index.size()) == codes.span().width;
  codes.span().visit([&](const auto* words) {
    for (std::size_t rank = 0; rank < index.size(); ++rank) {
      ranks[words[index[rank]]] = static_cast<std::int64_t>(rank);
      are_ranks &= words[index[rank]] == rank;
    }
  });
  if (!are_ranks) codes.recode(ranks, index.size(), threads);
  return {std::move(index), std::move(codes)};
}

struct Extent {
  Bounds<std::uint64_t> numbers{UINT64_MAX, 0};
  bool has_nan = false;
};

template <class Key>
Extent extent_of(const Layout& x, std::size_t threads) {
  const KeyReader<Key> reader(x);
  const auto& kernels = KeyKernels<Key>::get();
  const auto nan = static_cast<Key>(x.format.all_bits());
  Extent all;
  std::mutex mutex;
  const auto widen = [](Extent& extent, Extent by) {
    extent = {{std::min(extent.numbers.min, by.numbers.min),
               std::max(extent.numbers.max, by.numbers.max)},
              extent.has_nan || by.has_nan};
  };
  for_each_streamed_chunk(
      x.size, 2 * sizeof(Key), threads, [&](std::size_t begin, std::size_t end) {
        Extent own;
        reader.for_each_block(begin, end, [&](const Key* keys, std::size_t size, std::size_t) {
          Bounds<Key> bounds = kernels.bounds(keys, size);
          const bool has_nan = has_nans(x.format) && bounds.max == nan;
          if (has_nan)
            bounds.max = bounds.min == nan ? 0 : kernels.neighbours(keys, size, nan - 1).min;
          widen(own, {{bounds.min, bounds.max}, has_nan});
        });
        const std::scoped_lock lock(mutex);
        widen(all, own);
      });
  return all;
}

// Missing entries read as one past the last code.
Digit dictionary_digit(const Layout& x, bool sorted, std::size_t threads) {
  const ChunkList& column = *x.chunks;
  const std::size_t entries = column.dictionary.size;
  Digit digit{codes_of(x), {}, Buffer<std::uint32_t>(entries + 1)};
  const std::span<const std::uint32_t> order(column.ranks.data(),
                                             std::min(entries, column.ranks.size()));
  if (column.strings != nullptr && order.empty()) {
    // A dictionary of strings already holds their ranks.
    std::copy_n(reinterpret_cast<const std::uint32_t*>(column.dictionary.data), entries,
                digit.ranks.data());
  } else {
    const Layout values = order.empty() ? column.dictionary : unsigned_layout(order);
    std::ranges::transform(factorize(values, {.inverse = true}, threads).inverse,
                           digit.ranks.data(),
                           [](std::int64_t rank) { return static_cast<std::uint32_t>(rank); });
  }
  std::uint32_t classes = 0;
  bool are_codes = true;
  for (std::size_t entry = 0; entry < entries; ++entry) {
    classes = std::max(classes, digit.ranks[entry] + 1);
    are_codes &= digit.ranks[entry] == entry;
  }
  digit.ranks[entries] = classes;
  if (are_codes || (!sorted && classes == entries)) digit.ranks = {};
  // At least a bit, so that the codes are read and so checked.
  digit.range.top = std::max(column.missing > 0 ? classes : classes - 1, 1U);
  return digit;
}

// The element whose key is the next after `key`, if that is a number.
std::optional<std::uint64_t> number_after(std::uint64_t key, ElementFormat format) {
  if (key >= format.max_key()) return std::nullopt;
  const std::uint64_t bits = visit_width(format.width, [&]<class Bits>(Bits) -> std::uint64_t {
    return sort_order<Bits>(format).element(static_cast<Bits>(key + 1));
  });
  return format.is_nan(bits) ? std::nullopt : std::optional(bits);
}

// A number of the column if its first is one, so that missing entries do not widen its extent.
std::uint64_t harmless_filler(const Layout& x) {
  for (const Chunk& chunk : x.chunks->chunks) {
    for (std::size_t i = 0; i < chunk.stored.size; ++i) {
      if (chunk.present && !chunk.present[i]) continue;
      const std::uint64_t bits = bits_at(x, chunk.position + i);
      return x.format.is_nan(bits) ? 0 : bits;
    }
  }
  return 0;
}

}  // namespace

Digit digit_of(Classes classes) {
  const Layout source = classes.codes.layout();
  return {source, {0, classes.size() - 1}, {}, classes.codes.release()};
}

std::vector<Digit> digits_of(const Layout& column, bool sorted, std::size_t threads) {
  std::vector<Digit> digits;
  if (has_codes(column)) {
    digits.push_back(dictionary_digit(column, sorted, threads));
    return digits;
  }
  Layout x = column;
  if (missing_in(x) > 0) x.filler = harmless_filler(x);
  const auto [numbers, has_nan] = x.format.width == sizeof(std::uint64_t)
                                      ? extent_of<std::uint64_t>(x, threads)
                                      : extent_of<std::uint32_t>(x, threads);
  // NaNs, whose key is the highest, get the digit after the numbers'.
  DigitRange range{numbers.min,
                   numbers.min > numbers.max ? 0 : numbers.max - numbers.min + (has_nan ? 1 : 0)};
  if (missing_in(x) > 0) {
    // So do missing entries, if they can read as the next number. Else they get a digit of their
    // own.
    const std::optional<std::uint64_t> next =
        has_nan ? std::nullopt : number_after(numbers.max, x.format);
    if (next) {
      x.filler = *next;
      ++range.top;
    } else {
      Buffer<std::byte> present = presence_of(x, threads);
      digits.push_back({unsigned_layout(present), {.base = 1, .top = 1}, {}, std::move(present)});
    }
  }
  digits.push_back({x, range});
  return digits;
}

Classes classes_of(std::span<const Digit> digits, std::size_t size, bool sorted,
                   std::size_t threads) {
  const int bits = bits_in(digits);
  if (bits <= 16 && std::size_t{1} << bits <= std::max(size, kBlockSize))
    return classes_of_narrow(digits, size, sorted, threads);
  if (bits <= 32)
    return classes_of(KeyReader<std::uint32_t>(PackedDigits<std::uint32_t>(digits), size), sorted,
                      threads);
  return classes_of(KeyReader<std::uint64_t>(PackedDigits<std::uint64_t>(digits), size), sorted,
                    threads);
}

}  // namespace tallymark::cpu
