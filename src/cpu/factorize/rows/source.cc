#include "cpu/factorize/rows/source.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cpu/factorize/rows/kernels/fields.h"
#include "cpu/factorize/rows/reader.h"
#include "cpu/keys/folded_product.h"
#include "cpu/runtime/prefetch.h"

namespace tallymark::cpu {
namespace {

// Further into a row, the hardware takes over.
constexpr std::size_t kPrefetchBytes = 512;

// Calls visit(i, row) for each, having prefetched it from `offset` on.
template <class Reader, class Visitor>
void for_each_listed(const Reader reader, RowList rows, std::ptrdiff_t offset,
                     const Visitor visit) {
  if (rows.listed == nullptr) {
    for (std::size_t i = 0; i < rows.size; ++i) {
      const std::byte* row = reader.row(rows.first + i);
      __builtin_prefetch(row + offset + kReadAheadBytes, 0, 2);
      visit(i, row);
    }
    return;
  }
  const auto row_at = [&](std::size_t i) {
    return reader.row(static_cast<std::size_t>(rows.listed[i]));
  };
  for (std::size_t i = 0; i < std::min(kPrefetchRows, rows.size); ++i)
    __builtin_prefetch(row_at(i) + offset, 0, 2);
  for (std::size_t i = 0; i < rows.size; ++i) {
    __builtin_prefetch(row_at(std::min(i + kPrefetchRows, rows.size - 1)) + offset, 0, 2);
    visit(i, row_at(i));
  }
}

// Calls visit(i, word) for the word at `offset` of each row.
template <class Word, class Reader, class Visitor>
void for_each_word_at(const Reader& reader, RowList rows, std::ptrdiff_t offset,
                      const Visitor visit) {
  if (rows.listed != nullptr) {
    return for_each_listed(reader, rows, offset, [=](std::size_t i, const std::byte* row) {
      visit(i, load_unaligned<Word>(row + offset));
    });
  }
  const std::byte* address = reader.row(rows.first) + offset;
  const std::ptrdiff_t stride = reader.row_stride();
  if (stride == sizeof(Word)) {
    for (std::size_t i = 0; i < rows.size; ++i)
      visit(i, load_unaligned<Word>(address + i * sizeof(Word)));
    return;
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < rows.size; ++i, address += stride) {
    __builtin_prefetch(address + std::ptrdiff_t{kBlockSize} * stride, 0, 2);
    visit(i, load_unaligned<Word>(address));
  }
}

// 2^64 over the golden ratio.
constexpr std::uint64_t kMultiplier = 0x9E37'79B9'7F4A'7C15;

std::uint64_t scramble(std::uint64_t word) { return (word ^ word >> 32) * kMultiplier; }

// A sum, so that the multiplications of all words overlap. The last word may overlap another.
std::uint64_t hash_of_long(const std::byte* row, std::size_t bytes) {
  std::uint64_t sum = 0;
  std::uint64_t salt = kMultiplier;
  for (std::size_t at = 0; at < bytes; at += 8, salt += 2 * kMultiplier) {
    const auto word = load_unaligned<std::uint64_t>(row + std::min(at, bytes - 8));
    sum += folded_product(word ^ kMultiplier, salt);
  }
  return scramble(sum);
}

// Zero if two rows have the same words at these offsets.
template <class Word, std::size_t kWords>
std::uint64_t differences_at(const std::array<std::ptrdiff_t, kWords>& offsets, const std::byte* a,
                             const std::byte* b) {
  std::uint64_t differences = 0;
  for (const std::ptrdiff_t at : offsets)
    differences |= load_unaligned<Word>(a + at) ^ load_unaligned<Word>(b + at);
  return differences;
}

}  // namespace

std::uint64_t RowSource::key(std::size_t row, std::size_t column) const {
  return visit_reader(slices_, [&](const auto reader) -> std::uint64_t {
    return reader.key(reader.row(row), column);
  });
}

// A strip at a time, which suits rows and columns in either order, and keeps the loops long.
bool RowSource::pack(std::span<const Field> fields, RowList rows,
                     Block<std::uint64_t>& words) const {
  const FieldKernels& kernels = FieldKernels::get();
  // Constant columns have no field, and their zeros may differ in sign.
  bool lost = has_nans(format()) && fields.size() < columns();
  std::fill_n(words.data(), rows.size, 0);
  visit_reader(slices_, [&]<class Bits, bool kPlain>(const RowReader<Bits, kPlain> reader) {
    Block<std::uint64_t> strips;
    // A short row's strip reaches into the following ones.
    const bool runs_on = rows.listed == nullptr && slices_.first.is_plain() &&
                         std::cmp_equal(slices_.rows.stride, row_bytes()) &&
                         rows.first + rows.size + 8 <= this->rows();
    for (auto field = fields.begin(); field != fields.end();) {
      const std::size_t length = reader.has_words() || runs_on ? 8 / sizeof(Bits) : 1;
      const std::size_t column = std::min(field->column, columns() - std::min(length, columns()));
      const std::ptrdiff_t offset = reader.offset(column);
      if (length > 1) {
        for_each_word_at<std::uint64_t>(
            reader, rows, offset, [&](std::size_t i, std::uint64_t word) { strips[i] = word; });
      } else {
        for_each_word_at<Bits>(reader, rows, offset,
                               [&](std::size_t i, Bits bits) { strips[i] = reader.native(bits); });
      }
      const auto first = field;
      while (field != fields.end() && field->column < column + length) ++field;
      lost |= kernels.pack(strips.data(), rows.size, format(), column, &*first,
                           static_cast<std::size_t>(field - first), words.data());
    }
  });
  return lost;
}

void RowSource::rank_against(std::size_t pivot, std::size_t column, RowList rows,
                             std::uint64_t* words) const {
  visit_reader(slices_, [=, width = columns()](const auto reader) {
    const std::byte* other = reader.row(pivot);
    for_each_listed(reader, rows, reader.offset(column), [&](std::size_t i, const std::byte* row) {
      const std::size_t at = row == other ? width : reader.mismatch(row, other, column);
      words[i] = at < width && reader.key(row, at) < reader.key(other, at) ? at : 2 * width - at;
    });
  });
}

void RowSource::prefetch(RowList rows, std::size_t column) const {
  const std::size_t bytes = slices_.first.is_plain() ? row_bytes() - column * format().width : 1;
  for (std::size_t i = 0; i < rows.size; ++i) {
    const std::byte* first = step(address_of(slices_.first, column), slices_.rows, rows[i]);
    for (std::size_t at = 0; at < std::min(bytes, kPrefetchBytes); at += kCacheLine)
      __builtin_prefetch(first + at);
  }
}

void RowSource::hash(RowList rows, std::uint64_t* hashes) const {
  visit_reader(slices_, [=, bytes = row_bytes()](const auto reader) {
    if (reader.has_long_rows()) {
      return for_each_listed(reader, rows, 0, [=](std::size_t i, const std::byte* row) {
        hashes[i] = hash_of_long(row, bytes);
      });
    }
    std::fill_n(hashes, rows.size, 0);
    reader.for_each_few_words([&]<class Word>(const auto offsets, Word) {
      for_each_listed(reader, rows, offsets[0], [=](std::size_t i, const std::byte* row) {
        std::uint64_t hash = hashes[i];
        for (const std::ptrdiff_t at : offsets)
          hash = scramble(hash + load_unaligned<Word>(row + at));
        hashes[i] = hash;
      });
    });
  });
}

bool RowSource::all_equal(std::size_t first, std::span<const std::int64_t> partners) const {
  return visit_reader(slices_, [=, bytes = row_bytes()](const auto reader) {
    std::uint64_t differences = 0;
    if (reader.has_long_rows()) {
      for_each_listed(reader, {partners.size(), partners.data()}, 0,
                      [&](std::size_t i, const std::byte* other) {
                        differences |=
                            std::memcmp(reader.row(first + i), other, bytes) == 0 ? 0 : 1;
                      });
      return differences == 0;
    }
    // No branch waits for a partner, so their loads overlap without prefetching.
    reader.for_each_few_words([&]<class Word>(const auto offsets, Word) {
      std::uint64_t found = 0;
      for (std::size_t i = 0; i < partners.size(); ++i)
        found |= differences_at<Word>(offsets, reader.row(first + i),
                                      reader.row(static_cast<std::size_t>(partners[i])));
      differences |= found;
    });
    return differences == 0;
  });
}

bool RowSource::mark_changes(std::size_t first, std::size_t size, bool must_ascend,
                             std::uint8_t* marks) const {
  if (first == 0) {
    *marks = 1;
    return mark_changes(1, size - 1, must_ascend, marks + 1);
  }
  const bool bits_decide = format().kind == Kind::kSigned || format().kind == Kind::kUnsigned;
  return visit_reader(slices_, [=, width = columns()](const auto reader) {
    const std::ptrdiff_t stride = reader.row_stride();
    // Short rows are sifted by their bits, with no branch.
    std::fill_n(marks, size, reader.has_long_rows() ? 1 : 0);
    if (!reader.has_long_rows()) {
      reader.for_each_few_words([&]<class Word>(const auto offsets, Word) {
        for_each_listed(
            reader, {size, nullptr, first}, offsets[0], [=](std::size_t i, const std::byte* row) {
              marks[i] |=
                  static_cast<std::uint8_t>(differences_at<Word>(offsets, row, row - stride) != 0);
            });
      });
      if (bits_decide && !must_ascend) return true;
    }
    for (std::size_t i = 0; i < size; ++i) {
      if (marks[i] == 0) continue;
      const std::byte* row = reader.row(first + i);
      const std::size_t at = reader.mismatch(row, row - stride, 0);
      marks[i] = at < width ? 1 : 0;
      if (must_ascend && at < width && reader.key(row, at) < reader.key(row - stride, at))
        return false;
    }
    return true;
  });
}

void RowSource::mark_nans(RowList rows, std::uint8_t* marks) const {
  if (!has_nans(format())) return;
  visit_reader(slices_, [=, own = format(), width = columns()](const auto reader) {
    for_each_listed(reader, rows, 0, [&](std::size_t i, const std::byte* row) {
      bool found = marks[i] != 0;
      for (std::size_t column = 0; column < width && !found; ++column)
        found = own.is_nan(reader.bits(row + reader.offset(column)));
      marks[i] = found ? 1 : 0;
    });
  });
}

Buffer<std::byte> RowSource::take(RowList rows, std::size_t threads) const {
  // Where columns lie apart, each element of a row read at random is a cache miss. Writing a row at
  // random is one in all, which pays unless most of the input is then read for nothing.
  const bool by_columns = std::abs(slices_.rows.stride) < std::abs(slices_.first.inner.stride);
  if (by_columns && rows.size * std::min(columns(), kCacheLine / format().width) > 3 * this->rows())
    return take_in_input_order(rows, threads);
  Buffer<std::byte> values(rows.size * row_bytes());
  for_each_block(rows.size, threads, [&, bytes = row_bytes()](std::size_t begin, std::size_t size) {
    visit_reader(slices_, [&, out = &values[begin * bytes]](const auto reader) {
      for_each_listed(reader, rows.slice(begin, size), 0, [=](std::size_t i, const std::byte* row) {
        reader.copy(row, out + i * bytes);
      });
    });
  });
  return values;
}

Buffer<std::byte> RowSource::take_in_input_order(RowList rows, std::size_t threads) const {
  Buffer<std::int64_t> places(this->rows());
  for_each_block(places.size(), threads, [&](std::size_t begin, std::size_t size) {
    std::fill_n(&places[begin], size, -1);
  });
  for_each_block(rows.size, threads, [&](std::size_t begin, std::size_t size) {
    for (std::size_t i = begin; i < begin + size; ++i)
      places[rows[i]] = static_cast<std::int64_t>(i);
  });
  Buffer<std::byte> values(rows.size * row_bytes());
  prefault(values, threads);
  for_each_block(places.size(), threads, [&](std::size_t begin, std::size_t size) {
    visit_reader(slices_, [&, out = values.data(),
                           bytes = static_cast<std::int64_t>(row_bytes())](const auto reader) {
      for (std::size_t row = begin; row < begin + size; ++row) {
        fetch_to_write(out + places[std::min(row + kPrefetchRows, begin + size - 1)] * bytes);
        if (places[row] >= 0) reader.copy(reader.row(row), out + places[row] * bytes);
      }
    });
  });
  return values;
}

}  // namespace tallymark::cpu
