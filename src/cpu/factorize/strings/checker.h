// Finds the strings that a hash has put in a class with others that differ.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "cpu/factorize/schedules.h"
#include "cpu/factorize/strings/keys.h"
#include "cpu/factorize/strings/witnesses.h"

namespace tallymark::cpu {

// The hash schedule has the strings compared as it reads them. After any other, or where that took
// too much memory, they are read again.
class StringChecker : public Checker<std::uint64_t> {
 public:
  StringChecker(const StringSource& strings, const StringKeys& keys, std::size_t threads)
      : strings_(strings), keys_(keys), threads_(threads) {}

  const KeyReader<std::uint64_t>& input_for(std::size_t worker) override;
  void reserve(const HashPlan& plan, std::size_t set, std::size_t ids) override;
  void check(std::size_t worker, std::size_t set, const std::uint32_t* ids,
             std::size_t bound) override;
  void merge(std::size_t set, std::span<const std::int64_t> ranks, std::size_t classes) override;

  // The positions of the strings that differ from the first of their class, ascending.
  std::vector<std::size_t> find_strays(const Classes& classes);

 private:
  // One thread's keys, and the block that they were last made from.
  struct Reader : KeySource<std::uint64_t> {
    explicit Reader(const StringChecker& of) : owner(of), input(*this, of.strings_.size()) {}

    void read(std::size_t begin, std::size_t count, std::uint64_t* keys) const override {
      block.read(owner.strings_, begin, count);
      owner.keys_.make(block, keys);
    }
    void gather(std::span<const std::size_t> positions, std::uint64_t* keys) const override {
      owner.keys_.gather(positions, keys);
    }

    const StringChecker& owner;
    const KeyReader<std::uint64_t> input;
    mutable TextBlock block;
  };

  Reader& reader_of(std::size_t worker);
  std::size_t room_for_witnesses(std::size_t classes) const;
  std::size_t room_for_set(std::size_t ids) const;
  bool all_agree(const Classes& classes);
  void list_strays(const Classes& classes, std::size_t begin, std::size_t size,
                   std::vector<std::size_t>& strays) const;

  const StringSource& strings_;
  const StringKeys& keys_;
  std::size_t threads_;
  std::vector<std::unique_ptr<Reader>> readers_{threads_};

  std::once_flag sized_;
  HashPlan plan_{};
  std::size_t entry_bytes_ = 0;
  std::vector<std::unique_ptr<Witnesses>> sets_{threads_};
  Buffer<Text> by_class_;  // The first witness that a merge met, or null.
  bool merged_ = false;
  std::atomic<bool> in_doubt_ = false;
};

}  // namespace tallymark::cpu
