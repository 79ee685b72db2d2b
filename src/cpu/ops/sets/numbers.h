// A column of numbers or times, read in the type in which it is compared.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/sets.h"
#include "cpu/ops/sets/convert.h"
#include "cpu/ops/sets/marks.h"

namespace tallymark::cpu::sets {

// Calls visit(Key{}) with the type of a format's keys.
template <class Visitor>
void visit_key(ElementFormat format, const Visitor& visit) {
  format.width == sizeof(std::uint64_t) ? visit(std::uint64_t{}) : visit(std::uint32_t{});
}

// Reads at most a block of the entries' elements, on any thread. A marked one reads as anything.
class NumberReader {
 public:
  // Unless `equal_nan`, NaNs are foreign.
  NumberReader(const Entries& entries, const KeyColumn& column, KeyType type, bool equal_nan);

  const ElementFormat& format() const { return format_; }

  template <class Key>
  void read_keys(std::size_t begin, std::size_t count, Key* keys, Marks& marks) const;

  // Elements, with the same bits for all that are equal.
  void read_canonical(std::size_t begin, std::size_t count, std::byte* out, Marks& marks) const;

 private:
  const std::byte* read(std::size_t begin, std::size_t count, Block<std::uint64_t>& storage,
                        Marks& marks) const;

  const Entries& entries_;
  const KeyColumn& column_;
  ElementFormat format_;
  Converter converter_;
  std::uint8_t nan_mark_ = 0;
};

}  // namespace tallymark::cpu::sets
