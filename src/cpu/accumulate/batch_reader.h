// Any layout or column as whole batches, so that several can be read in step.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "cpu/accumulate/kernels/cells.h"
#include "cpu/read/block_reader.h"

namespace tallymark::cpu::accumulate {

// Reads the positions [begin, end) in order, for one thread. With Missing::kFilled, a missing entry
// reads as zero, and so does a NaN that stands for one.
class BatchReader {
 public:
  BatchReader(const Layout& layout, std::size_t begin, std::size_t end, Missing missing)
      : layout_(layout), position_(begin), end_(end), missing_(missing) {
    if (!plain_ && begin < end) prepare();
  }

  // The most that the next read may take.
  std::size_t ready() const { return std::min(kBatchSize, stretch_end_ - position_); }

  // They are valid until the next call.
  Elements read(std::size_t size) {
    if (!plain_) return read_awkward(size);
    position_ += size;
    next_ = layout_.data + position_ * layout_.format.width;
    return {next_ - size * layout_.format.width, size, position_ - size};
  }

  // Where in memory the input goes on after the last read, or null if it is not dense there.
  const std::byte* next() const { return next_; }

 private:
  void prepare();
  void find_stretch();
  Elements read_awkward(std::size_t size);
  const std::byte* read_chunk(std::size_t size);
  const std::byte* read_tiles(std::size_t size);
  std::byte* storage();

  const Layout& layout_;
  std::size_t position_;
  std::size_t end_;
  Missing missing_;
  bool zeroes_nans_ = layout_.nan_is_missing && missing_ == Missing::kFilled;
  bool plain_ = layout_.is_plain() && !zeroes_nans_;
  bool rows_in_place_ = false;
  std::size_t stretch_end_ = end_;  // That of the chunk, or of a row that is read in place.
  const std::byte* next_ = nullptr;
  const Chunk* chunk_ = nullptr;
  std::unique_ptr<BlockReader> tiles_;  // For transposed input.
  Elements left_{};                     // Of its last block.
  Buffer<std::byte> storage_;
};

}  // namespace tallymark::cpu::accumulate
