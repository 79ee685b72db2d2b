// Count, prefix-sum and scatter: moves elements into the order of their parts, on all threads.
//
// An element's "slot" is its place afterwards. Within a part, elements keep their order. The caller
// says which part each element is in, and moves whatever payloads it has.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "cpu/runtime/memory.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/prefetch.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu {

class Partition {
 public:
  // count(begin, end, counts) adds to counts[part] how many of those elements go to each part.
  template <class Count>
  Partition(std::size_t size, std::size_t parts, std::size_t threads, const Count& count)
      : Partition(size, parts, threads) {
    parallel_for(chunks_.count(), threads, [&](std::size_t chunk, std::size_t) {
      std::fill_n(cursors_of(chunk), parts, 0);
      count(chunks_.begin(chunk), chunks_.end(chunk), cursors_of(chunk));
    });
    assign_slots();
  }

  std::size_t parts() const { return first_slots_.size() - 1; }
  std::size_t slots() const { return first_slots_[parts()]; }
  std::size_t first_slot(std::size_t part) const { return first_slots_[part]; }
  std::size_t slots(std::size_t part) const { return first_slot(part + 1) - first_slot(part); }

  // The stretches of elements that were counted, and the slots [first, second) that one has in a
  // part.
  const Chunks& chunks() const { return chunks_; }
  std::pair<std::size_t, std::size_t> slots_of(std::size_t chunk, std::size_t part) const {
    const std::size_t* cursor = &cursors_[chunk * pitch_ + part];
    return {*cursor, chunk + 1 < chunks_.count() ? cursor[pitch_] : first_slot(part + 1)};
  }

  // Calls visit(begin, end, cursors) for each stretch that was counted. Its elements, in order,
  // have the slots cursors[part]++. Walking again, to read by slot, undoes a scatter with no random
  // access.
  template <class Visitor>
  void walk(const Visitor& visit) const {
    parallel_for(chunks_.count(), threads_, [&](std::size_t chunk, std::size_t) {
      Buffer<std::size_t> cursors(pitch_);
      std::copy_n(&cursors_[chunk * pitch_], parts(), cursors.data());
      visit(chunks_.begin(chunk), chunks_.end(chunk), cursors.data());
    });
  }

 private:
  Partition(std::size_t size, std::size_t parts, std::size_t threads);

  std::size_t* cursors_of(std::size_t chunk) { return &cursors_[chunk * pitch_]; }
  void assign_slots();

  std::size_t threads_;
  Chunks chunks_;
  std::size_t pitch_;
  Buffer<std::size_t> cursors_;  // By chunk, then part.
  Buffer<std::size_t> first_slots_;
};

// A store to a slot. The hardware's prefetcher follows far fewer streams than there are parts.
template <class T>
void store_in_slot(T* array, std::size_t slot, T value) {
  fetch_to_write(array + slot + 2 * kCacheLine / sizeof(T));
  array[slot] = value;
}

}  // namespace tallymark::cpu
