// Any array or column of Python's, as the operators take it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/layout.h"
#include "interpreter.h"
#include "tallymark/column.h"
#include "targets.h"

namespace tallymark::python {

// Whose arrays they are and on which device, unless they are NumPy's. Results go to the same.
struct Home {
  std::string kind;  // As in "a tensor".

  // Whether, as in torch, float sums and fill values are by default no wider than they need be.
  // It then gives the DType of a Python float.
  nb::object default_float;

  // On the CPU: from a DLPack capsule to an array.
  nb::object from_dlpack;

  // On a GPU: from a DType, a shape, and strides in bytes or none for C order, to a new array and
  // its address.
  nb::object allocate;
  const GpuTarget* gpu = nullptr;
  int device = 0;
  CUstream_st* stream = nullptr;
  bool scratch_in_captures = false;  // As in cuda::Context.
};

// A Home that Python owns, or none for NumPy.
class HomeRef {
 public:
  HomeRef() = default;
  explicit HomeRef(nb::handle home)
      : home_(home.is_none() ? nullptr : nb::cast<const Home*>(home)), owner_(nb::borrow(home)) {}

  const Home* get() const { return home_; }
  nb::handle object() const { return owner_; }
  bool is_gpu() const { return home_ != nullptr && home_->gpu != nullptr; }
  std::string text() const;  // "on the CPU", or "a tensor on cuda:0".

 private:
  const Home* home_ = nullptr;
  Reference owner_;
};

struct Operand {
  Column column;
  Reference source;  // Keeps the memory alive.
  HomeRef home{};
  bool untyped = false;     // Whether it has no value to take a type from, as an empty list.
  Reference after_write{};  // Given the array, tells its library that it was written.
  Reference example{};      // An ndarray of its NumPy type, for times whose source is none.

  // Strings and records are keys. Their values are taken from the source if that is an ndarray, and
  // are otherwise objects.
  std::vector<Column> fields{};  // Of records, whose own column has only a shape.
  Reference parts{};             // Keeps their memory alive.
  Reference finish_values{};     // Converts such values to what their library would give.

  const ArrayView& view() const { return column.view(); }
  nb::handle like() const { return example ? example : source; }
};

// Whether a result that is made from it would have a gradient.
enum class Differentiable : std::uint8_t { kNo, kYes };

Operand read(Subject subject, nb::handle object,
             Differentiable differentiable = Differentiable::kYes, Types types = Types::kNumbers);

// For an ndarray of any type that an operator takes.
Operand array_operand(Subject subject, nb::handle array);

// For an array that is to be written.
Operand read_output(Subject subject, nb::handle object, Types types = Types::kNumbers);

// A function of the package's `_inputs`, which knows the libraries.
nb::handle reader(const char* name);

// The same values as an array with no chunks. Missing ones become NaN, where unique would allow it.
Operand as_array_operand(Operand operand);

Operand dlpack_operand(Subject subject, nb::object capsule, nb::handle home);
nb::object to_dlpack(Array array);

}  // namespace tallymark::python
