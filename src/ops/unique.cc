#include "tallymark/unique.h"

#include "core/layout.h"
#include "cpu/unique/unique.h"
#include "tallymark/runtime.h"

namespace tallymark {

UniqueResult<std::byte> unique(const ArrayView& x, UniqueOptions options) {
  return cpu::unique(c_order("unique", "x", x), options,
                     static_cast<std::size_t>(get_num_threads()));
}

}  // namespace tallymark
