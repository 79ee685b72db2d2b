// isin and index_in, and the keys that a KeySet holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/sets.h"
#include "cpu/ops/sets/index.h"
#include "tallymark/column.h"

namespace tallymark::cpu::sets {

// The first two have a bool for an answer, and the last an int64.
enum class Question : std::uint8_t { kIsIn, kIsNotIn, kWhere };

// Lets a test impose its choices.
struct LookupProbe {
  std::optional<bool> indexes_x{};
  std::optional<SetForm> form{};
  std::uint64_t hash_mask = UINT64_MAX;
};

Buffer<std::byte> look_up(const Entries& x, const Entries& keys, Question question, bool equal_nan,
                          std::size_t threads, const LookupProbe& probe = {});

class KeptKeys {
 public:
  KeptKeys(const Keys& keys, IndexOptions options, std::size_t threads);

  const Keys& keys() const { return keys_; }
  const Entries& entries() const { return entries_; }
  IndexOptions options() const { return options_; }
  std::size_t distinct() const { return index_ ? index_->distinct() : 0; }

  Buffer<std::byte> look_up(const Entries& x, Question question, std::size_t threads) const;

 private:
  bool view_rows_of_index(const Keys& keys, const Entries& given);
  void keep_copy(const KeyField& field, std::shared_ptr<const StringSource> strings,
                 std::size_t threads);

  IndexOptions options_;
  std::vector<Buffer<std::byte>> elements_;
  std::vector<Column> columns_;
  Keys keys_{std::vector<KeyField>()};
  Entries entries_;
  std::unique_ptr<GeneralIndex> index_;  // Unless there are no keys.
};

}  // namespace tallymark::cpu::sets
