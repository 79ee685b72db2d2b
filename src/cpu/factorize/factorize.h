// Numbers the classes of equal elements: the block under unique and everything else that groups.
#pragma once

#include <cstddef>
#include <optional>

#include "core/layout.h"
#include "cpu/factorize/codes.h"
#include "cpu/factorize/plan.h"
#include "cpu/keys/key_reader.h"
#include "tallymark/unique.h"

namespace tallymark::cpu {

// Lets a test impose a plan, and see which schedule finished.
struct PlanProbe {
  std::optional<Plan> imposed{};
  Schedule finished{};
};

// `x` is in C order.
UniqueResult<std::byte> factorize(const Layout& x, UniqueOptions options, std::size_t threads,
                                  PlanProbe* probe = nullptr);

// The same with narrow codes, and in order of first appearance unless `sorted`. There is at least
// one key.
template <class Key>
Classes classes_of(const KeyReader<Key>& keys, bool sorted, std::size_t threads,
                   PlanProbe* probe = nullptr);

}  // namespace tallymark::cpu
