// What the package's `_inputs` makes operands with.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "bindings.h"
#include "core/chunks.h"
#include "core/errors.h"
#include "cpu/read/chunks.h"
#include "cpu/read/gather.h"
#include "numpy_array.h"
#include "operand.h"
#include "ops/threads.h"
#include "tensor.h"

namespace tallymark::python {
namespace {

using namespace nb::literals;

Operand of_numpy(const char* subject, nb::handle array, bool nan_is_missing, bool untyped) {
  Operand operand = array_operand({subject}, array);
  operand.column.view().nan_is_missing = nan_is_missing;
  operand.untyped = untyped;
  return operand;
}

Operand of_masked(const char* subject, nb::handle values, nb::handle missing) {
  return {
      Column::masked(array_operand({subject}, values).view(), view_of({subject}, missing), subject),
      nb::borrow(values)};
}

Operand of_codes(const char* subject, nb::handle codes, nb::handle categories, bool ordered) {
  const auto& values = nb::cast<const Operand&>(categories);
  return {.column = Column::categorical(view_of({subject}, codes), values.view(), ordered, subject),
          .source = nb::make_tuple(codes, categories),
          .untyped = values.untyped,
          .example = nb::borrow(values.like())};
}

Operand of_records(nb::handle array, const nb::list& fields) {
  const std::vector<std::int64_t>& shape = nb::cast<const Operand&>(fields[0]).view().shape;
  // The fields may be copies.
  Operand records{.column = Column({.dtype = DType::kString, .shape = shape}),
                  .source = nb::borrow(array),
                  .parts = nb::object(fields)};
  for (const nb::handle field : fields)
    records.fields.push_back(nb::cast<const Operand&>(field).column);
  return records;
}

// The values, and a mask of the missing ones or None.
nb::tuple arrays_of(nb::pointer_and_handle<Operand> operand) {
  const ArrayView& view = operand.p->view();
  const nb::handle like = operand.p->like();
  if (view.dtype == DType::kString && is_plain_array(operand.p->source))
    return nb::make_tuple(operand.p->source, nb::none());
  const Layout x = c_order("arrays", "the column", view, Types::kTimes);
  if (view.chunks == nullptr) return nb::make_tuple(to_numpy(view, operand.h, like), nb::none());
  const nb::object values = to_numpy({cpu::packed(x, threads()), view.dtype, view.shape},
                                     numpy_dtype_of(view.dtype, like));
  if (missing_in(x) == 0) return nb::make_tuple(values, nb::none());
  return nb::make_tuple(values,
                        ~to_numpy({cpu::presence_of(x, threads()), DType::kBool, view.shape},
                                  numpy_dtype_of(DType::kBool)));
}

void bind_homes(nb::module_& module) {
  const auto or_null = [](const nb::object& object) {
    return object.is_none() ? nb::object() : object;
  };
  nb::class_<Home>(module, "Home")
      .def_static(
          "on_cpu",
          [=](std::string kind, nb::object from_dlpack, const nb::object& default_float) {
            return Home{std::move(kind), or_null(default_float), std::move(from_dlpack), {}};
          },
          "kind"_a, nb::kw_only(), "from_dlpack"_a, any("default_float"))
      .def_static(
          "on_gpu",
          [=](std::string kind, const nb::capsule& target, int device, std::uintptr_t stream,
              nb::object allocate, bool scratch_in_captures, const nb::object& default_float) {
            return Home{std::move(kind),
                        or_null(default_float),
                        {},
                        std::move(allocate),
                        static_cast<const GpuTarget*>(target.data()),
                        device,
                        std::bit_cast<CUstream_st*>(stream),
                        scratch_in_captures};
          },
          "kind"_a, nb::kw_only(), "target"_a, "device"_a, "stream"_a, "allocate"_a,
          "scratch_in_captures"_a, any("default_float"));
}

}  // namespace

void bind_operands(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType");
  for (std::size_t i = 0; i < kNumberTypes; ++i)
    dtypes.value(std::string(kDTypeFacts[i].name).c_str(), static_cast<DType>(i));
  bind_homes(module);

  nb::class_<Operand>(module, "Operand")
      .def("arrays", arrays_of)
      .def("call_after_write",
           [](Operand& operand, nb::object function) { operand.after_write = std::move(function); })
      .def("finish_with", [](Operand& operand,
                             nb::object function) { operand.finish_values = std::move(function); })
      .def("finish",
           [](const Operand& operand, nb::object values) {
             return operand.finish_values ? call_python(operand.finish_values, values)
                                          : std::move(values);
           })
      .def_prop_ro("shape", [](const Operand& operand) { return operand.view().shape; })
      .def_prop_ro("has_strings",
                   [](const Operand& operand) { return operand.view().dtype == DType::kString; })
      .def_prop_ro("place", [](const Operand& operand) { return operand.home.text(); })
      .def_prop_ro("is_on_gpu", [](const Operand& operand) { return operand.home.is_gpu(); })
      .def_prop_ro("nan_is_missing",
                   [](const Operand& operand) { return operand.view().nan_is_missing; })
      .def_prop_ro("is_ordered", [](const Operand& operand) {
        return operand.view().chunks != nullptr && !operand.view().chunks->ranks.empty();
      });
  module.def("numpy_operand", of_numpy, "subject"_a, "array"_a, nb::kw_only(),
             "nan_is_missing"_a = false, "untyped"_a = false);
  module.def("records_operand", of_records, "array"_a, "fields"_a);
  module.def("masked_operand", of_masked, "subject"_a, "values"_a, "missing"_a);
  module.def("categorical_operand", of_codes, "subject"_a, "codes"_a, "categories"_a, "ordered"_a);
  module.def(
      "introduce_torch",
      [](nb::object tensor_type, nb::object to_dlpack, nb::object increment_version,
         nb::object cpu_home) {
        introduce({std::move(tensor_type), std::move(to_dlpack), std::move(increment_version),
                   std::move(cpu_home)});
      },
      nb::kw_only(), "tensor_type"_a, "to_dlpack"_a, "increment_version"_a, "cpu_home"_a);
  module.def(
      "tensor_operand",
      [](const char* subject, nb::handle tensor, nb::handle home) {
        return tensor_operand({subject}, tensor, home);
      },
      "subject"_a, "tensor"_a, "home"_a);
  module.def(
      "dlpack_operand",
      [](const char* subject, nb::object capsule, nb::handle home) {
        return dlpack_operand({subject}, std::move(capsule), home);
      },
      "subject"_a, "capsule"_a, any("home"));
}

}  // namespace tallymark::python
