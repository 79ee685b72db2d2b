// Strings by their positions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "core/strings.h"
#include "cpu/read/block.h"

namespace tallymark::cpu {

// As StringSource::at for each. The caller holds the source's lock.
inline void texts_at(const StringSource& strings, std::span<const std::int64_t> positions,
                     Text* texts) {
  // Reading this many strings in a row takes as long as finding one.
  constexpr std::size_t kStringsPerFind = 8;
  for (Block<Text> stretch; !positions.empty();) {
    const auto some = positions.first(std::min(kBlockSize / kStringsPerFind, positions.size()));
    positions = positions.subspan(some.size());
    const auto [least, most] = std::ranges::minmax(some);
    if (least >= 0 && std::cmp_less(most, strings.size()) &&
        std::cmp_less(most - least, kStringsPerFind * some.size())) {
      strings.read(static_cast<std::size_t>(least), static_cast<std::size_t>(most - least) + 1,
                   stretch.data());
      for (const std::int64_t position : some)
        *texts++ = stretch[static_cast<std::size_t>(position - least)];
    } else {
      for (const std::int64_t position : some)
        *texts++ = strings.at(static_cast<std::size_t>(position));
    }
  }
}

}  // namespace tallymark::cpu
