// Loops over the numbers of cells.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/read/block.h"

namespace tallymark::cpu {

// The most elements that are added at a time. A batch passes through several indirect calls, which
// took a quarter of the time with batches of one block.
inline constexpr std::size_t kBatchSize = 4 * kBlockSize;

// Padded, as a Block is.
template <class T>
struct alignas(kCacheLine) BatchOf : std::array<T, kBatchSize + kPadding> {};

// How many cells stand in for one, so that additions to it overlap.
inline constexpr std::uint32_t kCopies = 8;

// How far away a table's cells are: in a core's own caches, the shared one, or memory.
enum class Distance : std::uint8_t { kNear, kShared, kMemory };
Distance distance_of(std::size_t table_bytes);

// Where in a table the elements of a batch go. It is passed in two registers.
struct Places {
  Places(const std::uint32_t* all, std::size_t count, Distance how_far)
      : cells(all), size(static_cast<std::uint32_t>(count)), distance(how_far) {}

  const std::uint32_t* cells;
  std::uint32_t size;
  Distance distance;
};

// What goes with the cells of a batch.
struct Addends {
  const std::byte* payloads = nullptr;  // Packed, and aligned to their size up to 8 bytes.
  // What the cells were made from. These serve only to ask for the input ahead.
  const std::byte* ids = nullptr;
  std::size_t id_bytes = 0;
  std::size_t id_count = 0;
  const std::byte* next_payloads = nullptr;  // In the input, if `payloads` are a copy.
};

// Asks for the input ahead, at every eighth element while adding, so that the wait for memory
// overlaps that work. Asking for a whole block at once took a quarter longer.
class ReadAhead {
 public:
  ReadAhead(const Addends& addends, std::size_t payload_bytes)
      // Without any ids, a valid address costs least.
      : ids_(addends.id_bytes == 0
                 ? reinterpret_cast<const std::byte*>(&addends)
                 : addends.ids + addends.id_bytes * addends.id_count + kReadAheadBytes),
        id_bytes_(addends.id_bytes),
        payloads_(addends.next_payloads != nullptr ? addends.next_payloads : addends.payloads),
        payload_bytes_(payload_bytes) {}

  [[gnu::always_inline]] void ask(std::size_t i) const {
    __builtin_prefetch(ids_ + i * id_bytes_, 0, 2);
    if (payload_bytes_ > 0)
      __builtin_prefetch(payloads_ + i * payload_bytes_ + kReadAheadBytes, 0, 2);
  }

 private:
  const std::byte* ids_;
  std::size_t id_bytes_;
  const std::byte* payloads_;
  std::size_t payload_bytes_;
};

struct CellKernels {
  static const CellKernels& get();

  // out[i] = cells[i] * factor + offsets[i]. `out` may be `cells`.
  void (*multiply_add)(const std::uint32_t* cells, std::size_t size, std::uint32_t factor,
                       const std::uint32_t* offsets, std::uint32_t* out);

  // out[i] = cells[i] >> bits. Returns whether none of those is below the one before it.
  bool (*shift_down)(const std::uint32_t* cells, std::size_t size, int bits, std::uint32_t* out);

  // Packs each cell - first that is at most `last`, and its position, in padded arrays. Returns
  // their number. If that is all of them, the positions are unspecified.
  std::size_t (*keep_within)(const std::uint32_t* cells, std::size_t size, std::uint32_t first,
                             std::uint32_t last, std::uint32_t* out, std::uint32_t* positions);

  // Packs the cells other than `hot` in a padded array, and returns their number.
  std::size_t (*keep_others)(const std::uint32_t* cells, std::size_t size, std::uint32_t hot,
                             std::uint32_t* out);

  // Sends the occurrences of each cell to its copies in turn, which begin at cell * kCopies.
  void (*spread)(const std::uint32_t* cells, std::size_t size, std::uint32_t* out);

  // Sends only those of `hot` to its copies, which begin at `first_copy`.
  void (*divert)(const std::uint32_t* cells, std::size_t size, std::uint32_t hot,
                 std::uint32_t first_copy, std::uint32_t* out);

  // The table has 32- or 64-bit integers.
  void (*add_ones)(void* table, std::size_t width, Places places, const Addends& addends);
};

}  // namespace tallymark::cpu
