#include "core/sets.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <mutex>
#include <utility>

#include "core/chunks.h"
#include "core/dims.h"
#include "core/errors.h"
#include "tallymark/errors.h"

namespace tallymark {
namespace {

// Objects show what they are only once one has been read.
void find_string_type(KeyColumn& column) {
  const StringSource& strings = *column.strings();
  const std::scoped_lock lock(strings);
  std::array<Text, 64> texts;
  bool found = false;
  for (std::size_t begin = 0, count = 1; !found && begin < strings.size();
       begin += std::exchange(count, texts.size())) {
    count = std::min(count, strings.size() - begin);
    strings.read(begin, count, texts.data());
    found = !std::all_of(texts.data(), texts.data() + count, std::mem_fn(&Text::is_missing));
  }
  column.is_blank = !found;
  column.type.is_text = strings.encoding() != Encoding::kBytes;
}

// Of the elements from `data` on, along the inner axis and as many outer ones as `axes`.
template <class Bits>
bool are_all_nans(const Layout& x, const std::byte* data, std::size_t axes) {
  const Axis axis = axes == 0 ? x.inner : x.outer[axes - 1];
  for (std::size_t i = 0; i < axis.size; ++i) {
    const std::byte* place = data + static_cast<std::ptrdiff_t>(i) * axis.stride;
    std::array<std::byte, sizeof(Bits)> bytes;
    std::memcpy(bytes.data(), place, sizeof bytes);
    if (x.byte_swapped) std::ranges::reverse(bytes);
    if (!x.format.is_nan(std::bit_cast<Bits>(bytes))) return false;
    if (axes > 0 && !are_all_nans<Bits>(x, place, axes - 1)) return false;
  }
  return true;
}

bool are_all_missing(const Layout& x) {
  if (missing_in(x) == x.size) return true;
  if (!x.nan_is_missing || x.chunks != nullptr) return false;
  return visit_width(x.format.width, [&]<class Bits>(Bits) {
    return are_all_nans<Bits>(x, x.data, x.outer.size());
  });
}

KeyColumn column_of(std::string_view function, std::string_view argument, const KeyField& field) {
  KeyColumn column{c_order(function, argument, field.view, Types::kKeys), {field.view.dtype}};
  column.is_blank = are_all_missing(column.elements);
  if (field.view.dtype == DType::kTime) {
    if (field.unit.base > TimeBase::kAttosecond || field.unit.count < 1)
      refuse(function, argument, " has a malformed unit of time");
    column.type.unit = field.unit;
  }
  if (field.view.dtype == DType::kString && !column.is_blank) find_string_type(column);
  return column;
}

// Reads a column's elements along `dims`, the first fastest.
void reorder(KeyColumn& column, std::span<const Dim> dims) {
  Layout reordered = layout_along(column.elements, dims);
  reordered.nan_is_missing = column.elements.nan_is_missing;
  column.elements = std::move(reordered);
}

void slice(KeyColumn& column, const ArrayView& view, std::size_t axis) {
  if (column.elements.size == 0) return;
  std::vector<Dim> dims = dims_of(view);
  const auto along = dims.begin() + static_cast<std::ptrdiff_t>(axis);
  if (view.chunks == nullptr) {
    std::rotate(dims.begin(), along, along + 1);
    std::ranges::reverse(dims);
    reorder(column, dims);
  } else if (axis > 0) {
    column.run = 1;
    for (auto dim = along + 1; dim != dims.end(); ++dim) column.run *= dim->size;
  }
}

// It has neither slices nor fields to compare, along any axis.
bool is_empty_list(const Keys& keys) {
  const std::vector<std::int64_t>& shape = keys.fields[0].view.shape;
  return shape.size() == 1 && shape[0] == 0;
}

std::vector<std::int64_t> slice_shape(const Keys& keys, std::int64_t axis) {
  std::vector<std::int64_t> shape = keys.fields[0].view.shape;
  shape.erase(shape.begin() + (axis < 0 ? axis + std::ssize(shape) : axis));
  return shape;
}

void require_comparable(std::string_view function, std::string_view first_name,
                        const KeyColumn& first, std::string_view second_name,
                        const KeyColumn& second) {
  if (first.is_blank || second.is_blank || are_comparable(first.type, second.type)) return;
  refuse<TypeError>(function, first_name, " has the type ", name_of(first.type), ", and ",
                    second_name, " has ", name_of(second.type), ", which it cannot equal");
}

}  // namespace

const StringSource* KeyColumn::strings() const {
  return elements.chunks == nullptr ? nullptr : elements.chunks->strings.get();
}

bool KeyColumn::may_have_missing() const {
  return is_blank || missing_in(elements) > 0 || elements.nan_is_missing;
}

Entries entries_of(std::string_view function, std::string_view argument, const Keys& keys,
                   std::optional<std::int64_t> axis) {
  if (keys.fields.empty()) refuse(function, argument, " has no field");
  const std::vector<std::int64_t>& shape = keys.fields[0].view.shape;
  if (axis && is_empty_list(keys)) axis = 0;
  if (axis && (*axis < -std::ssize(shape) || *axis >= std::ssize(shape))) {
    refuse<AxisError>(function, "axis ", *axis, " is out of bounds for ", argument,
                      " of dimension ", shape.size());
  }
  Entries entries;
  for (const KeyField& field : keys.fields) {
    if (field.view.shape != shape) {
      refuse(function, "a field of ", argument, " has the shape ", tuple_text(field.view.shape),
             ", but the first has ", tuple_text(shape));
    }
    entries.columns.push_back(column_of(function, argument, field));
  }
  entries.size = entries.columns[0].elements.size;
  if (!axis) return entries;

  const std::size_t along = checked_axis(function, *axis, std::ssize(shape));
  const std::size_t elements = std::exchange(entries.size, shape[along]);
  entries.width = elements == 0 ? 0 : elements / entries.size;
  for (std::size_t i = 0; i < keys.fields.size(); ++i)
    slice(entries.columns[i], keys.fields[i].view, along);
  return entries;
}

Lookup check_lookup(std::string_view function, const Keys& x, const Keys& keys,
                    const Entries& among, std::optional<std::int64_t> axis, DType result) {
  Lookup lookup{entries_of(function, "x", x, axis), {.data = {}, .dtype = result}};
  const ArrayView& view = x.fields[0].view;
  lookup.result.shape = axis ? std::vector{static_cast<std::int64_t>(lookup.x.size)} : view.shape;
  if (is_empty_list(x) || is_empty_list(keys)) return lookup;

  if (axis && slice_shape(x, *axis) != slice_shape(keys, *axis)) {
    refuse(function, "the slices of x have the shape ", tuple_text(slice_shape(x, *axis)),
           ", but those of keys have ", tuple_text(slice_shape(keys, *axis)));
  }
  if (lookup.x.size == 0) return lookup;
  if (x.fields.size() != keys.fields.size()) {
    refuse<TypeError>(function, "x has ", counted(x.fields.size(), "field"), ", but keys has ",
                      keys.fields.size());
  }
  for (std::size_t i = 0; i < x.fields.size(); ++i)
    require_comparable(function, "x", lookup.x.columns[i], "keys", among.columns[i]);

  if (!axis && x.fields.size() == 1 && view.chunks == nullptr && !view.strides.empty()) {
    std::vector<Dim> dims = dims_of(view);
    sort_by_stride(dims);
    reorder(lookup.x.columns[0], dims);
    lookup.result.strides = dense_strides(result, dims.size(), dims);
  }
  return lookup;
}

std::pair<KeyColumn, KeyColumn> check_sets(std::string_view function, const Keys& a,
                                           const Keys& b) {
  const auto checked = [&](std::string_view argument, const Keys& keys) {
    if (keys.fields.size() != 1 || keys.fields[0].view.dtype == DType::kString)
      refuse<TypeError>(function, argument, " must be one array or column of numbers or times");
    return column_of(function, argument, keys.fields[0]);
  };
  std::pair columns{checked("a", a), checked("b", b)};
  require_comparable(function, "a", columns.first, "b", columns.second);
  return columns;
}

}  // namespace tallymark
