// Adding the elements of four slabs at once, since they share their ids.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/element_format.h"
#include "cpu/accumulate/means/kernels/quotients.h"

namespace tallymark::cpu::reduce_by {

// Something for each of the slabs.
template <class T>
using Four = std::array<T, 4>;

// Close bounds on them.
struct Magnitudes {
  double largest;  // Not finite if any value is not.
  double least;    // Of all but the zeros. NaN if there are no others.
};

struct SlabKernels {
  static const SlabKernels& get();

  // Adds floats to the sums of their groups. For doubles, the sum of its errors follows each.
  Four<Magnitudes> (*add)(const Four<const std::byte*>& slabs, ElementFormat format,
                          const std::uint32_t* groups, std::size_t size, Four<double>* sums);

  // Writes the results of those sums, as if they were exact, and clears them. Both they and the
  // counts are padded.
  void (*write)(Four<double>* sums, const double* counts, std::size_t groups, Quotient quotient,
                const Four<std::byte*>& results);
};

}  // namespace tallymark::cpu::reduce_by
