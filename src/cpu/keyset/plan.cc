#include "cpu/keyset/plan.h"

#include <algorithm>
#include <bit>

#include "cpu/keyset/hash.h"

namespace tallymark::cpu {
namespace {

// Comparing with this many bytes of keys takes as long as one load from a table, and as a search of
// a hash table.
constexpr std::size_t kFewBytesPerLoad = 24;
constexpr std::size_t kFewBytesPerHash = 128;

// A kept set has up to 32 bytes a key for ids, and 8 for a bitmap. Tiny ones may have 1 KiB each.
constexpr std::size_t kKeptIdBytes = 32;
constexpr std::size_t kKeptBitmapBytes = 8;
constexpr std::size_t kMinBytes = 1024;

// A lookup in a direct table is one load, where a hash table's is two. That repays a table of twice
// the size, or clearing 4 bytes for each lookup while the table stays within the L2 cache.
constexpr std::size_t kDirectBytesPerKey = 64;
constexpr std::size_t kBytesPerLookup = 4;

}  // namespace

SetPlan plan_set(std::size_t size, std::size_t key_bytes, std::uint64_t reach, const SetUse& use,
                 const Machine& machine) {
  const std::size_t repaid = kBytesPerLookup * use.lookups.value_or(0);
  const auto fits = [&](std::uint64_t bytes, std::size_t kept_bytes) {
    const std::size_t own = size * (use.lookups ? kDirectBytesPerKey : kept_bytes);
    return reach < INT32_MAX &&
           bytes <= std::max({own, kMinBytes, std::min(repaid, machine.l2_bytes)});
  };
  const bool bitmap_fits = fits(reach / 8, kKeptBitmapBytes);
  const bool has_ids = size <= HashSet<std::uint64_t>::kMaxKeys;

  SetForm form = has_ids ? SetForm::kHash : SetForm::kSorted;
  if (has_ids && fits(reach * sizeof(std::uint32_t), kKeptIdBytes)) form = SetForm::kDirect;
  if (bitmap_fits && !use.needs_positions) form = SetForm::kBitmap;
  if (size * key_bytes <= (form == SetForm::kHash ? kFewBytesPerHash : kFewBytesPerLoad))
    form = SetForm::kFew;
  form = use.imposed.value_or(form);

  const std::size_t capacity = std::bit_ceil(size);
  // A kept set stays within 24 bytes a key.
  const std::size_t least_slots = use.lookups ? 4 * capacity : std::bit_ceil(3 * size);
  const std::size_t affordable =
      std::bit_floor(std::max(repaid, kMinBytes) / sizeof(std::uint32_t));
  return {form, form == SetForm::kBitmap || (bitmap_fits && !use.lookups && form != SetForm::kFew),
          std::clamp(affordable, least_slots, slots_for(capacity))};
}

}  // namespace tallymark::cpu
