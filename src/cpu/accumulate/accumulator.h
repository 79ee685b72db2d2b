// One thread's table of cells under an operation.
//
// A cell is a row of values. The operation says what they are:
//
//   using Value = ...;
//   Value identity() const;
//   std::size_t width() const;  // Values in a cell.
//   // Adds element i of the addends to the row at table + places.cells[i] * width().
//   void add(Value* table, Places places, const Arguments&... addends) const;
//   void merge(Total& total, Value value) const;  // For a Value, and any wider Total.
//
// Additions and merges come in any order. If merging a value twice does no harm, as for a maximum,
// the operation may say so with `static constexpr bool kIdempotent = true`.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "cpu/accumulate/kernels/cells.h"
#include "cpu/read/block.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu {

// A cell that two of three probes meet.
inline std::optional<std::uint32_t> hot_cell(const std::uint32_t* cells, std::size_t size) {
  // Fewer elements do not repay special treatment.
  if (size < 4 * std::size_t{kCopies}) return std::nullopt;
  const std::uint32_t a = cells[size / 8];
  const std::uint32_t b = cells[size / 2];
  const std::uint32_t c = cells[size - size / 8];
  if (a == b || a == c) return a;
  return b == c ? std::optional(b) : std::nullopt;
}

// Additions to one cell wait for each other. So a small table keeps copies of each cell once its
// input looks repetitive, and any other diverts each block's hot cell to spare ones.
template <class Operation>
class Accumulator {
 public:
  using Value = Operation::Value;

  explicit Accumulator(std::size_t cells, Operation operation = {}) : operation_(operation) {
    grow(cells);
  }

  const Operation& operation() const { return operation_; }
  std::size_t cells() const { return cells_; }
  bool has_copies() const { return copies_ > 1; }

  // To no fewer cells than it has.
  void grow(std::size_t cells) {
    if (has_copies() && !copies_fit(cells)) fold();
    const std::size_t old_size = values_.size();
    // The spare cells come last, and hold the identity between batches.
    values_.resize((cells * copies_ + (may_wait() ? kBlocks * kCopies : 0)) * width());
    const Value identity = operation_.identity();
    // The system clears bytes several times faster than a loop sets values.
    if (std::bit_cast<Bytes>(identity) == Bytes{}) {
      std::ranges::fill(std::as_writable_bytes(std::span(values_).subspan(old_size)), std::byte{});
    } else {
      std::fill(values_.begin() + old_size, values_.end(), identity);
    }
    cells_ = cells;
    distance_ = distance_of(cells * cell_bytes());
  }

  // Adds at most a batch of elements.
  template <class... Arguments>
  void add(const std::uint32_t* cells, std::size_t size, const Arguments&... addends) {
    if (may_wait()) consider_copies(cells, size);
    BatchOf<std::uint32_t> places;
    if (has_copies()) {
      kernels_->spread(cells, size, places.data());
      return operation_.add(values_.data(), {places.data(), size, distance_}, addends...);
    }
    // Each block has its own hot cell, so that long runs are diverted too.
    std::array<std::uint32_t, kBlocks> hot{};
    const std::size_t blocks = may_wait() ? (size + kBlockSize - 1) / kBlockSize : 0;
    const auto length = [&](std::size_t block) {
      return std::min(kBlockSize, size - block * kBlockSize);
    };
    bool any = false;
    for (std::size_t block = 0; block < blocks; ++block) {
      const auto found = hot_cell(cells + block * kBlockSize, length(block));
      hot[block] = found.value_or(cells[block * kBlockSize]);
      any |= found.has_value();
    }
    if (!any) return operation_.add(values_.data(), {cells, size, distance_}, addends...);

    for (std::size_t block = 0; block < blocks; ++block) {
      const std::size_t first = block * kBlockSize;
      const std::size_t spare = cells_ + block * kCopies;
      kernels_->divert(cells + first, length(block), hot[block], static_cast<std::uint32_t>(spare),
                       &places[first]);
      // Spares that begin as the cell is seldom change, which a branch can then predict.
      if constexpr (requires { requires Operation::kIdempotent; }) {
        for (std::size_t copy = 0; copy < kCopies; ++copy)
          std::copy_n(&values_[hot[block] * width()], width(), &values_[(spare + copy) * width()]);
      }
    }
    operation_.add(values_.data(), {places.data(), size, distance_}, addends...);
    for (std::size_t block = 0; block < blocks; ++block) {
      Value* spares = &values_[(cells_ + block * kCopies) * width()];
      merge_copies(spares, &values_[hot[block] * width()]);
      std::fill_n(spares, kCopies * width(), operation_.identity());
    }
  }

  // Merges `count` cells, from `first` on, into as many rows of totals. The table may end sooner.
  template <class Total>
  void merge_into(Total* totals, std::size_t first, std::size_t count) const {
    if (first >= cells_) return;
    const std::size_t size = std::min(count, cells_ - first) * width();
    const Value* values = &values_[first * copies_ * width()];
    if (has_copies()) {
      for (std::size_t i = 0; i < size; i += width())
        merge_copies(values + i * kCopies, totals + i);
      return;
    }
    // The next stretch is likely to be in another core's cache.
    for (std::size_t byte = 0; byte < size * sizeof(Value); byte += kCacheLine)
      __builtin_prefetch(reinterpret_cast<const std::byte*>(values + size) + byte, 0, 2);
    for (std::size_t i = 0; i < size; ++i) operation_.merge(totals[i], values[i]);
  }

  // The same into rows that hold nothing yet.
  void copy_to(Value* rows, std::size_t first, std::size_t count) const {
    if (!has_copies() && first + count <= cells_) {
      std::copy_n(&values_[first * width()], count * width(), rows);
    } else {
      std::fill_n(rows, count * width(), operation_.identity());
      merge_into(rows, first, count);
    }
  }

  // Merges the copies of each cell, and returns the rows, which are valid until the next addition.
  Value* fold() {
    if (has_copies()) {
      Accumulator folded(cells_, operation_);
      merge_into(folded.values_.data(), 0, cells_);
      *this = std::move(folded);
    }
    return values_.data();
  }

  // The rows, or null if there are copies.
  const Value* rows() const { return has_copies() ? nullptr : values_.data(); }

 private:
  using Bytes = std::array<std::byte, sizeof(Value)>;

  static constexpr std::size_t kBlocks = kBatchSize / kBlockSize;
  // All copies must fit the L1 cache beside a batch.
  static constexpr std::size_t kMaxCopiedBytes = std::size_t{32} << 10;
  // A wider row takes longer to add than its last addition takes to arrive.
  static constexpr std::size_t kMaxWaitingBytes = 32;

  std::size_t width() const { return operation_.width(); }
  std::size_t cell_bytes() const { return width() * sizeof(Value); }
  bool may_wait() const { return cell_bytes() <= kMaxWaitingBytes; }
  bool copies_fit(std::size_t cells) const {
    return cells * kCopies * cell_bytes() <= kMaxCopiedBytes;
  }

  // Copies pay where neighbours are often equal, from about 16 equally likely cells down, and each
  // copy gets a few elements. It looks again whenever the input has grown eightfold.
  void consider_copies(const std::uint32_t* cells, std::size_t size) {
    added_ += size;
    if (added_ < std::max(next_look_, 2 * cells_ * kCopies)) return;
    next_look_ = 8 * added_;
    if (has_copies() || !copies_fit(cells_)) return;
    std::uint32_t equal = 0;
    for (std::size_t i = 1; i < size; ++i) equal += cells[i] == cells[i - 1] ? 1 : 0;
    if (equal <= size / 16) return;
    const Buffer<Value> rows = std::exchange(values_, {});
    copies_ = kCopies;
    grow(cells_);
    for (std::size_t i = 0; i < cells_ * width(); i += width())
      std::copy_n(&rows[i], width(), &values_[i * kCopies]);
  }

  template <class Total>
  void merge_copies(const Value* copies, Total* row) const {
    for (std::size_t i = 0; i < width(); ++i) {
      Total total = row[i];
      for (std::size_t copy = 0; copy < kCopies; ++copy)
        operation_.merge(total, copies[copy * width() + i]);
      row[i] = total;
    }
  }

  Operation operation_;
  const CellKernels* kernels_ = &CellKernels::get();
  std::size_t cells_ = 0;
  std::size_t copies_ = 1;
  std::size_t added_ = 0;
  std::size_t next_look_ = 0;
  Distance distance_ = Distance::kNear;
  Buffer<Value> values_;
};

}  // namespace tallymark::cpu
