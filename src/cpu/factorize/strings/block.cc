#include "cpu/factorize/strings/block.h"

#include <algorithm>
#include <utility>

#include "cpu/read/kernels/trim.h"
#include "interop/strings.h"

namespace tallymark::cpu {

TextBlock::TextBlock(const StringSource& strings, std::size_t max_units)
    : strings_(strings), max_units_(max_units) {
  const FixedWidth* form = fixed_width_of(&strings);
  if (form == nullptr || form->encoding != Encoding::kCodePoints || !form->trims) return;
  cell_units_ = form->width / 4;
  const Layout& cells = form->cells;
  if (cells.outer.empty() && std::cmp_equal(cells.inner.stride, form->width) && cell_units_ > 0 &&
      cell_units_ <= kMaxNarrowedUnits)
    cells_ = cells.data;
}

void TextBlock::read(std::size_t begin, std::size_t count) {
  size_ = count;
  if (cells_ != nullptr && read_narrow_cells(begin)) return;
  padded_ = strings_.read(begin, count, texts_.data());
  narrow();
}

// Narrowing all cells at once is quicker than each by itself, and leaves a quarter to trim.
bool TextBlock::read_narrow_cells(std::size_t begin) {
  const TrimKernels& kernels = TrimKernels::get();
  const std::size_t units = cell_units_;
  const std::byte* wide = cells_ + 4 * units * begin;
  std::byte* room = narrowed_.reserve(size_ * units + TrimKernels::kOverread);
  if (!kernels.narrow_all(wide, size_ * units, room)) return false;
  const std::span texts(texts_.data(), size_);
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i].data = room + i * units;
  kernels.trim(texts, Text::of(nullptr, units), true);
  for (std::size_t i = 0, most = max_units_; units > most && i < texts.size(); ++i) {
    if (texts[i].bytes() > most) texts[i] = Text::of(wide + 4 * units * i, 4 * texts[i].bytes(), 2);
  }
  padded_ = true;
  return true;
}

void TextBlock::gather(std::span<const std::size_t> positions) {
  size_ = positions.size();
  padded_ = false;
  for (std::size_t i = 0; i < size_; ++i) {
    texts_[i] = strings_.at(positions[i]);
    __builtin_prefetch(texts_[i].data, 0, 2);
  }
  narrow();
}

void TextBlock::pad() {
  for (std::size_t i = 0, size = padded_ ? 0 : size_; i < size; ++i) {
    const Text text = texts_[i];
    if (text.bytes() >= Text::kPaddedBytes) continue;
    copies_[i] = Piece::of(text.data, text.bytes());
    texts_[i].data = reinterpret_cast<const std::byte*>(&copies_[i]);
  }
}

void TextBlock::narrow() {
  if (strings_.encoding() != Encoding::kCodePoints) return;
  Text all{};
  for (const Text text : texts()) all.extent |= text.extent;
  if (all.unit_shift() < 2) return;
  std::byte* room =
      narrowed_.reserve(size_ * std::min(all.bytes() / 4, max_units_) + TrimKernels::kSpareRoom);
  TrimKernels::get().narrow(texts(), padded_, max_units_, room, texts_.data());
}

}  // namespace tallymark::cpu
