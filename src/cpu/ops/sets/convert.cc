#include "cpu/ops/sets/convert.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "core/order.h"
#include "cpu/accumulate/float_mode.h"
#include "cpu/doubles.h"
#include "cpu/read/kernels/integers.h"

namespace tallymark::cpu::sets {
namespace {

using Words = Block<std::uint64_t>;

std::int64_t least_of(ElementFormat integer) {
  return integer.kind == Kind::kSigned ? static_cast<std::int64_t>(0 - integer.sign_bit()) : 0;
}

std::uint64_t largest_of(ElementFormat integer) {
  return integer.kind == Kind::kSigned ? integer.sign_bit() - 1 : integer.max_key();
}

// Calls convert(i) for each place, and marks those for which it returns false.
template <class Convert>
void mark_inexact(std::size_t size, Marks& marks, const Convert convert) {
  Block<bool> exact;
  for (std::size_t i = 0; i < size; ++i) exact[i] = convert(i);
  if (std::memchr(exact.data(), 0, size) == nullptr) return;
  std::uint8_t* flags = marks.edit();
  for (std::size_t i = 0; i < size; ++i) flags[i] |= exact[i] ? std::uint8_t{0} : kForeign;
}

void store(const Words& words, std::size_t size, ElementFormat format, std::byte* out) {
  visit_width(format.width, [&]<class Bits>(Bits) {
    std::transform(words.data(), words.data() + size, reinterpret_cast<Bits*>(out),
                   [](std::uint64_t word) { return static_cast<Bits>(word); });
  });
}

template <class Integer>
void mark_rounded(const std::byte* elements, std::span<const double> values, Marks& marks) {
  mark_inexact(values.size(), marks, [=](std::size_t i) {
    // The largest integer rounds up to the first double that is none.
    constexpr auto kEnd = static_cast<double>(std::numeric_limits<Integer>::max());
    return values[i] < kEnd &&
           static_cast<Integer>(values[i]) == reinterpret_cast<const Integer*>(elements)[i];
  });
}

template <class Integer>
void write_integers(std::span<const double> values, ElementFormat to, std::byte* out,
                    Marks& marks) {
  const auto least = static_cast<double>(least_of(to));
  const double end = static_cast<double>(largest_of(to)) + 1;
  Words words;
  mark_inexact(values.size(), marks, [=, &words](std::size_t i) {
    const double value = values[i];
    const auto integer = static_cast<Integer>(value >= least && value < end ? value : 0);
    words[i] = static_cast<std::uint64_t>(integer);
    return static_cast<double>(integer) == value;
  });
  store(words, values.size(), to, out);
}

// Once scaled by a power of two, a double has the narrower float's magnitude in its upper bits.
void write_narrow_floats(std::span<const double> values, ElementFormat to, std::byte* out,
                         Marks& marks) {
  const double scale = std::ldexp(1.0, (1 << (to.float_format().exponent_bits - 1)) - 1024);
  const std::int64_t shift = 52 - to.float_format().fraction_bits;
  Words words;
  std::ranges::transform(values, words.data(), [=](double value) {
    const std::uint64_t magnitude = std::bit_cast<std::uint64_t>(std::abs(value) * scale) >> shift;
    const std::uint64_t sign = std::signbit(value) ? to.sign_bit() : 0;
    return std::isnan(value) ? to.quiet_nan() : std::min(magnitude, to.infinity) | sign;
  });
  store(words, values.size(), to, out);
  Block<double> stored;
  to_doubles(out, values.size(), to, stored.data());
  mark_inexact(values.size(), marks, [values, &stored](std::size_t i) {
    return stored[i] == values[i] || std::isnan(values[i]);
  });
}

// If either type is a float, a value that both have is a double too.
void convert_by_doubles(const std::byte* elements, std::size_t size, DType from, DType to,
                        std::byte* out, Marks& marks) {
  const accumulate::DefaultFloatMode mode;
  Block<double> storage;
  to_doubles(elements, size, format_of(from), storage.data());
  const std::span<const double> values(storage.data(), size);
  if (from == DType::kUInt64) mark_rounded<std::uint64_t>(elements, values, marks);
  if (from == DType::kInt64) mark_rounded<std::int64_t>(elements, values, marks);

  if (to == DType::kFloat64) {
    std::memcpy(out, values.data(), values.size_bytes());
  } else if (is_float(format_of(to))) {
    write_narrow_floats(values, format_of(to), out, marks);
  } else if (to == DType::kUInt64) {
    write_integers<std::uint64_t>(values, format_of(to), out, marks);
  } else {
    write_integers<std::int64_t>(values, format_of(to), out, marks);
  }
}

// The calendar repeats every 400 years, and the standard library's reaches only so far.
constexpr int kCycleMonths = 400 * 12;
constexpr int kCycleDays = 146'097;
constexpr std::chrono::year_month kEpoch = std::chrono::year(1970) / 1;

__int128 first_day_of(__int128 month) {
  const auto within = kEpoch + std::chrono::months(static_cast<int>(month % kCycleMonths));
  return month / kCycleMonths * kCycleDays +
         std::chrono::sys_days(within / 1).time_since_epoch().count();
}

std::optional<__int128> month_beginning_on(__int128 day) {
  const std::chrono::year_month_day date(
      std::chrono::sys_days(std::chrono::days(static_cast<int>(day % kCycleDays))));
  if (date.day() != std::chrono::day(1)) return std::nullopt;
  return day / kCycleDays * kCycleMonths + (date.year() / date.month() - kEpoch).count();
}

std::optional<__int128> whole_quotient(__int128 dividend, __int128 divisor) {
  if (divisor == 1) return dividend;
  // The processor divides only 64 bits by itself.
  const auto narrow = static_cast<std::int64_t>(dividend);
  const __int128 quotient = narrow == dividend && divisor <= INT64_MAX
                                ? narrow / static_cast<std::int64_t>(divisor)
                                : dividend / divisor;
  return quotient * divisor == dividend ? std::optional(quotient) : std::nullopt;
}

}  // namespace

Converter::Converter(KeyType from, KeyType to)
    : from_(from), to_(to), keeps_bits_(from.dtype == to.dtype) {
  if (from.unit == to.unit || from.unit.base == TimeBase::kUnknown ||
      to.unit.base == TimeBase::kUnknown)
    return;
  if (counts_months(from.unit) != counts_months(to.unit)) {
    (counts_months(from.unit) ? from : to).unit = {TimeBase::kDay};
  }
  const __int128 common = common_divisor(tick_length(from.unit), tick_length(to.unit));
  factor_ = tick_length(from.unit) / common;
  divisor_ = tick_length(to.unit) / common;
  keeps_bits_ = false;
}

std::optional<__int128> Converter::rescaled(__int128 ticks) const {
  const std::optional<__int128> quotient = whole_quotient(ticks, divisor_);
  if (!quotient || __builtin_mul_overflow(*quotient, factor_, &ticks)) return std::nullopt;
  return ticks;
}

std::optional<std::int64_t> Converter::converted(std::int64_t time) const {
  if (time == INT64_MIN) return time;
  const bool from_months = counts_months(from_.unit);
  const bool to_months = counts_months(to_.unit);
  std::optional<__int128> ticks =
      rescaled(from_months && !to_months ? first_day_of(time * tick_length(from_.unit)) : time);
  if (ticks && to_months && !from_months) {
    ticks = month_beginning_on(*ticks);
    if (ticks) ticks = whole_quotient(*ticks, tick_length(to_.unit));
  }
  if (!ticks || *ticks <= INT64_MIN || *ticks > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(*ticks);
}

void Converter::convert(const std::byte* elements, std::size_t size, std::byte* out,
                        Marks& marks) const {
  const ElementFormat from = from_.format();
  const ElementFormat to = to_.format();
  if (keeps_bits_) return void(std::memmove(out, elements, size * to.width));
  if (is_float(from) || is_float(to))
    return convert_by_doubles(elements, size, from_.dtype, to_.dtype, out, marks);
  Words words;
  IntegerKernels::get().widen(elements, size, from, words.data());
  if (from.kind == Kind::kTime) {
    mark_inexact(size, marks, [&](std::size_t i) {
      const std::optional<std::int64_t> time = converted(static_cast<std::int64_t>(words[i]));
      words[i] = static_cast<std::uint64_t>(time.value_or(0));
      return time.has_value();
    });
  } else if (!holds(to_.dtype, from_.dtype)) {
    const auto least = static_cast<std::uint64_t>(std::max(least_of(from), least_of(to)));
    const std::uint64_t reach = std::min(largest_of(from), largest_of(to)) - least;
    mark_inexact(size, marks, [=, &words](std::size_t i) { return words[i] - least <= reach; });
  }
  store(words, size, to, out);
}

}  // namespace tallymark::cpu::sets
