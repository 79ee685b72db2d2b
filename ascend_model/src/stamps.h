// For each byte of the unified buffer, the last instruction of one kind that touched it.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "bytes.h"
#include "pipes.h"

namespace tallymark::ascend_model::detail {

// Most accesses cover whole blocks, so a block has one stamp until an access splits it.
class Stamps {
 public:
  Stamp at(uint64_t address) const {
    const uint64_t block = address / kBlockBytes;
    if (block >= newest_.size()) return 0;
    return split_[block] != 0 ? bytes_[row_[block] - 1][address % kBlockBytes] : newest_[block];
  }

  void mark(const Footprint& bytes, Stamp stamp) {
    const uint64_t blocks = ceil_div(bytes.hull().end, kBlockBytes);
    if (blocks > newest_.size()) {
      newest_.resize(blocks);
      split_.resize(blocks);
      row_.resize(blocks);
    }
    last_ = stamp;
    for (const Piece& piece : bytes.pieces()) {
      const uint64_t first = piece.first_block();
      const uint64_t last = piece.end_block() - 1;
      mark_block(first, piece.bytes_in(first), stamp);
      if (last == first) continue;
      mark_block(last, piece.bytes_in(last), stamp);
      if (piece.mask == kWholeBlock) {
        std::fill_n(&newest_[first + 1], last - first - 1, stamp);
        std::fill_n(&split_[first + 1], last - first - 1, 0);
      } else {
        for (uint64_t block = first + 1; block < last; ++block)
          mark_block(block, piece.mask, stamp);
      }
    }
  }

  Stamp last() const { return last_; }

  // Calls visit(stamp, address) at the start of each run of a stamp that is above `horizon`.
  template <typename Visit>
  void for_each_after(Stamp horizon, const Footprint& bytes, const Visit& visit) const {
    if (!any_after(horizon, bytes.hull())) return;
    Stamp previous = 0;
    for (const Piece& piece : bytes.pieces()) {
      const uint64_t end = std::min<uint64_t>(piece.end_block(), newest_.size());
      for (uint64_t block = piece.first_block(); block < end; ++block) {
        if (newest_[block] <= horizon) continue;
        for (uint32_t rest = piece.bytes_in(block); rest != 0;
             rest &= split_[block] != 0 ? rest - 1 : 0) {
          const uint64_t address =
              block * kBlockBytes + static_cast<uint64_t>(std::countr_zero(rest));
          const Stamp stamp = at(address);
          if (stamp > horizon && std::exchange(previous, stamp) != stamp) visit(stamp, address);
        }
      }
    }
  }

 private:
  bool any_after(Stamp horizon, const Span& span) const {
    const uint64_t end = std::min<uint64_t>(ceil_div(span.end, kBlockBytes), newest_.size());
    unsigned found = 0;
    for (uint64_t block = span.begin / kBlockBytes; block < end; ++block)
      found |= newest_[block] > horizon ? 1 : 0;
    return found != 0;
  }

  void mark_block(uint64_t block, uint32_t mask, Stamp stamp) {
    if (mask != kWholeBlock) mark_bytes(block, mask, stamp);
    split_[block] = mask != kWholeBlock ? 1 : 0;
    newest_[block] = stamp;
  }

  void mark_bytes(uint64_t block, uint32_t mask, Stamp stamp) {
    if (row_[block] == 0) {
      bytes_.emplace_back();
      row_[block] = static_cast<uint16_t>(bytes_.size());
    }
    std::array<Stamp, kBlockBytes>& bytes = bytes_[row_[block] - 1];
    if (split_[block] == 0) bytes.fill(newest_[block]);
    for (size_t i = 0; i < kBlockBytes; ++i)
      bytes[i] = blend<Stamp>((mask & kBits[i]) != 0, stamp, bytes[i]);
  }

  Stamp last_ = 0;
  std::vector<Stamp> newest_;   // For each block.
  std::vector<uint8_t> split_;  // Whether its bytes have stamps of their own.
  std::vector<uint16_t> row_;   // Where those are in bytes_, from 1.
  std::vector<std::array<Stamp, kBlockBytes>> bytes_;
};

}  // namespace tallymark::ascend_model::detail
