// The unsigned key that orders as its element does for unique, one element at a time.
#pragma once

#include "core/element_format.h"
#include "core/exact_sum.h"

namespace tallymark {

// `Bits` is the unsigned type of the element's width. Both zeros of a float have the same key, and
// every NaN has the largest.
template <class Bits>
TALLYMARK_INLINE Bits ordered_key(Bits bits, const ElementFormat& format) {
  constexpr auto kSign = static_cast<Bits>(Bits{1} << (8 * sizeof(Bits) - 1));
  if (format.kind == Kind::kBool) return bits == 0 ? 0 : 1;
  if (format.kind != Kind::kFloat) {
    return static_cast<Bits>(bits ^ (format.kind == Kind::kSigned ? kSign : 0));
  }
  const auto magnitude = static_cast<Bits>(bits & (kSign - 1));
  // Masks rather than choices, which would become branches on the sign.
  const auto negative = static_cast<Bits>(0 - (bits >> (8 * sizeof(Bits) - 1)));
  const auto nan =
      static_cast<Bits>(0 - static_cast<Bits>(magnitude > static_cast<Bits>(format.infinity)));
  return static_cast<Bits>((kSign + ((magnitude ^ negative) - negative)) | nan);
}

}  // namespace tallymark
