// Where bincount's totals go: a new array, or the caller's `out`.
#pragma once

#include <cstddef>
#include <optional>

#include "core/bincount.h"
#include "cpu/accumulate/output.h"
#include "cpu/ops/bincount/source.h"
#include "tallymark/array.h"

namespace tallymark::cpu::bincount {

class Result {
 public:
  Result(const BincountCall& call, const Source& source, std::size_t bins);

  accumulate::Output output() const { return output_; }

  // Once every cell is written. Refuses if one has overflowed. Returns no data if
  // the call has an `out`.
  Array finish(std::optional<std::size_t> overflowed);

 private:
  [[noreturn]] void refuse_size() const;
  void allocate();
  bool fills_most_pages() const;

  const BincountCall& call_;
  const Source& source_;
  std::size_t bins_;
  Array array_;
  accumulate::Output output_;
};

}  // namespace tallymark::cpu::bincount
