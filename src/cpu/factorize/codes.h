// Each element's class, in as few bytes as the number of classes allows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/layout.h"
#include "tallymark/buffer.h"

namespace tallymark::cpu {

// Unsigned integers of 1, 2, 4 or 8 bytes.
struct CodeSpan {
  std::byte* data = nullptr;
  std::size_t width = 1;

  // Calls visitor(pointer of their type).
  template <class Visitor>
  void visit(const Visitor& visitor) const {
    visit_width(width, [&]<class Code>(Code) { visitor(reinterpret_cast<Code*>(data)); });
  }

  void set(std::size_t position, std::size_t code) const {
    visit([&]<class Code>(Code* codes) { codes[position] = static_cast<Code>(code); });
  }

  // From `position` on, each label once or, with `starts`, from starts[i] to starts[i + 1].
  void write(std::size_t position, std::span<const std::uint32_t> labels,
             const std::uint32_t* starts) const;

  // Writes ranks[code], or without ranks the code, to the same places of `to`, which may be this.
  void copy(std::size_t begin, std::size_t end, std::span<const std::int64_t> ranks,
            CodeSpan to) const;
  void copy_all(std::size_t size, std::span<const std::int64_t> ranks, CodeSpan to,
                std::size_t threads) const;
};

class Codes {
 public:
  static std::size_t width_for(std::size_t classes);

  Codes() = default;
  Codes(std::size_t size, std::size_t width) : bytes_(size * width), width_(width) {}

  std::size_t size() const { return bytes_.size() / width_; }
  CodeSpan span() { return {bytes_.data(), width_}; }
  Layout layout() const { return plain_layout(bytes_.data(), {Kind::kUnsigned, width_}, size()); }
  Buffer<std::byte> release() { return std::move(bytes_); }

  // Replaces each with ranks[code], if there are ranks, in the width for that many classes.
  void recode(std::span<const std::int64_t> ranks, std::size_t classes, std::size_t threads);

 private:
  Buffer<std::byte> bytes_;
  std::size_t width_ = 1;
};

// A copy of unsigned integers in another width.
Codes codes_in_width(const Layout& plain, std::size_t width, std::size_t threads);

struct Classes {
  Buffer<std::int64_t> index;  // Each one's first position.
  Codes codes;

  std::size_t size() const { return index.size(); }

  // Moves class i to places[i].
  void move_to(std::span<const std::int64_t> places, std::size_t threads);
  void order_by_first_appearance(std::size_t threads);
};

}  // namespace tallymark::cpu
