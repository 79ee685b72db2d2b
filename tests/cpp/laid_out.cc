#include "laid_out.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>

#include "core/dims.h"

namespace tallymark::test {
namespace {

// Permutes, reverses, spaces out and broadcasts axes at random. Returns the bytes that it spans.
std::int64_t choose_strides(MutableArrayView& view, std::int64_t width, bool dense,
                            Random& random) {
  std::vector<std::size_t> axes(view.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::shuffle(axes, random);
  view.strides.resize(axes.size());
  std::int64_t extent = width;
  for (const std::size_t axis : axes) {
    if (!dense && random() % 8 == 0) continue;
    if (!dense && random() % 3 == 0)
      extent += (random() % 2 == 0 ? width : 1) * static_cast<std::int64_t>(random() % 9);
    view.strides[axis] = !dense && random() % 3 == 0 ? -extent : extent;
    extent *= view.shape[axis];
  }
  return extent;
}

// Each element's distance in bytes from the first, in C order.
std::vector<std::int64_t> offsets_of(const MutableArrayView& view) {
  std::vector<std::int64_t> offsets{0};
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < view.shape[axis]; ++i) {
        longer.push_back(offset + i * view.strides[axis]);
      }
    }
    offsets = longer;
  }
  return offsets;
}

const auto kPage = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));

}  // namespace

LaidOut::LaidOut(const Input& input, std::vector<std::int64_t> shape, bool dense, Random& random)
    : view{nullptr, input.dtype, std::move(shape), {}, !dense && random() % 4 == 0},
      width_(input.width()) {
  const auto extent = choose_strides(view, static_cast<std::int64_t>(width_), dense, random);
  offsets_ = offsets_of(view);
  const std::size_t lead = !dense && random() % 3 == 0 ? 1 : 0;
  memory.resize(static_cast<std::size_t>(extent) + lead);
  view.data = memory.data() + lead - std::ranges::min(offsets_);
  for (std::size_t i = 0; i < offsets_.size(); ++i) set(i, input.bits[i]);
}

ArrayView LaidOut::read_only() const { return tallymark::read_only(view); }

void LaidOut::set(std::size_t position, std::uint64_t bits) {
  std::byte* element = static_cast<std::byte*>(view.data) + offsets_[position];
  std::memcpy(element, &bits, width_);
  if (view.byte_swapped) std::reverse(element, element + width_);
}

Input LaidOut::elements() const { return elements_of(view); }

Input elements_of(const MutableArrayView& view) {
  Input input{view.dtype, {}};
  const std::size_t width = input.width();
  for (const std::int64_t offset : offsets_of(view)) {
    auto* bytes = reinterpret_cast<std::byte*>(&input.bits.emplace_back());
    std::memcpy(bytes, static_cast<const std::byte*>(view.data) + offset, width);
    if (view.byte_swapped) std::reverse(bytes, bytes + width);
  }
  return input;
}

Input elements_of(Array array) {
  MutableArrayView view{array.data.data(), array.dtype, array.shape, array.strides};
  if (view.strides.empty()) {
    for (const Dim& dim : dims_of(read_only(view))) view.strides.push_back(dim.stride);
  }
  return elements_of(view);
}

GuardedPage::GuardedPage()
    : mapping_(mmap(nullptr, 3 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (mapping_ == MAP_FAILED || mprotect(bytes().data(), kPage, PROT_READ | PROT_WRITE) != 0)
    throw std::bad_alloc();
}

GuardedPage::~GuardedPage() { munmap(mapping_, 3 * kPage); }

std::span<std::byte> GuardedPage::bytes() const {
  return {static_cast<std::byte*>(mapping_) + kPage, kPage};
}

}  // namespace tallymark::test
