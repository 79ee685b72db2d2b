#include "tallymark/sets.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "bindings.h"
#include "call.h"
#include "core/chunks.h"
#include "core/errors.h"
#include "core/key_type.h"
#include "numpy.h"
#include "numpy_array.h"
#include "options.h"

namespace tallymark::python {
namespace {

// In the order of TimeBase.
constexpr std::array kNumpyBases{NPY_FR_GENERIC, NPY_FR_Y,  NPY_FR_M,  NPY_FR_W,  NPY_FR_D,
                                 NPY_FR_h,       NPY_FR_m,  NPY_FR_s,  NPY_FR_ms, NPY_FR_us,
                                 NPY_FR_ns,      NPY_FR_ps, NPY_FR_fs, NPY_FR_as};

KeyField field_of(const Operand& operand) {
  if (operand.view().dtype != DType::kTime) return {operand.view()};
  PyArray_Descr* descr = PyArray_DESCR(as_array(operand.like()));
  const PyArray_DatetimeMetaData unit =
      reinterpret_cast<PyArray_DatetimeDTypeMetaData*>(PyDataType_C_METADATA(descr))->meta;
  return {operand.view(),
          {static_cast<TimeBase>(std::ranges::find(kNumpyBases, unit.base) - kNumpyBases.begin()),
           unit.num, descr->type_num == NPY_TIMEDELTA}};
}

nb::object example_for(DType dtype, TimeUnit unit) {
  return dtype == DType::kTime ? example_of(name_of(KeyType{dtype, unit})) : nb::object();
}

Keys keys_of(const Operand& operand) {
  std::vector<KeyField> fields;
  if (operand.fields.empty()) {
    fields.push_back(field_of(operand));
  } else {
    for (const nb::handle field : operand.parts)
      fields.push_back(field_of(nb::cast<const Operand&>(field)));
  }
  return Keys(std::move(fields));
}

Operand read_keys(Subject subject, nb::handle object,
                  Differentiable differentiable = Differentiable::kNo) {
  Operand operand = read(subject, object, differentiable, Types::kKeys);
  refuse_gpu(subject, operand);
  return operand;
}

bool is_empty(const ArrayView& view) { return std::ranges::count(view.shape, 0) > 0; }

// None unless it has records.
nb::object names_of(const Operand& operand) {
  return operand.fields.empty() ? nb::none() : operand.source.attr("dtype").attr("names");
}

void require_names(const char* function, const Operand& x, nb::handle names, const Keys& keys) {
  const nb::object own = names_of(x);
  if (own.is(names) || own.equal(names) || is_empty(x.view()) || is_empty(keys.fields[0].view))
    return;
  const auto text = [](nb::handle each) {
    return each.is_none() ? "no fields" : std::string("the fields ") + nb::repr(each).c_str();
  };
  refuse<TypeError>(function, "x has ", text(own), ", but keys has ", text(names));
}

template <class LookUp>
nb::object look_up(const char* function, nb::handle x_array, nb::handle keys_array,
                   const LookUp& run) {
  const Operand x = read_keys({function, "x"}, x_array);
  const Operand among = read_keys({function, "keys"}, keys_array);
  const Keys sought = keys_of(x);
  const Keys keys = keys_of(among);
  require_names(function, x, names_of(among), keys);
  const Call call(function, x.home.get() != nullptr ? x.home : among.home, x.view().shape);
  return call.to_python(call.released([&] { return run(sought, keys); }), RankZero::kArray);
}

nb::object isin_of(nb::handle x, nb::handle keys, nb::handle invert, nb::handle axis,
                   nb::handle equal_nan) {
  const IsinOptions options{truth_of(invert), optional_integer_of({"isin", "axis"}, axis),
                            truth_of(equal_nan)};
  return look_up("isin", x, keys, [&](const auto&... sides) { return isin(sides..., options); });
}

IndexOptions index_options(const char* function, nb::handle axis, nb::handle equal_nan) {
  return {optional_integer_of({function, "axis"}, axis), truth_of(equal_nan)};
}

nb::object index_in_of(nb::handle x, nb::handle keys, nb::handle axis, nb::handle equal_nan) {
  const IndexOptions options = index_options("index_in", axis, equal_nan);
  return look_up("index_in", x, keys,
                 [&](const auto&... sides) { return index_in(sides..., options); });
}

struct HeldKeySet {
  KeySet set;
  Reference names;
};

HeldKeySet key_set_of(nb::handle array, nb::handle axis, nb::handle equal_nan) {
  constexpr const char* kName = "KeySet";
  const Operand operand = read_keys({kName, "keys"}, array);
  const Keys keys = keys_of(operand);
  const IndexOptions options = index_options(kName, axis, equal_nan);
  return {Call(kName, operand).released([&] { return KeySet(keys, options); }), names_of(operand)};
}

nb::object look_up_in(const HeldKeySet& held, const char* function,
                      Array (KeySet::*member)(const Keys&) const, nb::handle array) {
  const Operand x = read_keys({function, "x"}, array);
  require_names(function, x, held.names, held.set.keys());
  const Keys sought = keys_of(x);
  const Call call(function, x.home, x.view().shape);
  return call.to_python(call.released([&] { return (held.set.*member)(sought); }),
                        RankZero::kArray);
}

// For each field its operand, its type's name, and whether its missing strings are NaNs. NumPy may
// lack bfloat16, which comes as its bits.
nb::list fields_of(nb::pointer_and_handle<HeldKeySet> held) {
  nb::list fields;
  for (auto [view, unit] : held.p->set.keys().fields) {
    const DType dtype = view.dtype;
    if (dtype == DType::kBFloat16) view.dtype = DType::kUInt16;
    const bool has_nans = dtype == DType::kString && view.chunks->strings->missing_is_nan();
    fields.append(nb::make_tuple(Operand{.column = Column(std::move(view)),
                                         .source = nb::borrow(held.h),
                                         .example = example_for(dtype, unit)},
                                 name_of(dtype).data(), has_nans));
  }
  return fields;
}

// Strings and records come back as their two operands, since NumPy holds their results.
nb::object combine(const char* function, SetValues (*operation)(const Keys&, const Keys&),
                   nb::handle a_array, nb::handle b_array) {
  Operand a = read_keys({function, "a"}, a_array, Differentiable::kYes);
  Operand b = read_keys({function, "b"}, b_array, Differentiable::kYes);
  if (a.view().dtype == DType::kString || b.view().dtype == DType::kString)
    return nb::make_tuple(std::move(a), std::move(b));
  KeyField first = field_of(a);
  KeyField second = field_of(b);
  if (a.untyped && is_empty(a.view())) first = {{nullptr, second.view.dtype, {0}}, second.unit};
  if (b.untyped && is_empty(b.view())) second = {{nullptr, first.view.dtype, {0}}, first.unit};
  const Call call(function, a.home.get() != nullptr ? a.home : b.home, a.view().shape);
  SetValues result = call.released(
      [&] { return operation({first.view, first.unit}, {second.view, second.unit}); });
  if (const nb::object example = example_for(result.values.dtype, result.unit))
    return to_numpy(std::move(result.values), numpy_dtype_of(DType::kTime, example));
  return call.to_python(std::move(result.values), RankZero::kArray);
}

}  // namespace

void bind_sets(nb::module_& module) {
  module.def("isin", isin_of, any("x"), any("keys"), any("invert"), any("axis"), any("equal_nan"));
  module.def("index_in", index_in_of, any("x"), any("keys"), any("axis"), any("equal_nan"));
  module.def("key_set", key_set_of, any("keys"), any("axis"), any("equal_nan"));
  nb::class_<HeldKeySet>(module, "KeySet")
      .def("__len__", [](const HeldKeySet& held) { return held.set.size(); })
      .def(
          "contains",
          [](const HeldKeySet& held, nb::handle x) {
            return look_up_in(held, "KeySet.contains", &KeySet::contains, x);
          },
          any("x"))
      .def(
          "index",
          [](const HeldKeySet& held, nb::handle x) {
            return look_up_in(held, "KeySet.index", &KeySet::index, x);
          },
          any("x"))
      .def("fields", fields_of)
      .def("options", [](const HeldKeySet& held) {
        const auto [axis, equal_nan] = held.set.options();
        return nb::make_tuple(nb::handle(held.names),
                              axis ? nb::object(nb::int_(*axis)) : nb::none(), equal_nan);
      });
  for (const auto& each : {std::pair("intersect1d", &intersect1d), std::pair("union1d", &union1d),
                           std::pair("setdiff1d", &setdiff1d)}) {
    module.def(
        each.first,
        [each](nb::handle a, nb::handle b) { return combine(each.first, each.second, a, b); },
        any("a"), any("b"));
  }
}

}  // namespace tallymark::python
