#include "cpu/ops/sets/numbers.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "core/order.h"
#include "cpu/keys/kernels/keys.h"
#include "cpu/read/chunks.h"
#include "cpu/read/gather.h"
#include "cpu/read/kernels/masks.h"

namespace tallymark::cpu::sets {
namespace {

std::byte* bytes_of(Block<std::uint64_t>& block) {
  return reinterpret_cast<std::byte*>(block.data());
}

void mark_nans(const std::byte* elements, std::size_t size, ElementFormat format, std::uint8_t mark,
               Marks& marks) {
  visit_key(format, [&]<class Key>(Key) {
    const auto& kernels = KeyKernels<Key>::get();
    Block<Key> keys;
    if ((kernels.encode(elements, size, format, keys.data()) & kNan) == 0 && is_float(format))
      return;
    Block<std::uint32_t> nans;
    const std::size_t count =
        kernels.find(keys.data(), size, static_cast<Key>(format.all_bits()), nans.data());
    for (const std::uint32_t i : std::span(nans.data(), count)) marks.edit()[i] |= mark;
  });
}

void mark_missing(const Layout& x, std::size_t begin, std::size_t count, std::uint8_t* flags) {
  for_each_part(x, begin, count, kBlockSize,
                [&](const Chunk& chunk, auto first, auto size, auto done) {
                  Block<std::uint8_t> present;
                  MaskKernels::get().unpack(BlockMask(chunk.present.from(first), size).bytes(),
                                            size, reinterpret_cast<std::byte*>(present.data()));
                  std::uint8_t* own = flags + done;
                  for (std::size_t i = 0; i < size; ++i) own[i] = present[i] != 0 ? 0 : kMissing;
                });
}

}  // namespace

NumberReader::NumberReader(const Entries& entries, const KeyColumn& column, KeyType type,
                           bool equal_nan)
    : entries_(entries),
      column_(column),
      format_(type.format()),
      converter_(column.is_blank ? type : column.type, type) {
  if (!equal_nan && has_nans(column.elements.format)) nan_mark_ = kForeign;
  if (column.elements.nan_is_missing) nan_mark_ = kMissing;
}

const std::byte* NumberReader::read(std::size_t begin, std::size_t count, std::byte* block,
                                    Marks& marks) const {
  const Layout& x = column_.elements;
  if (column_.is_blank) {
    std::fill_n(marks.edit(), count, kMissing);
    return static_cast<std::byte*>(std::memset(block, 0, count * format_.width));
  }
  const std::byte* elements = block;
  if (x.is_plain()) {
    elements = x.data + begin * x.format.width;
  } else {
    entries_.for_each_run(column_, begin, count, [&](auto position, auto size, auto done) {
      gather(x, position, size, block + done * x.format.width);
      if (missing_in(x) > 0 && !x.format.is_nan(x.filler))
        mark_missing(x, position, size, marks.edit() + done);
    });
  }
  if (nan_mark_ != 0) mark_nans(elements, count, x.format, nan_mark_, marks);
  if (converter_.keeps_bits()) return elements;
  converter_.convert(elements, count, block, marks);
  return block;
}

template <class Key>
void NumberReader::read_keys(std::size_t begin, std::size_t count, Key* keys, Marks& marks) const {
  Block<std::uint64_t> storage;
  KeyKernels<Key>::get().encode(read(begin, count, bytes_of(storage), marks), count, format_, keys);
}

template void NumberReader::read_keys(std::size_t, std::size_t, std::uint32_t*, Marks&) const;
template void NumberReader::read_keys(std::size_t, std::size_t, std::uint64_t*, Marks&) const;

template <class Key>
const Key* NumberReader::read_words(std::size_t begin, std::size_t count,
                                    Block<std::uint64_t>& storage, Marks& marks) const {
  if (is_own_word())
    return reinterpret_cast<const Key*>(read(begin, count, bytes_of(storage), marks));
  auto* keys = reinterpret_cast<Key*>(storage.data());
  read_keys(begin, count, keys, marks);
  return keys;
}

template const std::uint32_t* NumberReader::read_words(std::size_t, std::size_t,
                                                       Block<std::uint64_t>&, Marks&) const;
template const std::uint64_t* NumberReader::read_words(std::size_t, std::size_t,
                                                       Block<std::uint64_t>&, Marks&) const;

void NumberReader::read_canonical(std::size_t begin, std::size_t count, std::byte* out,
                                  Marks& marks) const {
  if (format_.kind != Kind::kFloat && format_.kind != Kind::kBool) {
    Block<std::uint64_t> storage;
    return void(
        std::memcpy(out, read(begin, count, bytes_of(storage), marks), count * format_.width));
  }
  visit_key(format_, [&]<class Key>(Key) {
    Block<Key> keys;
    read_keys(begin, count, keys.data(), marks);
    KeyKernels<Key>::get().decode(keys.data(), count, format_, out);
  });
}

}  // namespace tallymark::cpu::sets
