#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/dims.h"
#include "core/layout.h"
#include "tallymark/array.h"

namespace tallymark::cpu {

// Dense memory for a result whose axes lie in a given order: a new array, or the caller's `out` if
// that is laid out so and it is safe to write there. Any other `out` is copied to at the end.
class Destination {
 public:
  // `result` has its shape and type. Of `dims`, those not reduced are its axes, the first fastest.
  // If `same_places`, each element is read from `input` just before its own result is written.
  Destination(Array result, std::span<const Dim> dims, const MutableArrayView* out,
              const Layout& input, bool same_places);

  std::byte* data() const { return data_; }

  // Has no data if there is an `out`.
  Array finish();

 private:
  Array result_;
  std::byte* data_ = nullptr;
  std::optional<Layout> copy_to_;
};

}  // namespace tallymark::cpu
