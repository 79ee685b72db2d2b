// The checks that all tiling functions share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "core/element_format.h"
#include "core/errors.h"
#include "tallymark/ascend/tiling.h"

namespace tallymark::ascend {

// Within [1, most].
inline std::uint32_t clamped(std::uint64_t wanted, std::uint32_t most) {
  return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(wanted, 1, most));
}

// `subject` leads up to the type's name, as "x has the type" does.
inline void check_type(std::string_view function, std::string_view subject, DType dtype,
                       std::initializer_list<DType> supported) {
  if (std::ranges::count(supported, dtype) > 0) return;
  std::string list;
  for (const DType& each : supported) {
    if (!list.empty()) list.append(&each + 1 == supported.end() ? " or " : ", ");
    list.append(name_of(each));
  }
  refuse<TypeError>(function, subject, " ", name_of(dtype), "; on Ascend it must be ", list);
}

inline void check_positions(std::string_view function, std::string_view subject,
                            std::uint64_t count) {
  if (count > kMaxPositions) {
    refuse(function, subject, " is ", count, "; on Ascend it must be below 2^31");
  }
}

inline std::uint32_t checked_cores(std::string_view function, const Limits& limits) {
  if (limits.cores < 1 || limits.cores > kMaxCores) {
    refuse(function, "cores is ", limits.cores, "; it must be from 1 to ", kMaxCores);
  }
  if (limits.tile_bytes < kMinTileBytes) {
    refuse(function, "tile_bytes is ", limits.tile_bytes, "; it must be at least ", kMinTileBytes);
  }
  return static_cast<std::uint32_t>(limits.cores);
}

}  // namespace tallymark::ascend
