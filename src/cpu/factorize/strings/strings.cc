// Strings are classed by their keys. Where those are hashes, any that differ from the first of
// their class are solved again.
#include "cpu/factorize/strings/strings.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "cpu/factorize/factorize.h"
#include "cpu/factorize/strings/checker.h"
#include "cpu/factorize/strings/keys.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// Finding a string takes as long as streaming this many bytes.
constexpr std::size_t kFindingBytes = 256;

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

class Solver {
 public:
  Solver(const StringSource& strings, std::size_t threads, std::uint64_t hash_mask)
      : strings_(strings), threads_(threads), hash_mask_(hash_mask) {}

  Classes solve(ClassOrder order) {
    // Short strings' keys ascend as they do, but sorting hashes would gain nothing.
    const bool sorts_keys = order != ClassOrder::kFirstAppearance && !seems_hashed();
    if (const std::vector<std::size_t> strays = classify(sorts_keys); !strays.empty()) {
      add_classes_for(strays);
      if (order == ClassOrder::kFirstAppearance) classes_.order_by_first_appearance(threads_);
    }
    if (order == ClassOrder::kAscending && (keys_.met_hashes() || !sorts_keys))
      classes_.move_to(rank_classes(), threads_);
    return std::move(classes_);
  }

 private:
  bool seems_hashed() const {
    std::array<std::uint64_t, 16> keys{};
    keys_.read(0, std::min(keys.size(), strings_.size()), keys.data());
    return keys_.met_hashes();
  }

  // Returns the strays.
  std::vector<std::size_t> classify(bool sorts_keys) {
    StringChecker checker(strings_, keys_, threads_);
    classes_ = classes_of<std::uint64_t>({keys_, strings_.size()}, sorts_keys, threads_, nullptr,
                                         &checker);
    return checker.find_strays(classes_);
  }

  Buffer<std::int64_t> rank_classes() const {
    Buffer<Text> texts(classes_.size());
    for_each_streamed_chunk(texts.size(), kFindingBytes, threads_, [&](auto begin, auto end) {
      for (std::size_t code = begin; code < end; ++code)
        texts[code] = strings_.at(static_cast<std::size_t>(classes_.index[code]));
    });
    return rank_strings(texts, threads_);
  }

  // Equal strings have equal keys, so no stray equals a string that stayed.
  void add_classes_for(std::span<const std::size_t> strays) {
    const Selection selection(strings_, strays);
    Classes more = Solver(selection, threads_, hash_mask_).solve(ClassOrder::kAny);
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
  Classes classes_;
};

}  // namespace

Classes classes_of(const StringSource& strings, ClassOrder order, std::size_t threads,
                   std::uint64_t hash_mask) {
  apply_isa_setting();
  const std::scoped_lock lock(strings);
  return Solver(strings, threads, hash_mask).solve(order);
}

}  // namespace tallymark::cpu
