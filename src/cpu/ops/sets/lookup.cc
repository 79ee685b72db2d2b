#include "cpu/ops/sets/lookup.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>
#include <utility>

#include "core/chunks.h"
#include "core/unique.h"
#include "cpu/keyset/kernels/lookup.h"
#include "cpu/ops/sets/few.h"
#include "cpu/ops/sets/texts.h"
#include "cpu/read/block_reader.h"
#include "cpu/read/chunks.h"
#include "cpu/read/gather.h"
#include "cpu/runtime/atomics.h"
#include "cpu/runtime/blocks.h"
#include "cpu/runtime/isa.h"
#include "interop/strings.h"

namespace tallymark::cpu::sets {
namespace {

// Holds the locks of one side's strings. The other side's may be the same, so never both.
class Locked {
 public:
  explicit Locked(const Entries& entries) : entries_(entries) {
    for (const KeyColumn& column : entries.columns) {
      if (column.strings() != nullptr) column.strings()->lock();
    }
  }
  Locked(const Locked&) = delete;
  ~Locked() {
    for (std::size_t i = entries_.columns.size(); i-- > 0;) {
      if (const StringSource* strings = entries_.columns[i].strings()) strings->unlock();
    }
  }

 private:
  const Entries& entries_;
};

// In the types of `other`, so that the side which is read more needs no conversion.
Comparison comparison_of(const Entries& indexed, const Entries& other, bool equal_nan) {
  Comparison comparison{{}, equal_nan};
  for (std::size_t i = 0; i < indexed.columns.size(); ++i) {
    const KeyColumn& own = indexed.columns[i];
    const KeyType type = other.columns[i].is_blank ? own.type : other.columns[i].type;
    comparison.columns.push_back({type, type.dtype == DType::kString || own.may_have_missing()});
  }
  return comparison;
}

std::unique_ptr<GeneralIndex> index_of(const Build& build) {
  const Locked locked(build.entries);
  if (!build.entries.are_single()) {
    if (std::unique_ptr<GeneralIndex> index = index_of_packed_rows(build)) return index;
  } else if (build.comparison.columns[0].type.dtype != DType::kString) {
    return index_of_numbers(build);
  }
  return index_of_texts(build);
}

// Calls visit(finder, begin, count) for each block of x.
template <class Visitor>
void with_finders(const Index& index, const Entries& x, std::size_t threads, const Visitor& visit) {
  const Locked locked(x);
  for_each_streamed_chunk(x.size, cost_of(x), threads, [&](std::size_t begin, std::size_t end) {
    const std::unique_ptr<Finder> finder = index.finder(x);
    for_each_block_in(begin, end,
                      [&](std::size_t first, std::size_t count) { visit(*finder, first, count); });
  });
}

class Answers {
 public:
  Answers(std::size_t size, Question question) : question_(question), bytes_(size * width()) {}

  std::size_t width() const { return question_ == Question::kWhere ? sizeof(std::int64_t) : 1; }
  std::byte* at(std::size_t position) { return &bytes_[position * width()]; }
  Buffer<std::byte> release() { return std::move(bytes_); }

  void ask(Finder& finder, std::size_t begin, std::size_t count) {
    if (question_ == Question::kWhere)
      return finder.find(begin, count, reinterpret_cast<std::int64_t*>(at(begin)));
    const std::span found(reinterpret_cast<std::uint8_t*>(at(begin)), count);
    finder.contains(begin, count, found.data());
    if (question_ == Question::kIsIn) return;
    for (std::uint8_t& flag : found) flag ^= 1;
  }

  void write(std::size_t begin, std::span<const std::int64_t> positions) {
    if (question_ == Question::kWhere)
      return void(std::memcpy(at(begin), positions.data(), positions.size_bytes()));
    std::ranges::transform(positions, reinterpret_cast<bool*>(at(begin)),
                           [inverts = question_ == Question::kIsNotIn](std::int64_t position) {
                             return (position >= 0) != inverts;
                           });
  }

 private:
  Question question_;
  Buffer<std::byte> bytes_;
};

Buffer<std::byte> nothing_found(std::size_t size, Question question) {
  Buffer<std::byte> answers = Answers(size, question).release();
  const int absent = question == Question::kIsNotIn ? 1 : 0;
  std::ranges::fill(answers, static_cast<std::byte>(question == Question::kWhere ? 0xFF : absent));
  return answers;
}

// Whether to look up only the values of a column's dictionary.
bool uses_codes(const Entries& x) {
  const KeyColumn& column = x.columns[0];
  return x.are_single() && !column.is_blank && has_codes(column.elements) &&
         column.elements.chunks->dictionary.size < x.size;
}

Buffer<std::byte> answers_from(const Index& index, const Entries& x, Question question,
                               std::size_t threads);

Buffer<std::byte> answers_by_codes(const Index& index, const KeyColumn& column, Question question,
                                   std::size_t threads) {
  const ChunkList& chunks = *column.elements.chunks;
  const ChunkList strings{.subject = chunks.subject, .strings = chunks.strings};
  Entries values{{{chunks.dictionary, column.type}}, chunks.dictionary.size};
  if (chunks.strings) values.columns[0].elements.chunks = &strings;
  Buffer<std::byte> known = answers_from(index, values, question, threads);

  // The code of a missing entry is the next.
  values.size = 1;
  values.columns[0].is_blank = true;
  const Buffer<std::byte> for_missing = answers_from(index, values, question, threads);
  known.resize(known.size() + for_missing.size());
  std::ranges::copy(for_missing, known.end() - for_missing.size());

  // A filter mostly names a few values, whose codes are quicker to compare with.
  constexpr std::size_t kMaxCompared = 16;
  const bool inverts = question == Question::kIsNotIn;
  std::vector<std::uint64_t> among;
  for (std::size_t code = 0;
       question != Question::kWhere && code < known.size() && among.size() <= kMaxCompared;
       ++code) {
    if ((known[code] != std::byte{0}) != inverts) among.push_back(code);
  }

  const Layout codes = codes_of(column.elements);
  Answers answers(codes.size, question);
  const auto copy_answers = [&]<class Answer>(const Answer* table, Elements block) {
    std::ranges::transform(
        std::span(reinterpret_cast<const std::uint32_t*>(block.data), block.size),
        reinterpret_cast<Answer*>(answers.at(block.position)),
        [table](std::uint32_t code) { return table[code]; });
  };
  const auto match = LookupKernels<std::uint32_t>::get().match;
  for_each_streamed_block(codes.size, 16, threads, [&](std::size_t begin, std::size_t count) {
    Block<std::uint32_t> own;
    const Elements block{reinterpret_cast<std::byte*>(own.data()), count, begin};
    gather(codes, begin, count, reinterpret_cast<std::byte*>(own.data()));
    if (question == Question::kWhere) {
      copy_answers(reinterpret_cast<const std::int64_t*>(known.data()), block);
    } else if (among.size() > kMaxCompared) {
      copy_answers(known.data(), block);
    } else {
      match(block.data, count, sizeof own[0], among, inverts,
            reinterpret_cast<std::uint8_t*>(answers.at(begin)));
    }
  });
  return answers.release();
}

Buffer<std::byte> answers_from(const Index& index, const Entries& x, Question question,
                               std::size_t threads) {
  if (uses_codes(x)) return answers_by_codes(index, x.columns[0], question, threads);
  Answers answers(x.size, question);
  with_finders(index, x, threads, [&](Finder& finder, std::size_t begin, std::size_t count) {
    answers.ask(finder, begin, count);
  });
  return answers.release();
}

// The keys are looked up among x. That tells the first of each class of x its first key, and
// looking x itself up tells the others.
Buffer<std::byte> answers_by_index_of_x(const GeneralIndex& index, const Entries& x, Entries keys,
                                        Question question, std::size_t threads) {
  // Strings and codes are checked as they are read, so none of those may be skipped.
  const bool are_arrays = std::ranges::all_of(
      keys.columns, [](const KeyColumn& column) { return column.elements.chunks == nullptr; });
  if (are_arrays && question != Question::kWhere && keys.are_single())
    keys.columns[0].elements = memory_order(keys.columns[0].elements);
  // Once every class has been met, the keys after the latest such meeting change nothing.
  std::atomic<std::size_t> unmet = index.distinct();
  std::atomic<std::size_t> latest_meeting = 0;
  // After a place for all that is absent.
  Buffer<std::uint64_t> storage(x.size + 1);
  std::ranges::fill(storage, UINT64_MAX);
  std::uint64_t* firsts = storage.data() + 1;
  Block<std::uint64_t> absent;
  absent.fill(UINT64_MAX);
  with_finders(index, keys, threads, [&](Finder& finder, std::size_t begin, std::size_t count) {
    if (are_arrays && unmet == 0 && begin > latest_meeting) return;
    Block<std::uint64_t> places;
    finder.find(begin, count, reinterpret_cast<std::int64_t*>(places.data()));
    Block<std::uint32_t> hits;
    const std::size_t found = KeyKernels<std::uint64_t>::get().differ(places.data(), absent.data(),
                                                                      count, 0, hits.data());
    for (const std::uint32_t i : std::span(hits.data(), found))
      __builtin_prefetch(firsts + places[i], 0, 2);
    std::size_t met = 0;
    for (const std::uint32_t i : std::span(hits.data(), found))
      met += lower_to<std::uint64_t>(firsts[places[i]], begin + i) == UINT64_MAX ? 1 : 0;
    if (met == 0) return;
    raise_to(latest_meeting, begin);
    unmet -= met;
  });
  Answers answers(x.size, question);
  with_finders(index, x, threads, [&](Finder& finder, std::size_t begin, std::size_t count) {
    Block<std::int64_t> storage_of_places;
    const std::span places(storage_of_places.data(), count);
    finder.find(begin, count, places.data());
    for (std::int64_t& place : places) place = static_cast<std::int64_t>(firsts[place]);
    answers.write(begin, places);
  });
  return answers.release();
}

}  // namespace

Buffer<std::byte> look_up(const Entries& x, const Entries& keys, Question question, bool equal_nan,
                          std::size_t threads, const LookupProbe& probe) {
  apply_isa_setting();
  if (x.size == 0 || keys.size == 0) return nothing_found(x.size, question);
  if (!probe.form && !probe.indexes_x) {
    auto found = question == Question::kWhere
                     ? std::nullopt
                     : isin_of_few(x, keys, question == Question::kIsNotIn, equal_nan, threads);
    if (found) return *std::move(found);
    if (const auto index = index_of_few_cells(x, keys))
      return answers_from(*index, x, question, threads);
  }
  // Indexing an entry costs about three lookups. An index of x adds two more for each of its own.
  if (probe.indexes_x.value_or(3 * x.size < keys.size && keys.size > kBlockSize)) {
    const auto index = index_of({x,
                                 comparison_of(x, keys, equal_nan),
                                 {keys.size, true, probe.form},
                                 threads,
                                 probe.hash_mask});
    return answers_by_index_of_x(*index, x, keys, question, threads);
  }
  const std::size_t lookups =
      uses_codes(x) ? x.columns[0].elements.chunks->dictionary.size : x.size;
  const auto index = index_of({keys,
                               comparison_of(keys, x, equal_nan),
                               {lookups, question == Question::kWhere, probe.form},
                               threads,
                               probe.hash_mask});
  return answers_from(*index, x, question, threads);
}

KeptKeys::KeptKeys(const Keys& keys, IndexOptions options, std::size_t threads)
    : options_(options) {
  apply_isa_setting();
  const Entries given = entries_of("KeySet", "keys", keys, options.axis);
  if (given.size > 0)
    index_ = index_of({given, comparison_of(given, given, options.equal_nan), {}, threads});
  if (!view_rows_of_index(keys, given)) {
    for (const KeyField& field : keys.fields)
      keep_copy(field, index_ && given.are_single() ? index_->texts() : nullptr, threads);
  }
  entries_ = entries_of("KeySet", "keys", keys_, options.axis);
  // The index was made for these, even if another thread has changed the keys since.
  for (std::size_t i = 0; i < given.columns.size(); ++i)
    entries_.columns[i].type = given.columns[i].type;
}

// The text of a row of numbers is its elements, unless some may be missing or it equals nothing.
bool KeptKeys::view_rows_of_index(const Keys& keys, const Entries& given) {
  const std::shared_ptr<const TextStore> texts = index_ ? index_->texts() : nullptr;
  std::size_t row_bytes = 0;
  for (const KeyColumn& column : given.columns) {
    if (column.type.dtype == DType::kString || column.may_have_missing()) return false;
    row_bytes += given.width * column.type.format().width;
  }
  if (!texts || texts->bytes().size() != given.size * row_bytes) return false;

  const std::byte* piece = texts->bytes().data();
  for (const auto& [view, unit] : keys.fields) {
    const std::size_t piece_bytes = given.width * format_of(view.dtype).width;
    const std::int64_t axis = options_.axis.value_or(0);
    const std::size_t along =
        view.shape.empty() ? 0 : checked_axis("", axis, std::ssize(view.shape));
    std::vector<std::int64_t> strides;
    if (!view.shape.empty()) strides = stacked_slices(view, axis, 0).strides;
    // Other fields lie between one entry and the next.
    for (std::size_t i = 0; i < strides.size(); ++i) {
      if (!options_.axis || i == along)
        strides[i] = strides[i] / static_cast<std::int64_t>(piece_bytes) *
                     static_cast<std::int64_t>(row_bytes);
    }
    keys_.fields.push_back(
        {{std::exchange(piece, piece + piece_bytes), view.dtype, view.shape, strides}, unit});
  }
  return true;
}

void KeptKeys::keep_copy(const KeyField& field, std::shared_ptr<const StringSource> strings,
                         std::size_t threads) {
  const Entries flat = entries_of("KeySet", "keys", {field.view, field.unit}, {});
  const Layout& elements = flat.columns[0].elements;
  if (field.view.dtype == DType::kString) {
    const Locked locked(flat);
    if (!strings) strings = std::make_shared<TextStore>(flat, Comparison{}, threads);
    columns_.push_back(column_of(std::move(strings), field.view.shape, "KeySet: keys"));
  } else {
    const ArrayView values{.data = elements_.emplace_back(packed(elements, threads)).data(),
                           .dtype = field.view.dtype,
                           .shape = field.view.shape,
                           .nan_is_missing = field.view.nan_is_missing};
    columns_.emplace_back(values);
    if (missing_in(elements) > 0) {
      Buffer<std::byte> missing = presence_of(elements, threads);
      for (std::byte& flag : missing) flag ^= std::byte{1};
      columns_.back() = Column::masked(values, {missing.data(), DType::kBool, values.shape});
    }
  }
  keys_.fields.push_back({columns_.back().view(), field.unit});
}

Buffer<std::byte> KeptKeys::look_up(const Entries& x, Question question,
                                    std::size_t threads) const {
  if (x.size == 0 || !index_) return nothing_found(x.size, question);
  // Keys that are all missing may have been indexed in a type that x cannot be read in.
  for (std::size_t i = 0; i < x.columns.size(); ++i) {
    if (!x.columns[i].is_blank && !are_comparable(x.columns[i].type, entries_.columns[i].type))
      return sets::look_up(x, entries_, question, options_.equal_nan, threads);
  }
  return answers_from(*index_, x, question, threads);
}

}  // namespace tallymark::cpu::sets
