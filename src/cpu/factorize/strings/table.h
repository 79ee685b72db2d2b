// A table that numbers distinct strings in the order in which they are added.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/factorize/strings/kernels/entries.h"
#include "cpu/runtime/memory.h"

namespace tallymark::cpu {

// Any number of threads may search it, while none changes it.
class StringTable {
 public:
  // Beyond this, a slot would keep too little of the hash.
  static constexpr std::size_t kMaxSize = std::size_t{1} << 28;

  // It has room for at least that many entries.
  StringTable(std::size_t pieces, std::size_t capacity);

  std::size_t size() const { return view_.size; }
  std::size_t capacity() const { return view_.buckets.count() * Buckets::kMaxEntries; }
  const TableView& view() const { return view_; }

  void grow(std::size_t capacity, std::size_t threads);
  void clear();

  // As EntryKernels::add. There is room for all.
  std::size_t add(Entries entries, std::span<const std::uint32_t> picks, std::uint32_t* ids,
                  std::uint32_t* added);

  // Takes in entries that have been written after the last, and that equal no other.
  void extend(std::size_t count, std::size_t threads);

 private:
  void allocate(std::size_t capacity);
  void clear_slots(std::size_t threads) const;
  void place_from(std::size_t first_id, std::size_t threads);

  const EntryKernels& kernels_ = EntryKernels::get();
  Scratch<std::uint32_t> slots_;
  Scratch<Piece> entries_;
  Scratch<std::uint64_t> hashes_;
  TableView view_{};
};

}  // namespace tallymark::cpu
