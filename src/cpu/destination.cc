#include "cpu/destination.h"

#include <vector>

#include "cpu/gather.h"

namespace tallymark::cpu {
namespace {

Layout layout_of(const MutableArrayView& out, std::span<const Dim> dims) {
  const ArrayView view = read_only(out);
  const std::vector<Dim> own = dims_of(view);
  Layout layout = plain_layout(out.data, format_of(out.dtype), 1);
  layout.byte_swapped = out.byte_swapped && layout.format.width > 1;
  for (const Dim& dim : dims) {
    if (!dim.reduced) layout.add_slower_axis(own[dim.result_axis]);
  }
  return layout;
}

}  // namespace

Destination::Destination(Array result, std::span<const Dim> dims, const MutableArrayView* out,
                         const Layout& input, bool same_places)
    : result_(std::move(result)) {
  std::size_t bytes = format_of(result_.dtype).width;
  if (result_.shape.size() > 1)
    result_.strides.assign(result_.shape.size(), static_cast<std::int64_t>(bytes));
  for (const Dim& dim : dims) {
    if (dim.reduced) continue;
    if (!result_.strides.empty())
      result_.strides[dim.result_axis] = static_cast<std::int64_t>(bytes);
    bytes *= dim.size;
  }
  if (bytes == 0) return;

  if (out != nullptr) {
    Layout layout = layout_of(*out, dims);
    const bool in_place = same_places && input.is_plain() && input.data == layout.data;
    if (layout.is_plain() && (in_place || !may_overlap(layout, input))) {
      data_ = static_cast<std::byte*>(out->data);
      return;
    }
    copy_to_ = std::move(layout);
  }
  result_.data.resize(bytes);
  data_ = result_.data.data();
}

Array Destination::finish() {
  if (copy_to_) {
    scatter(data_, *copy_to_);
    result_.data = {};
  }
  return std::move(result_);
}

}  // namespace tallymark::cpu
