// For each byte of the unified buffer, the last instruction of one kind that touched it.
#pragma once

#include <array>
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

  void mark(const Span& span, Stamp stamp) {
    const uint64_t blocks = ceil_div(span.end, kBlockBytes);
    if (blocks > newest_.size()) {
      newest_.resize(blocks);
      split_.resize(blocks);
      row_.resize(blocks);
    }
    last_ = stamp;
    const uint64_t head = std::min(round_up(span.begin, kBlockBytes), span.end);
    const uint64_t tail = std::max(span.end / kBlockBytes * kBlockBytes, head);
    mark_part({span.begin, head}, stamp);
    std::fill_n(newest_.data() + head / kBlockBytes, (tail - head) / kBlockBytes, stamp);
    std::fill_n(split_.data() + head / kBlockBytes, (tail - head) / kBlockBytes, 0);
    mark_part({tail, span.end}, stamp);
  }

  Stamp last() const { return last_; }

  // Calls visit(stamp, address) at the start of each run of a stamp that is above `horizon`.
  template <typename Visit>
  void for_each_after(Stamp horizon, const Span& span, const Visit& visit) const {
    const uint64_t first = span.begin / kBlockBytes;
    const uint64_t end = std::min<uint64_t>(ceil_div(span.end, kBlockBytes), newest_.size());
    unsigned found = 0;
    for (uint64_t block = first; block < end; ++block) found |= newest_[block] > horizon ? 1 : 0;
    if (found == 0) return;

    Stamp previous = 0;
    const uint64_t last = std::min(span.end, end * kBlockBytes);
    for (uint64_t address = span.begin; address < last;) {
      const Stamp stamp = at(address);
      if (stamp > horizon && stamp != previous) visit(stamp, address);
      previous = stamp;
      address = round_up(address + 1, split_[address / kBlockBytes] != 0 ? 1 : kBlockBytes);
    }
  }

 private:
  void mark_part(const Span& span, Stamp stamp) {
    if (span.size() == 0) return;
    const uint64_t block = span.begin / kBlockBytes;
    if (row_[block] == 0) {
      bytes_.emplace_back();
      row_[block] = static_cast<uint16_t>(bytes_.size());
    }
    std::array<Stamp, kBlockBytes>& bytes = bytes_[row_[block] - 1];
    if (split_[block] == 0) bytes.fill(newest_[block]);
    split_[block] = 1;
    newest_[block] = stamp;
    std::fill_n(bytes.data() + span.begin % kBlockBytes, span.size(), stamp);
  }

  Stamp last_ = 0;
  std::vector<Stamp> newest_;   // For each block.
  std::vector<uint8_t> split_;  // Whether its bytes have stamps of their own.
  std::vector<uint16_t> row_;   // Where those are in bytes_, from 1.
  std::vector<std::array<Stamp, kBlockBytes>> bytes_;
};

}  // namespace tallymark::ascend_model::detail
