// The edges of bins, and NumPy's way of making even ones. All of it needs the default
// floating-point mode.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "core/element_format.h"
#include "cpu/accumulate/sums/kernels/integers.h"
#include "tallymark/histogram.h"

namespace tallymark::cpu::histogram {

class Edges {
 public:
  Edges() = default;
  explicit Edges(Array packed);

  DType dtype() const { return array_.dtype; }
  std::size_t bins() const { return size_ == 0 ? 0 : size_ - 1; }

  // Calls visit with a span of the exact values: doubles, or Int128.
  template <class Visitor>
  auto visit(const Visitor& visit) const {
    if (format_of(dtype()).kind != Kind::kFloat) return visit(std::span<const Int128>(integers_));
    const auto* own = reinterpret_cast<const double*>(array_.data.data());
    return visit(std::span(dtype() == DType::kFloat64 ? own : doubles_.data(), size_));
  }

  // A NaN is out of order anywhere.
  std::optional<std::size_t> first_out_of_order(bool strictly) const;

  // Of the bins, rounded to the edges' type if that is a float.
  Buffer<double> widths() const;

  Array release() { return std::move(array_); }

 private:
  Array array_;
  std::size_t size_ = 0;
  Buffer<double> doubles_;
  Buffer<Int128> integers_;
};

// The nearest value of a float type.
double rounded(double value, DType dtype);

// NumPy's result type, but float64 in place of any integer type.
DType common_float(DType a, DType b);

// The type in which NumPy computes with a range's ends.
DType arithmetic_of(const BinRange& range);

// A range without width gets that of one.
BinRange widened(BinRange range);

// As numpy.linspace.
Edges even_edges(std::int64_t bins, const BinRange& range, DType dtype);

// As numpy.histogram makes them for an array of this type. Refuses unless all differ.
Edges distinct_even_edges(std::int64_t bins, const BinRange& range, DType x_dtype);

// Edges that come from the extremes of 64-bit integers are rounded, perhaps inwards. For those this
// gives the edges to count by, whose outer bins reach further so that every value has one.
std::optional<Edges> reaching_extremes(const Edges& edges, ElementFormat x);

[[noreturn]] void refuse_too_many(std::string_view function, std::int64_t bins, DType dtype);

}  // namespace tallymark::cpu::histogram
