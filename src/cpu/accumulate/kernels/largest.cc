#include "cpu/accumulate/kernels/largest.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/accumulate/kernels/largest.cc"
#include <hwy/foreach_target.h>

#include "cpu/accumulate/kernels/groups-inl.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymark::cpu::HWY_NAMESPACE {
namespace {

template <class Key>
HWY_INLINE void raise_without_branch(Key& cell, Key key) {
  const Key old = cell;
  if constexpr (sizeof(Key) > 8) {
    const auto number = [](Key wide) {
      return static_cast<__uint128_t>(wide.high) << 64 | wide.low;
    };
    const std::uint64_t wins = 0 - static_cast<std::uint64_t>(number(old) < number(key));
    cell = {old.low ^ ((old.low ^ key.low) & wins), old.high ^ ((old.high ^ key.high) & wins)};
  } else {
    cell = old < key ? key : old;
  }
}

// Whether so few elements raise their cells that a branch costs less than storing to every one.
template <class Key>
bool seldom_rises(const Key* table, Places places, const Key* keys) {
  constexpr std::size_t kProbes = 32;
  constexpr std::size_t kMostRises = sizeof(Key) > 8 ? 3 : 0;
  if (places.size < 8 * kProbes) return false;
  std::size_t rises = 0;
  for (std::size_t i = 0; i < 8 * kProbes; i += 8)
    rises += table[places.cells[i]] < keys[i] ? 1 : 0;
  return rises <= kMostRises;
}

template <class Key>
void raise_cells(Key* table, Places places, const Addends& addends) {
  const auto* keys = reinterpret_cast<const Key*>(addends.payloads);
  const auto for_each = [&](const auto& raise) TALLYMARK_SIMD_LAMBDA {
    for_each_group<4>(table, places, addends, sizeof(Key), Distance::kShared,
                      [=](auto at) TALLYMARK_SIMD_LAMBDA {
                        for (std::size_t j = 0; j < at.lanes; ++j)
                          raise(table[places.cells[at.offset + j]], keys[at.offset + j]);
                      });
  };
  if (seldom_rises(table, places, keys)) {
    return for_each([](Key& cell, const Key& key) TALLYMARK_SIMD_LAMBDA {
      if (cell < key) [[unlikely]] {
        cell = key;
      }
    });
  }
  for_each([](Key& cell, Key key) TALLYMARK_SIMD_LAMBDA { raise_without_branch(cell, key); });
}

void raise_table(void* table, std::size_t width, Places places, const Addends& addends) {
  if (width == 4) return raise_cells(static_cast<std::uint32_t*>(table), places, addends);
  if (width == 8) return raise_cells(static_cast<std::uint64_t*>(table), places, addends);
  raise_cells(static_cast<WideKey*>(table), places, addends);
}

const LargestKernels* largest_kernels() {
  static constexpr LargestKernels kTable{raise_table};
  return &kTable;
}

}  // namespace
}  // namespace tallymark::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tallymark::cpu {
TALLYMARK_DISPATCH_PLAIN(LargestKernels, largest_kernels)
}
#endif
