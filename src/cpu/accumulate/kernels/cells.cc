#include "cpu/accumulate/kernels/cells.h"

#include "cpu/runtime/machine.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/accumulate/kernels/cells.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/kernels/groups-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

using Tag = hn::ScalableTag<std::uint32_t>;

bool shift_down(const std::uint32_t* cells, std::size_t size, int bits, std::uint32_t* out) {
  const Tag d;
  auto fall = hn::Zero(d);
  out[0] = cells[0] >> bits;
  for_each_vector(d, size - 1, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto v = hn::ShiftRightSame(at.load(d, cells + 1), bits);
    fall = hn::Or(fall, hn::Xor(v, hn::Max(v, hn::ShiftRightSame(at.load(d, cells), bits))));
    at.store(v, d, out + 1);
  });
  return hn::AllTrue(d, hn::Eq(fall, hn::Zero(d)));
}

std::size_t keep_within(const std::uint32_t* cells, std::size_t size, std::uint32_t first,
                        std::uint32_t last, std::uint32_t* out, std::uint32_t* positions) {
  const Tag d;
  const auto lowered = [&](auto at) TALLYMARK_SIMD_LAMBDA {
    return hn::Sub(at.load_or(hn::Set(d, cells[0]), d, cells), hn::Set(d, first));
  };
  // Blocks of sorted input are kept whole or not at all, which takes a third of the time.
  if (const auto within = [&](std::size_t i) { return cells[i] - first <= last; };
      within(0) == within(size / 2) && within(0) == within(size - 1)) {
    auto least = hn::Set(d, UINT32_MAX);
    auto most = hn::Zero(d);
    for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
      const auto v = lowered(at);
      least = hn::Min(least, v);
      most = hn::Max(most, v);
      at.store(v, d, out);
    });
    if (hn::ReduceMax(d, most) <= last) return size;
    if (hn::ReduceMin(d, least) > last) return 0;
  }
  std::size_t kept = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto v = lowered(at);
    const auto mask = at.within(d, hn::Eq(v, hn::Min(v, hn::Set(d, last))));
    append_positions(d, at.offset, mask, positions + kept);
    kept += append(d, v, mask, out + kept);
  });
  return kept;
}

std::size_t keep_others(const std::uint32_t* cells, std::size_t size, std::uint32_t hot,
                        std::uint32_t* out) {
  const Tag d;
  std::size_t kept = 0;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto v = at.load(d, cells);
    kept += append(d, v, at.within(d, hn::Ne(v, hn::Set(d, hot))), out + kept);
  });
  return kept;
}

void multiply_add(const std::uint32_t* cells, std::size_t size, std::uint32_t factor,
                  const std::uint32_t* offsets, std::uint32_t* out) {
  const Tag d;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.store(hn::MulAdd(at.load(d, cells), hn::Set(d, factor), at.load(d, offsets)), d, out);
  });
}

// The copies whose turn it is, for the elements from `position` on.
HWY_INLINE hn::Vec<Tag> turns(Tag d, std::size_t position) {
  const auto positions = hn::Add(hn::Iota(d, 0), hn::Set(d, static_cast<std::uint32_t>(position)));
  return hn::And(positions, hn::Set(d, kCopies - 1));
}

void spread(const std::uint32_t* cells, std::size_t size, std::uint32_t* out) {
  const Tag d;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    at.store(hn::MulAdd(at.load(d, cells), hn::Set(d, kCopies), turns(d, at.offset)), d, out);
  });
}

void divert(const std::uint32_t* cells, std::size_t size, std::uint32_t hot,
            std::uint32_t first_copy, std::uint32_t* out) {
  const Tag d;
  for_each_vector(d, size, [&](auto at) TALLYMARK_SIMD_LAMBDA {
    const auto v = at.load(d, cells);
    const auto is_hot = hn::Eq(v, hn::Set(d, hot));
    at.store(hn::MaskedAddOr(v, is_hot, turns(d, at.offset), hn::Set(d, first_copy)), d, out);
  });
}

template <class Count>
void add_ones_to(Count* table, Places places, const Addends& addends) {
  for_each_element(table, places, addends, 0,
                   [=](std::size_t, std::uint32_t cell) TALLYMARK_SIMD_LAMBDA { ++table[cell]; });
}

void add_ones(void* table, std::size_t width, Places places, const Addends& addends) {
  if (width == 4) return add_ones_to(static_cast<std::uint32_t*>(table), places, addends);
  add_ones_to(static_cast<std::uint64_t*>(table), places, addends);
}

const CellKernels* cell_kernels() {
  static constexpr CellKernels kTable{multiply_add, shift_down, keep_within, keep_others,
                                      spread,       divert,     add_ones};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(CellKernels, cell_kernels)

Distance distance_of(std::size_t table_bytes) {
  static const Machine kMachine = this_machine(1);
  if (table_bytes <= kMachine.l2_bytes) return Distance::kNear;
  // The input and other threads' tables share that cache.
  return table_bytes <= kMachine.l3_bytes / 4 ? Distance::kShared : Distance::kMemory;
}

}  // namespace tallymark::cpu
#endif
