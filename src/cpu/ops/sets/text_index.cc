// A text's key is mostly a hash, so what it finds is then compared. The index takes new secrets
// until its own texts have a key each, which the first nearly always give.
#include <algorithm>
#include <atomic>
#include <memory>
#include <span>
#include <utility>

#include "cpu/factorize/strings/keys.h"
#include "cpu/ops/sets/index.h"
#include "cpu/ops/sets/marked_set.h"
#include "cpu/ops/sets/texts.h"
#include "cpu/runtime/blocks.h"

namespace tallymark::cpu::sets {
namespace {

void mark_missing_as_foreign(std::span<const Text> texts, Marks& marks) {
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (texts[i].is_missing()) marks.edit()[i] = kForeign;
  }
}

class TextIndex : public GeneralIndex {
 public:
  explicit TextIndex(const Build& build)
      : comparison_(build.comparison),
        store_(std::make_shared<TextStore>(build.entries, comparison_, build.threads)),
        keeps_missing_(build.entries.are_single() &&
                       comparison_.equates_missing(build.entries.columns[0])) {
    Build with_positions = build;
    with_positions.use.needs_positions = true;
    const auto read = [&](std::size_t begin, std::size_t count, std::uint64_t* keys, Marks& marks) {
      Block<Text> texts;
      store_->read(begin, count, texts.data());
      hasher_->keys_of({texts.data(), count}, true, keys);
      if (!keeps_missing_) mark_missing_as_foreign({texts.data(), count}, marks);
    };
    std::uint64_t mask = build.hash_mask;
    do {
      hasher_ = std::make_unique<StringKeys>(*store_, std::exchange(mask, mask << 1 | 1));
      set_.reset();
      set_ = std::make_unique<MarkedSet<std::uint64_t>>(with_positions, read);
    } while (set_->has_repeats(store_->size()) && has_collisions(build));
  }

  std::unique_ptr<Finder> finder(const Entries& x) const override;
  std::size_t distinct() const override { return set_->distinct(); }
  std::shared_ptr<const TextStore> texts() const override { return store_; }

  // Returns whether a text had the key of another one.
  bool find(std::span<const Text> texts, bool padded, const Marks& marks,
            std::int64_t* positions) const {
    Block<std::uint64_t> keys;
    hasher_->keys_of(texts, padded, keys.data());
    set_->find({keys.data(), texts.size()}, marks, positions);

    // A loop for each load, so that the misses overlap.
    Block<std::uint32_t> picks;
    std::size_t count = 0;
    for (std::uint32_t i = 0; i < texts.size(); ++i) {
      picks[count] = i;
      count += static_cast<std::size_t>((keys[i] & StringKeys::kHashed) != 0) &
               static_cast<std::size_t>(positions[i] >= 0);
    }
    const TextStore& store = *store_;
    const auto position_of = [&](std::size_t i) {
      return static_cast<std::size_t>(positions[picks[i]]);
    };
    for (std::size_t i = 0; i < count; ++i) store.prefetch(position_of(i));
    Block<Text> found;
    for (std::size_t i = 0; i < count; ++i) {
      found[i] = store.text(position_of(i));
      __builtin_prefetch(found[i].data, 0, 2);
      __builtin_prefetch(found[i].data + found[i].bytes() - 1, 0, 2);
    }
    bool collided = false;
    for (std::size_t i = 0; i < count; ++i) {
      if (are_equal(texts[picks[i]], found[i])) continue;
      positions[picks[i]] = -1;
      collided = true;
    }
    return collided;
  }

 private:
  bool has_collisions(const Build& build) const {
    std::atomic<bool> collided = false;
    const auto check = [&](std::size_t begin, std::size_t count) {
      Block<Text> texts;
      Block<std::int64_t> positions;
      store_->read(begin, count, texts.data());
      if (find({texts.data(), count}, true, Marks(), positions.data())) collided = true;
    };
    for_each_streamed_block(store_->size(), cost_of(build.entries), build.threads, check);
    return collided;
  }

  Comparison comparison_;
  std::shared_ptr<const TextStore> store_;
  bool keeps_missing_;
  std::unique_ptr<StringKeys> hasher_;
  std::unique_ptr<MarkedSet<std::uint64_t>> set_;
};

class TextFinder : public Finder {
 public:
  TextFinder(const TextIndex& index, const Entries& x, const Comparison& comparison)
      : index_(index),
        reader_(text_reader(x, comparison)),
        has_nans_(x.are_single() && !comparison.equates_missing(x.columns[0])) {}

  void find(std::size_t begin, std::size_t count, std::int64_t* positions) override {
    Block<Text> texts;
    for (std::size_t done = 0; done < count;) {
      const auto [size, padded] = reader_->read(begin + done, count - done, texts.data());
      Marks marks;
      if (has_nans_) mark_missing_as_foreign({texts.data(), size}, marks);
      index_.find({texts.data(), size}, padded, marks, positions + done);
      done += size;
    }
  }

 private:
  const TextIndex& index_;
  std::unique_ptr<TextReader> reader_;
  bool has_nans_;
};

std::unique_ptr<Finder> TextIndex::finder(const Entries& x) const {
  return std::make_unique<TextFinder>(*this, x, comparison_);
}

}  // namespace

std::unique_ptr<GeneralIndex> index_of_texts(const Build& build) {
  return std::make_unique<TextIndex>(build);
}

}  // namespace tallymark::cpu::sets
