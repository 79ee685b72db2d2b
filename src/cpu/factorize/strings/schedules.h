// The schedules for strings. The caller holds the source's lock. Tests make strings collide by
// keeping few bits of the hash.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/strings.h"
#include "cpu/factorize/codes.h"
#include "cpu/factorize/strings/plan.h"
#include "cpu/factorize/strings/strings.h"

namespace tallymark::cpu {

// Strings that repeat, by first appearance. Returns nothing if they have too many classes.
std::optional<Classes> classes_in_rounds(const StringSource& strings, const StringPlan& plan,
                                         std::uint64_t hash_mask = UINT64_MAX);

// Any strings: the flat schedules class their keys.
Classes classes_by_keys(const StringSource& strings, ClassOrder order, std::size_t threads,
                        std::uint64_t hash_mask = UINT64_MAX);

// Puts classes in ascending order.
void sort_classes(const StringSource& strings, Classes& classes, std::size_t threads);

}  // namespace tallymark::cpu
