#include "cpu/ops/sets/few.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <span>
#include <vector>

#include "core/chunks.h"
#include "core/order.h"
#include "cpu/keyset/kernels/lookup.h"
#include "cpu/ops/sets/numbers.h"
#include "cpu/ops/sets/texts.h"
#include "cpu/read/block_reader.h"
#include "cpu/read/rows.h"
#include "cpu/runtime/parallel.h"
#include "interop/strings.h"

namespace tallymark::cpu::sets {
namespace {

// Comparing with this many bytes of keys takes as long as testing a bitmap.
constexpr std::size_t kMaxKeyBytes = 128;
constexpr std::size_t kMaxCells = kMaxKeyBytes / sizeof(std::uint64_t);

// Wider cells are mostly padding, which a hit would have to compare.
constexpr std::size_t kMaxCellBytes = 256;

// Writes a string to a cell of zeros. Returns whether it is one that a cell can hold, or nothing if
// that would take decoding.
std::optional<bool> put_in_cell(Text text, Encoding encoding, const FixedWidth& form,
                                std::byte* cell) {
  const std::size_t unit_bytes = form.encoding == Encoding::kCodePoints ? 4 : 1;
  const std::size_t bytes = text.units() * unit_bytes;
  for (std::size_t i = 0; i < text.units(); ++i) {
    const std::uint32_t unit = text.unit(i);
    if (encoding == Encoding::kUtf8 && unit > 0x7F) return std::nullopt;
    if (bytes <= form.width) std::memcpy(cell + i * unit_bytes, &unit, unit_bytes);
  }
  if (text.is_missing() || bytes > form.width) return false;
  return form.trims ? bytes == 0 || text.unit(text.units() - 1) != 0 : bytes == form.width;
}

// A cell's key mixes its first bytes with two later words, and what that finds is compared whole.
class CellIndex : public Index {
 public:
  explicit CellIndex(const FixedWidth& form) : form_(form) {}

  // Returns false unless it could give each distinct one a key of its own.
  bool take(const KeyColumn& keys) {
    const StringSource& strings = *keys.strings();
    const std::scoped_lock lock(strings);
    std::array<Text, kMaxCells> texts;
    strings.read(0, strings.size(), texts.data());
    cells_.resize(strings.size() * form_.width);
    std::size_t longest = 0;
    for (std::size_t i = 0; i < strings.size(); ++i) {
      std::byte* cell = &cells_[count_ * form_.width];
      std::memset(cell, 0, form_.width);
      const std::optional<bool> fits = put_in_cell(texts[i], strings.encoding(), form_, cell);
      if (!fits) return false;
      if (!*fits) continue;
      positions_[count_++] = static_cast<std::int64_t>(i);
      longest = std::max(longest, texts[i].units() * (keys.type.is_text ? 4 : 1));
    }
    last_word_ = std::max(longest, sizeof(std::uint64_t)) - sizeof(std::uint64_t);
    make_keys(cells_.data(), {count_, static_cast<std::ptrdiff_t>(form_.width)}, keys_.data());
    for (std::size_t i = 0; i < count_; ++i) {
      const auto first =
          static_cast<std::size_t>(std::ranges::find(keys_, keys_[i]) - keys_.begin());
      if (!are_equal(cell(first), cell(i))) return false;
    }
    return true;
  }

  std::unique_ptr<Finder> finder(const Entries&) const override {
    return std::make_unique<CellFinder>(*this);
  }

 private:
  class CellFinder : public Finder {
   public:
    explicit CellFinder(const CellIndex& index) : index_(index) {}

    void find(std::size_t begin, std::size_t count, std::int64_t* positions) override {
      index_.find(begin, count, positions);
    }

   private:
    const CellIndex& index_;
  };

  Text cell(std::size_t id) const { return Text::of(&cells_[id * form_.width], form_.width); }

  void make_keys(const std::byte* first, Axis cells, std::uint64_t* keys) const {
    if (form_.width < sizeof(std::uint64_t)) {
      for (std::size_t i = 0, width = form_.width; i < cells.size; ++i)
        keys[i] = Piece::of(step(first, cells, i), width).low;
      return;
    }
    for (std::size_t i = 0, last = last_word_; i < cells.size; ++i) {
      const std::byte* cell = step(first, cells, i);
      __builtin_prefetch(cell + kReadAheadBytes, 0, 2);
      // Code points are mostly zeros above their low byte.
      keys[i] = word_at<std::uint64_t>(cell) +
                std::rotl(word_at<std::uint64_t>(cell + last / 8 * 4), 11) +
                std::rotl(word_at<std::uint64_t>(cell + last), 22);
    }
  }

  void find(std::size_t begin, std::size_t count, std::int64_t* positions) const {
    const Axis cells{count, form_.cells.inner.stride};
    const std::byte* first = step(form_.cells.data, cells, begin);
    Block<std::uint64_t> keys;
    make_keys(first, cells, keys.data());
    Block<std::uint32_t> ids;
    LookupKernels<std::uint64_t>::get().compare(keys.data(), count, keys_.data(), count_,
                                                ids.data());
    Block<std::uint32_t> hits;
    const std::size_t found =
        LookupKernels<std::uint64_t>::get().list(ids.data(), count, hits.data());
    std::fill_n(positions, count, -1);
    for (const std::uint32_t i : std::span(hits.data(), found)) {
      const bool equal = are_equal(Text::of(step(first, cells, i), form_.width), cell(ids[i]));
      positions[i] = equal ? positions_[ids[i]] : -1;
    }
  }

  const FixedWidth& form_;
  std::size_t last_word_ = 0;  // Where the longest key's last eight bytes begin.
  std::size_t count_ = 0;
  Buffer<std::byte> cells_;
  std::array<std::uint64_t, kMaxCells> keys_{};
  std::array<std::int64_t, kMaxCells> positions_{};
};

}  // namespace

std::optional<Buffer<std::byte>> isin_of_few(const Entries& x, const Entries& keys, bool invert,
                                             bool equal_nan, std::size_t threads) {
  const KeyColumn& column = x.columns[0];
  const Layout& elements = column.elements;
  const ElementFormat format = elements.format;
  if (!x.are_single() || column.type.dtype == DType::kString || format.kind == Kind::kBool ||
      column.is_blank || missing_in(elements) > 0 || has_codes(elements) ||
      keys.size * format.width > kMaxKeyBytes)
    return std::nullopt;

  std::array<std::uint64_t, kMaxKeyBytes / sizeof(std::uint64_t)> storage;
  auto* canonical = reinterpret_cast<std::byte*>(storage.data());
  Marks marks;
  NumberReader(keys, keys.columns[0], column.type, equal_nan)
      .read_canonical(0, keys.size, canonical, marks);
  std::array<std::uint64_t, kMaxKeyBytes + 1> patterns;
  std::size_t count = 0;
  bool has_zero = false;
  for (std::size_t i = 0; i < keys.size; ++i) {
    const std::uint8_t mark = marks.any() ? marks.flags()[i] : 0;
    std::uint64_t bits = 0;
    std::memcpy(&bits, canonical + i * format.width, format.width);
    // A NaN has many patterns.
    if (mark == 0 ? format.is_nan(bits) : mark >= kMissing && elements.nan_is_missing)
      return std::nullopt;
    if (mark != 0) continue;
    patterns[count++] = bits;
    has_zero |= bits == 0;
  }
  if (has_zero && is_float(format)) patterns[count++] = format.sign_bit();

  Buffer<std::byte> found(x.size);
  const auto match = [&, kernel = LookupKernels<std::uint64_t>::get().match](Elements part) {
    kernel(part.data, part.size, format.width, {patterns.data(), count}, invert,
           reinterpret_cast<std::uint8_t*>(&found[part.position]));
  };
  // A vector's comparisons with four keys take as long as streaming it.
  const std::size_t cost = format.width * (1 + count / 4);
  for_each_streamed_chunk(x.size, cost, threads, [&](std::size_t begin, std::size_t end) {
    if (elements.is_plain())
      return match({elements.data + begin * format.width, end - begin, begin});
    BlockReader reader(elements, begin, end);
    for (Elements block = reader.next(); block.size > 0; block = reader.next()) match(block);
  });
  return found;
}

std::unique_ptr<Index> index_of_few_cells(const Entries& x, const Entries& keys) {
  const KeyColumn& among = keys.columns[0];
  if (!x.are_single() || keys.size > kMaxCells || among.is_blank || has_codes(among.elements))
    return nullptr;
  const FixedWidth* form = fixed_width_of(strings_of(x.columns[0].elements));
  if (form == nullptr || form->width == 0 || form->width > kMaxCellBytes ||
      !form->cells.outer.empty())
    return nullptr;
  auto index = std::make_unique<CellIndex>(*form);
  return index->take(among) ? std::move(index) : nullptr;
}

}  // namespace tallymark::cpu::sets
