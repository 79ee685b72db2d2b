#include "cpu/accumulate/sums/kernels/integers.h"

#include "cpu/read/kernels/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/accumulate/sums/kernels/integers.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/kernels/groups-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

// Calls add(total, weight, cell), with each weight as a signed integer, or a uint64 if it is one.
template <class Total, class Add>
HWY_INLINE void for_each_weight(void* table, Places places, const Addends& addends,
                                ElementFormat format, const Add& add) {
  auto* totals = static_cast<Total*>(table);
  const auto add_all = [&](const auto* weights) TALLYMARK_SIMD_LAMBDA {
    for_each_element(totals, places, addends, format.width,
                     [&](std::size_t i, std::uint32_t cell)
                         TALLYMARK_SIMD_LAMBDA { add(totals[cell], weights[i], cell); });
  };
  // The usual type saves a pass.
  if (format.width == 4 && format.kind == Kind::kSigned)
    return add_all(reinterpret_cast<const std::int32_t*>(addends.payloads));
  BatchOf<std::uint64_t> words;
  const std::byte* wide = addends.payloads;
  if (format.width < 8) {
    IntegerKernels::get().widen(addends.payloads, places.size, format, words.data());
    wide = reinterpret_cast<const std::byte*>(words.data());
  }
  if (format.width == 8 && format.kind == Kind::kUnsigned)
    return add_all(reinterpret_cast<const std::uint64_t*>(wide));
  add_all(reinterpret_cast<const std::int64_t*>(wide));
}

void add(void* table, std::size_t width, Places places, const Addends& addends,
         ElementFormat weights) {
  const auto plus = []<class Total>(Total& total, auto weight, std::uint32_t)
                        TALLYMARK_SIMD_LAMBDA { total += static_cast<Total>(weight); };
  if (width == 8) return for_each_weight<std::int64_t>(table, places, addends, weights, plus);
  for_each_weight<Int128>(table, places, addends, weights, plus);
}

bool are_within(const std::byte* weights, std::size_t size, ElementFormat format, int bits) {
  const hn::ScalableTag<std::uint64_t> d;
  const bool is_signed = format.kind != Kind::kUnsigned;
  const auto lift = hn::Set(d, is_signed ? std::uint64_t{1} << bits : 0);
  auto all = hn::Zero(d);
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    all = hn::Or(all, hn::Add(at.load(d, reinterpret_cast<const std::uint64_t*>(weights)), lift));
  });
  return hn::AllBits0(d, hn::ShiftRightSame(all, is_signed ? bits + 1 : bits));
}

std::size_t add_checked(void* table, std::size_t width, Places places, const Addends& addends,
                        ElementFormat weights, std::uint32_t* overflowed) {
  std::size_t count = 0;
  const auto plus = [&](auto& total, auto weight, std::uint32_t cell) TALLYMARK_SIMD_LAMBDA {
    auto sum = total;
    if (__builtin_add_overflow(total, weight, &sum)) [[unlikely]] {
      overflowed[count++] = cell;
    }
    total = sum;
  };
  width == 8 ? for_each_weight<std::int64_t>(table, places, addends, weights, plus)
             : for_each_weight<std::int32_t>(table, places, addends, weights, plus);
  return count;
}

const IntegerSumKernels* integer_sum_kernels() {
  static constexpr IntegerSumKernels kTable{add, are_within, add_checked};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(IntegerSumKernels, integer_sum_kernels)
}
#endif
