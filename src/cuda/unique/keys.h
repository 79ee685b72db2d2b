// From elements to ordered keys, and from those to the shortest codes in the same order.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/element_format.h"
#include "core/order.h"
#include "cuda/source.h"

namespace tallymark::cuda {

// Works in the top bits of a word, so that kernels are compiled once for all widths.
class Keys {
 public:
  Keys() = default;
  explicit Keys(ElementFormat format)
      : format_(format),
        spare_bits_(format.kind == Kind::kBool ? 0 : 64 - 8 * static_cast<unsigned>(format.width)),
        order_(sort_order<std::uint64_t>(at_top_of<std::uint64_t>(format))) {}

  __device__ std::uint64_t of(std::uint64_t bits) const {
    return order_.key(bits << spare_bits_) >> spare_bits_;
  }

  constexpr bool is_nan(std::uint64_t key) const { return is_float() && key == format_.all_bits(); }
  constexpr bool is_float_zero(std::uint64_t key) const {
    return is_float() && key == format_.sign_bit();
  }

  // For any key but those two, which stand for several elements.
  __device__ std::uint64_t element(std::uint64_t key) const {
    return order_.element(key << spare_bits_) >> spare_bits_;
  }

 private:
  constexpr bool is_float() const { return format_.kind == Kind::kFloat; }

  ElementFormat format_{};
  unsigned spare_bits_ = 0;
  RankOrder<std::uint64_t> order_{};
};

// Keeps two fields of a key, between and around which no bit varies, and counts from the smallest.
// The default keeps all.
struct Coding {
  std::uint64_t low_mask = kNone;
  std::uint64_t high_mask = 0;
  unsigned low_shift = 0;
  unsigned high_shift = 0;
  std::uint64_t base = 0;
  std::uint64_t other_bits = 0;

  constexpr std::uint64_t encode(std::uint64_t key) const {
    return ((key & high_mask) >> high_shift | (key & low_mask) >> low_shift) - base;
  }
  constexpr std::uint64_t decode(std::uint64_t code) const {
    code += base;
    return (code << high_shift & high_mask) | (code << low_shift & low_mask) | other_bits;
  }
};

// An array with what is known of its keys.
struct Coded {
  Source x;
  Keys keys;
  Coding coding{};
  std::uint64_t last_code = 0;
  std::size_t first_zero = kNone;  // Of floats. Both are kNone if absent or not known.
  std::size_t first_nan = kNone;

  __device__ std::uint64_t code_of(std::uint64_t bits) const {
    return coding.encode(keys.of(bits));
  }

  // `first` is the position of the value's first occurrence, or kNone.
  __device__ void write_value(std::byte* values, std::size_t group, std::uint64_t code,
                              std::size_t first = kNone) const {
    const std::uint64_t key = coding.decode(code);
    std::uint64_t bits = keys.element(key);
    if (keys.is_nan(key)) bits = x.at(first != kNone ? first : first_nan);
    if (keys.is_float_zero(key)) bits = x.at(first != kNone ? first : first_zero);
    store_word(values + group * x.width, x.width, bits);
  }
};

// An array as rows, whose elements are aligned and in native order.
struct Rows {
  const std::byte* data;
  Axis rows;
  Axis columns;
  std::size_t width;
  Keys keys;

  __device__ std::uint64_t at(std::size_t row, std::size_t column) const {
    return load_word(data + static_cast<std::ptrdiff_t>(row) * rows.stride +
                         static_cast<std::ptrdiff_t>(column) * columns.stride,
                     width);
  }

  // Negative if row a comes first. With `nans_differ`, the sign means nothing. Out of line, as a
  // sorting network would repeat the loop dozens of times.
  __device__ __noinline__ int compare(std::size_t a, std::size_t b, bool nans_differ) const {
    for (std::size_t column = 0; column < columns.size; ++column) {
      const std::uint64_t of_a = keys.of(at(a, column));
      const std::uint64_t of_b = keys.of(at(b, column));
      if (of_a != of_b || (nans_differ && keys.is_nan(of_a))) return of_a < of_b ? -1 : 1;
    }
    return 0;
  }
};

}  // namespace tallymark::cuda
