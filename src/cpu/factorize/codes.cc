#include "cpu/factorize/codes.h"

#include <algorithm>
#include <bit>

#include "cpu/factorize/renumber.h"
#include "cpu/keys/kernels/runs.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {

void CodeSpan::write(std::size_t position, std::span<const std::uint32_t> labels,
                     const std::uint32_t* starts) const {
  if (starts != nullptr && width == sizeof(std::int64_t)) {
    return RunKernels<std::uint32_t>::get().expand_runs(
        labels.data(), starts, labels.size(), reinterpret_cast<std::int64_t*>(data) + position);
  }
  visit([=]<class Code>(Code* codes) {
    const auto narrow = [](std::uint32_t label) { return static_cast<Code>(label); };
    if (starts == nullptr) return void(std::ranges::transform(labels, codes + position, narrow));
    for (std::size_t i = 0; i < labels.size(); ++i)
      std::fill(codes + position + starts[i], codes + position + starts[i + 1], narrow(labels[i]));
  });
}

void CodeSpan::copy(std::size_t begin, std::size_t end, std::span<const std::int64_t> ranks,
                    CodeSpan to) const {
  visit([&]<class From>(const From* from) {
    to.visit([&]<class To>(To* out) {
      const auto convert = [=](const auto& code_of) {
        std::transform(from + begin, from + end, out + begin,
                       [=](From code) { return static_cast<To>(code_of(code)); });
      };
      if (ranks.empty()) return convert([](From code) { return code; });
      // The bound matters only if another thread has changed the input.
      convert([=](std::size_t code) { return ranks[std::min(code, ranks.size() - 1)]; });
    });
  });
}

void CodeSpan::copy_all(std::size_t size, std::span<const std::int64_t> ranks, CodeSpan to,
                        std::size_t threads) const {
  // A lookup takes as long as streaming two words.
  const std::size_t bytes_each = ranks.empty() ? width + to.width : 2 * sizeof ranks[0];
  for_each_streamed_chunk(size, bytes_each, threads,
                          [&](std::size_t begin, std::size_t end) { copy(begin, end, ranks, to); });
}

std::size_t Codes::width_for(std::size_t classes) {
  return std::bit_ceil(divide_up(std::bit_width(std::max<std::size_t>(classes, 1) - 1), 8));
}

void Codes::recode(std::span<const std::int64_t> ranks, std::size_t classes, std::size_t threads) {
  if (width_for(classes) == width_) return span().copy_all(size(), ranks, span(), threads);
  Codes other(size(), width_for(classes));
  span().copy_all(size(), ranks, other.span(), threads);
  *this = std::move(other);
}

Codes codes_in_width(const Layout& plain, std::size_t width, std::size_t threads) {
  Codes codes(plain.size, width);
  CodeSpan{const_cast<std::byte*>(plain.data), plain.format.width}.copy_all(plain.size, {},
                                                                            codes.span(), threads);
  return codes;
}

void Classes::move_to(std::span<const std::int64_t> places, std::size_t threads) {
  permute(index, places, threads);
  codes.recode(places, size(), threads);
}

void Classes::order_by_first_appearance(std::size_t threads) {
  if (ascends(index, threads)) return;
  Result firsts;
  firsts.index = std::move(index);
  const Buffer<std::int64_t> places = sort_by_index(firsts, true, threads);
  index = std::move(firsts.index);
  codes.recode(places, size(), threads);
}

}  // namespace tallymark::cpu
