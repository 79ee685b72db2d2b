// What nested lists hold, found in a fraction of the time that NumPy takes to convert them.
#include <cstdint>

#include "bindings.h"
#include "core/errors.h"
#include "numpy.h"

// It needs what numpy.h defines.
#include <numpy/arrayscalars.h>

namespace tallymark::python {
namespace {

// Every integer up to this size is a float64.
constexpr long long kLargestExact = 1LL << 53;

nb::list list_in(const nb::dict& lists, nb::handle key) {
  if (!lists.contains(key)) lists[key] = nb::list();
  return nb::borrow<nb::list>(lists[key]);
}

class Survey {
 public:
  void visit(nb::handle sequence, int depth) {
    if (depth >= NPY_MAXDIMS) fail("its lists nest more than ", NPY_MAXDIMS, " deep");
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence.ptr()); ++i) {
      PyObject* item = PySequence_Fast_GET_ITEM(sequence.ptr(), i);
      if (PyFloat_CheckExact(item)) {
        note(&PyFloat_Type);
      } else if (PyLong_Check(item)) {
        note(Py_TYPE(item));
        if (is_wide(item)) wide.append(nb::handle(item));
      } else if (PyList_Check(item) || PyTuple_Check(item)) {
        visit(nb::borrow(item), depth + 1);
      } else {
        visit_other(nb::borrow(item));
      }
    }
  }

  nb::set types;      // Of the items. A plain ndarray counts as its scalars do.
  nb::list wide;      // The integers, and arrays of them, that a float64 may not hold.
  nb::dict by_dtype;  // The times and records, and arrays of them, in a list for each dtype.

 private:
  static bool is_wide(PyObject* integer) {
    int overflow = 0;
    const long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    return overflow != 0 || value > kLargestExact || value < -kLargestExact;
  }

  void visit_other(const nb::object& item) {
    if (PyArray_CheckExact(item.ptr())) {
      note(PyArray_DESCR(as_array(item))->typeobj);
      if (PyArray_ISINTEGER(as_array(item)) && PyArray_ITEMSIZE(as_array(item)) == 8)
        wide.append(item);
      if (PyArray_ISDATETIME(as_array(item)) || PyArray_TYPE(as_array(item)) == NPY_VOID)
        list_in(by_dtype, handle_of(PyArray_DESCR(as_array(item)))).append(item);
      return;
    }
    note(Py_TYPE(item.ptr()));
    if (PyArray_IsScalar(item.ptr(), Datetime))
      return visit_time(item, reinterpret_cast<PyDatetimeScalarObject*>(item.ptr())->obmeta);
    if (PyArray_IsScalar(item.ptr(), Timedelta))
      return visit_time(item, reinterpret_cast<PyTimedeltaScalarObject*>(item.ptr())->obmeta);
    if (PyArray_IsScalar(item.ptr(), Void))
      return list_in(by_dtype, item.attr("dtype")).append(item);
    if (PyArray_IsScalar(item.ptr(), Integer) && PyIndex_Check(item.ptr()) != 0 &&
        is_wide(checked(PyNumber_Index(item.ptr())).ptr())) {
      wide.append(item);
    }
  }

  // Making a time's dtype costs more than converting it. Dates beside durations are refused anyway.
  void visit_time(nb::handle item, PyArray_DatetimeMetaData unit) {
    if (!latest_times_ || unit.base != latest_unit_.base || unit.num != latest_unit_.num) {
      latest_times_ = list_in(by_dtype, item.attr("dtype"));
      latest_unit_ = unit;
    }
    nb::borrow<nb::list>(latest_times_).append(item);
  }

  // Lists often alternate between two types.
  void note(PyTypeObject* type) {
    if (type == latest_[0] || type == latest_[1]) return;
    types.add(nb::handle(reinterpret_cast<PyObject*>(type)));
    latest_ = {type, latest_[0]};
  }

  std::array<PyTypeObject*, 2> latest_{};
  PyArray_DatetimeMetaData latest_unit_{};
  nb::handle latest_times_;
};

}  // namespace

void bind_lists(nb::module_& module) {
  module.def("survey", [](nb::handle items) {
    Survey survey;
    survey.visit(checked(PySequence_Fast(items.ptr(), "not a sequence")), 0);
    return nb::make_tuple(survey.types, survey.wide, survey.by_dtype);
  });
}

}  // namespace tallymark::python
