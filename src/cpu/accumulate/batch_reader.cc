#include "cpu/accumulate/batch_reader.h"

#include <cstdlib>

#include "cpu/read/chunks.h"
#include "cpu/read/gather.h"
#include "cpu/read/kernels/masks.h"
#include "cpu/read/rows.h"

namespace tallymark::cpu::accumulate {

void BatchReader::prepare() {
  // Shorter batches would cost more than a copy.
  rows_in_place_ =
      layout_.has_plain_rows() && (layout_.outer.empty() || layout_.inner.size >= kBatchSize / 2);
  if (!layout_.outer.empty() && std::abs(layout_.inner.stride) >= std::ptrdiff_t{kCacheLine})
    tiles_ = std::make_unique<BlockReader>(layout_, position_, end_);
  find_stretch();
}

void BatchReader::find_stretch() {
  if (layout_.chunks != nullptr) {
    chunk_ = chunk_ == nullptr ? layout_.chunks->chunk_at(position_) : chunk_ + 1;
    stretch_end_ = std::min(end_, chunk_->position + chunk_->stored.size);
  } else if (rows_in_place_) {
    stretch_end_ = std::min(end_, (position_ / layout_.inner.size + 1) * layout_.inner.size);
  }
}

std::byte* BatchReader::storage() {
  if (storage_.empty()) storage_.resize(kBatchSize * layout_.format.width + kCacheLine);
  return storage_.data();
}

Elements BatchReader::read_awkward(std::size_t size) {
  Elements batch{nullptr, size, position_};
  next_ = nullptr;
  if (chunk_ != nullptr) {
    batch.data = read_chunk(size);
    if (missing_ == Missing::kMarked)
      batch.present = chunk_->present.from(position_ - chunk_->position);
  } else if (tiles_) {
    batch.data = read_tiles(size);
  } else {
    batch.data = rows_in_place_ ? address_of(layout_, position_) : storage();
    if (!rows_in_place_) gather(layout_, position_, size, storage());
    if (layout_.has_plain_rows() && position_ + size < end_)
      next_ = address_of(layout_, position_ + size);
  }
  if (zeroes_nans_) {
    MaskKernels::get().zero_nans(batch.data, size, layout_.format, storage());
    batch.data = storage();
  }
  position_ += size;
  if (position_ == stretch_end_ && position_ < end_) find_stretch();
  return batch;
}

const std::byte* BatchReader::read_chunk(std::size_t size) {
  const std::size_t first = position_ - chunk_->position;
  const std::size_t width = layout_.format.width;
  const bool fills = missing_ == Missing::kFilled;
  if (!stores_plainly(layout_, *chunk_)) {
    for (std::size_t done = 0; done < size; done += kBlockSize) {
      read_from_chunk(layout_, *chunk_, first + done, std::min(kBlockSize, size - done), fills,
                      storage() + done * width);
    }
    return storage();
  }
  const std::byte* stored = chunk_->stored.data + first * width;
  next_ = stored + size * width;
  if (!fills || !chunk_->present) return stored;
  const AlignedBits<kBatchSize> present(chunk_->present.from(first), size);
  MaskKernels::get().fill_missing(stored, present.bytes(), size, layout_.format, 0, storage());
  return storage();
}

const std::byte* BatchReader::read_tiles(std::size_t size) {
  const std::size_t width = layout_.format.width;
  for (std::size_t done = 0; done < size;) {
    if (left_.size == 0) left_ = tiles_->next();
    const std::size_t count = std::min(left_.size, size - done);
    copy_bytes(left_.data, count * width, storage() + done * width);
    left_.data += count * width;
    left_.size -= count;
    done += count;
  }
  return storage();
}

}  // namespace tallymark::cpu::accumulate
