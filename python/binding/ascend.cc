// tallymark._ascend: the Ascend C kernels on the host model. Each call returns its result and its
// cost report.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <optional>
#include <utility>

#include "ascend/operators.h"
#include "calls.h"
#include "core/errors.h"
#include "numpy_array.h"

namespace tallymark::python {
namespace {

namespace nb = nanobind;

ascend::Run run_on(const char* function, nb::handle cores) {
  return {.limits = {.cores = integer_of(function, "cores", cores)}};
}

// The fields of tallymark.ascend.CostReport.
nb::tuple with_cost(nb::handle result, const ascend::Run& run) {
  const ascend_model::CostReport& cost = run.cost;
  nb::list cores;
  for (const ascend_model::CoreCost& core : cost.cores) {
    nb::dict pipes;
    for (std::size_t index = 0; index < ascend_model::kPipes; ++index) {
      const ascend_model::PipeCost& pipe = core.pipes[index];
      pipes[name(static_cast<ascend_model::Pipe>(index))] =
          nb::make_tuple(pipe.instructions, pipe.bytes, pipe.estimated_cycles);
    }
    cores.append(pipes);
  }
  return nb::make_tuple(result, cores, cost.estimated_critical_path_cycles, cost.global_bytes_read,
                        cost.global_bytes_written, cost.barriers, cost.text());
}

std::optional<ascend::Schedule> schedule_of(nb::handle name) {
  using enum ascend::Schedule;
  if (name.is_none()) return std::nullopt;
  for (const auto& [text, schedule] :
       {std::pair{"table", kTable}, std::pair{"windows", kWindows}, std::pair{"global", kGlobal},
        std::pair{"deterministic", kDeterministic}}) {
    if (PyUnicode_Check(name.ptr()) && PyUnicode_CompareWithASCIIString(name.ptr(), text) == 0)
      return schedule;
  }
  refuse("bincount", "schedule is ", nb::repr(name).c_str(),
         "; it must be 'table', 'windows', 'global', 'deterministic' or None");
}

nb::tuple unique_of(nb::handle array, bool as_bfloat16, bool counts, nb::handle cores) {
  const ArrayView x = view_of("unique", "x", array, as_bfloat16);
  ascend::Run run = run_on("unique", cores);
  auto result = call("unique", x, [&] { return ascend::unique(x, counts, run); });
  return with_cost(
      nb::make_tuple(to_array(std::move(result.values), array), to_array(std::move(result.counts))),
      run);
}

nb::tuple bincount_of(nb::handle x_array, bool bfloat16_x, nb::handle weights_array,
                      bool bfloat16_weights, nb::handle length, nb::handle dtype, bool exact,
                      nb::handle schedule, nb::handle cores) {
  constexpr const char* kName = "bincount";
  const ArrayView x = view_of(kName, "x", x_array, bfloat16_x);
  std::optional<ArrayView> weights;
  if (!weights_array.is_none())
    weights = view_of(kName, "weights", weights_array, bfloat16_weights);
  ascend::BincountRequest request{.length = integer_of(kName, "length", length),
                                  .exact = exact,
                                  .schedule = schedule_of(schedule)};
  if (!dtype.is_none()) request.dtype = dtype_of(kName, dtype);
  ascend::Run run = run_on(kName, cores);
  Array result = call(
      kName, x, [&] { return ascend::bincount(x, weights ? &*weights : nullptr, request, run); });
  return with_cost(to_array(std::move(result)), run);
}

nb::tuple max_of(nb::handle array, bool as_bfloat16, nb::handle axis, nb::handle cores) {
  const ArrayView x = view_of("max", "x", array, as_bfloat16);
  std::optional<std::int64_t> along;
  if (!axis.is_none()) along = integer_of("max", "axis", axis);
  ascend::Run run = run_on("max", cores);
  Array result = call("max", x, [&] { return ascend::max(x, along, run); });
  return with_cost(to_array(std::move(result), array), run);
}

nb::tuple sign_of(nb::handle array, bool as_bfloat16, nb::handle cores) {
  const ArrayView x = view_of("sign", "x", array, as_bfloat16);
  ascend::Run run = run_on("sign", cores);
  Array result = call("sign", x, [&] { return ascend::sign(x, run); });
  return with_cost(to_array(std::move(result), array), run);
}

nb::tuple fill_array(nb::handle array, nb::handle value, nb::handle cores) {
  const MutableArrayView x = mutable_view_of("fill", "x", array, false);
  const std::uint64_t bits = pack("fill", "value", value, dtype_object_of(array));
  ascend::Run run = run_on("fill", cores);
  call("fill", x, [&] { ascend::fill(x, bits, run); });
  return with_cost(nb::none(), run);
}

}  // namespace
}  // namespace tallymark::python

NB_MODULE(_ascend, module) {
  using namespace tallymark;
  // It registers the translation of the library's errors, which nanobind shares between modules.
  nanobind::module_::import_("tallymark._core");
  python::import_numpy();
  const nanobind::exception<ascend::ModelError> error(module, "ModelError", PyExc_RuntimeError);
  module.attr("MAX_CORES") = ascend::kMaxCores;
  const auto any = nanobind::arg().none();
  module.def("unique", python::unique_of, any, any, any, any);
  module.def("bincount", python::bincount_of, any, any, any, any, any, any, any, any, any);
  module.def("max", python::max_of, any, any, any, any);
  module.def("sign", python::sign_of, any, any, any);
  module.def("fill", python::fill_array, any, any, any);
}
