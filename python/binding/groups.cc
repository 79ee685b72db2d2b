#include "groups.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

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

// The columns of group_by's arguments.
class KeyList {
 public:
  // Rows of numbers stay whole if they are `alone`.
  void add(std::size_t argument, nb::handle object, bool alone) {
    const auto& operand = nb::cast<const Operand&>(object);
    const ArrayView& view = operand.view();
    const auto subject = [=] { return "group_by: keys[" + std::to_string(argument) + "]"; };
    if (operand.home.is_gpu())
      fail<TypeError>(subject(), " is ", operand.home.text(),
                      ", and group_by runs on the CPU only");
    if (view.shape.size() != 1 && (view.shape.size() != 2 || view.shape[1] == 0))
      fail(subject(), " has the shape ", tuple_text(view.shape),
           "; it must be a column, or rows of at least one");
    if (!views.empty() && view.shape[0] != views[0].shape[0])
      fail(subject(), " has ", view.shape[0], " rows, but keys[0] has ", views[0].shape[0]);
    if (operand.home.get() != nullptr) home = HomeRef(operand.home.object());

    const bool is_plain = view.dtype != DType::kString && view.chunks == nullptr;
    if (view.shape.size() == 1 || (is_plain && alone)) {
      std::ranges::move(keys_in(operand), std::back_inserter(views));
    } else if (is_plain) {
      add_columns_of(view);
    } else {
      const nb::handle columns =
          made_.emplace_back(call_python(reader("columns_of"), nb::str(subject().c_str()), object));
      for (const nb::handle column : columns) add(argument, column, false);
    }
  }

  std::vector<ArrayView> views;
  HomeRef home;

 private:
  void add_columns_of(const ArrayView& rows) {
    const auto width = static_cast<std::int64_t>(format_of(rows.dtype).width);
    const std::vector<std::int64_t> strides =
        rows.strides.empty() ? std::vector{rows.shape[1] * width, width} : rows.strides;
    for (std::int64_t i = 0; i < rows.shape[1]; ++i) {
      ArrayView& column = views.emplace_back(rows);
      if (rows.shape[0] > 0)
        column.data = static_cast<const std::byte*>(rows.data) + i * strides[1];
      column.shape.pop_back();
      column.strides = {strides[0]};
    }
  }

  std::vector<Reference> made_;
};

// Each argument is an operand or, for a frame, a list of them.
// nanobind's conversion to a vector would end the process if memory ran out.
HeldGroups group(const nb::list& arguments, nb::handle sorted) {
  KeyList list;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const nb::object argument = arguments[i];
    if (!nb::isinstance<nb::list>(argument)) {
      list.add(i, argument, arguments.size() == 1);
      continue;
    }
    if (nb::len(argument) == 0) fail(kName, ": keys[", i, "] has no columns");
    for (const nb::handle column : argument) list.add(i, column, false);
  }
  const std::vector<ArrayView>& keys = list.views;
  if (keys.empty()) refuse<TypeError>(kName, "there is no key");
  const GroupOptions options{.sorted = truth_of(sorted)};
  Groups groups = Call(kName, list.home, keys[0].shape).released([&] {
    return keys[0].shape.size() == 2 ? group_rows(keys[0], options) : group_by(keys, options);
  });
  return {std::move(groups), std::move(list.home)};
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

// The buffers of an Arrow array of each group's first row of a key, or of its codes if it is one
// chunk with a dictionary. Only strings have offsets. None if there are no rows, or the text is too
// long for those.
nb::object arrow_buffers_of(const HeldGroups& held, const Operand& key, std::size_t offset_bytes) {
  if (held.groups.size() == 0) return nb::none();
  const Layout x = c_order(kName, "a key", key.view(), Types::kKeys);
  const auto is_narrower = [&](const Chunk& chunk) {
    return chunk.packed || chunk.stored.format.width != x.format.width;
  };
  if (std::cmp_not_equal(x.size, held.groups.codes().shape[0]) ||
      (offset_bytes > 0) != (strings_of(x) != nullptr) ||
      (has_codes(x) ? x.chunks->chunks.size() != 1
                    : x.chunks != nullptr && std::ranges::any_of(x.chunks->chunks, is_narrower)))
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
      .def("rows", [](const HeldGroups& held) { return held.groups.codes().shape[0]; })
      .def("index", [](const HeldGroups& held) { return arrays_of(held, index_of); })
      .def("ids", integers_of<&Groups::ids>)
      .def("narrow_ids", narrow_ids_of)
      .def("counts", integers_of<&Groups::counts>)
      .def("arrow_buffers", arrow_buffers_of)
      .def("members", members_of);
  module.def("group_by", group, nb::arg("keys"), any("sorted"));
  module.def("values_at",
             [](const Operand& x, nb::handle positions) { return values_at(x, positions); });
}

}  // namespace tallymark::python
