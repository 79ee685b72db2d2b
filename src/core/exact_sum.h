// Exact sums of integers and floats, in integer arithmetic alone, so that neither the order of
// addition nor the floating-point mode matters.
//
// A sum is an array of signed 64-bit limbs on a Grid. A weight is split into a piece for each limb,
// and pieces are added with no carry: the limbs' spare bits absorb it. At the end the limbs are
// carried and the total is rounded, once.
//
// Every target includes this, so it is C++17 with no exceptions, allocation or 128-bit type. The
// functions for short grids have no branches, so that loops over them vectorise.
#pragma once

#include <cstdint>

// A device target defines this as its qualifiers, such as `__host__ __device__ inline`.
#ifndef TALLYMARK_INLINE
#define TALLYMARK_INLINE inline __attribute__((always_inline))
#endif

namespace tallymark::exact {

using Word = std::uint64_t;
using Limb = std::int64_t;
using Count = std::int64_t;  // Of bits. As wide as a Word, since vectors have one width.

// An IEEE 754 binary format, whose bits are the low ones of a Word.
struct FloatFormat {
  Count fraction_bits;
  Count exponent_bits;

  TALLYMARK_INLINE Count top_field() const { return (Count{1} << exponent_bits) - 1; }
  // The exponent of the smallest subnormal.
  TALLYMARK_INLINE Count min_exponent() const { return 1 - top_field() / 2 - fraction_bits; }
  // Every finite magnitude is below 2 to this power.
  TALLYMARK_INLINE Count end_exponent() const { return top_field() / 2 + 1; }
  TALLYMARK_INLINE Word infinity() const { return static_cast<Word>(top_field()) << fraction_bits; }
  TALLYMARK_INLINE Word sign_bit() const { return infinity() + (Word{1} << fraction_bits); }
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

// Shifts that give zero for any count outside [0, 64).
TALLYMARK_INLINE Word shift_left(Word word, Count count) {
  return (word << (count & 63)) & (static_cast<Word>(count) < 64 ? ~Word{0} : 0);
}
TALLYMARK_INLINE Word shift_right(Word word, Count count) {
  return (word >> (count & 63)) & (static_cast<Word>(count) < 64 ? ~Word{0} : 0);
}

TALLYMARK_INLINE Word sign_of(Limb limb) { return static_cast<Word>(limb >> 63); }
TALLYMARK_INLINE Word negate_if(Word sign, Word word) { return (word ^ sign) - sign; }

// Moves the top set bit to bit 63, and returns by how much; by 63 for zero.
template <Count kStep = 32>
TALLYMARK_INLINE Count normalise(Word& word) {
  const Count step = word >> (64 - kStep) == 0 ? kStep : 0;
  word <<= step;
  if constexpr (kStep == 1) {
    return step;
  } else {
    return step + normalise<kStep / 2>(word);
  }
}

// ---- Weights

TALLYMARK_INLINE Term integer_term(Word word, bool is_signed) {
  const Word sign = sign_of(static_cast<Limb>(word)) & (Word{0} - static_cast<Word>(is_signed));
  return {negate_if(sign, word), 0, sign};
}

// An infinity or NaN gives a term beyond end_exponent(), and so beyond any grid that stops there.
TALLYMARK_INLINE Term float_term(Word bits, FloatFormat format) {
  const Word unsigned_bits = bits & (format.sign_bit() - 1);
  const auto field = static_cast<Count>(unsigned_bits >> format.fraction_bits);
  // Taking all but 1 from the exponent field leaves the hidden bit.
  const Count steps = field > 1 ? field - 1 : 0;
  return {unsigned_bits - (static_cast<Word>(steps) << format.fraction_bits),
          format.min_exponent() + steps, bits == unsigned_bits ? 0 : ~Word{0}};
}

// What a sum has met beside finite numbers, as flags. A NaN counts as both infinities.
constexpr unsigned kPlusInfinity = 1;
constexpr unsigned kMinusInfinity = 2;

TALLYMARK_INLINE unsigned infinities_in(Word bits, FloatFormat format) {
  const Word unsigned_bits = bits & (format.sign_bit() - 1);
  if (unsigned_bits < format.infinity()) return 0;
  if (unsigned_bits > format.infinity()) return kPlusInfinity | kMinusInfinity;
  return bits == unsigned_bits ? kPlusInfinity : kMinusInfinity;
}

// ---- Splitting

// The term's bits within [2^exponent, 2^(exponent + bits)), with its sign.
TALLYMARK_INLINE Limb piece_of(Term term, Count exponent, Count bits) {
  const Count up = term.exponent - exponent;
  const Word piece = shift_left(term.magnitude, up) | shift_right(term.magnitude, -up);
  return static_cast<Limb>(negate_if(term.sign, piece & ((Word{1} << bits) - 1)));
}

// Nonzero if the term has bits below 2^scale, or from 2^end on.
TALLYMARK_INLINE Word bits_outside(Term term, Count scale, Count end) {
  const Count below = scale - term.exponent;
  const Count within = end - term.exponent;
  return shift_left(term.magnitude, 64 - (below < 64 ? below : 64)) |
         shift_right(term.magnitude, within > 0 ? within : 0);
}

// A wide grid holds any term of a format, in 32-bit pieces.
constexpr Count kWideLimbBits = 32;
constexpr Count kMaxWideLimbs = 70;

// The spare limbs take the top pieces of a 64-bit magnitude, and the carries of 2^56 terms.
TALLYMARK_INLINE Grid wide_grid(FloatFormat format) {
  const Count span = format.end_exponent() - format.min_exponent();
  return {format.min_exponent(), kWideLimbBits, span / kWideLimbBits + 5};
}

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

// Leaves each limb but the last within [0, 2^limb_bits), ready for as many pieces as at first.
TALLYMARK_INLINE void carry(Limb* limbs, Grid grid) {
  for (Count i = 0; i + 1 < grid.limbs; ++i) {
    limbs[i + 1] += limbs[i] >> grid.limb_bits;
    limbs[i] &= (Limb{1} << grid.limb_bits) - 1;
  }
}

// A total is a Term whose magnitude is zero or has bit 63 set. Bit 0 is also set if any lower bit
// was, which is all that rounding needs to know of them.

TALLYMARK_INLINE Term total_of_one(Limb limb, Count scale) {
  Term total = integer_term(static_cast<Word>(limb), true);
  total.exponent = scale - normalise(total.magnitude);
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
  const Count shift = normalise(top);
  top |= below >> 1 >> (63 - shift) | (below << shift == 0 ? 0 : 1);
  return {top, grid.scale + (high == 0 ? 0 : 64) - shift, sign};
}

// For any number of limbs, which it overwrites.
TALLYMARK_INLINE Term total_of(Limb* limbs, Grid grid) {
  while (grid.limbs > 1 && limbs[grid.limbs - 1] == 0) --grid.limbs;
  for (; grid.limbs > 1 && limbs[0] == 0; --grid.limbs, ++limbs) grid.scale += grid.limb_bits;
  carry(limbs, grid);

  // A negative total is the complement of its digits, plus one unit at the very end.
  Count next = grid.limbs - 1;
  const Word sign = sign_of(limbs[next]);
  const Word digit_mask = (Word{1} << grid.limb_bits) - 1;
  Count lowest = 0;
  while (lowest < next && limbs[lowest] == 0) ++lowest;
  const auto digit = [&](Count i) {
    return (static_cast<Word>(limbs[i]) ^ sign) - (i == lowest ? sign : 0);
  };

  Word top = digit(next);
  while (next > lowest && top >> (64 - grid.limb_bits) == 0) {
    --next;
    top = top << grid.limb_bits | (digit(next) & digit_mask);
  }
  const Count shift = normalise(top);
  if (next > lowest) {
    const Word below = (digit(next - 1) & digit_mask) << (64 - grid.limb_bits);
    top |= below >> 1 >> (63 - shift) | (below << shift != 0 || next - 1 > lowest ? 1 : 0);
  }
  return {top, grid.scale + next * grid.limb_bits - shift, sign};
}

// ---- Rounding

// The nearest float's bits, with ties to even. A total of zero gives +0.
TALLYMARK_INLINE Word round_to_float(Term total, FloatFormat format) {
  // How many exponents above the subnormals' the result's last place lies.
  const Count steps = total.exponent + 63 - format.fraction_bits - format.min_exponent();
  const Count dropped = 63 - format.fraction_bits - (steps < 0 ? steps : 0);
  const Word kept = shift_right(total.magnitude, dropped);
  const Word rest = shift_left(total.magnitude, 64 - dropped);
  const Word round_up = (rest | (kept & 1)) > Word{1} << 63 ? 1 : 0;

  // The hidden bit, and any carry from rounding, add themselves to the exponent field.
  const Count normal_steps = steps < 0 ? 0 : steps;
  const Count field = normal_steps < format.top_field() ? normal_steps : format.top_field();
  const Word bits = (static_cast<Word>(field) << format.fraction_bits) + kept + round_up;
  const Word finite = bits < format.infinity() ? bits : format.infinity();
  return total.magnitude == 0 ? 0 : finite | (total.sign & format.sign_bit());
}

// The result for a sum that has met `infinities`, whatever its finite terms.
TALLYMARK_INLINE Word non_finite_float(unsigned infinities, FloatFormat format) {
  if (infinities == kPlusInfinity) return format.infinity();
  if (infinities == kMinusInfinity) return format.infinity() | format.sign_bit();
  return format.infinity() | Word{1} << (format.fraction_bits - 1);
}

// Nonzero if a whole-numbered total does not fit a signed integer of `bits` bits.
TALLYMARK_INLINE Word excess_over_integer(Term total, Count bits) {
  const Word limit = (Word{1} << (bits - 1)) - 1 - total.sign;
  const Word magnitude = shift_right(total.magnitude, -total.exponent);
  return (total.exponent > 0 ? total.magnitude : 0) | (magnitude > limit ? magnitude : 0);
}

TALLYMARK_INLINE Word to_integer(Term total) {
  return negate_if(total.sign, shift_right(total.magnitude, -total.exponent));
}

}  // namespace tallymark::exact
