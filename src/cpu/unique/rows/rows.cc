#include "cpu/unique/rows/rows.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "cpu/isa.h"
#include "cpu/unique/renumber.h"
#include "cpu/unique/rows/schedules.h"
#include "cpu/unique/unique.h"

namespace tallymark::cpu {
namespace {

Layout only_column(const Slices& x) {
  Layout column = x.first;
  column.add_slower_axis(x.rows);
  return column;
}

// Rows without elements are all equal.
Result one_class(std::size_t rows, UniqueOptions options) {
  Result result;
  if (rows == 0) return result;
  if (options.index) result.index = zeroed<std::int64_t>(1);
  if (options.inverse) result.inverse = zeroed<std::int64_t>(rows);
  if (options.counts) {
    result.counts.resize(1);
    result.counts[0] = static_cast<std::int64_t>(rows);
  }
  return result;
}

Result wide_classes(const Packing& packing, UniqueOptions wanted, std::size_t threads,
                    RowProbe probe) {
  const Matrix& matrix = packing.matrix();
  std::optional<Result> classes;
  if (probe.hash_first ? *probe.hash_first : !wanted.sorted || mostly_repeats(matrix)) {
    classes = classes_by_hash(matrix, wanted.counts, probe.hash_bits, threads);
  }
  if (!classes) return classes_by_sort(packing, {matrix.rows()}, wanted, threads);

  if (!wanted.inverse) classes->inverse = {};
  if (wanted.sorted) {
    const RowList firsts{classes->index.size(), classes->index.data()};
    renumber(*classes, classes_by_sort(packing, firsts, {.inverse = true}, threads).inverse,
             threads);
  }
  return *std::move(classes);
}

// Makes each row with a NaN a class of its own, in input order. It needs all outputs.
void part_nan_rows(const Matrix& matrix, Result& classes) {
  const std::size_t merged = classes.index.size();
  Buffer<std::uint8_t> parted(merged);
  // Each class's count becomes the rank of its next part.
  std::int64_t total = 0;
  for (std::size_t i = 0; i < merged; ++i) {
    parted[i] = classes.counts[i] > 1 && matrix.has_nan(static_cast<std::size_t>(classes.index[i]));
    const std::int64_t parts = parted[i] != 0 ? classes.counts[i] : 1;
    classes.counts[i] = std::exchange(total, total + parts);
  }
  Buffer<std::int64_t> next_rank =
      std::exchange(classes.counts, zeroed<std::int64_t>(static_cast<std::size_t>(total)));
  classes.index.resize(classes.counts.size());
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    const auto old_class = static_cast<std::size_t>(classes.inverse[row]);
    const auto rank = static_cast<std::size_t>(classes.inverse[row] = next_rank[old_class]);
    next_rank[old_class] += parted[old_class];
    if (classes.counts[rank]++ == 0) classes.index[rank] = static_cast<std::int64_t>(row);
  }
}

Result with_values(const Matrix& matrix, Result classes, UniqueOptions options,
                   std::size_t threads) {
  if (!options.inverse) classes.inverse = {};
  if (!options.counts) classes.counts = {};
  classes.values = {};
  classes.values = matrix.take(classes.index, threads);
  if (!options.index) classes.index = {};
  return classes;
}

}  // namespace

Result runs_from(Buffer<std::uint8_t> starts, UniqueOptions wanted, std::size_t threads) {
  // Neighbouring runs get different labels.
  std::partial_sum(starts.begin(), starts.end(), starts.begin(), std::bit_xor<std::uint8_t>());
  Result runs = unique_consecutive(unsigned_layout(starts), wanted, threads);
  runs.values = {};
  return runs;
}

Result unique_rows(const Slices& x, UniqueOptions options, std::size_t threads, RowProbe probe) {
  apply_isa_setting();
  const Matrix matrix(x);
  if (matrix.columns() == 0) return one_class(matrix.rows(), options);
  if (matrix.columns() == 1) return unique(only_column(x), options, threads);

  const Packing packing(matrix, threads);
  Prefix prefix;
  packing.plan(0, prefix);
  const bool fits = prefix.end == matrix.columns();
  // Floats need the bits of their first occurrence, which a word does not keep.
  if (fits && matrix.format().kind != Kind::kFloat) {
    Result result = packing.unique_prefixes(prefix, {matrix.rows()}, options, threads);
    result.values = packing.unpack(prefix, std::move(result.values), threads);
    return result;
  }

  const bool parts_nans = !options.equal_nan && packing.may_have_nan();
  UniqueOptions wanted{.index = true,
                       .inverse = options.inverse || parts_nans,
                       .counts = options.counts || parts_nans,
                       .sorted = options.sorted};
  Result classes = fits ? packing.unique_prefixes(prefix, {matrix.rows()}, wanted, threads)
                        : wide_classes(packing, wanted, threads, probe);
  if (parts_nans) part_nan_rows(matrix, classes);
  if (!options.sorted) order_by_first_appearance(classes, threads);
  return with_values(matrix, std::move(classes), options, threads);
}

Result unique_consecutive_rows(const Slices& x, UniqueOptions options, std::size_t threads) {
  const Matrix matrix(x);
  if (matrix.columns() == 0) return one_class(matrix.rows(), options);
  if (matrix.columns() == 1) return unique_consecutive(only_column(x), options, threads);

  Buffer<std::uint8_t> starts(matrix.rows());
  matrix.for_each_chunk(matrix.rows(), threads, [&](std::size_t begin, std::size_t end) {
    Block<std::size_t> previous;
    for (; begin < end; begin += kBlockSize) {
      const std::size_t size = std::min(kBlockSize, end - begin);
      for (std::size_t i = 0; i < size; ++i) previous[i] = std::max<std::size_t>(begin + i, 1) - 1;
      matrix.differ(begin, {previous.data(), size}, &starts[begin]);
      if (options.equal_nan || matrix.format().kind != Kind::kFloat) continue;
      for (std::size_t row = begin; row < begin + size; ++row)
        starts[row] = starts[row] != 0 || matrix.has_nan(row);
    }
  });
  const UniqueOptions wanted{.index = true, .inverse = options.inverse, .counts = options.counts};
  return with_values(matrix, runs_from(std::move(starts), wanted, threads), options, threads);
}

}  // namespace tallymark::cpu
