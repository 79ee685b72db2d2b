// An exact sum of any doubles, which visits only the limbs that they reach.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/element_format.h"
#include "core/exact_sum.h"
#include "cpu/accumulate/sums/kernels/floats.h"

namespace tallymark::cpu {

class WideSum {
 public:
  void add(exact::Term term) {
    if (term.magnitude == 0) return;
    exact::add_to_wide(limbs_.data(), kDouble.min_exponent(), term);
    const exact::Count first = (term.exponent - kDouble.min_exponent()) / exact::kWideLimbBits;
    note(first, first + 3, 1);
  }

  void add(double weight) {
    const auto word = std::bit_cast<exact::Word>(weight);
    const unsigned infinities = exact::infinities_in(word, kDouble);
    infinities_ |= infinities;
    if (infinities == 0) add(exact::float_term(word, kDouble));
  }

  void merge(const WideSum& other) {
    for (auto i = static_cast<std::size_t>(other.begin_); std::cmp_less(i, other.end_); ++i)
      limbs_[i] += other.limbs_[i];
    note(other.begin_, other.end_, other.pieces_);
    infinities_ |= other.infinities_;
  }

  // Rounds it, times 2^shift, once.
  void write(ElementFormat format, std::byte* result, exact::Count shift = 0) const {
    exact::Word bits = 0;
    if (infinities_ != 0) {
      bits = exact::non_finite_float(infinities_, format.float_format());
    } else if (begin_ < end_) {
      std::array<exact::Limb, exact::kMaxWideLimbs> limbs;
      std::copy(limbs_.begin() + begin_, limbs_.begin() + end_, limbs.begin());
      exact::Term total = exact::total_of(limbs.data(), reached());
      total.exponent += shift;
      bits = exact::round_to_float(total, format.float_format());
    }
    std::memcpy(result, &bits, format.width);
  }

 private:
  static constexpr exact::FloatFormat kDouble = format_of(DType::kFloat64).float_format();
  // A limb has room for 2^31 pieces, and so for those of two sums.
  static constexpr std::uint32_t kPiecesBetweenCarries = 1 << 29;

  exact::Grid reached() const {
    return {kDouble.min_exponent() + begin_ * exact::kWideLimbBits, exact::kWideLimbBits,
            end_ - begin_};
  }

  void note(exact::Count begin, exact::Count end, std::uint32_t pieces) {
    begin_ = std::min(begin_, begin);
    end_ = std::max(end_, end);
    pieces_ += pieces;
    if (pieces_ < kPiecesBetweenCarries) return;
    end_ = exact::kMaxWideLimbs;
    exact::carry(limbs_.data() + begin_, reached());
    pieces_ = 1;
  }

  exact::Count begin_ = exact::kMaxWideLimbs;
  exact::Count end_ = 0;
  std::uint32_t pieces_ = 0;
  unsigned infinities_ = 0;
  std::array<exact::Limb, exact::kMaxWideLimbs> limbs_{};
};

inline void add_to_wide_sums(WideSum* table, Places places, const Addends& addends,
                             ElementFormat weights) {
  BatchOf<double> storage;
  const double* doubles =
      FloatSumKernels::get().to_doubles(addends.payloads, places.size, weights, storage.data());
  for (std::size_t i = 0; i < places.size; ++i) table[places.cells[i]].add(doubles[i]);
}

}  // namespace tallymark::cpu
