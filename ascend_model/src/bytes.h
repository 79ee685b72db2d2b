// Ranges of bytes, and the pattern that fills undefined ones.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

namespace tallymark::ascend_model::detail {

inline constexpr uint64_t kBlockBytes = 32;
inline constexpr uint64_t kRepeatBytes = 256;

constexpr uint64_t ceil_div(uint64_t a, uint64_t b) { return (a + b - 1) / b; }
constexpr uint64_t round_up(uint64_t a, uint64_t b) { return ceil_div(a, b) * b; }

template <typename T>
T load(const uint8_t* bytes, size_t index = 0) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void store(uint8_t* bytes, size_t index, T value) {
  std::memcpy(bytes + index * sizeof(T), &value, sizeof(T));
}

inline bool bit_at(const uint8_t* bits, uint64_t index) {
  return ((bits[index / 8] >> (index % 8)) & 1) != 0;
}

inline bool any_set(const uint8_t* bytes, size_t count) {
  return count != 0 && (bytes[0] != 0 || std::memcmp(bytes, bytes + 1, count - 1) != 0);
}

// `first ? a : b`, without a branch.
template <typename T>
T blend(bool first, T a, T b) {
  return static_cast<T>(b ^ ((a ^ b) & (0U - static_cast<unsigned>(first))));
}

// Bit i alone. Compilers vectorise a loop that reads this, but not one that shifts by i.
inline constexpr auto kBits = [] {
  std::array<uint32_t, 32> bits{};
  for (size_t i = 0; i < bits.size(); ++i) bits[i] = 1U << i;
  return bits;
}();

// Fills `bytes` bytes with copies of the `size` at their start.
inline void replicate(uint8_t* to, size_t size, size_t bytes) {
  for (; size < bytes; size *= 2) std::memcpy(to + size, to, std::min(size, bytes - size));
}

struct Span {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool contains(uint64_t address) const { return begin <= address && address < end; }
  bool meets(const Span& other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
};

inline constexpr uint32_t kWholeBlock = ~uint32_t{0};

// Those bytes of a span whose place in their block has its bit set in `mask`.
struct Piece : Span {
  uint32_t mask = kWholeBlock;

  uint64_t first_block() const { return begin / kBlockBytes; }
  uint64_t end_block() const { return ceil_div(end, kBlockBytes); }
  uint32_t bytes_in(uint64_t block) const {
    uint32_t bytes = mask;
    if (block == first_block()) bytes &= kWholeBlock << (begin % kBlockBytes);
    if (block + 1 == end_block()) bytes &= kWholeBlock >> ((0 - end) % kBlockBytes);
    return bytes;
  }
};

// The bytes that an operand touches. Neighbours are joined, so contiguous data is a single piece,
// even under a mask that is the same in each block.
class Footprint {
 public:
  Footprint() = default;
  Footprint(uint64_t begin, uint64_t bytes) { add(begin, bytes); }

  void add(uint64_t begin, uint64_t bytes) {
    if (bytes != 0) add({{begin, begin + bytes}}, 0);
  }
  // Adds the bytes of a block that `mask` has bits for.
  void add_block(uint64_t address, uint32_t mask) {
    const auto before = static_cast<uint64_t>(std::countr_zero(mask));
    const auto after = static_cast<uint64_t>(std::countl_zero(mask));
    add({{address + before, address + kBlockBytes - after},
         std::rotl(mask, static_cast<int>(address % kBlockBytes))},
        before + after);
  }

  const std::vector<Piece>& pieces() const { return pieces_; }
  const Span& hull() const { return hull_; }

  bool meets(const Footprint& other) const {
    if (!hull_.meets(other.hull_)) return false;
    for (const Piece& mine : pieces_) {
      for (const Piece& theirs : other.pieces_) {
        if (!mine.meets(theirs)) continue;
        const Piece both{{std::max(mine.begin, theirs.begin), std::min(mine.end, theirs.end)},
                         mine.mask & theirs.mask};
        for (uint64_t block = both.first_block(); block < both.end_block(); ++block) {
          if (both.bytes_in(block) != 0) return true;
        }
      }
    }
    return false;
  }

 private:
  // The mask leaves a `gap` between one block's last byte and the next one's first.
  void add(const Piece& piece, uint64_t gap) {
    hull_ = {pieces_.empty() ? piece.begin : std::min(hull_.begin, piece.begin),
             std::max(hull_.end, piece.end)};
    if (!pieces_.empty()) {
      Piece& last = pieces_.back();
      if (piece.mask == last.mask && piece.begin >= last.begin && piece.begin <= last.end + gap) {
        last.end = std::max(last.end, piece.end);
        return;
      }
    }
    pieces_.push_back(piece);
  }

  std::vector<Piece> pieces_;
  Span hull_;
};

// Undefined memory holds this, which is a NaN as a half, a bfloat16 and a float. A store through a
// raw pointer is invisible to the model, and is recognised by having replaced it.
inline constexpr std::array<uint8_t, 4> kPoison = {0xC3, 0xFF, 0xA5, 0xFF};

inline uint8_t poison_at(const uint8_t* address) {
  return kPoison[reinterpret_cast<uintptr_t>(address) % 4];
}

inline void poison(uint8_t* to, size_t bytes) {
  for (size_t i = 0; i < std::min<size_t>(bytes, 4); ++i) to[i] = poison_at(to + i);
  replicate(to, 4, bytes);
}

inline bool is_poison(const uint8_t* from, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) {
    if (from[i] != poison_at(from + i)) return false;
  }
  return true;
}

// Uninitialised memory, aligned as the device's allocations are.
class AlignedBytes {
 public:
  static constexpr size_t kAlignment = 512;

  explicit AlignedBytes(size_t bytes)
      : data_(static_cast<uint8_t*>(::operator new(bytes, std::align_val_t{kAlignment}))) {}
  uint8_t* get() const { return data_.get(); }

 private:
  struct Free {
    void operator()(uint8_t* data) const { ::operator delete(data, std::align_val_t{kAlignment}); }
  };
  std::unique_ptr<uint8_t, Free> data_;
};

}  // namespace tallymark::ascend_model::detail
