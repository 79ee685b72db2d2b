#include "tallymark/sets.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "bindings.h"
#include "call.h"
#include "core/chunks.h"
#include "core/errors.h"
#include "core/key_type.h"
#include "core/sets.h"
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

// Whether it is empty, or wholly missing. No record is missing.
bool is_blank(Subject subject, const Keys& keys, nb::handle names) {
  return is_empty(keys.fields[0].view) ||
         (names.is_none() &&
          entries_of(subject.function, subject.name, keys, {}).columns[0].is_blank);
}

KeyField nothing(DType dtype = DType::kBool, TimeUnit unit = {}) {
  return {{nullptr, dtype, {0}}, unit};
}

// None unless it has records.
nb::object names_of(const Operand& operand) {
  return operand.fields.empty() ? nb::none() : call_python(reader("names_of"), operand.source);
}

// False for records beside missing entries, which equal none of them. Refuses any other mismatch.
bool fields_match(const char* function, const Keys& x, nb::handle own, const Keys& keys,
                  nb::handle names) {
  if (own.is(names) || own.equal(names) || is_empty(x.fields[0].view) ||
      is_empty(keys.fields[0].view))
    return true;
  if (is_blank({function, "x"}, x, own) || is_blank({function, "keys"}, keys, names)) return false;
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
  Keys keys = keys_of(among);
  if (!fields_match(function, sought, names_of(x), keys, names_of(among)))
    keys.fields = {nothing()};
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
  const Keys sought = keys_of(x);
  const KeySet set = fields_match(function, sought, names_of(x), held.set.keys(), held.names)
                         ? held.set
                         : KeySet(nothing().view, held.set.options());
  const Call call(function, x.home, x.view().shape);
  return call.to_python(call.released([&] { return (set.*member)(sought); }), RankZero::kArray);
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

// For strings or records that share no value with the numbers beside them: numbers that are as
// empty, or hold only a missing entry.
KeyField stand_in_for(const Operand& operand, const KeyField& beside) {
  static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const ArrayView missing{
      .data = &kNan, .dtype = DType::kFloat64, .shape = {1}, .nan_is_missing = true};
  if (operand.fields.empty() && isin(missing, operand.view()).data[0] != std::byte{0})
    return {missing};
  return nothing(beside.view.dtype, beside.unit);
}

// Whether the result is strings or records. Beside numbers, one of the two must be blank.
bool gives_strings(const char* function, bool has_type_of_a, const Operand& a, const Operand& b) {
  const bool a_has_strings = a.view().dtype == DType::kString;
  if (a_has_strings == (b.view().dtype == DType::kString)) return a_has_strings;
  const bool a_is_blank = is_blank({function, "a"}, keys_of(a), names_of(a));
  const bool b_is_blank = is_blank({function, "b"}, keys_of(b), names_of(b));
  if (!a_is_blank && !b_is_blank) {
    refuse<TypeError>(function, a_has_strings ? "b" : "a",
                      " has numbers or times, which strings and records cannot equal");
  }
  if (has_type_of_a) return a_has_strings;
  return a_has_strings ? b_is_blank : a_is_blank;
}

// NumPy holds a result of strings or records, so for those this returns the two operands.
nb::object combine(const char* function, SetValues (*operation)(const Keys&, const Keys&),
                   nb::handle a_array, nb::handle b_array) {
  Operand a = read_keys({function, "a"}, a_array, Differentiable::kYes);
  Operand b = read_keys({function, "b"}, b_array, Differentiable::kYes);
  if (gives_strings(function, operation == &setdiff1d, a, b))
    return nb::make_tuple(std::move(a), std::move(b));
  KeyField first = field_of(a);
  KeyField second = field_of(b);
  if (first.view.dtype == DType::kString) first = stand_in_for(a, second);
  if (second.view.dtype == DType::kString) second = stand_in_for(b, first);
  if (a.untyped && is_empty(a.view())) first = nothing(second.view.dtype, second.unit);
  if (b.untyped && is_empty(b.view())) second = nothing(first.view.dtype, first.unit);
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
