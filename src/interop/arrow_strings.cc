// Arrow's strings and binaries. Each place is checked as it is read.
#include <algorithm>
#include <charconv>
#include <cstring>
#include <string>
#include <utility>

#include "core/errors.h"
#include "cpu/read/block.h"
#include "interop/strings.h"

namespace tallymark::arrow {
namespace {

template <class T>
T load(const void* array, std::size_t i) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(array) + i * sizeof value, sizeof value);
  return value;
}

struct Entries {
  const Data& data;
  std::size_t offset;
  std::size_t size;
  Bits present;
  Encoding encoding;
  std::string subject;

  void require(bool holds, std::string_view fault) const {
    if (!holds) fail(subject, " is a malformed Arrow array: ", fault);
  }
};

// The interface does not tell a buffer's size, so the last offset stands for it.
template <class Offset>
class ByOffsets : public StringSource {
 public:
  explicit ByOffsets(Entries entries) : StringSource(entries.size), entries_(std::move(entries)) {
    const Data& data = entries_.data;
    entries_.require(data.buffer_count == 3 && data.buffers[1] != nullptr, "it has no offsets");
    offsets_ = data.buffers[1];
    end_ = load<Offset>(offsets_, static_cast<std::size_t>(data.offset + data.length));
    if (data.buffers[2] != nullptr) bytes_ = static_cast<const std::byte*>(data.buffers[2]);
    entries_.require(data.buffers[2] != nullptr || end_ == 0, "it has no text");
  }

  bool read(std::size_t begin, std::size_t count, Text* texts) const override {
    const std::byte* offsets =
        static_cast<const std::byte*>(offsets_) + (entries_.offset + begin) * sizeof(Offset);
    const auto bytes = reinterpret_cast<std::uintptr_t>(bytes_);
    // A copy cannot change between its check and its use, and the loop over it works in vectors.
    std::array<Offset, cpu::kBlockSize + 1> places;
    std::memcpy(places.data(), offsets, 2 * sizeof(Offset));
    if (count > 1) std::memcpy(places.data(), offsets, (count + 1) * sizeof(Offset));
    using Unsigned = std::make_unsigned_t<Offset>;
    auto signs = static_cast<Unsigned>(places[0]);
    for (std::size_t i = 0; i < count; ++i) {
      const auto start = static_cast<Unsigned>(places[i]);
      const auto end = static_cast<Unsigned>(places[i + 1]);
      texts[i] = Text::of(std::bit_cast<const void*>(bytes + start), end - start);
      signs |= end | (end - start);
    }
    const Offset start = places[count];
    entries_.require(static_cast<Offset>(signs) >= 0 && start <= end_,
                     "an offset is negative, or above a later one");
    for (std::size_t i = 0; entries_.present && i < count; ++i)
      texts[i].extent = entries_.present[begin + i] ? texts[i].extent : Text::kMissing;
    return std::cmp_less_equal(Text::kPaddedBytes, end_ - start);
  }

  Encoding encoding() const override { return entries_.encoding; }

 private:
  Entries entries_;
  const void* offsets_;
  const std::byte* bytes_ = Text::kNothing.data();
  Offset end_;
};

// The buffers are the bitmap, the views, any number with text, and the sizes of those.
class ByViews : public StringSource {
 public:
  explicit ByViews(Entries entries) : StringSource(entries.size), entries_(std::move(entries)) {
    const Data& data = entries_.data;
    entries_.require(data.buffer_count >= 3 && data.buffers[1] != nullptr, "it has no views");
    views_ = static_cast<const std::byte*>(data.buffers[1]) + entries_.offset * sizeof(View);
    const void* sizes = data.buffers[data.buffer_count - 1];
    for (std::size_t i = 0; std::cmp_less(i + 3, data.buffer_count); ++i) {
      entries_.require(sizes != nullptr, "its buffers have no sizes");
      const auto* text = static_cast<const std::byte*>(data.buffers[2 + i]);
      buffers_.push_back({text, text == nullptr ? 0 : load<std::int64_t>(sizes, i)});
    }
  }

  bool read(std::size_t begin, std::size_t count, Text* texts) const override {
    bool padded = begin + count + Text::kPaddedBytes / sizeof(View) < size();
    const Bits present = entries_.present;
    for (std::size_t i = 0; i < count; ++i) {
      const std::byte* place = views_ + (begin + i) * sizeof(View);
      const auto size = load<std::uint32_t>(place, 0);
      texts[i] = Text::of(place + sizeof size, size);
      if (present && !present[begin + i]) {
        texts[i] = Text::missing();
      } else if (size > sizeof(View) - sizeof size) {
        const auto view = load<View>(place, 0);
        const std::int64_t end = std::int64_t{view.offset} + size;
        entries_.require(view.buffer < buffers_.size() && end <= buffers_[view.buffer].size,
                         "a view is outside its buffers");
        texts[i].data = buffers_[view.buffer].text + view.offset;
        padded &= std::cmp_less_equal(view.offset + Text::kPaddedBytes, buffers_[view.buffer].size);
      }
    }
    return padded;
  }

  Encoding encoding() const override { return entries_.encoding; }

 private:
  // A string that fits follows its size in place of the other fields.
  struct View {
    std::uint32_t size;
    std::uint32_t prefix;
    std::uint32_t buffer;
    std::uint32_t offset;
  };

  struct TextBuffer {
    const std::byte* text;
    std::int64_t size;
  };

  Entries entries_;
  const std::byte* views_;
  std::vector<TextBuffer> buffers_;
};

class ByWidth : public StringSource {
 public:
  ByWidth(Entries entries, std::string_view digits)
      : StringSource(entries.size), entries_(std::move(entries)) {
    std::from_chars(digits.begin(), digits.end(), width_);
    const Data& data = entries_.data;
    entries_.require(data.buffer_count == 2 && (data.buffers[1] != nullptr || width_ == 0),
                     "it has no values");
    if (width_ > 0)
      bytes_ = static_cast<const std::byte*>(data.buffers[1]) + entries_.offset * width_;
  }

  bool read(std::size_t begin, std::size_t count, Text* texts) const override {
    for (std::size_t i = begin; i < begin + count; ++i)
      *texts++ = entries_.present && !entries_.present[i] ? Text::missing()
                                                          : Text::of(bytes_ + i * width_, width_);
    return (size() - begin - count) * width_ >= Text::kPaddedBytes;
  }

  Encoding encoding() const override { return Encoding::kBytes; }

 private:
  Entries entries_;
  std::size_t width_ = 0;
  const std::byte* bytes_ = Text::kNothing.data();
};

}  // namespace

bool is_string_format(std::string_view format) {
  return format == "u" || format == "U" || format == "vu" || format == "z" || format == "Z" ||
         format == "vz" || format.starts_with("w:");
}

Strings strings_in(std::string_view format, const Data& data, std::size_t offset, std::size_t size,
                   Bits present, std::string_view subject) {
  const bool is_text = format.back() == 'u' || format.back() == 'U';
  Entries entries{data,
                  offset,
                  size,
                  present,
                  is_text ? Encoding::kUtf8 : Encoding::kBytes,
                  std::string(subject)};
  if (format.starts_with("w:"))
    return std::make_shared<ByWidth>(std::move(entries), format.substr(2));
  if (format.starts_with('v')) return std::make_shared<ByViews>(std::move(entries));
  if (format == "u" || format == "z")
    return std::make_shared<ByOffsets<std::int32_t>>(std::move(entries));
  return std::make_shared<ByOffsets<std::int64_t>>(std::move(entries));
}

}  // namespace tallymark::arrow
