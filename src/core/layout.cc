#include "core/layout.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "core/errors.h"
#include "core/order.h"
#include "tallymark/errors.h"

namespace tallymark {
namespace {

// Keeps the byte size of one int64 per element, and of any scratch, far from overflow.
constexpr std::size_t kMaxElements = std::size_t{1} << 56;

}  // namespace

void Layout::add_slower_axis(Axis axis) {
  if (axis.size == 1) return;
  Axis& slowest = outer.empty() ? inner : outer.back();
  if (size == 1) {
    slowest = axis;
  } else if (axis.continues(slowest)) {
    slowest.size *= axis.size;
  } else {
    outer.push_back(axis);
  }
  size *= axis.size;
}

std::size_t checked_axis(std::string_view function, std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank) {
    refuse<AxisError>(function, "axis ", axis, " is out of bounds for x of dimension ", rank);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

Layout c_order(std::string_view function, std::string_view argument, const ArrayView& x,
               Types types) {
  if (!is_known(x.dtype))
    refuse(function, argument, " has the unknown dtype ", static_cast<int>(x.dtype));
  if (!is_among(x.dtype, types))
    refuse<TypeError>(function, argument, " has the unsupported type ", name_of(x.dtype));
  const ElementFormat format = format_of(x.dtype);
  if (!x.strides.empty() && x.strides.size() != x.shape.size()) {
    refuse(function, argument, " has ", x.shape.size(), " axes but ", x.strides.size(), " strides");
  }
  for (const std::int64_t size : x.shape) {
    if (size < 0) refuse(function, argument, " has an axis of negative size ", size);
  }
  if (std::ranges::count(x.shape, 0) > 0) return plain_layout(x.data, format, 0);
  if (x.data == nullptr && x.chunks == nullptr)
    refuse(function, argument, " has elements but its data is null");

  if (x.dtype == DType::kString && x.chunks == nullptr)
    refuse(function, argument, " has the type string, but is not a Column");

  Layout layout = plain_layout(x.data, format, 1);
  layout.chunks = x.chunks;
  layout.nan_is_missing = x.nan_is_missing && has_nans(format);
  layout.byte_swapped = x.byte_swapped && format.width > 1;
  for (std::size_t axis = x.shape.size(); axis-- > 0;) {
    const auto size = static_cast<std::size_t>(x.shape[axis]);
    if (std::size_t total = 0;
        __builtin_mul_overflow(size, layout.size, &total) || total > kMaxElements)
      refuse(function, argument, " has more than 2^56 elements");
    const auto dense_stride = static_cast<std::ptrdiff_t>(layout.size * format.width);
    layout.add_slower_axis({size, x.strides.empty() ? dense_stride : x.strides[axis]});
  }
  return layout;
}

Layout checked_scalar(std::string_view function, std::string_view argument, const ArrayView& value,
                      DType dtype) {
  if (value.dtype != dtype) {
    refuse<TypeError>(function, argument, " has the type ", name_of(value.dtype), ", but x has ",
                      name_of(dtype));
  }
  if (!value.shape.empty()) {
    refuse(function, argument, " has the shape ", tuple_text(value.shape), "; it must be a scalar");
  }
  if (value.chunks != nullptr) refuse(function, argument, " is a column; it must be a scalar");
  return c_order(function, argument, value);
}

bool may_overlap(const Layout& a, const Layout& b) {
  const auto extent = [](const Layout& layout) {
    const Layout rising = memory_order(layout);
    auto bytes = static_cast<std::size_t>(rising.inner.stride) * (rising.inner.size - 1);
    for (const Axis axis : rising.outer)
      bytes += static_cast<std::size_t>(axis.stride) * (axis.size - 1);
    const auto begin = reinterpret_cast<std::uintptr_t>(rising.data);
    return std::pair(begin, begin + bytes + layout.format.width);
  };
  if (a.size == 0 || b.size == 0) return false;
  if (a.chunks != nullptr || b.chunks != nullptr) return true;
  const auto [a_begin, a_end] = extent(a);
  const auto [b_begin, b_end] = extent(b);
  return a_begin < b_end && b_begin < a_end;
}

Layout memory_order(const Layout& layout) {
  if (layout.outer.empty() && layout.inner.stride >= 0) return layout;

  Layout ordered = plain_layout(layout.data, layout.format, 1);
  ordered.byte_swapped = layout.byte_swapped;
  ordered.nan_is_missing = layout.nan_is_missing;
  std::vector<Axis> axes = layout.outer;
  axes.push_back(layout.inner);
  for (Axis& axis : axes) {
    if (axis.stride >= 0) continue;
    ordered.data += axis.stride * static_cast<std::ptrdiff_t>(axis.size - 1);
    axis.stride = -axis.stride;
  }
  // Broadcast axes go outermost, which leaves a dense axis innermost.
  std::ranges::sort(axes, {}, [](Axis axis) {
    return axis.stride == 0 ? std::numeric_limits<std::ptrdiff_t>::max() : axis.stride;
  });
  for (const Axis axis : axes) ordered.add_slower_axis(axis);
  return ordered;
}

Layout without_broadcast(const Layout& layout) {
  Layout distinct = layout;
  if (layout.size == 0) return distinct;
  distinct.size = 1;
  distinct.inner = {1, static_cast<std::ptrdiff_t>(layout.format.width)};
  distinct.outer.clear();
  if (layout.inner.stride != 0) distinct.add_slower_axis(layout.inner);
  for (const Axis axis : layout.outer) {
    if (axis.stride != 0) distinct.add_slower_axis(axis);
  }
  return distinct;
}

std::size_t first_repeat(const Layout& layout, std::size_t position) {
  std::size_t first = 0;
  std::size_t step = 1;
  const auto place_along = [&](Axis axis) {
    if (axis.stride != 0) {
      first += position % axis.size * step;
      position /= axis.size;
    }
    step *= axis.size;
  };
  place_along(layout.inner);
  std::ranges::for_each(layout.outer, place_along);
  return first;
}

Layout broadcast_like(const Layout& layout, const void* data, ElementFormat format) {
  Layout repeated = plain_layout(data, format, 1);
  auto stride = static_cast<std::ptrdiff_t>(format.width);
  const auto add = [&](Axis axis) {
    repeated.add_slower_axis({axis.size, axis.stride == 0 ? 0 : stride});
    if (axis.stride != 0) stride *= static_cast<std::ptrdiff_t>(axis.size);
  };
  add(layout.inner);
  std::ranges::for_each(layout.outer, add);
  return repeated;
}

}  // namespace tallymark
