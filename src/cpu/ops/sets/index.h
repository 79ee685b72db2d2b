// The entries of one side, ready for those of the other to be looked up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/sets.h"
#include "cpu/keyset/plan.h"
#include "cpu/read/block.h"

namespace tallymark::cpu::sets {

class TextStore;

// How both sides are read.
struct Comparison {
  struct Column {
    KeyType type;
    bool keeps_missing;  // If not, no missing entry of the index's side can be found.
  };

  std::vector<Column> columns;
  bool equal_nan;

  // False for strings whose missing ones are NaNs that equal nothing.
  bool equates_missing(const KeyColumn& column) const {
    return equal_nan || column.strings() == nullptr || !column.strings()->missing_is_nan();
  }
};

// Looks up at most a block of entries, on one thread.
class Finder {
 public:
  virtual ~Finder() = default;

  // Writes the position of the first equal entry, or -1.
  virtual void find(std::size_t begin, std::size_t count, std::int64_t* positions) = 0;

  virtual void contains(std::size_t begin, std::size_t count, std::uint8_t* found) {
    Block<std::int64_t> positions;
    find(begin, count, positions.data());
    for (std::size_t i = 0; i < count; ++i)
      found[i] = static_cast<std::uint8_t>(static_cast<std::uint64_t>(~positions[i]) >> 63);
  }
};

class Index {
 public:
  virtual ~Index() = default;

  // The strings of `x` are locked for as long as it is used.
  virtual std::unique_ptr<Finder> finder(const Entries& x) const = 0;
};

// One that serves any x which is comparable.
class GeneralIndex : public Index {
 public:
  // Each entry that equals nothing counts.
  virtual std::size_t distinct() const = 0;

  // Its copy of the entries, if it has one.
  virtual std::shared_ptr<const TextStore> texts() const { return nullptr; }
};

struct Build {
  const Entries& entries;  // Their strings are locked. No index refers to them later.
  Comparison comparison;
  SetUse use;
  std::size_t threads;
  std::uint64_t hash_mask = UINT64_MAX;  // Tests make texts collide by keeping few bits.
};

// For single numbers or times.
std::unique_ptr<GeneralIndex> index_of_numbers(const Build& build);

// For rows of those whose keys fit a word. Null if they do not.
std::unique_ptr<GeneralIndex> index_of_packed_rows(const Build& build);

// For any rows, and single strings.
std::unique_ptr<GeneralIndex> index_of_texts(const Build& build);

// Looking an entry up takes about as long as streaming this many bytes.
inline std::size_t cost_of(const Entries& entries) {
  std::size_t bytes = 24;
  for (const KeyColumn& column : entries.columns)
    bytes += entries.width * (column.type.dtype == DType::kString ? 128 : 8);
  return entries.are_single() ? bytes : 2 * bytes;
}

}  // namespace tallymark::cpu::sets
