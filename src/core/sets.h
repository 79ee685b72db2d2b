// The checked arguments of the lookups.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/key_type.h"
#include "core/layout.h"
#include "core/strings.h"
#include "tallymark/array.h"
#include "tallymark/sets.h"

namespace tallymark {

struct KeyColumn {
  Layout elements;  // One entry's after another, unless there is a `run`.
  KeyType type;
  bool is_blank = false;  // Whether none is present, so that its type does not matter.

  // Chunks are read in C order, where only this many elements of a slice are neighbours.
  std::size_t run = 0;

  // Those of its dictionary, if it has one.
  const StringSource* strings() const;
  bool may_have_missing() const;
};

// What is looked up, or among: elements, or slices of `width` of them, in each of some columns.
struct Entries {
  std::vector<KeyColumn> columns;
  std::size_t size = 0;
  std::size_t width = 1;

  bool are_single() const { return columns.size() == 1 && width == 1; }

  // Calls visit(position, size, how many came before) for the stretches of a column's layout that
  // hold `count` of the entries' elements, from `begin` on.
  template <class Visitor>
  void for_each_run(const KeyColumn& column, std::size_t begin, std::size_t count,
                    const Visitor& visit) const {
    const std::size_t run = column.run;
    if (run == 0) return visit(begin, count, std::size_t{0});
    for (std::size_t done = 0, length = 0; done < count; done += length) {
      const std::size_t entry = (begin + done) / width;
      const std::size_t within = (begin + done) % width;
      length = std::min(count - done, run - within % run);
      visit((within / run * size + entry) * run + within % run, length, done);
    }
  }
};

Entries entries_of(std::string_view function, std::string_view argument, const Keys& keys,
                   std::optional<std::int64_t> axis);

struct Lookup {
  Entries x;     // In the order of the result's elements.
  Array result;  // With no data yet.
};

// Refuses an x that cannot be compared with `keys`, whose entries are `among`.
Lookup check_lookup(std::string_view function, const Keys& x, const Keys& keys,
                    const Entries& among, std::optional<std::int64_t> axis, DType result);

// The same check for the inputs of a set operation.
std::pair<KeyColumn, KeyColumn> check_sets(std::string_view function, const Keys& a, const Keys& b);

}  // namespace tallymark
