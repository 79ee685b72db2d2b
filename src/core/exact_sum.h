// Exact sums of integers and floats, in integer arithmetic alone, so that neither the order of
// addition nor the floating-point mode matters.
//
// A sum is an array of signed 64-bit limbs on a Grid. A weight is split into a piece for each limb,
// and pieces are added with no carry: the limbs' spare bits absorb it. At the end the limbs are
// carried and the total is rounded, once.
//
// Device compilers include this, so it is C++17 with no exceptions, allocation or 128-bit type. The
// functions for short grids have no branches, so that loops over them vectorise. Those that only
// pass on their structs' fields are described in exact_steps.h.
#pragma once

#include "exact_steps.h"

namespace tallymark::exact {

// An IEEE 754 binary format, whose bits are the low ones of a Word.
struct FloatFormat {
  Count fraction_bits;
  Count exponent_bits;

  TALLYMARK_INLINE Count top_field() const { return exact::top_field(exponent_bits); }
  TALLYMARK_INLINE Count min_exponent() const {
    return exact::min_exponent(fraction_bits, exponent_bits);
  }
  // Every finite magnitude is below 2 to this power.
  TALLYMARK_INLINE Count end_exponent() const { return top_field() / 2 + 1; }
  TALLYMARK_INLINE Word infinity() const { return exact::infinity(fraction_bits, exponent_bits); }
  TALLYMARK_INLINE Word sign_bit() const { return exact::sign_bit(fraction_bits, exponent_bits); }
};

// The number +-magnitude * 2^exponent.
struct Term {
  Word magnitude;
  Count exponent;
  Word sign;  // All ones if negative, else zero.
};

// Limb i counts units of 2^(scale + i * limb_bits). It can take 2^(63 - limb_bits) pieces.
struct Grid {
  Count scale;
  Count limb_bits;
  Count limbs;
};

// ---- Weights

TALLYMARK_INLINE Term integer_term(Word word, bool is_signed) {
  const Word sign = sign_of(static_cast<Limb>(word)) & (Word{0} - static_cast<Word>(is_signed));
  return {negate_if(sign, word), 0, sign};
}

// An infinity or NaN gives a term beyond end_exponent(), and so beyond any grid that stops there.
TALLYMARK_INLINE Term float_term(Word bits, FloatFormat format) {
  Term term{};
  term.magnitude =
      float_term(bits, format.fraction_bits, format.exponent_bits, &term.exponent, &term.sign);
  return term;
}

TALLYMARK_INLINE unsigned infinities_in(Word bits, FloatFormat format) {
  return infinities_in(bits, format.fraction_bits, format.exponent_bits);
}

// ---- Splitting

// The term's bits within [2^exponent, 2^(exponent + bits)), with its sign.
TALLYMARK_INLINE Limb piece_of(Term term, Count exponent, Count bits) {
  return piece_of(term.magnitude, term.exponent - exponent, term.sign, bits);
}

// Those of float64, with five to spare for the top pieces of a 64-bit magnitude, and the carries of
// 2^56 terms.
constexpr Count kMaxWideLimbs = 70;

TALLYMARK_INLINE void add_to_wide(Limb* limbs, Count scale, Term term) {
  const auto first = static_cast<Count>(static_cast<Word>(term.exponent - scale) / kWideLimbBits);
  const Count up = term.exponent - scale - first * kWideLimbBits;
  const Word low = term.magnitude << up;
  const Word high = term.magnitude >> kWideLimbBits >> (kWideLimbBits - up);
  limbs[first] += static_cast<Limb>(negate_if(term.sign, low & 0xFFFF'FFFF));
  limbs[first + 1] += static_cast<Limb>(negate_if(term.sign, low >> kWideLimbBits));
  limbs[first + 2] += static_cast<Limb>(negate_if(term.sign, high));
}

// ---- Carrying

TALLYMARK_INLINE void carry(Limb* limbs, Grid grid) { carry(limbs, grid.limbs, grid.limb_bits); }

// A total is a Term with the kind of magnitude that total_of returns.

TALLYMARK_INLINE Term total_of_one(Limb limb, Count scale) {
  Term total = integer_term(static_cast<Word>(limb), true);
  total.exponent = scale - normalise(&total.magnitude);
  return total;
}

TALLYMARK_INLINE Term total_of_two(Limb low_limb, Limb high_limb, Grid grid) {
  const Limb carried = high_limb + (low_limb >> grid.limb_bits);
  const Word sign = sign_of(carried);
  const Word rest = static_cast<Word>(low_limb) & ((Word{1} << grid.limb_bits) - 1);
  // The 128-bit magnitude, as two words.
  const Word low = negate_if(sign, static_cast<Word>(carried) << grid.limb_bits | rest);
  const Word high =
      (static_cast<Word>(carried >> (64 - grid.limb_bits)) ^ sign) - (low == 0 ? sign : 0);

  Word top = high == 0 ? low : high;
  const Word below = high == 0 ? 0 : low;
  const Count shift = normalise(&top);
  top |= below >> 1 >> (63 - shift) | (below << shift == 0 ? 0 : 1);
  return {top, grid.scale + (high == 0 ? 0 : 64) - shift, sign};
}

// For any number of limbs, which it overwrites.
TALLYMARK_INLINE Term total_of(Limb* limbs, Grid grid) {
  Term total{};
  total.magnitude =
      total_of(limbs, grid.limbs, grid.limb_bits, grid.scale, &total.exponent, &total.sign);
  return total;
}

// ---- Rounding

TALLYMARK_INLINE Word round_to_float(Term total, FloatFormat format) {
  return round_to_float(total.magnitude, total.exponent, total.sign, format.fraction_bits,
                        format.exponent_bits);
}

TALLYMARK_INLINE Word non_finite_float(unsigned infinities, FloatFormat format) {
  return non_finite_float(infinities, format.fraction_bits, format.exponent_bits);
}

TALLYMARK_INLINE Word excess_over_integer(Term total, Count bits) {
  return excess_over_integer(total.magnitude, total.exponent, total.sign, bits);
}

TALLYMARK_INLINE Word to_integer(Term total) {
  return to_integer(total.magnitude, total.exponent, total.sign);
}

}  // namespace tallymark::exact
