#include "cpu/ops/sets/convert.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/order.h"
#include "cpu/accumulate/float_mode.h"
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

// Replaces each word by change(word, exact), and marks those that it says are not.
template <class Change>
void change_words(Words& words, std::size_t size, Marks& marks, const Change change) {
  Block<bool> exact;
  for (std::size_t i = 0; i < size; ++i) words[i] = change(words[i], exact[i]);
  if (std::memchr(exact.data(), 0, size) == nullptr) return;
  std::uint8_t* flags = marks.edit();
  for (std::size_t i = 0; i < size; ++i) flags[i] |= exact[i] ? std::uint8_t{0} : kForeign;
}

// A narrower float's magnitude, moved up to a double's exponent, is off by a power of two.
class NarrowFloats {
 public:
  explicit NarrowFloats(ElementFormat format)
      : sign_(format.sign_bit()),
        infinity_(format.infinity),
        sign_shift_(64 - 8 * format.width),
        shift_(52 - format.float_format().fraction_bits),
        scale_(std::ldexp(1.0, 1024 - (1 << (format.float_format().exponent_bits - 1)))) {}

  std::uint64_t to_double(std::uint64_t bits) const {
    const std::uint64_t moved = (bits & (sign_ - 1)) << shift_;
    const std::uint64_t magnitude =
        (bits & infinity_) == infinity_
            ? moved | kDouble.infinity
            : std::bit_cast<std::uint64_t>(std::bit_cast<double>(moved) * scale_);
    return magnitude | (bits & sign_) << sign_shift_;
  }

  std::uint64_t from_double(std::uint64_t bits, bool& exact) const {
    const double scaled = std::abs(std::bit_cast<double>(bits)) * (1 / scale_);
    const std::uint64_t number =
        std::min(std::bit_cast<std::uint64_t>(scaled) >> shift_, infinity_) |
        (bits >> sign_shift_ & sign_);
    exact = to_double(number) == bits || kDouble.is_nan(bits);
    return kDouble.is_nan(bits) ? infinity_ | infinity_ >> 1 : number;
  }

 private:
  static constexpr ElementFormat kDouble = format_of(DType::kFloat64);

  std::uint64_t sign_;
  std::uint64_t infinity_;
  std::size_t sign_shift_;
  std::int64_t shift_;
  double scale_;
};

template <class Integer>
void integers_to_doubles(Words& words, std::size_t size, Marks& marks) {
  change_words(words, size, marks, [](std::uint64_t word, bool& exact) {
    // The largest integer rounds up to the first double that is none.
    constexpr auto kEnd = static_cast<double>(std::numeric_limits<Integer>::max());
    const auto value = static_cast<double>(static_cast<Integer>(word));
    exact = value < kEnd && static_cast<Integer>(value) == static_cast<Integer>(word);
    return std::bit_cast<std::uint64_t>(value);
  });
}

template <class Integer>
void doubles_to_integers(Words& words, std::size_t size, ElementFormat to, Marks& marks) {
  const auto least = static_cast<double>(least_of(to));
  const double end = static_cast<double>(largest_of(to)) + 1;
  change_words(words, size, marks, [=](std::uint64_t word, bool& exact) {
    const auto value = std::bit_cast<double>(word);
    const auto integer = static_cast<Integer>(value >= least && value < end ? value : 0);
    exact = static_cast<double>(integer) == value;
    return static_cast<std::uint64_t>(integer);
  });
}

// If either type is a float, a value that both have is a double too.
void convert_by_doubles(Words& words, std::size_t size, DType from, DType to, Marks& marks) {
  const accumulate::DefaultFloatMode mode;
  if (from == DType::kUInt64) {
    integers_to_doubles<std::uint64_t>(words, size, marks);
  } else if (!is_float(format_of(from))) {
    integers_to_doubles<std::int64_t>(words, size, marks);
  } else if (from != DType::kFloat64) {
    const NarrowFloats floats(format_of(from));
    for (std::size_t i = 0; i < size; ++i) words[i] = floats.to_double(words[i]);
  }
  if (to == DType::kUInt64) {
    doubles_to_integers<std::uint64_t>(words, size, format_of(to), marks);
  } else if (!is_float(format_of(to))) {
    doubles_to_integers<std::int64_t>(words, size, format_of(to), marks);
  } else if (to != DType::kFloat64) {
    change_words(words, size, marks,
                 [floats = NarrowFloats(format_of(to))](std::uint64_t word, bool& exact) {
                   return floats.from_double(word, exact);
                 });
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
  Words words;
  IntegerKernels::get().widen(elements, size, from, words.data());
  if (from.kind == Kind::kTime) {
    change_words(words, size, marks, [&](std::uint64_t word, bool& exact) {
      const std::optional<std::int64_t> time = converted(static_cast<std::int64_t>(word));
      exact = time.has_value();
      return static_cast<std::uint64_t>(time.value_or(0));
    });
  } else if (is_float(from) || is_float(to)) {
    convert_by_doubles(words, size, from_.dtype, to_.dtype, marks);
  } else if (!holds(to_.dtype, from_.dtype)) {
    const auto least = static_cast<std::uint64_t>(std::max(least_of(from), least_of(to)));
    const std::uint64_t reach = std::min(largest_of(from), largest_of(to)) - least;
    change_words(words, size, marks, [=](std::uint64_t word, bool& exact) {
      exact = word - least <= reach;
      return word;
    });
  }
  visit_width(to.width, [&]<class Bits>(Bits) {
    std::transform(words.data(), words.data() + size, reinterpret_cast<Bits*>(out),
                   [](std::uint64_t word) { return static_cast<Bits>(word); });
  });
}

}  // namespace tallymark::cpu::sets
