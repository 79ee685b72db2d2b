// The references that tensor(i) returns. The model cannot see what a kernel does with one, so it
// looks at the core's next call: a changed element was written, and any other was read.
#pragma once

#include <map>
#include <optional>

#include "findings.h"

namespace tallymark::ascend_model::detail {

class Core;

// Not nested in References, since Clang crashes on an optional of it there.
template <typename Element>
struct Reference {
  Call call;
  Element element;
  Type type;
  uint64_t seen = 0;
  // The kernel may well store the very bits that an undefined element holds.
  bool presumed_written = false;
  uint64_t value = 0;  // Stands in for an element of global memory, which is behind the cache.
};

class References {
 public:
  explicit References(Core& core) : core_(core) {}

  void* lend(const Call& call, const Local& element, Type type);
  void* lend(const Call& call, const Global& element, Type type);

  // Makes the access that the latest reference stood for.
  void settle() {
    if (local_ || global_ != nullptr) settle_latest();
  }
  // Whether the read that is being made may really be a store of the same value.
  bool read_is_doubtful() const { return doubtful_; }
  // Also stores what has been written since through references that the kernel kept.
  void finish();

 private:
  void settle_latest();
  // Says whether there was anything to store.
  static bool store(Reference<Global>& reference);

  Core& core_;
  bool doubtful_ = false;
  std::optional<Reference<Local>> local_;
  Reference<Global>* global_ = nullptr;
  Reference<Global>* previous_global_ = nullptr;                         // As in swap(x(0), x(1)).
  std::map<std::pair<uintptr_t, uint32_t>, Reference<Global>> globals_;  // By address and size.
};

}  // namespace tallymark::ascend_model::detail
