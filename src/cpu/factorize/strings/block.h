// A block of strings as tables and keys see them. Those of small code points are narrowed to bytes,
// which leaves a quarter to hash and compare.
#pragma once

#include <cstddef>
#include <span>

#include "core/strings.h"
#include "cpu/factorize/strings/hasher.h"
#include "cpu/read/block.h"

namespace tallymark::cpu {

class TextBlock {
 public:
  // By default a block's room stays within 64 KiB.
  static constexpr std::size_t kMaxNarrowedUnits = 127;

  // Strings of more units stay as they are.
  explicit TextBlock(const StringSource& strings, std::size_t max_units = kMaxNarrowedUnits);

  void read(std::size_t begin, std::size_t count);
  void gather(std::span<const std::size_t> positions);

  // Copies the strings that are too short to be read as if padded.
  void pad();

  // Those that were narrowed or copied last only until the next block is read.
  std::span<const Text> texts() const { return {texts_.data(), size_}; }
  bool padded() const { return padded_; }

 private:
  bool read_narrow_cells(std::size_t begin);
  void narrow();

  const StringSource& strings_;
  std::size_t max_units_;
  // Of a source that is one array of code points.
  const std::byte* cells_ = nullptr;
  std::size_t cell_units_ = 0;
  std::size_t size_ = 0;
  bool padded_ = false;
  Scratch<std::byte> narrowed_;
  Block<Text> texts_;
  Block<Piece> copies_;
};

}  // namespace tallymark::cpu
