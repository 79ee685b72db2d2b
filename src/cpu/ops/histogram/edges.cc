// Compiled without fused multiply-adds, which would round otherwise than NumPy does.
#include "cpu/ops/histogram/edges.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/errors.h"
#include "core/key_type.h"
#include "core/order.h"
#include "cpu/doubles.h"
#include "cpu/ops/histogram/bounds.h"
#include "cpu/read/kernels/integers.h"

namespace tallymark::cpu::histogram {
namespace {

std::uint16_t half_bits(double value, DType dtype) {
  constexpr exact::FloatFormat kDouble = format_of(DType::kFloat64).float_format();
  const exact::FloatFormat half = format_of(dtype).float_format();
  const auto word = std::bit_cast<exact::Word>(value);
  if (const unsigned infinities = exact::infinities_in(word, kDouble))
    return static_cast<std::uint16_t>(exact::non_finite_float(infinities, half));
  exact::Term term = exact::float_term(word, kDouble);
  term.exponent -= exact::normalise(&term.magnitude);
  return static_cast<std::uint16_t>(exact::round_to_float(term, half));
}

Array as_floats(Buffer<double> values, DType dtype) {
  const auto size = static_cast<std::int64_t>(values.size());
  const auto convert = [&](const auto& narrow) {
    Buffer<decltype(narrow(0.0))> floats(values.size());
    std::ranges::transform(values, floats.begin(), narrow);
    return Array{Buffer<std::byte>(std::move(floats)), dtype, {size}};
  };
  if (dtype == DType::kFloat64) return {Buffer<std::byte>(std::move(values)), dtype, {size}};
  if (dtype == DType::kFloat32) return convert([](double v) { return static_cast<float>(v); });
  return convert([&](double v) { return half_bits(v, dtype); });
}

// round(value) is the nearest value of the arithmetic's type.
template <class Round>
Buffer<double> linspace(std::int32_t bins, double low, double high, const Round& round) {
  Buffer<double> storage(static_cast<std::size_t>(bins) + 1);
  double* edges = storage.data();
  low = round(low);
  high = round(high);
  const double count = round(bins);
  const double span = round(high - low);
  const double step = round(span / count);
  if (std::isinf(span)) {
    // NumPy's are NaN here.
    for (std::int32_t i = 0; i < bins; ++i) edges[i] = low * (1 - i / count) + high * (i / count);
  } else if (step == 0) {
    for (std::int32_t i = 0; i < bins; ++i)
      edges[i] = round(round(round(round(i) / count) * span) + low);
  } else {
    for (std::int32_t i = 0; i < bins; ++i) edges[i] = round(round(round(i) * step) + low);
  }
  edges[bins] = high;
  return storage;
}

}  // namespace

Edges::Edges(Array packed) : array_(std::move(packed)) {
  const ElementFormat format = format_of(dtype());
  size_ = array_.data.size() / format.width;
  if (format.kind != Kind::kFloat) {
    Buffer<std::uint64_t> words(size_);
    IntegerKernels::get().widen(array_.data.data(), size_, format, words.data());
    integers_.resize(size_);
    std::ranges::transform(words, integers_.begin(), [&](std::uint64_t word) {
      return format.kind == Kind::kSigned ? Int128{static_cast<std::int64_t>(word)} : Int128{word};
    });
  } else if (format.width < 8) {
    doubles_.resize(size_);
    to_doubles(array_.data.data(), size_, format, doubles_.data());
  }
}

std::optional<std::size_t> Edges::first_out_of_order(bool strictly) const {
  return visit([&](auto edges) -> std::optional<std::size_t> {
    if (!edges.empty() && std::isnan(static_cast<double>(edges[0]))) return 0;
    for (std::size_t i = 1; i < edges.size(); ++i) {
      if (!(edges[i - 1] < edges[i]) && (strictly || edges[i - 1] != edges[i])) return i;
    }
    return std::nullopt;
  });
}

Buffer<double> Edges::widths() const {
  Buffer<double> widths(bins());
  const DType own = common_float(dtype(), dtype());
  visit([&](auto edges) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const auto width = static_cast<double>(edges[i + 1] - edges[i]);
      const double narrow = rounded(width, own);
      widths[i] = std::isinf(narrow) ? width : narrow;
    }
  });
  return widths;
}

double rounded(double value, DType dtype) {
  if (dtype == DType::kFloat64) return value;
  if (dtype == DType::kFloat32) return static_cast<float>(value);
  const std::uint16_t bits = half_bits(value, dtype);
  to_doubles(reinterpret_cast<const std::byte*>(&bits), 1, format_of(dtype), &value);
  return value;
}

DType common_float(DType a, DType b) {
  if (!is_float(format_of(a)) && !is_float(format_of(b))) return DType::kFloat64;
  return holder_of(a, b).value_or(DType::kFloat64);
}

DType arithmetic_of(const BinRange& range) {
  return range.dtype ? common_float(*range.dtype, *range.dtype) : DType::kFloat64;
}

BinRange widened(BinRange range) {
  if (range.low != range.high) return range;
  const DType dtype = arithmetic_of(range);
  return {rounded(range.low - .5, dtype), rounded(range.high + .5, dtype),
          range.dtype ? std::optional(dtype) : std::nullopt};
}

Edges even_edges(std::int64_t bins, const BinRange& range, DType dtype) {
  const auto spaced = [&](const auto& round) {
    return Edges(
        as_floats(linspace(static_cast<std::int32_t>(bins), range.low, range.high, round), dtype));
  };
  const DType arithmetic = arithmetic_of(range);
  if (arithmetic == DType::kFloat64) return spaced([](double value) { return value; });
  return spaced([&](double value) { return rounded(value, arithmetic); });
}

Edges distinct_even_edges(std::int64_t bins, const BinRange& range, DType x_dtype) {
  // To NumPy, bfloat16 with one of Python's floats is float32.
  const DType plain = x_dtype == DType::kBFloat16 ? DType::kFloat32 : x_dtype;
  const DType dtype = common_float(range.dtype.value_or(plain), x_dtype);
  Edges edges = even_edges(bins, range, dtype);
  if (edges.first_out_of_order(/*strictly=*/true)) refuse_too_many("histogram", bins, dtype);
  return edges;
}

std::optional<Edges> reaching_extremes(const Edges& edges, ElementFormat x) {
  if (x.kind == Kind::kFloat || x.width < sizeof(double) || edges.bins() == 0) return std::nullopt;
  Buffer<double> wider(edges.bins() + 1);
  edges.visit([&](auto own) {
    std::ranges::transform(own, wider.begin(), [](auto edge) { return static_cast<double>(edge); });
  });
  wider[0] = predecessor(wider[0]);
  wider[edges.bins()] = successor(wider[edges.bins()]);
  return Edges(as_floats(std::move(wider), DType::kFloat64));
}

void refuse_too_many(std::string_view function, std::int64_t bins, DType dtype) {
  refuse(function, "Too many bins for data range: ", name_of(dtype), " has no edges for ",
         counted(static_cast<std::size_t>(bins), "even bin"), " there");
}

}  // namespace tallymark::cpu::histogram
