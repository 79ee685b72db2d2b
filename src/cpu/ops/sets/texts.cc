#include "cpu/ops/sets/texts.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "core/chunks.h"
#include "cpu/ops/sets/numbers.h"
#include "cpu/ops/sets/utf8.h"
#include "cpu/read/gather.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::sets {
namespace {

// Elements of rows to read at once: enough for whole blocks, and few enough for the L2 cache.
constexpr std::size_t kRowElements = 16 * kBlockSize;

// Bytes that are appended to, with room after them for a padded read.
class Tape {
 public:
  std::size_t size() const { return size_; }
  std::byte* data() { return bytes_.data(); }
  void clear() { size_ = 0; }

  void reserve(std::size_t bytes) {
    const std::size_t needed = bytes + Text::kPaddedBytes;
    if (needed > bytes_.size()) bytes_.resize(std::max(needed, 2 * bytes_.size()));
  }

  // Returns where the new bytes go.
  std::byte* extend(std::size_t bytes) {
    reserve(size_ + bytes);
    return data() + std::exchange(size_, size_ + bytes);
  }

 private:
  Buffer<std::byte> bytes_;
  std::size_t size_ = 0;
};

// Reads a column's elements, which for single strings are the entries.
class StringReader : public TextReader {
 public:
  StringReader(const Entries& entries, const KeyColumn& column)
      : entries_(entries), column_(column) {}

  TextBatch read(std::size_t begin, std::size_t count, Text* texts) override {
    if (column_.is_blank) {
      std::fill_n(texts, count, Text::missing());
      return {count, true};
    }
    bool padded = true;
    entries_.for_each_run(column_, begin, count, [&](auto position, auto size, auto done) {
      padded &= read_run(position, size, texts + done);
    });
    if (column_.strings()->encoding() != Encoding::kCodePoints) return {count, padded};
    utf8_.encode({texts, count}, padded);
    return {count, true};
  }

 private:
  bool read_run(std::size_t position, std::size_t size, Text* texts) const {
    const StringSource& strings = *column_.strings();
    if (!has_codes(column_.elements)) return strings.read(position, size, texts);
    Block<std::uint32_t> codes;
    gather(codes_of(column_.elements), position, size, reinterpret_cast<std::byte*>(codes.data()));
    for (std::size_t i = 0; i < size; ++i)
      texts[i] = codes[i] < strings.size() ? strings.at(codes[i]) : Text::missing();
    return false;
  }

  const Entries& entries_;
  const KeyColumn& column_;
  Utf8Encoder utf8_;
};

// Each column gives a piece of each row: its numbers, and then which of them are missing, or its
// strings, each after its extent.
class RowReader : public TextReader {
 public:
  RowReader(const Entries& entries, const Comparison& comparison)
      : entries_(entries), comparison_(comparison) {}

  TextBatch read(std::size_t begin, std::size_t count, Text* texts) override {
    const std::size_t width = std::max<std::size_t>(entries_.width, 1);
    rows_ = std::clamp<std::size_t>(kRowElements / width / entries_.columns.size(), 1, count);
    first_ = begin * entries_.width;
    std::fill_n(foreign_.data(), rows_, false);
    pieces_.clear();
    piece_count_ = 0;
    for (std::size_t i = 0; i < entries_.columns.size(); ++i) {
      const Comparison::Column& as = comparison_.columns[i];
      as.type.dtype == DType::kString ? add_strings(entries_.columns[i], as)
                                      : add_numbers(entries_.columns[i], as);
    }
    join_pieces(texts);
    for (std::size_t row = 0; row < rows_; ++row) {
      if (foreign_[row]) texts[row] = Text::missing();
    }
    return {rows_, true};
  }

 private:
  // Calls visit(how many came before, size) for blocks of the rows' elements.
  template <class Visitor>
  void for_each_block(const Visitor& visit) const {
    const std::size_t elements = rows_ * entries_.width;
    for (std::size_t done = 0; done < elements; done += kBlockSize)
      visit(done, std::min(kBlockSize, elements - done));
  }

  // Makes room for a piece of `bytes` in each row. Returns where they begin.
  std::size_t add_even_piece(std::size_t bytes) {
    const std::size_t start = pieces_.size();
    pieces_.extend(rows_ * bytes);
    std::size_t* ends = add_piece();
    for (std::size_t row = 0; row < rows_; ++row) ends[row] = start + (row + 1) * bytes;
    return start;
  }

  std::size_t* add_piece() {
    ends_.resize(std::max(ends_.size(), (piece_count_ + 1) * rows_ + 1));
    return &ends_[piece_count_++ * rows_ + 1];
  }

  void add_numbers(const KeyColumn& column, const Comparison::Column& as) {
    const std::size_t bytes = as.type.format().width;
    const NumberReader reader(entries_, column, as.type, comparison_.equal_nan);
    // Elements are written aligned.
    Block<std::uint64_t> storage;
    auto* block = reinterpret_cast<std::byte*>(storage.data());
    const std::size_t numbers = add_even_piece(entries_.width * bytes);
    const std::size_t missing = as.keeps_missing ? add_even_piece(entries_.width) : 0;
    for_each_block([&](std::size_t done, std::size_t size) {
      Marks marks;
      reader.read_canonical(first_ + done, size, block, marks);
      if (as.keeps_missing) std::memset(pieces_.data() + missing + done, 0, size);
      for (std::size_t i = 0; marks.any() && i < size; ++i) {
        if (as.keeps_missing && (marks.flags()[i] & kMissing) != 0) {
          pieces_.data()[missing + done + i] = std::byte{1};
          std::memset(block + i * bytes, 0, bytes);
        } else if (marks.flags()[i] != 0) {
          foreign_[(done + i) / entries_.width] = true;
        }
      }
      std::memcpy(pieces_.data() + numbers + done * bytes, block, size * bytes);
    });
  }

  void add_strings(const KeyColumn& column, const Comparison::Column& as) {
    StringReader reader(entries_, column);
    const bool keeps_missing = as.keeps_missing && comparison_.equates_missing(column);
    std::size_t* ends = add_piece();
    pieces_.extend(0);
    std::fill_n(ends, rows_, pieces_.size());
    std::size_t row = 0;
    std::size_t within = 0;
    for_each_block([&](std::size_t done, std::size_t size) {
      Block<Text> texts;
      reader.read(first_ + done, size, texts.data());
      for (const Text text : std::span(texts.data(), size)) {
        std::byte* out = pieces_.extend(sizeof text.extent + text.bytes());
        std::memcpy(out, &text.extent, sizeof text.extent);
        copy_bytes(text.data, text.bytes(), out + sizeof text.extent);
        if (text.is_missing() && !keeps_missing) foreign_[row] = true;
        if (++within < entries_.width) continue;
        ends[row++] = pieces_.size();
        within = 0;
      }
    });
  }

  void join_pieces(Text* texts) {
    const std::byte* pieces = pieces_.data();
    const std::size_t* ends = ends_.data();
    if (piece_count_ == 1) {
      for (std::size_t row = 0; row < rows_; ++row)
        texts[row] = Text::of(pieces + ends[row], ends[row + 1] - ends[row]);
      return;
    }
    std::byte* out = joined_.reserve(pieces_.size() + Text::kPaddedBytes);
    for (std::size_t row = 0; row < rows_; ++row) {
      const std::byte* start = out;
      for (std::size_t at = row; at < piece_count_ * rows_; at += rows_) {
        copy_bytes(pieces + ends[at], ends[at + 1] - ends[at], out);
        out += ends[at + 1] - ends[at];
      }
      texts[row] = Text::of(start, static_cast<std::size_t>(out - start));
    }
  }

  const Entries& entries_;
  const Comparison& comparison_;
  std::size_t first_ = 0;  // The first element that is being read.
  std::size_t rows_ = 0;
  Block<bool> foreign_;
  Tape pieces_;                       // One of all rows after another.
  std::vector<std::size_t> ends_{0};  // In that, after a zero.
  std::size_t piece_count_ = 0;
  Scratch<std::byte> joined_;
};

}  // namespace

std::unique_ptr<TextReader> text_reader(const Entries& entries, const Comparison& comparison) {
  if (entries.are_single()) return std::make_unique<StringReader>(entries, entries.columns[0]);
  return std::make_unique<RowReader>(entries, comparison);
}

// Each thread copies a stretch to a tape of its own, since their sizes are not known before.
TextStore::TextStore(const Entries& entries, const Comparison& comparison, std::size_t threads)
    : StringSource(entries.size), starts_(entries.size + 1) {
  if (const KeyColumn& column = entries.columns[0]; entries.are_single() && !column.is_blank) {
    if (column.type.is_text) encoding_ = Encoding::kUtf8;
    missing_is_nan_ = column.strings()->missing_is_nan();
  }
  threads = streaming_threads(size() * cost_of(entries), threads);
  const Chunks chunks(size(), threads);
  std::vector<Tape> tapes(chunks.count());
  parallel_for(chunks.count(), threads, [&](std::size_t chunk, std::size_t) {
    const std::unique_ptr<TextReader> reader = text_reader(entries, comparison);
    Tape tape;
    Block<Text> texts;
    for (std::size_t at = chunks.begin(chunk); at < chunks.end(chunk);) {
      const std::size_t count = std::min(kBlockSize, chunks.end(chunk) - at);
      const std::span block(texts.data(), reader->read(at, count, texts.data()).size);
      std::size_t end = tape.size();
      for (const Text text : block) {
        starts_[at++] = end << 1 | (text.is_missing() ? 1 : 0);
        end += text.bytes();
      }
      // The first block suggests the size of all. A long string in it must not claim too much.
      if (tape.size() == 0) {
        const std::size_t each = std::min(end / block.size() + 2, kCacheLine);
        tape.reserve(end + each * (chunks.end(chunk) - at));
      }
      for (std::byte* out = tape.extend(end - tape.size()); const Text text : block)
        copy_bytes(text.data, text.bytes(), std::exchange(out, out + text.bytes()));
    }
    tapes[chunk] = std::move(tape);
  });

  std::vector<std::size_t> offsets{0};
  for (const Tape& tape : tapes) offsets.push_back(offsets.back() + tape.size());
  starts_[size()] = offsets.back() << 1;
  bytes_.resize(offsets.back() + Text::kPaddedBytes);
  parallel_for(chunks.count(), threads, [&](std::size_t chunk, std::size_t) {
    Tape tape = std::move(tapes[chunk]);
    std::memcpy(&bytes_[offsets[chunk]], tape.data(), tape.size());
    const std::uint64_t moved = offsets[chunk] << 1;
    for (std::size_t at = chunks.begin(chunk), end = chunks.end(chunk); at < end; ++at)
      starts_[at] += moved;
  });
}

bool TextStore::read(std::size_t begin, std::size_t count, Text* texts) const {
  for (std::size_t i = 0; i < count; ++i) texts[i] = text(begin + i);
  return true;
}

}  // namespace tallymark::cpu::sets
