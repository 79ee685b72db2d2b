#include "interop/strings.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "cpu/read/kernels/trim.h"

namespace tallymark {
namespace {

class Joined : public StringSource {
 public:
  Joined(std::vector<Strings> parts, std::vector<std::size_t> starts, std::size_t size)
      : StringSource(size), parts_(std::move(parts)), starts_(std::move(starts)) {}

  bool read(std::size_t begin, std::size_t count, Text* texts) const override {
    auto part =
        static_cast<std::size_t>(std::ranges::upper_bound(starts_, begin) - starts_.begin()) - 1;
    bool padded = true;
    for (std::size_t done = 0; done < count; ++part) {
      const std::size_t first = begin + done - starts_[part];
      const std::size_t size = std::min(count - done, parts_[part]->size() - first);
      if (size > 0) padded &= parts_[part]->read(first, size, texts + done);
      done += size;
    }
    return padded;
  }

  Encoding encoding() const override {
    return parts_.empty() ? Encoding::kUtf8 : parts_[0]->encoding();
  }

 private:
  std::vector<Strings> parts_;
  std::vector<std::size_t> starts_;
};

class FixedCells : public StringsInCells {
 public:
  explicit FixedCells(FixedWidth form) : StringsInCells(form.cells), form_(std::move(form)) {}

  const FixedWidth& form() const { return form_; }
  Encoding encoding() const override { return form_.encoding; }

  bool load(std::span<Text> texts) const override {
    const Text cell =
        Text::of(nullptr, form_.width, form_.encoding == Encoding::kCodePoints ? 2 : 0);
    const bool padded = room_after(texts) >= cpu::TrimKernels::kOverread;
    if (form_.trims && form_.width > 0) {
      cpu::TrimKernels::get().trim(texts, cell, padded);
    } else {
      for (Text& text : texts) text.extent = cell.extent;
    }
    return padded;
  }

 private:
  FixedWidth form_;
};

template <class String>
class Standard : public StringSource {
 public:
  explicit Standard(std::span<const String> strings)
      : StringSource(strings.size()), strings_(strings) {}

  bool read(std::size_t begin, std::size_t count, Text* texts) const override {
    std::ranges::transform(strings_.subspan(begin, count), texts, [](std::string_view string) {
      return Text::of(string.empty() ? "" : string.data(), string.size());
    });
    return false;
  }

  Encoding encoding() const override { return Encoding::kBytes; }

 private:
  std::span<const String> strings_;
};

}  // namespace

StringsInCells::StringsInCells(Layout cells) : StringSource(cells.size), cells_(std::move(cells)) {
  const auto reach = [](Axis axis) {
    return std::max<std::ptrdiff_t>(axis.stride, 0) * static_cast<std::ptrdiff_t>(axis.size - 1);
  };
  last_cell_ = cells_.data + (size() > 0 ? reach(cells_.inner) : 0);
  for (const Axis axis : cells_.outer) last_cell_ += reach(axis);
}

std::size_t StringsInCells::room_after(std::span<const Text> cells) const {
  const std::byte* highest = cells_.outer.empty() ? std::max(cells.front().data, cells.back().data)
                                                  : std::ranges::max(cells, {}, &Text::data).data;
  return static_cast<std::size_t>(last_cell_ - highest);
}

bool StringsInCells::read(std::size_t begin, std::size_t count, Text* texts) const {
  const Axis inner = cells_.inner;
  for (std::size_t done = 0; done < count;) {
    const std::byte* row = cells_.data;
    std::size_t within = begin + done;
    std::size_t rest = 0;
    if (!cells_.outer.empty()) rest = std::exchange(within, within % inner.size) / inner.size;
    for (const Axis axis : cells_.outer)
      row += static_cast<std::ptrdiff_t>(std::exchange(rest, rest / axis.size) % axis.size) *
             axis.stride;
    std::ptrdiff_t offset = static_cast<std::ptrdiff_t>(within) * inner.stride;
    for (const std::size_t end = std::min(count, done + inner.size - within); done < end; ++done)
      texts[done].data = row + std::exchange(offset, offset + inner.stride);
  }
  return load({texts, count});
}

Column column_of(Strings strings, std::vector<std::int64_t> shape, std::string_view subject) {
  auto list = std::make_shared<ChunkList>(ChunkList{std::string(subject)});
  list->strings = std::move(strings);
  return {DType::kString, std::move(shape), std::move(list)};
}

Strings joined_strings(std::vector<Strings> parts) {
  if (parts.size() == 1) return parts[0];
  std::vector<std::size_t> starts;
  starts.reserve(parts.size());
  std::size_t size = 0;
  for (const Strings& part : parts) starts.push_back(std::exchange(size, size + part->size()));
  return std::make_shared<Joined>(std::move(parts), std::move(starts), size);
}

Strings fixed_width_strings(FixedWidth form) {
  return std::make_shared<FixedCells>(std::move(form));
}

const FixedWidth* fixed_width_of(const StringSource* strings) {
  const auto* cells = dynamic_cast<const FixedCells*>(strings);
  return cells == nullptr ? nullptr : &cells->form();
}

Column Column::strings(std::span<const std::string_view> strings) {
  return column_of(std::make_shared<Standard<std::string_view>>(strings), {std::ssize(strings)},
                   kSubject);
}

Column Column::strings(std::span<const std::string> strings) {
  return column_of(std::make_shared<Standard<std::string>>(strings), {std::ssize(strings)},
                   kSubject);
}

}  // namespace tallymark
