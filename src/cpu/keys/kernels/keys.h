// Elements to ordered keys and back, and simple passes over keys.
//
// A key is that of sort_order in core/order.h: 64 bits for 8-byte types, and widened to 32 bits for
// all others.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/element_format.h"

namespace tallymark::cpu {

// The floats whose bits a key does not keep, as flags.
enum LostBits : std::uint8_t { kNegativeZero = 1, kNan = 2 };

template <class Key>
struct Bounds {
  Key min;
  Key max;
};

template <class Key>
struct KeyKernels {
  static const KeyKernels& get();

  // Returns the LostBits that it met. `elements` is aligned to its type.
  unsigned (*encode)(const std::byte* elements, std::size_t size, ElementFormat format, Key* keys);

  // `elements` may overlap `keys` if it does not begin after it.
  void (*decode)(const Key* keys, std::size_t size, ElementFormat format, std::byte* elements);

  // `size` is at least 1.
  Bounds<Key> (*bounds)(const Key* keys, std::size_t size);

  // The largest key up to `key`, and the smallest above it. Where there is none, it wraps around.
  Bounds<Key> (*neighbours)(const Key* keys, std::size_t size, Key key);

  // Adds `amount`, which may wrap around, to each key above `threshold`.
  void (*add_above)(Key* keys, std::size_t size, Key threshold, Key amount);

  // Writes the low 32 bits of (key - base) >> shift, and returns the largest, or UINT32_MAX if one
  // has more bits.
  std::uint32_t (*offsets)(const Key* keys, std::size_t size, Key base, int shift,
                           std::uint32_t* offsets);

  // Writes a hash of `bits` bits, from 1 to 32, that depends on every bit of the key.
  void (*hash)(const Key* keys, std::size_t size, int bits, std::uint32_t* hashes);

  // Lists first + i wherever a[i] is not b[i], in a padded array, and returns how often.
  std::size_t (*differ)(const Key* a, const Key* b, std::size_t size, std::size_t first,
                        std::uint32_t* positions);

  // Lists where `key` occurs, in a padded array, and returns how often.
  std::size_t (*find)(const Key* keys, std::size_t size, Key key, std::uint32_t* positions);

  // The same for the keys that are not within `bounds`.
  std::size_t (*find_outside)(const Key* keys, std::size_t size, Bounds<Key> bounds,
                              std::uint32_t* positions);

  // Copies the keys below `pivot` to `low` and the rest to `high`, both padded. Returns how many
  // are low.
  std::size_t (*split)(const Key* keys, std::size_t size, Key pivot, Key* low, Key* high);
};

}  // namespace tallymark::cpu
