// Strings of any library, as places in its memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace tallymark {

// A string is units of 1, 2 or 4 bytes, whose values order it. Two strings of one source are equal
// if their extents and bytes are.
struct Text {
  // How many bytes a reader may load at once from a "padded" string, however short it is. One
  // with units of four bytes has as many units after its end.
  static constexpr std::size_t kPaddedBytes = 16;
  static constexpr std::array<std::byte, kPaddedBytes> kNothing{};
  static constexpr std::uint64_t kMissing = 3;

  const std::byte* data;
  std::uint64_t extent;  // The bytes, above two bits for the logarithm of a unit's; or kMissing.

  static Text of(const void* data, std::size_t bytes, unsigned unit_shift = 0) {
    return {static_cast<const std::byte*>(data), bytes << 2 | unit_shift};
  }
  static Text missing() { return {kNothing.data(), kMissing}; }

  bool is_missing() const { return extent == kMissing; }
  std::size_t bytes() const { return extent >> 2; }
  unsigned unit_shift() const { return extent & 3; }
  std::size_t units() const { return bytes() >> unit_shift(); }

  std::uint32_t unit(std::size_t i) const {
    const auto load = [&](auto value) -> std::uint32_t {
      std::memcpy(&value, data + i * sizeof value, sizeof value);
      return value;
    };
    if (unit_shift() == 0) return load(std::uint8_t{});
    return unit_shift() == 1 ? load(std::uint16_t{}) : load(std::uint32_t{});
  }
};

enum class Encoding : std::uint8_t { kBytes, kUtf8, kCodePoints };

class StringSource {
 public:
  explicit StringSource(std::size_t size) : size_(size) {}
  StringSource(const StringSource&) = delete;
  virtual ~StringSource() = default;

  std::size_t size() const { return size_; }

  // From 1 to 512 strings, on any thread. Returns whether all are padded, or throws if the source
  // is malformed.
  virtual bool read(std::size_t begin, std::size_t count, Text* texts) const = 0;

  // A position past the end, which only changing input can cause, reads the last.
  Text at(std::size_t position) const {
    Text text{};
    read(position < size_ ? position : size_ - 1, 1, &text);
    return text;
  }

  // Of what has been read.
  virtual Encoding encoding() const = 0;

  // Whether a missing string is a NaN, which `equal_nan` can keep apart from the others.
  virtual bool missing_is_nan() const { return false; }

  // The caller holds this lock for as long as any thread reads or uses a Text.
  virtual void lock() const {}
  virtual void unlock() const {}

 private:
  std::size_t size_;
};

}  // namespace tallymark
