// Entries that are each one key: numbers, and rows of them that pack into a word.
#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>
#include <vector>

#include "cpu/ops/sets/index.h"
#include "cpu/ops/sets/marked_set.h"
#include "cpu/ops/sets/numbers.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::sets {
namespace {

// A Reader has read_words and origin, as NumberReader does.
template <class Key, class Reader>
class WordFinder : public Finder {
 public:
  template <class... Arguments>
  explicit WordFinder(const MarkedSet<Key>& set, const Arguments&... arguments)
      : set_(set), reader_(arguments...) {}

  void find(std::size_t begin, std::size_t count, std::int64_t* positions) override {
    Marks marks;
    const Key* words = reader_.template read_words<Key>(begin, count, storage_, marks);
    set_.find({words, count}, marks, positions);
  }

  void contains(std::size_t begin, std::size_t count, std::uint8_t* found) override {
    Marks marks;
    const Key* words = reader_.template read_words<Key>(begin, count, storage_, marks);
    set_.contains({words, count}, marks, found);
  }

 private:
  const MarkedSet<Key>& set_;
  Reader reader_;
  Block<std::uint64_t> storage_;
};

template <class Key, class Reader>
MarkedSet<Key> set_of(const Build& build, const Reader& reader) {
  const auto read = [&](std::size_t begin, std::size_t count, Key* keys, Marks& marks) {
    Block<std::uint64_t> storage;
    std::memcpy(keys, reader.template read_words<Key>(begin, count, storage, marks),
                count * sizeof(Key));
  };
  return {build, read, static_cast<Key>(reader.origin())};
}

// Here and for rows, NaNs that equal nothing are left out of the set, and so need no mark in x.
template <class Key>
class NumberIndex : public GeneralIndex {
 public:
  explicit NumberIndex(const Build& build)
      : type_(build.comparison.columns[0].type),
        set_(set_of<Key>(build, NumberReader(build.entries, build.entries.columns[0], type_,
                                             build.comparison.equal_nan))) {}

  std::unique_ptr<Finder> finder(const Entries& x) const override {
    return std::make_unique<WordFinder<Key, NumberReader>>(set_, x, x.columns[0], type_, true);
  }

  std::size_t distinct() const override { return set_.distinct(); }

 private:
  KeyType type_;
  MarkedSet<Key> set_;
};

// More places cannot all vary within a word.
constexpr std::size_t kMaxPlaces = 64;

// The keys of rows, a column at a time.
class PlaceReader {
 public:
  PlaceReader(const Entries& rows, const Comparison& comparison, bool equal_nan) : rows_(rows) {
    readers_.reserve(rows.columns.size());
    for (std::size_t i = 0; i < rows.columns.size(); ++i)
      readers_.emplace_back(rows, rows.columns[i], comparison.columns[i].type, equal_nan);
  }

  // Calls visit(place, keys, stride, first row, rows) for stretches of each place of a block of
  // rows. A row with any mark is foreign.
  template <class Visitor>
  void read(std::size_t begin, std::size_t count, Marks& marks, const Visitor& visit) const {
    const std::size_t width = rows_.width;
    for (std::size_t done = 0, rows = 0; done < count; done += rows) {
      rows = std::min(count - done, kBlockSize / width);
      for (std::size_t column = 0; column < readers_.size(); ++column) {
        Marks own;
        visit_key(readers_[column].format(), [&]<class Key>(Key) {
          Block<Key> keys;
          readers_[column].read_keys((begin + done) * width, rows * width, keys.data(), own);
          for (std::size_t i = 0; i < width; ++i)
            visit(column * width + i, &keys[i], width, done, rows);
        });
        for (std::size_t i = 0; own.any() && i < rows * width; ++i) {
          if (own.flags()[i] != 0) marks.edit()[done + i / width] = kForeign;
        }
      }
    }
  }

 private:
  const Entries& rows_;
  std::vector<NumberReader> readers_;
};

// A row's word is the number that its keys make as digits. Each place has one digit more than the
// set's keys need, for all that are outside their range.
struct Digit {
  std::uint64_t base;
  std::uint64_t outside;
  std::uint64_t weight;
};

class PackedReader {
 public:
  PackedReader(const Entries& rows, const Comparison& comparison, bool equal_nan,
               std::span<const Digit> digits)
      : places_(rows, comparison, equal_nan), digits_(digits) {}

  static std::uint64_t origin() { return 0; }

  template <class Word>
  const Word* read_words(std::size_t begin, std::size_t count, Block<Word>& storage,
                         Marks& marks) const {
    Word* words = storage.data();
    std::fill_n(words, count, 0);
    places_.read(begin, count, marks,
                 [&](auto place, const auto* keys, auto stride, auto first, auto rows) {
                   const Digit digit = digits_[place];
                   for (std::uint64_t& word : std::span(words + first, rows)) {
                     word += std::min(*keys - digit.base, digit.outside) * digit.weight;
                     keys += stride;
                   }
                 });
    return words;
  }

 private:
  PlaceReader places_;
  std::span<const Digit> digits_;
};

// For the first `size` rows. Empty if they do not fit a word.
std::vector<Digit> digits_for(const Build& build, std::size_t size) {
  using Range = Bounds<std::uint64_t>;
  const auto widen = [](Range& range, Range by) {
    range = {std::min(range.min, by.min), std::max(range.max, by.max)};
  };
  const Entries& rows = build.entries;
  const PlaceReader reader(rows, build.comparison, true);
  const std::vector<Range> none(rows.columns.size() * rows.width, {UINT64_MAX, 0});
  std::vector<Range> ranges = none;
  std::mutex mutex;
  for_each_streamed_chunk(size, cost_of(rows), build.threads, [&](auto begin, auto end) {
    std::vector<Range> own = none;
    for (Marks ignored; begin < end; begin += kBlockSize) {
      reader.read(begin, std::min(kBlockSize, end - begin), ignored,
                  [&](auto place, const auto* keys, auto stride, auto, auto count) {
                    Range range = own[place];
                    for (std::size_t i = 0; i < count * stride; i += stride)
                      widen(range, {keys[i], keys[i]});
                    own[place] = range;
                  });
    }
    const std::scoped_lock lock(mutex);
    for (std::size_t place = 0; place < ranges.size(); ++place) widen(ranges[place], own[place]);
  });

  std::vector<Digit> digits(ranges.size());
  std::uint64_t weight = 1;
  for (std::size_t place = ranges.size(); place-- > 0;) {
    const std::uint64_t reach = ranges[place].max - ranges[place].min;
    digits[place] = {ranges[place].min, reach + 1, weight};
    if (reach > UINT64_MAX - 2 || __builtin_mul_overflow(weight, reach + 2, &weight)) return {};
  }
  return digits;
}

class PackedIndex : public GeneralIndex {
 public:
  PackedIndex(const Build& build, std::vector<Digit> digits)
      : comparison_(build.comparison),
        digits_(std::move(digits)),
        set_(set_of<std::uint64_t>(
            build, PackedReader(build.entries, comparison_, comparison_.equal_nan, digits_))) {}

  std::unique_ptr<Finder> finder(const Entries& x) const override {
    return std::make_unique<WordFinder<std::uint64_t, PackedReader>>(set_, x, comparison_, true,
                                                                     digits_);
  }

  std::size_t distinct() const override { return set_.distinct(); }

 private:
  Comparison comparison_;
  std::vector<Digit> digits_;
  MarkedSet<std::uint64_t> set_;
};

}  // namespace

std::unique_ptr<GeneralIndex> index_of_numbers(const Build& build) {
  std::unique_ptr<GeneralIndex> index;
  visit_key(build.comparison.columns[0].type.format(),
            [&]<class Key>(Key) { index = std::make_unique<NumberIndex<Key>>(build); });
  return index;
}

std::unique_ptr<GeneralIndex> index_of_packed_rows(const Build& build) {
  const Entries& rows = build.entries;
  const auto packs = [](const Comparison::Column& column) {
    return column.type.dtype != DType::kString && !column.keeps_missing;
  };
  if (rows.width == 0 || rows.width > kMaxPlaces / rows.columns.size() ||
      !std::ranges::all_of(build.comparison.columns, packs))
    return nullptr;
  // The first block mostly shows if they do not fit.
  std::vector<Digit> digits = digits_for(build, std::min(rows.size, kBlockSize));
  if (!digits.empty() && rows.size > kBlockSize) digits = digits_for(build, rows.size);
  return digits.empty() ? nullptr : std::make_unique<PackedIndex>(build, std::move(digits));
}

}  // namespace tallymark::cpu::sets
