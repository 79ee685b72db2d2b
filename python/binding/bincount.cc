#include "tallymark/bincount.h"

#include <algorithm>
#include <array>
#include <optional>

#include "calls.h"
#include "numpy_array.h"
#include "options.h"

namespace tallymark::python {
namespace {

namespace nb = nanobind;

// Returns None with an `out`.
nb::object bincount_of(nb::handle x_array, nb::handle weights_array, bool bfloat16_weights,
                       nb::handle minlength, nb::handle length, nb::handle out_of_range,
                       nb::handle axis, nb::handle dtype, nb::handle exact, nb::handle out_array) {
  constexpr const char* kName = "bincount";
  const ArrayView x = view_of(kName, "x", x_array, false);
  std::optional<ArrayView> weights_view;
  const ArrayView* weights =
      weights_array.is_none()
          ? nullptr
          : &weights_view.emplace(view_of(kName, "weights", weights_array, bfloat16_weights));
  const BincountOptions options =
      bincount_options(minlength, length, out_of_range, axis, dtype, exact);

  if (out_array.is_none())
    return to_array(call(kName, x, [&] { return bincount(x, weights, options); }));
  const MutableArrayView out = mutable_view_of(kName, "out", out_array, false);
  call(kName, x, [&] { bincount_into(out, x, weights, options); });
  return nb::none();
}

// A Python function with nine parameters takes half of the time that np.bincount needs for a small
// array. So the public function is this front, which serves plain arrays itself and leaves all
// else, errors too, to the Python one. Its state lives as long as the process.
struct Front {
  enum Parameter : std::uint8_t {
    kX,
    kWeights,
    kMinlength,
    kLength,
    kOutOfRange,
    kAxis,
    kExact,
    kCount
  };

  static inline std::array<PyObject*, kCount> names;
  static inline std::array<PyObject*, kCount> defaults;
  static inline PyObject* general;

  static PyObject* call(PyObject*, PyObject* const* arguments, Py_ssize_t positional,
                        PyObject* keywords) {
    std::array<PyObject*, kCount> given = defaults;
    bool plain = positional <= kLength;
    if (plain) std::copy_n(arguments, positional, given.begin());
    for (Py_ssize_t i = 0; plain && keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
      auto* const name =
          std::find(names.begin() + positional, names.end(), PyTuple_GET_ITEM(keywords, i));
      plain = name != names.end();
      if (plain) given[static_cast<std::size_t>(name - names.begin())] = arguments[positional + i];
    }
    if (plain && is_plain_array(given[kX]) &&
        (given[kWeights] == Py_None || is_plain_array(given[kWeights]))) {
      try {
        return bincount_of(given[kX], given[kWeights], false, given[kMinlength], given[kLength],
                           given[kOutOfRange], given[kAxis], Py_None, given[kExact], Py_None)
            .release()
            .ptr();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        // The Python function will meet the same error, and raise it properly.
      }
    }
    return PyObject_Vectorcall(general, arguments, static_cast<std::size_t>(positional), keywords);
  }

  static nb::object make(nb::object function, nb::str doc) {
    general = function.release().ptr();
    std::ranges::transform(
        std::array{"x", "weights", "minlength", "length", "out_of_range", "axis", "exact"},
        names.begin(), PyUnicode_InternFromString);
    defaults = {Py_None, Py_None, PyLong_FromLong(0), Py_None, PyUnicode_InternFromString("raise"),
                Py_None, Py_True};
    static PyMethodDef method{"bincount",
                              reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
                              METH_FASTCALL | METH_KEYWORDS, nullptr};
    method.ml_doc = doc.c_str();
    doc.release();
    return nb::steal(PyCFunction_NewEx(&method, nullptr, nb::str("tallymark").ptr()));
  }
};

}  // namespace

void bind_bincount(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("bincount", bincount_of, any, any, any, any, any, any, any, any, any, any);
  module.def("bincount_front", Front::make);
}

}  // namespace tallymark::python
