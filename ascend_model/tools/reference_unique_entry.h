// The entry of DrivingSDK's Unique kernel, and the tiling that its host side documents.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

struct ReferenceTiling {
  static constexpr uint16_t kTile = 8192;

  ReferenceTiling(uint32_t elements, int chip_cores)
      : length(elements),
        tiles((elements + kTile - 1) / kTile),
        tail(static_cast<uint16_t>(elements % kTile)),
        available_cores(static_cast<uint8_t>(chip_cores)),
        cores(static_cast<uint8_t>(std::min<uint32_t>(tiles, available_cores))),
        short_cores(static_cast<uint8_t>(cores - tiles % cores)),
        short_core_tiles(tiles / cores) {}

  // The workspace ends in a count for each core, for which the documented size allows one byte.
  size_t workspace_bytes(size_t bytes_per_count) const {
    return size_t{16} * kTile * tiles + size_t{256} * cores + size_t{32} * available_cores + 32 +
           (bytes_per_count * cores + 31) / 32 * 32;
  }

  uint32_t length;
  uint32_t tiles;
  uint16_t tail;
  uint8_t available_cores;
  uint8_t cores;
  uint8_t short_cores;
  uint32_t short_core_tiles;
};

template <typename T>
void reference_unique(uint8_t* input, uint8_t* output, uint8_t* count, uint8_t* workspace,
                      const ReferenceTiling& tiling);
