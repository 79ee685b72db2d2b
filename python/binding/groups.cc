#include "groups.h"

#include <algorithm>
#include <utility>

#include "bindings.h"
#include "call.h"
#include "core/chunks.h"
#include "core/errors.h"
#include "cpu/ops/groups/take.h"
#include "numpy.h"
#include "numpy_array.h"
#include "ops/threads.h"
#include "options.h"
#include "string_arrays.h"

namespace tallymark::python {
namespace {

constexpr const char* kName = "group_by";

// The operands are 1-D and on the CPU, or there is one of rows of numbers.
// nanobind's conversion to a vector would end the process if memory ran out.
HeldGroups group(const nb::list& operands, nb::handle sorted) {
  std::vector<ArrayView> keys;
  HomeRef home;
  for (const nb::handle each : operands) {
    const auto* operand = &nb::cast<const Operand&>(each);
    std::ranges::move(keys_in(*operand), std::back_inserter(keys));
    if (operand->home.get() != nullptr) home = HomeRef(operand->home.object());
  }
  const GroupOptions options{.sorted = truth_of(sorted)};
  const bool has_rows = keys.at(0).shape.size() == 2;
  Groups groups = Call(kName, home, keys[0].shape).released([&] {
    return has_rows ? group_rows(keys[0], options) : group_by(keys, options);
  });
  return {std::move(groups), std::move(home)};
}

// Makes some arrays of the groups without the GIL.
template <class Make>
nb::object arrays_of(const HeldGroups& held, const Make& make) {
  const ArrayView codes = held.groups.codes();
  const Call call(kName, held.home, codes.shape);
  return call.to_python(call.released([&] { return make(held.groups); }), RankZero::kArray);
}

template <Buffer<std::int64_t> (Groups::*kMember)() const>
nb::object integers_of(const HeldGroups& held) {
  return arrays_of(
      held, [](const Groups& groups) { return as_flat_array((groups.*kMember)(), DType::kInt64); });
}

nb::object members_of(const HeldGroups& held) {
  return arrays_of(held, [](const Groups& groups) {
    Members members = groups.members();
    return Results<Array>{{as_flat_array(std::move(members.positions), DType::kInt64),
                           as_flat_array(std::move(members.offsets), DType::kInt64)},
                          2};
  });
}

// The ids in the type that is quickest to read, unless they are to be a tensor.
nb::object narrow_ids_of(nb::handle self) {
  const auto& held = nb::cast<const HeldGroups&>(self);
  return held.home.get() == nullptr && held.groups.size() > 0 ? to_numpy(held.groups.codes(), self)
                                                              : integers_of<&Groups::ids>(held);
}

// The buffers of an Arrow array of each group's first row of a key, which has no dictionary.
// Numbers and times have no offsets. None if there are no rows, or the text is too long for those.
nb::object arrow_buffers_of(const HeldGroups& held, const Operand& key, std::size_t offset_bytes) {
  if (held.groups.size() == 0) return nb::none();
  const Layout x = c_order(kName, "a key", key.view(), Types::kKeys);
  const auto is_narrower = [&](const Chunk& chunk) {
    return chunk.packed || chunk.stored.format.width != x.format.width;
  };
  if (std::cmp_not_equal(x.size, held.groups.codes().shape[0]) || has_codes(x) ||
      (offset_bytes > 0) != (strings_of(x) != nullptr) ||
      (x.chunks != nullptr && std::ranges::any_of(x.chunks->chunks, is_narrower)))
    fail("the key is not of these groups, or not of that kind");
  const Call call(kName, key);
  auto taken =
      call.released([&, index = held.groups.index()]() -> std::optional<cpu::groups::ArrowBuffers> {
        if (offset_bytes == 0) return cpu::groups::take_numbers(x, index, threads());
        return offset_bytes == sizeof(std::int32_t)
                   ? cpu::groups::take_strings<std::int32_t>(*strings_of(x), index, threads())
                   : cpu::groups::take_strings<std::int64_t>(*strings_of(x), index, threads());
      });
  if (!taken) return nb::none();
  nb::list buffers;
  const auto append = [&](Buffer<std::byte>& bytes) {
    buffers.append(
        to_numpy(as_flat_array(std::move(bytes), DType::kUInt8), numpy_dtype_of(DType::kUInt8)));
  };
  taken->present.empty() ? buffers.append(nb::none()) : append(taken->present);
  if (offset_bytes > 0) append(taken->offsets);
  append(taken->values);
  return buffers;
}

}  // namespace

std::vector<ArrayView> keys_in(const Operand& operand) {
  if (operand.fields.empty()) return {operand.view()};
  return {operand.fields.begin(), operand.fields.end()};
}

Array index_of(const Groups& groups) {
  Buffer<std::int64_t> index(groups.size());
  std::ranges::copy(groups.index(), index.data());
  return as_flat_array(std::move(index), DType::kInt64);
}

nb::object values_at(const Operand& x, nb::handle positions, std::optional<std::int64_t> axis) {
  const ArrayView view = view_of({"positions"}, positions);
  if (view.dtype != DType::kInt64 || view.shape.size() != 1 || !view.strides.empty())
    fail("positions must be a plain array of int64");
  const std::span places(static_cast<const std::int64_t*>(view.data),
                         static_cast<std::size_t>(view.shape[0]));
  nb::object values;
  if (!is_plain_array(x.source)) {
    values = objects_at(x.view(), places);
  } else if (auto cells = axis ? std::nullopt : cells_at(x.source, places)) {
    values = *std::move(cells);
  } else if (PyArray_IS_C_CONTIGUOUS(as_array(x.source))) {
    values = checked(surviving_exit([&] {
      return PyArray_TakeFrom(as_array(x.source), positions.ptr(),
                              static_cast<int>(axis.value_or(NPY_RAVEL_AXIS)), nullptr, NPY_CLIP);
    }));
  } else {
    values = call_python(reader("take"), x.source, positions,
                         axis ? nb::object(nb::int_(*axis)) : nb::none());
  }
  return x.finish_values ? call_python(x.finish_values, values) : values;
}

void bind_groups(nb::module_& module) {
  nb::class_<HeldGroups>(module, "Groups")
      .def("__len__", [](const HeldGroups& held) { return held.groups.size(); })
      .def("index", [](const HeldGroups& held) { return arrays_of(held, index_of); })
      .def("ids", integers_of<&Groups::ids>)
      .def("narrow_ids", narrow_ids_of)
      .def("counts", integers_of<&Groups::counts>)
      .def("arrow_buffers", arrow_buffers_of)
      .def("members", members_of);
  module.def("group_by", group, nb::arg("operands"), any("sorted"));
  module.def("values_at",
             [](const Operand& x, nb::handle positions) { return values_at(x, positions); });
}

}  // namespace tallymark::python
