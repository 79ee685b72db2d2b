#include "core/key_type.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace tallymark {
namespace {

struct BaseFacts {
  std::string_view name;
  __int128 length;
};

constexpr __int128 kSecond = 1'000'000'000'000'000'000;

// In the order of TimeBase.
constexpr std::array<BaseFacts, 14> kBases{{
    {"", 0},
    {"Y", 12},
    {"M", 1},
    {"W", 604'800 * kSecond},
    {"D", 86'400 * kSecond},
    {"h", 3600 * kSecond},
    {"m", 60 * kSecond},
    {"s", kSecond},
    {"ms", 1'000'000'000'000'000},
    {"us", 1'000'000'000'000},
    {"ns", 1'000'000'000},
    {"ps", 1'000'000},
    {"fs", 1000},
    {"as", 1},
}};

const BaseFacts& facts_of(TimeBase base) { return kBases.at(static_cast<std::size_t>(base)); }

// The bits of a magnitude.
std::size_t precision_of(ElementFormat format) {
  if (format.kind == Kind::kFloat)
    return static_cast<std::size_t>(format.float_format().fraction_bits) + 1;
  if (format.kind == Kind::kBool) return 1;
  return 8 * format.width - (format.kind == Kind::kSigned ? 1 : 0);
}

}  // namespace

std::string name_of(KeyType type) {
  if (type.dtype == DType::kString) return type.is_text ? "str" : "bytes";
  if (type.dtype != DType::kTime) return std::string(name_of(type.dtype));
  std::string name = type.unit.is_duration ? "timedelta64" : "datetime64";
  if (type.unit.base == TimeBase::kUnknown) return name;
  name.append("[").append(type.unit.count == 1 ? "" : std::to_string(type.unit.count));
  return name.append(facts_of(type.unit.base).name).append("]");
}

bool are_comparable(KeyType a, KeyType b) {
  if (a.dtype < DType::kTime && b.dtype < DType::kTime) return true;
  if (a.dtype != b.dtype || a.is_text != b.is_text || a.unit.is_duration != b.unit.is_duration)
    return false;
  return !a.unit.is_duration || counts_months(a.unit) == counts_months(b.unit) ||
         a.unit.base == TimeBase::kUnknown || b.unit.base == TimeBase::kUnknown;
}

bool holds(DType wide, DType narrow) {
  const ElementFormat to = format_of(wide);
  const ElementFormat from = format_of(narrow);
  if (from.kind == Kind::kFloat)
    return wide == narrow || (to.kind == Kind::kFloat && to.width > from.width);
  if (from.kind == Kind::kSigned && to.kind != Kind::kSigned && to.kind != Kind::kFloat)
    return false;
  return precision_of(to) >= precision_of(from);
}

std::optional<DType> holder_of(DType a, DType b) {
  using enum DType;
  for (const DType dtype : {kBool, kUInt8, kInt8, kUInt16, kInt16, kUInt32, kInt32, kUInt64, kInt64,
                            kFloat16, kBFloat16, kFloat32, kFloat64}) {
    if (holds(dtype, a) && holds(dtype, b)) return dtype;
  }
  return std::nullopt;
}

__int128 tick_length(TimeUnit unit) { return facts_of(unit.base).length * unit.count; }

__int128 common_divisor(__int128 a, __int128 b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a;
}

TimeUnit common_unit(TimeUnit a, TimeUnit b) {
  if (a.base > b.base) std::swap(a, b);
  if (a.base == TimeBase::kUnknown) return b;
  // Each month begins with a day.
  if (counts_months(a) && !counts_months(b)) return common_unit({TimeBase::kDay}, b);
  b.count = static_cast<std::int32_t>(common_divisor(tick_length(a), tick_length(b)) /
                                      facts_of(b.base).length);
  return b;
}

}  // namespace tallymark
