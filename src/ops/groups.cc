#include "tallymark/groups.h"

#include <algorithm>
#include <utility>

#include "core/chunks.h"
#include "core/errors.h"
#include "cpu/factorize/columns.h"
#include "cpu/ops/groups/members.h"
#include "cpu/read/chunks.h"
#include "ops/threads.h"
#include "tallymark/bincount.h"

namespace tallymark {
namespace {

Layout layout_of(const Groups& groups) { return c_order("group_by", "codes", groups.codes()); }

Groups groups_of(cpu::Classes classes, std::vector<std::int64_t> shape) {
  const DType dtype = integer_dtype(classes.codes.span().width, false);
  return {std::move(classes.index), {classes.codes.release(), dtype, std::move(shape)}};
}

Layout checked_strings(std::string_view function, const ArrayView& column) {
  if (column.dtype != DType::kString)
    refuse<TypeError>(function, "column has the type ", name_of(column.dtype),
                      "; it must have strings");
  return c_order(function, "column", column, Types::kKeys);
}

}  // namespace

Groups group_by(const std::vector<ArrayView>& keys, GroupOptions options) {
  constexpr std::string_view kName = "group_by";
  if (keys.empty()) refuse(kName, "there is no key");
  std::vector<Layout> columns;
  for (const ArrayView& key : keys) {
    columns.push_back(c_order(kName, "a key", key, Types::kKeys));
    if (key.shape != keys[0].shape)
      refuse(kName, "a key has the shape ", tuple_text(key.shape), ", but the first has ",
             tuple_text(keys[0].shape));
  }
  return groups_of(cpu::classes_of(columns, options, threads()), keys[0].shape);
}

Groups group_rows(const ArrayView& x, GroupOptions options) {
  if (x.shape.size() != 2)
    refuse("group_rows", "x has the shape ", tuple_text(x.shape), "; it must be 2-D");
  UniqueSlices rows = unique_along(
      x, 0,
      {.index = true, .inverse = true, .equal_nan = options.equal_nan, .sorted = options.sorted});
  const std::size_t width = cpu::Codes::width_for(rows.index.size());
  return groups_of(
      {std::move(rows.index), cpu::codes_in_width(unsigned_layout(rows.inverse), width, threads())},
      {x.shape[0]});
}

Buffer<std::int64_t> Groups::ids() const {
  return Buffer<std::int64_t>(
      cpu::codes_in_width(layout_of(*this), sizeof(std::int64_t), threads()).release());
}

Buffer<std::int64_t> Groups::counts() const {
  // Up to here, bincount's checks and plan cost more than its kernels save.
  constexpr std::size_t kMaxUnplannedSize = 4096;
  const Layout x = layout_of(*this);
  if (x.size <= kMaxUnplannedSize) {
    Buffer<std::int64_t> counts(size());
    std::ranges::fill(counts, 0);
    visit_width(x.format.width, [&, bins = counts.data(), groups = size()]<class Code>(Code) {
      for (const Code code : std::span(reinterpret_cast<const Code*>(x.data), x.size)) {
        // The bound matters only if another thread changed the input.
        if (code < groups) ++bins[code];
      }
    });
    return counts;
  }
  const ArrayView flat{codes_.data.data(), codes_.dtype, {static_cast<std::int64_t>(x.size)}};
  const BincountOptions options{.length = std::ssize(index_), .out_of_range = OutOfRange::kDrop};
  return Buffer<std::int64_t>(bincount(flat, nullptr, options).data);
}

Members Groups::members() const {
  return cpu::groups::members(layout_of(*this), size(), threads());
}

Buffer<std::string_view> strings_at(const ArrayView& column,
                                    std::span<const std::int64_t> positions) {
  const Layout x = checked_strings("strings_at", column);
  Buffer<std::string_view> strings(positions.size());
  std::ranges::transform(positions, strings.data(), [&](std::int64_t position) {
    if (position < 0 || std::cmp_greater_equal(position, x.size))
      refuse("strings_at", "position ", position, " is outside a column of ",
             counted(x.size, "string"));
    const Text text = cpu::text_at(x, static_cast<std::size_t>(position));
    return text.is_missing()
               ? std::string_view()
               : std::string_view(reinterpret_cast<const char*>(text.data), text.bytes());
  });
  return strings;
}

UniqueResult<std::string_view> unique_strings(const ArrayView& column, UniqueOptions options) {
  checked_strings("unique_strings", column);
  const Groups groups = group_by({column}, {.sorted = options.sorted});
  UniqueResult<std::string_view> result;
  result.values = strings_at(column, groups.index());
  if (options.index) {
    result.index.resize(groups.size());
    std::ranges::copy(groups.index(), result.index.data());
  }
  if (options.inverse) result.inverse = groups.ids();
  if (options.counts) result.counts = groups.counts();
  return result;
}

}  // namespace tallymark
