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

  // The same in no order, which lets wide integers be their own keys. Returns where they are: in
  // place, or in `storage`.
  template <class Key>
  const Key* read_words(std::size_t begin, std::size_t count, Block<std::uint64_t>& storage,
                        Marks& marks) const;

  // The word of the type's least value.
  std::uint64_t origin() const {
    return is_own_word() && format_.kind != Kind::kUnsigned ? format_.sign_bit() : 0;
  }

  // Elements, with the same bits for all that are equal.
  void read_canonical(std::size_t begin, std::size_t count, std::byte* out, Marks& marks) const;

 private:
  bool is_own_word() const { return format_.width >= 4 && format_.kind != Kind::kFloat; }

  // Returns where the elements are. `block` has room for them in both types.
  const std::byte* read(std::size_t begin, std::size_t count, std::byte* block, Marks& marks) const;

  const Entries& entries_;
  const KeyColumn& column_;
  ElementFormat format_;
  Converter converter_;
  std::uint8_t nan_mark_ = 0;
};

}  // namespace tallymark::cpu::sets
