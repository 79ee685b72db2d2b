// From a batch of elements to their cells and keys.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/order.h"

namespace tallymark::cpu::reduce_by {

// Numbers the places from 1, so that the one to win has the largest number.
struct PlaceOrder {
  std::uint64_t rows;
  bool last_wins;

  // At least `rows` for the number zero.
  std::uint64_t place(std::uint64_t number) const { return last_wins ? number - 1 : rows - number; }
};

struct PlaceList {
  const std::uint64_t* places;  // If null, they count up from `first`.
  std::uint64_t first;
  PlaceOrder order;
};

struct ElementKernels {
  static const ElementKernels& get();

  // The cells of `size` elements in rows, beginning at `column` of the first, in a padded array.
  // A row's begin at (first_group + its group) * width. A group of all ones gives such cells.
  void (*spread)(const std::uint32_t* groups, std::size_t column, std::size_t size,
                 std::size_t width, std::uint32_t first_group, std::uint32_t* cells);

  // Clears the bit of each NaN.
  void (*unmark_nans)(const std::byte* elements, std::size_t size, ElementFormat format,
                      std::uint64_t* marks);

  // ValueOrder's keys, of at least 4 bytes. Returns whether any is zero, but for the NaNs that get
  // that key if they are skipped.
  bool (*value_keys)(const std::byte* elements, std::size_t size, Ranking ranking, bool skips_nan,
                     std::byte* keys);

  // The way back, with any `fill` for the key zero. `elements` may be `keys`.
  void (*key_values)(const std::byte* keys, std::size_t size, Ranking ranking,
                     std::optional<std::uint64_t> fill, std::byte* elements);

  // Each place's number in 4 or 8 bytes, in a padded array. Unless `elements` is null, a NaN gets
  // zero.
  void (*place_numbers)(const std::byte* elements, ElementFormat format, const PlaceList& places,
                        std::size_t size, std::size_t place_bytes, std::byte* numbers);

  // Each place's number, and then RankOrder's key in as many bytes.
  void (*place_keys)(const std::byte* elements, Ranking ranking, const PlaceList& places,
                     std::size_t size, std::size_t place_bytes, std::byte* keys);
};

}  // namespace tallymark::cpu::reduce_by
