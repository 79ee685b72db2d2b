// The memory that operators return.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <type_traits>
#include <utility>

#include "tallymark/export.h"

namespace tallymark {
namespace detail {

// std::realloc that asks for huge pages on large blocks, and throws std::bad_alloc.
TALLYMARK_EXPORT void* reallocate(void* block, std::size_t count, std::size_t element_size);

}  // namespace detail

// An owning, move-only, contiguous range. Unlike std::vector it does not initialise its elements,
// and it shrinks in place.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  Buffer() = default;
  explicit Buffer(std::size_t size) { resize(size); }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    size_ = std::exchange(other.size_, 0);
    data_ = std::move(other.data_);
    return *this;
  }

  // Takes over the bytes of a buffer of another type.
  template <class Other>
  explicit Buffer(Buffer<Other>&& other) noexcept
      : size_(other.size() * sizeof(Other) / sizeof(T)),
        data_(reinterpret_cast<T*>(other.release())) {}

  // Takes over `size` elements that came from std::malloc or std::calloc.
  static Buffer adopt(T* data, std::size_t size) noexcept {
    Buffer buffer;
    buffer.data_.reset(data);
    buffer.size_ = size;
    return buffer;
  }

  // Keeps the elements that fit; new ones are uninitialised.
  void resize(std::size_t size) {
    if (size == size_) return;
    void* resized = detail::reallocate(data(), size, sizeof(T));
    release();
    data_.reset(static_cast<T*>(resized));
    size_ = size;
  }

  // Gives up the memory, which the caller frees with std::free.
  T* release() noexcept {
    size_ = 0;
    return data_.release();
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }
  T& operator[](std::size_t i) { return data()[i]; }
  const T& operator[](std::size_t i) const { return data()[i]; }

 private:
  struct Free {
    void operator()(T* block) const { std::free(block); }
  };

  std::size_t size_ = 0;
  std::unique_ptr<T, Free> data_;
};

}  // namespace tallymark
