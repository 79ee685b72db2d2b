#include "string_arrays.h"

#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <mutex>
#include <utility>

#include "core/errors.h"
#include "cpu/read/cells.h"
#include "cpu/read/chunks.h"
#include "interop/strings.h"
#include "numpy.h"
#include "numpy_array.h"
#include "ops/threads.h"

namespace tallymark::python {
namespace {

// The objects never change, and while the caller holds the GIL nobody can replace or free one. So
// all threads read them in place, and call nothing of Python's.
class Objects : public StringsInCells {
 public:
  Objects(Subject subject, Layout cells)
      : StringsInCells(std::move(cells)), subject_(subject.text()) {
    const nb::handle pandas = PyDict_GetItemString(PyImport_GetModuleDict(), "pandas");
    if (pandas)
      markers_ = {nb::getattr(pandas, "NA", nb::none()).ptr(),
                  nb::getattr(pandas, "NaT", nb::none()).ptr()};
  }

  bool load(std::span<Text> texts) const override {
    for (Text& text : texts) {
      std::memcpy(static_cast<void*>(&text.data), text.data, sizeof(PyObject*));
      __builtin_prefetch(text.data, 0, 2);
      __builtin_prefetch(
          std::bit_cast<void*>(std::bit_cast<std::uintptr_t>(text.data) + sizeof(PyASCIIObject)), 0,
          2);
    }
    unsigned kinds = 0;
    for (Text& text : texts)
      text = text_of(reinterpret_cast<PyObject*>(const_cast<std::byte*>(text.data)), kinds);
    if ((kinds & ~kinds_) != 0) kinds_ |= kinds;
    if (kinds_ == (kStr | kBytes)) refuse_holding("both str and bytes");
    return false;
  }

  Encoding encoding() const override {
    return kinds_ == kBytes ? Encoding::kBytes : Encoding::kCodePoints;
  }
  void lock() const override { gil_.emplace(); }
  void unlock() const override { gil_.reset(); }

 private:
  static constexpr unsigned kStr = 1;
  static constexpr unsigned kBytes = 2;

  // A str has the narrowest units that hold it, so equal ones have equal bytes.
  Text text_of(PyObject* object, unsigned& kinds) const {
    if (object == nullptr) return Text::missing();
    if (PyUnicode_Check(object)) {
      kinds |= kStr;
      const unsigned unit_shift = PyUnicode_KIND(object) / 2U;  // Of 1, 2 or 4 bytes.
      return Text::of(PyUnicode_DATA(object),
                      static_cast<std::size_t>(PyUnicode_GET_LENGTH(object)) << unit_shift,
                      unit_shift);
    }
    if (PyBytes_Check(object)) {
      kinds |= kBytes;
      return Text::of(PyBytes_AS_STRING(object),
                      static_cast<std::size_t>(PyBytes_GET_SIZE(object)));
    }
    if (object != Py_None && object != markers_[0] && object != markers_[1] &&
        !(PyFloat_Check(object) && std::isnan(PyFloat_AS_DOUBLE(object)))) {
      refuse_holding(Py_TYPE(object)->tp_name);
    }
    return Text::missing();
  }

  [[noreturn]] void refuse_holding(const char* what) const {
    fail<TypeError>(subject_, " has the unsupported type object, and holds ", what,
                    "; objects must be all str or all bytes, with None or NaN for missing ones");
  }

  std::string subject_;
  std::array<PyObject*, 2> markers_{};  // pandas' own for a missing value.
  mutable std::atomic<unsigned> kinds_ = 0;
  mutable std::optional<WithGil> gil_;
};

// StringDType. Its allocator's lock keeps writers from moving the text.
class Packed : public StringsInCells {
 public:
  Packed(Subject subject, Layout cells, const PyArray_StringDTypeObject* type)
      : StringsInCells(std::move(cells)), subject_(subject.text()), type_(type) {}

  bool load(std::span<Text> texts) const override {
    const bool null_is_missing = type_->na_object != nullptr && type_->has_string_na == 0;
    // A short string lies within its cell.
    bool padded = room_after(texts) >= Text::kPaddedBytes;
    for (Text& text : texts) {
      const auto cell = std::bit_cast<std::uintptr_t>(text.data);
      npy_static_string string{};
      const int status = NpyString_load(
          allocator_, reinterpret_cast<const npy_packed_static_string*>(text.data), &string);
      if (status < 0) fail(subject_, " has a string that NumPy cannot load");
      if (status > 0) string = type_->default_string;
      text = Text::of(string.buf, string.size);
      if (string.size == 0) text.data = Text::kNothing.data();
      padded &= string.size == 0 || string.size >= Text::kPaddedBytes ||
                std::bit_cast<std::uintptr_t>(string.buf) - cell < Text::kPaddedBytes;
      if (status > 0 && null_is_missing) text = Text::missing();
    }
    return padded;
  }

  Encoding encoding() const override { return Encoding::kUtf8; }
  bool missing_is_nan() const override { return type_->has_nan_na != 0; }
  void lock() const override { allocator_ = NpyString_acquire_allocator(type_); }
  void unlock() const override { NpyString_release_allocator(allocator_); }

 private:
  std::string subject_;
  const PyArray_StringDTypeObject* type_;
  mutable npy_string_allocator* allocator_ = nullptr;
};

// The first byte of each element.
Layout cells_of(std::string_view function, PyArrayObject* x) {
  const int rank = PyArray_NDIM(x);
  return c_order(function, "x",
                 {PyArray_DATA(x),
                  DType::kUInt8,
                  {PyArray_DIMS(x), PyArray_DIMS(x) + rank},
                  {PyArray_STRIDES(x), PyArray_STRIDES(x) + rank}});
}

PyObject* object_of(Text text, Encoding encoding) {
  if (text.is_missing()) return Py_NewRef(Py_None);
  const auto* data = reinterpret_cast<const char*>(text.data);
  const auto units = static_cast<Py_ssize_t>(text.units());
  if (encoding == Encoding::kBytes) return PyBytes_FromStringAndSize(data, units);
  if (encoding == Encoding::kUtf8) return PyUnicode_DecodeUTF8(data, units, "surrogatepass");
  return PyUnicode_FromKindAndData(1 << text.unit_shift(), data, units);
}

// NumPy's own indexing locks both arrays for each string, and waits for each miss.
std::optional<nb::object> packed_at(PyArrayObject* x, std::span<const std::int64_t> positions) {
  const npy_intp size = std::ssize(positions);
  Py_INCREF(PyArray_DESCR(x));
  nb::object array = checked(PyArray_SimpleNewFromDescr(1, &size, PyArray_DESCR(x)));
  const Layout cells = cells_of("", x);
  const auto cell_at = [&](std::size_t i) {
    return reinterpret_cast<const npy_packed_static_string*>(
        cpu::address_of(cells, std::min(static_cast<std::size_t>(positions[i]), cells.size - 1)));
  };
  const std::array types{PyArray_DESCR(x), PyArray_DESCR(as_array(array))};
  // A type that no array owns is shared, and packing could then move the text that is being read.
  if (types[0] == types[1]) return std::nullopt;
  std::array<npy_string_allocator*, 2> allocators{};
  bool failed = false;
  {
    const WithoutGil released;
    NpyString_acquire_allocators(types.size(), types.data(), allocators.data());
    // Few enough for the processor to fetch them all at once.
    std::array<npy_static_string, 32> strings{};
    std::array<int, strings.size()> statuses{};
    const std::size_t step = strings.size();
    for (std::size_t begin = 0; begin < positions.size(); begin += step) {
      const std::size_t count = std::min(step, positions.size() - begin);
      for (std::size_t i = 0; i < count; ++i) {
        __builtin_prefetch(cell_at(std::min(begin + step + i, positions.size() - 1)), 0, 2);
        statuses[i] = NpyString_load(allocators[0], cell_at(begin + i), &strings[i]);
        __builtin_prefetch(strings[i].buf, 0, 2);
      }
      for (std::size_t i = 0; i < count; ++i) {
        auto* to = static_cast<npy_packed_static_string*>(
            PyArray_GETPTR1(as_array(array), static_cast<npy_intp>(begin + i)));
        failed |= statuses[i] < 0 ||
                  (statuses[i] > 0
                       ? NpyString_pack_null(allocators[1], to)
                       : NpyString_pack(allocators[1], to, strings[i].buf, strings[i].size)) < 0;
      }
    }
    NpyString_release_allocators(allocators.size(), allocators.data());
  }
  if (failed) throw std::bad_alloc();
  return array;
}

}  // namespace

std::optional<Operand> strings_operand(Subject subject, nb::handle array) {
  PyArrayObject* x = as_array(array);
  const int type = PyArray_TYPE(x);
  const bool has_cells = PyTypeNum_ISFLEXIBLE(type);
  if (!has_cells && type != NPY_OBJECT && type != NPY_VSTRING) return std::nullopt;
  if (type == NPY_UNICODE && PyArray_ISBYTESWAPPED(x))
    return strings_operand(
        subject,
        checked(PyArray_CastToType(x, PyArray_DescrNewByteorder(PyArray_DESCR(x), NPY_NATIVE), 0)));

  std::vector<std::int64_t> shape(PyArray_DIMS(x), PyArray_DIMS(x) + PyArray_NDIM(x));
  Layout cells = cells_of(subject.function, x);
  Strings strings;
  if (type == NPY_OBJECT) {
    strings = std::make_shared<Objects>(subject, std::move(cells));
  } else if (type == NPY_VSTRING) {
    strings = std::make_shared<Packed>(
        subject, std::move(cells), reinterpret_cast<PyArray_StringDTypeObject*>(PyArray_DESCR(x)));
  } else {
    strings = fixed_width_strings({std::move(cells), static_cast<std::size_t>(PyArray_ITEMSIZE(x)),
                                   type == NPY_UNICODE ? Encoding::kCodePoints : Encoding::kBytes,
                                   type != NPY_VOID});
  }
  return Operand{column_of(std::move(strings), std::move(shape), subject.function),
                 nb::borrow(array)};
}

std::optional<nb::object> cells_at(nb::handle array, std::span<const std::int64_t> positions) {
  PyArrayObject* x = as_array(array);
  const auto width = static_cast<std::size_t>(PyArray_ITEMSIZE(x));
  if (PyArray_TYPE(x) == NPY_VSTRING && !positions.empty()) return packed_at(x, positions);
  const bool has_text = PyArray_ISSTRING(x);
  if (!has_text || positions.empty() || width == 0) return std::nullopt;
  Buffer<std::byte> cells = cpu::cells_at(cells_of("", x), width, positions, threads());
  return to_numpy(Array{std::move(cells), DType::kString, {std::ssize(positions)}},
                  nb::borrow(reinterpret_cast<PyObject*>(PyArray_DESCR(x))));
}

nb::object objects_at(const ArrayView& column, std::span<const std::int64_t> positions) {
  const npy_intp size = std::ssize(positions);
  nb::object array = checked(PyArray_SimpleNew(1, &size, NPY_OBJECT));
  if (size == 0) return array;
  const Layout x = c_order("", "", column, Types::kKeys);
  const StringSource& source = *x.chunks->strings;
  const std::scoped_lock lock(source);
  auto** objects = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
  for (const std::int64_t position : positions) {
    const Text text = cpu::text_at(x, std::min(static_cast<std::size_t>(position), x.size - 1));
    *objects++ = checked(object_of(text, source.encoding())).release().ptr();
  }
  return array;
}

}  // namespace tallymark::python
