// What one thread has seen of a narrow span of keys.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include "cpu/accumulate/counters.h"
#include "cpu/factorize/id_counts.h"
#include "cpu/factorize/plan.h"
#include "cpu/keys/run_collapser.h"
#include "cpu/keyset/kernels/bitmap.h"
#include "cpu/runtime/memory.h"

namespace tallymark::cpu {

template <class Key>
class Tally {
 public:
  // By offset, what byte counts have lost by wrapping around. Word counts are for inputs too short
  // for that.
  using Carries = std::unordered_map<std::uint32_t, std::int64_t>;

  Tally() = default;
  Tally(Cells cells, std::size_t words)
      : cells_(cells),
        bitmap_(zeroed<BitmapWord>(words)),
        bytes_(zeroed<std::uint8_t>(has_bytes() ? words * kWordBits : 0)) {
    if (cells == Cells::kWordCounts)
      counts_ = std::make_unique<Accumulator<Counting>>(words * kWordBits);
  }

  // `offsets` has one offset for each key of `runs`.
  void add(const std::uint32_t* offsets, const Runs<Key>& runs) {
    switch (cells_) {
      case Cells::kBits:
        return set_bits(offsets, runs.size);
      case Cells::kMarks:
        return mark(offsets, runs.size, bytes_.data());
      case Cells::kByteCounts:
        return count(offsets, runs, bytes_.data());
      case Cells::kWordCounts:
        return runs.collapsed() ? counts_->add(offsets, runs.size, runs.starts)
                                : counts_->add(offsets, runs.size);
    }
  }

  // Brings the bitmap up to date with all that was added.
  void update_bitmap() {
    const auto& kernels = BitmapKernels<Key>::get();
    if (has_bytes()) kernels.insert_nonzero_bytes(bytes_.data(), bitmap_.size(), bitmap_.data());
    if (counts_) kernels.insert_nonzero_words(counts_->fold(), bitmap_.size(), bitmap_.data());
    for (const auto& [offset, amount] : carries_) kernels.insert(&offset, 1, bitmap_.data());
  }

  // Calls visit(counts) with the count of each offset, less the carries, once the bitmap is
  // updated.
  template <class Visitor>
  void visit_counts(const Visitor& visit) const {
    counts_ ? visit(counts_->rows()) : visit(bytes_.data());
  }

  Buffer<BitmapWord>& bitmap() { return bitmap_; }
  const Carries& carries() const { return carries_; }

 private:
  bool has_bytes() const { return cells_ == Cells::kMarks || cells_ == Cells::kByteCounts; }

  void set_bits(const std::uint32_t* offsets, std::size_t size) {
    const auto insert = [&](const std::uint32_t* some, std::size_t count) {
      BitmapKernels<Key>::get().insert(some, count, bitmap_.data());
    };
    count_hot_apart(
        CellKernels::get(), offsets, size, [&](std::uint32_t hot, std::size_t) { insert(&hot, 1); },
        insert);
  }

  static void mark(const std::uint32_t* offsets, std::size_t size, std::uint8_t* marks) {
    for (std::size_t i = 0; i < size; ++i) marks[offsets[i]] = 1;
  }

  void count(const std::uint32_t* offsets, const Runs<Key> runs, std::uint8_t* counts) {
    const auto add_run = [=, this](std::uint32_t offset, std::size_t length) {
      const auto sum = static_cast<std::uint32_t>(counts[offset] + length);
      counts[offset] = static_cast<std::uint8_t>(sum);
      if (sum > UINT8_MAX) carry(offset, sum - counts[offset]);
    };
    if (!runs.collapsed()) {
      return count_in_bytes(offsets, runs.size, counts, [this](auto offset, std::size_t amount) {
        carry(offset, static_cast<std::uint32_t>(amount));
      });
    }
    for (std::size_t run = 0; run < runs.size; ++run) add_run(offsets[run], runs.length(run));
  }

  [[gnu::noinline]] void carry(std::uint32_t offset, std::uint32_t amount) {
    carries_[offset] += amount;
  }

  Cells cells_ = Cells::kBits;
  Buffer<BitmapWord> bitmap_;
  Buffer<std::uint8_t> bytes_;
  std::unique_ptr<Accumulator<Counting>> counts_;
  Carries carries_;
};

}  // namespace tallymark::cpu
