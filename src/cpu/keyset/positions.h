// A set that is made from all of its keys at once, and tells where each first occurred.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "cpu/keyset/hash.h"
#include "cpu/keyset/kernels/lookup.h"
#include "cpu/keyset/plan.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu {

template <class Key>
class KeyPositions {
 public:
  // keys[i] is at `first` + i. There may be none. Their span is counted from `origin` on, with
  // wrap-around, so that signed integers can be their own keys.
  KeyPositions(Buffer<Key> keys, std::size_t first, Key origin, const SetUse& use,
               std::size_t threads);

  SetForm form() const { return form_; }

  // For at most a block, on any thread.
  void contains(std::span<const Key> keys, std::uint8_t* found) const;

  // These two only if its use needs positions. An absent key's is -1.
  void find(std::span<const Key> keys, std::int64_t* positions) const;
  std::size_t distinct() const { return distinct_; }

 private:
  void merge_repeats(std::span<const Key> keys, std::size_t threads);
  void find_ids(std::span<const Key> keys, std::uint32_t* ids) const;

  const LookupKernels<Key>& kernels_ = LookupKernels<Key>::get();
  SetForm form_ = SetForm::kFew;
  std::size_t distinct_ = 0;

  // A key's id is its place in `keys_`. Once repeats are merged, those ascend, and have positions.
  Buffer<Key> keys_;
  std::int64_t first_;
  Buffer<std::int64_t> positions_;

  // By offset from the least key. The place at `span_` stands for all that are outside.
  Key base_ = 0;
  std::uint32_t span_ = 0;
  Buffer<BitmapWord> bitmap_;
  Buffer<std::uint32_t> ids_;

  std::optional<HashSet<Key>> hash_;  // It takes over `keys_`.
};

}  // namespace tallymark::cpu
