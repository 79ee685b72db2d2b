// Strings are classed by their keys. Where those are hashes, any that differ from the first of
// their class are solved again.
#include <algorithm>
#include <array>
#include <mutex>
#include <utility>
#include <vector>

#include "cpu/factorize/factorize.h"
#include "cpu/factorize/strings/keys.h"
#include "cpu/factorize/strings/schedules.h"
#include "cpu/runtime/blocks.h"

namespace tallymark::cpu {
namespace {

// Reading or comparing a string takes as long as streaming this many bytes.
constexpr std::size_t kStringBytes = 64;

class Selection : public StringSource {
 public:
  Selection(const StringSource& all, std::span<const std::size_t> positions)
      : StringSource(positions.size()), all_(all), positions_(positions) {}

  bool read(std::size_t begin, std::size_t count, Text* texts) const override {
    for (std::size_t i = 0; i < count; ++i) texts[i] = all_.at(positions_[begin + i]);
    return false;
  }

  Encoding encoding() const override { return all_.encoding(); }

 private:
  const StringSource& all_;
  std::span<const std::size_t> positions_;
};

class KeySchedule {
 public:
  KeySchedule(const StringSource& strings, std::size_t threads, std::uint64_t hash_mask)
      : strings_(strings), threads_(threads), hash_mask_(hash_mask) {}

  Classes run(ClassOrder order) {
    // Short strings' keys ascend as they do, but sorting hashes would gain nothing.
    const bool sorts_keys = order == ClassOrder::kAscending && !seems_hashed();
    classes_ = sorts_keys ? classes_of(input_, true, threads_) : classes_by_appearance();
    if (const std::vector<std::size_t> strays = find_strays(); !strays.empty()) {
      add_classes_for(strays);
      if (order == ClassOrder::kFirstAppearance) classes_.order_by_first_appearance(threads_);
    }
    if (order == ClassOrder::kAscending && (keys_.met_hashes() || !sorts_keys))
      sort_classes(strings_, classes_, threads_);
    return std::move(classes_);
  }

 private:
  bool seems_hashed() const {
    std::array<std::uint64_t, 16> keys{};
    keys_.read(0, std::min(keys.size(), strings_.size()), keys.data());
    return keys_.met_hashes();
  }

  // Partitioning reads each key twice, and these are dear to make.
  Classes classes_by_appearance() const {
    Buffer<std::uint64_t> keys(strings_.size());
    for_each_streamed_chunk(keys.size(), kStringBytes, threads_, [&](auto begin, auto end) {
      input_.read(begin, end - begin, &keys[begin]);
    });
    return classes_of(KeyReader<std::uint64_t>(unsigned_layout(keys)), false, threads_);
  }

  // The positions of the strings that differ from the first of their class, ascending.
  std::vector<std::size_t> find_strays() {
    if (!keys_.met_hashes() || classes_.size() == strings_.size()) return {};
    std::vector<std::size_t> strays;
    std::mutex mutex;
    for_each_streamed_block(strings_.size(), kStringBytes, threads_, [&](auto begin, auto size) {
      for_each_stray(begin, size, [&](std::size_t position) {
        const std::scoped_lock lock(mutex);
        strays.push_back(position);
      });
    });
    std::ranges::sort(strays);
    return strays;
  }

  // A first string stays even if it is changing, so that what is left always shrinks.
  template <class Visitor>
  void for_each_stray(std::size_t begin, std::size_t size, const Visitor& visit) {
    Block<std::int64_t> firsts;
    const CodeSpan codes = classes_.codes.span();
    CodeSpan{codes.data + begin * codes.width, codes.width}.copy(
        0, size, classes_.index, {reinterpret_cast<std::byte*>(firsts.data()), sizeof firsts[0]});
    Block<std::size_t> repeats;
    std::size_t count = 0;
    for (std::size_t i = 0; i < size; ++i) {
      repeats[count] = i;
      count += std::cmp_equal(firsts[i], begin + i) ? 0 : 1;
    }
    if (count == 0) return;
    Block<Text> earlier;
    for (std::size_t i = 0; i < count; ++i) {
      earlier[i] = strings_.at(static_cast<std::size_t>(firsts[repeats[i]]));
      __builtin_prefetch(earlier[i].data, 0, 2);
      __builtin_prefetch(earlier[i].data + earlier[i].bytes() - 1, 0, 2);
    }
    Block<Text> own;
    strings_.read(begin, size, own.data());
    for (std::size_t i = 0; i < count; ++i) {
      if (!are_equal(earlier[i], own[repeats[i]])) visit(begin + repeats[i]);
    }
  }

  // Equal strings have equal keys, so no stray equals a string that stayed.
  void add_classes_for(std::span<const std::size_t> strays) {
    const Selection selection(strings_, strays);
    Classes more = KeySchedule(selection, threads_, hash_mask_).run(ClassOrder::kAny);
    const std::size_t before = classes_.size();
    classes_.index.resize(before + more.size());
    for (std::size_t code = 0; code < more.size(); ++code) {
      const std::size_t stray =
          std::min(static_cast<std::size_t>(more.index[code]), strays.size() - 1);
      classes_.index[before + code] = static_cast<std::int64_t>(strays[stray]);
    }
    classes_.codes.recode({}, classes_.size(), threads_);
    more.codes.span().visit([&](const auto* codes) {
      for (std::size_t i = 0; i < strays.size(); ++i)
        classes_.codes.span().set(strays[i], before + codes[i]);
    });
  }

  const StringSource& strings_;
  std::size_t threads_;
  std::uint64_t hash_mask_;
  StringKeys keys_{strings_, hash_mask_};
  const KeyReader<std::uint64_t> input_{keys_, strings_.size()};
  Classes classes_;
};

}  // namespace

Classes classes_by_keys(const StringSource& strings, ClassOrder order, std::size_t threads,
                        std::uint64_t hash_mask) {
  return KeySchedule(strings, threads, hash_mask).run(order);
}

}  // namespace tallymark::cpu
