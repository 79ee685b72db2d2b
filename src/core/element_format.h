// The one switch on DType. Kernels see only a width and a kind.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/errors.h"
#include "tallymark/dtype.h"

namespace tallymark {

enum class Kind : std::uint8_t { kBool, kUnsigned, kSigned, kFloat };

struct ElementFormat {
  Kind kind;
  std::size_t width;           // In bytes.
  std::uint64_t infinity = 0;  // The bits of +inf; any larger magnitude is a NaN.

  constexpr std::uint64_t sign_bit() const { return std::uint64_t{1} << (8 * width - 1); }
  constexpr std::uint64_t all_bits() const { return sign_bit() | (sign_bit() - 1); }
  constexpr std::uint64_t max_key() const { return kind == Kind::kBool ? 1 : all_bits(); }
};

inline ElementFormat format_of(std::string_view function, DType dtype) {
  switch (dtype) {
    case DType::kBool:
      return {Kind::kBool, 1};
    case DType::kInt8:
      return {Kind::kSigned, 1};
    case DType::kInt16:
      return {Kind::kSigned, 2};
    case DType::kInt32:
      return {Kind::kSigned, 4};
    case DType::kInt64:
      return {Kind::kSigned, 8};
    case DType::kUInt8:
      return {Kind::kUnsigned, 1};
    case DType::kUInt16:
      return {Kind::kUnsigned, 2};
    case DType::kUInt32:
      return {Kind::kUnsigned, 4};
    case DType::kUInt64:
      return {Kind::kUnsigned, 8};
    case DType::kFloat16:
      return {Kind::kFloat, 2, 0x7C00};
    case DType::kBFloat16:
      return {Kind::kFloat, 2, 0x7F80};
    case DType::kFloat32:
      return {Kind::kFloat, 4, 0x7F80'0000};
    case DType::kFloat64:
      return {Kind::kFloat, 8, 0x7FF0'0000'0000'0000};
  }
  refuse(function, "x has the unknown dtype ", static_cast<int>(dtype));
}

// Calls `visit` with a zero of the unsigned type that is `width` bytes wide.
template <class Visitor>
decltype(auto) visit_width(std::size_t width, const Visitor& visit) {
  if (width == 1) return visit(std::uint8_t{});
  if (width == 2) return visit(std::uint16_t{});
  if (width == 4) return visit(std::uint32_t{});
  return visit(std::uint64_t{});
}

}  // namespace tallymark
