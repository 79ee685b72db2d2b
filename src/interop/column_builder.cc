#include "interop/column_builder.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <numeric>
#include <utility>

#include "core/errors.h"
#include "cpu/factorize/factorize.h"
#include "cpu/factorize/strings/order.h"
#include "cpu/factorize/strings/strings.h"
#include "cpu/read/block_reader.h"
#include "cpu/read/chunks.h"
#include "cpu/read/gather.h"
#include "cpu/read/kernels/integers.h"
#include "cpu/read/kernels/masks.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/parallel.h"
#include "ops/threads.h"
#include "tallymark/errors.h"

namespace tallymark {
namespace {

Layout layout_of(const ArrayView& x) { return c_order("Column", "an array", x, Types::kKeys); }

// Whether each comes after the one before, as pandas makes its categories.
bool ascend(const StringSource& strings) {
  const std::scoped_lock lock(strings);
  cpu::Block<Text> texts;
  // The blocks overlap by one.
  for (std::size_t begin = 0; begin + 1 < strings.size(); begin += cpu::kBlockSize - 1) {
    const std::size_t count = std::min(cpu::kBlockSize, strings.size() - begin);
    strings.read(begin, count, texts.data());
    for (std::size_t i = 1; i < count; ++i) {
      if (!cpu::precedes(texts[i - 1], texts[i])) return false;
    }
  }
  return true;
}

}  // namespace

Column::Column(DType dtype, std::vector<std::int64_t> shape,
               std::shared_ptr<const ChunkList> chunks)
    : view_{.dtype = dtype, .shape = std::move(shape), .chunks = chunks.get()},
      chunks_(std::move(chunks)) {}

Column Column::masked(const ArrayView& values, const ArrayView& missing, std::string_view subject) {
  if (missing.dtype != DType::kBool || missing.shape != values.shape) {
    fail(subject, " has the shape ", tuple_text(values.shape), ", but its mask has ",
         name_of(missing.dtype), " in the shape ", tuple_text(missing.shape));
  }
  if (values.dtype == DType::kString) fail<TypeError>(subject, " has strings, which take no mask");
  ColumnBuilder builder(subject, values.dtype);
  builder.add({.stored = layout_of(values), .present = builder.marks_up_to(layout_of(missing), 0)});
  return builder.finish(values.shape);
}

Column Column::categorical(const ArrayView& codes, const ArrayView& categories, bool ordered,
                           std::string_view subject) {
  Chunk chunk{layout_of(codes)};
  const ElementFormat format = chunk.stored.format;
  if (format.kind != Kind::kSigned && format.kind != Kind::kUnsigned)
    fail<TypeError>(subject, " has codes of the type ", name_of(codes.dtype));
  ColumnBuilder builder(subject, categories.dtype);
  if (format.kind == Kind::kSigned)
    chunk.present = builder.marks_up_to(chunk.stored, format.sign_bit() - 1);
  builder.begin_dictionary(Column(categories));
  builder.add(std::move(chunk));
  return builder.finish(codes.shape, ordered);
}

Bits ColumnBuilder::marks_up_to(const Layout& x, std::uint64_t most) {
  cpu::apply_isa_setting();
  auto* words = allocate<std::uint64_t>(x.size / 64 + 1);
  const auto mark = cpu::MaskKernels::get().mark_up_to;
  const std::size_t width = x.format.width;
  // Each stretch begins on a whole word.
  cpu::for_each_streamed_chunk(x.size, width, threads(), [&](std::size_t begin, std::size_t end) {
    if (x.is_plain())
      return mark(x.data + begin * width, end - begin, width, most, words + begin / 64);
    cpu::Block<std::uint64_t> storage;
    auto* block = reinterpret_cast<std::byte*>(storage.data());
    for (; begin < end; begin += cpu::kBlockSize) {
      const std::size_t size = std::min(cpu::kBlockSize, end - begin);
      cpu::gather(x, begin, size, block);
      mark(block, size, width, most, words + begin / 64);
    }
  });
  return {reinterpret_cast<const std::uint8_t*>(words)};
}

// Until they are ranked, all that matters of a dictionary's strings is which are missing.
Column ColumnBuilder::stand_in_for(const Column& strings) {
  static constexpr std::uint32_t kAny = 0;
  const Layout all = layout_of(strings);
  Layout stored = plain_layout(&kAny, format_of(DType::kString), all.size);
  stored.inner.stride = 0;
  ColumnBuilder builder(column_->subject, DType::kUInt32);
  if (all.size > 0) {
    if (has_codes(all)) fail<TypeError>(column_->subject, " has a dictionary within a dictionary");
    const StringSource& source = *strings_.emplace_back(all.chunks->strings);
    const std::scoped_lock lock(source);
    cpu::Block<Text> texts;
    builder.add({stored, {}, marks(all.size, [&](std::size_t i) {
                   if (i % cpu::kBlockSize == 0)
                     source.read(i, std::min(cpu::kBlockSize, all.size - i), texts.data());
                   return !texts[i % cpu::kBlockSize].is_missing();
                 })});
  }
  return builder.finish({static_cast<std::int64_t>(all.size)});
}

void ColumnBuilder::begin_dictionary(Column dictionary) {
  if (dtype_ == DType::kString) dictionary = stand_in_for(dictionary);
  column_->has_codes = true;
  if (!entries_.empty()) entries_before_ += entries_.back().size;
  entries_.push_back(layout_of(dictionary));
  dictionaries_.push_back(std::move(dictionary));
  // The largest code stands for a missing entry.
  if (entries_before_ + entries_.back().size >= UINT32_MAX)
    fail(column_->subject, " has a dictionary of 2^32 values or more");
}

void ColumnBuilder::add(Chunk chunk, std::optional<std::size_t> missing) {
  const std::size_t size = chunk.stored.size;
  if (size == 0) return;
  cpu::apply_isa_setting();
  chunk.position = std::exchange(size_, size_ + size);
  if (column_->has_codes) {
    chunk.first_entry = entries_before_;
    chunk.entries = entries_.back().size;
    if (missing_in(entries_.back()) > 0) {
      mark_missing_values(chunk);
      missing.reset();
    }
  }
  std::size_t present = size;
  if (chunk.present)
    present = missing ? size - *missing : cpu::count_set(chunk.present, size, threads());
  if (present == size) chunk.present = {};
  if (column_->has_codes && chunk.entries == 0 && present > 0)
    fail(column_->subject, " has a code outside its dictionary of 0 values");
  column_->missing += size - present;
  column_->chunks.push_back(std::move(chunk));
}

// An entry is missing too if its code leads to a missing value. Bad codes are left for the reader.
void ColumnBuilder::mark_missing_values(Chunk& chunk) {
  cpu::Block<std::uint64_t> stored;
  cpu::Block<std::uint64_t> codes;
  const std::size_t size = chunk.stored.size;
  chunk.present = marks(size, [&](std::size_t i) {
    if (i % cpu::kBlockSize == 0) {
      auto* block = reinterpret_cast<std::byte*>(stored.data());
      const std::size_t count = std::min(cpu::kBlockSize, size - i);
      cpu::gather(chunk.stored, i, count, block);
      cpu::IntegerKernels::get().widen(block, count, chunk.stored.format, codes.data());
    }
    const std::uint64_t code = codes[i % cpu::kBlockSize];
    return (!chunk.present || chunk.present[i]) &&
           (code >= chunk.entries || !cpu::is_missing(entries_.back(), code));
  });
}

void ColumnBuilder::join_dictionaries() {
  const ElementFormat format = format_of(dtype_);
  const std::size_t size = entries_before_ + entries_.back().size;
  if (dtype_ == DType::kString) {
    column_->strings = joined_strings(std::move(strings_));
    if (ascend(*column_->strings)) {
      auto* ranks = allocate<std::uint32_t>(size);
      std::iota(ranks, ranks + size, 0U);
    } else {
      const cpu::Classes ranked =
          cpu::classes_of(*column_->strings, cpu::ClassOrder::kAscending, threads());
      column_->storage.push_back(
          cpu::codes_in_width(ranked.codes.layout(), format.width, threads()).release());
    }
    column_->dictionary = plain_layout(column_->storage.back().data(), format, size);
    return;
  }
  if (entries_.size() == 1 && entries_[0].is_plain()) {
    column_->dictionary = entries_[0];
    return;
  }
  auto* values = allocate<std::byte>(size * format.width);
  column_->dictionary = plain_layout(values, format, size);
  for (const Layout& part : entries_) {
    cpu::gather(part, 0, part.size, values);
    values += part.size * format.width;
  }
}

// Values rank by where they first appear, and NaN last.
void ColumnBuilder::rank_entries() {
  const Layout& dictionary = column_->dictionary;
  const std::size_t width = dictionary.format.width;
  std::vector<std::size_t> listed;
  std::vector<std::size_t> ends;
  for (std::size_t entry = 0; const Layout& part : entries_) {
    for (std::size_t i = 0; i < part.size; ++i, ++entry) {
      if (!cpu::is_missing(part, i) && !dictionary.format.is_nan(cpu::bits_at(dictionary, entry)))
        listed.push_back(entry);
    }
    ends.push_back(listed.size());
  }
  Buffer<std::byte> values(listed.size() * width);
  cpu::gather(dictionary, listed, values.data());
  const Buffer<std::int64_t> ranks =
      cpu::factorize(plain_layout(values.data(), dictionary.format, listed.size()),
                     {.inverse = true, .sorted = false}, threads())
          .inverse;
  for (std::size_t part = 1; part < ends.size(); ++part) {
    if (!std::is_sorted(ranks.begin() + ends[part - 1], ranks.begin() + ends[part])) {
      fail(column_->subject,
           " is ordered, but its chunks order their dictionaries differently; unify them first");
    }
  }
  // One more, for the code of a missing entry.
  column_->ranks.resize(dictionary.size + 1);
  std::ranges::fill(column_->ranks, UINT32_MAX);
  for (std::size_t i = 0; i < listed.size(); ++i)
    column_->ranks[listed[i]] = static_cast<std::uint32_t>(ranks[i]);
}

Column ColumnBuilder::finish(std::vector<std::int64_t> shape, bool ordered) {
  if (dtype_ == DType::kString && size_ == 0)
    return column_of(joined_strings(std::move(strings_)), std::move(shape), column_->subject);
  if (size_ == 0) return Column({.dtype = dtype_, .shape = std::move(shape)});
  const Chunk& first = column_->chunks.front();
  if (column_->has_codes) {
    join_dictionaries();
    if (ordered) rank_entries();
  } else if (column_->chunks.size() == 1 && !first.present && !first.packed &&
             first.stored.is_plain() && first.stored.format.width == format_of(dtype_).width) {
    return Column({first.stored.data, dtype_, std::move(shape)});
  }
  return {dtype_, std::move(shape), std::move(column_)};
}

}  // namespace tallymark
