#include "cpu/ops/bincount/result.h"

#include <algorithm>
#include <new>

#include "core/errors.h"
#include "cpu/keys/sort_keys.h"
#include "cpu/read/gather.h"
#include "cpu/read/sample.h"
#include "cpu/runtime/fresh.h"
#include "cpu/runtime/memory.h"

namespace tallymark::cpu::bincount {
namespace {

constexpr std::size_t kPage = 4096;

// Smaller blocks come from memory that the allocator has used before, and that is resident anyway.
constexpr std::size_t kMinLazyBytes = std::size_t{1} << 20;

// A small page's fault costs four times its share of a huge page's.
constexpr std::size_t kHugePageGain = 4;

// Enough that one odd slab does not decide.
constexpr std::size_t kSampledSlabs = 5;

bool writes_straight_to(const Layout& out, const Source& source) {
  const auto overlaps = [&](const Layout& input) { return may_overlap(out, input); };
  return out.is_plain() && !overlaps(*source.x) &&
         (source.weights == nullptr || !overlaps(*source.weights)) &&
         (source.joint == nullptr || std::ranges::none_of(source.joint->arrays, overlaps));
}

}  // namespace

Result::Result(const BincountCall& call, const Source& source, std::size_t bins)
    : call_(call),
      source_(source),
      bins_(bins),
      array_{{}, call.dtype, call.result_shape(bins)},
      output_{nullptr, 1, format_of(call.dtype).width} {
  if (std::ranges::count(array_.shape, 0) > 0) output_.cells = 0;
  for (const std::int64_t size : array_.shape) {
    if (__builtin_mul_overflow(output_.cells, size, &output_.cells) ||
        output_.cells > SIZE_MAX / 8) {
      refuse_size();
    }
  }
  if (call.out && writes_straight_to(*call.out, source)) {
    output_.data = const_cast<std::byte*>(call.out->data);
  } else {
    allocate();
  }
}

void Result::refuse_size() const {
  refuse<ResultTooLarge>(call_.name, "not enough memory for a result of ", counted(bins_, "bin"),
                         ", in the shape ", tuple_text(array_.shape));
}

void Result::allocate() {
  const std::size_t bytes = output_.cells * output_.cell_bytes;
  const bool dense = bytes < kMinLazyBytes || fills_most_pages();
  try {
    auto [memory, zeroed] =
        dense ? kept_or_fresh(bytes) : MaybeZeros{lazy_zeros(bytes, false), true};
    array_.data = std::move(memory);
    output_.zeroed = zeroed;
  } catch (const std::bad_alloc&) {
    refuse_size();
  }
  output_.data = array_.data.data();
}

// Each slab is judged alone, since all together may cover bins of which each uses few.
bool Result::fills_most_pages() const {
  const std::size_t cells_per_page = kPage / output_.cell_bytes;
  if (call_.x.size * kHugePageGain < output_.cells / cells_per_page) return false;
  const std::size_t inner = call_.inner_size();
  const std::size_t pages = bins_ * inner / cells_per_page;
  if (pages <= kHugePageGain) return true;

  const std::size_t slabs = output_.cells / (bins_ * inner);
  const std::size_t slab_size = call_.x.size / slabs;
  const std::size_t count =
      std::min({slab_size, pages, std::clamp<std::size_t>(slab_size / 64, 512, 16384)});
  const Buffer<std::size_t> chosen = sample_positions(slabs, std::min(slabs, kSampledSlabs), 0);
  std::size_t touched = 0;
  for (const std::size_t slab : chosen) {
    Buffer<std::size_t> positions = sample_positions(slab_size, count, slab);
    for (std::size_t& position : positions) position += slab * slab_size;
    Buffer<std::uint64_t> sample = source_.values_at(positions);
    for (std::size_t i = 0; i < count; ++i) {
      sample[i] = (std::min(sample[i], bins_) * inner + (inner > 1 ? positions[i] % inner : 0)) /
                  cells_per_page;
    }
    sort_keys(sample.data(), count);
    touched += std::min({count_repeats<std::uint64_t>(sample).estimate(), slab_size, pages});
  }
  return touched * kHugePageGain >= pages * chosen.size();
}

Array Result::finish(std::optional<std::size_t> overflowed) {
  if (overflowed) call_.refuse_total(*overflowed, bins_);
  if (call_.out && !array_.data.empty()) {
    scatter(array_.data.data(), *call_.out);
    array_.data = {};
  }
  return std::move(array_);
}

}  // namespace tallymark::cpu::bincount
