// The forms in which libraries hold strings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/chunks.h"
#include "core/layout.h"
#include "core/strings.h"
#include "interop/arrow_abi.h"
#include "tallymark/column.h"

namespace tallymark {

using Strings = std::shared_ptr<const StringSource>;

Column column_of(Strings strings, std::vector<std::int64_t> shape, std::string_view subject);

// One after another.
Strings joined_strings(std::vector<Strings> parts);

// Cells of `width` bytes, at the places of the elements of `cells`.
struct FixedWidth {
  Layout cells;
  std::size_t width;
  Encoding encoding;  // Code points take four bytes.
  bool trims;         // Whether zeros at the end are padding.
};

Strings fixed_width_strings(FixedWidth form);

// Null unless they were made by that.
const FixedWidth* fixed_width_of(const StringSource* strings);

// Strings that are each found from a cell of an array.
class StringsInCells : public StringSource {
 public:
  explicit StringsInCells(Layout cells);

  bool read(std::size_t begin, std::size_t count, Text* texts) const final;

  // Each text's data is its cell at first. Returns whether all are padded.
  virtual bool load(std::span<Text> texts) const = 0;

 protected:
  // How many bytes can be read after the end of each of these cells.
  std::size_t room_after(std::span<const Text> cells) const;

 private:
  Layout cells_;
  const std::byte* last_cell_;  // In memory.
};

namespace arrow {

bool is_string_format(std::string_view format);

// `size` entries of `data`, from `offset` in its buffers.
Strings strings_in(std::string_view format, const Data& data, std::size_t offset, std::size_t size,
                   Bits present, std::string_view subject);

}  // namespace arrow
}  // namespace tallymark
