#include "cpu/factorize/strings/checker.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// Reading or comparing a string takes as long as streaming this many bytes.
constexpr std::size_t kStringBytes = 64;

// Calls visit(begin, size, chunk, worker) for each block.
template <class Visitor>
void for_each_block(const Chunks& chunks, std::size_t threads, const Visitor& visit) {
  parallel_for(chunks.count(), threads, [&](std::size_t chunk, std::size_t worker) {
    for (std::size_t at = chunks.begin(chunk); at < chunks.end(chunk); at += kBlockSize)
      visit(at, std::min(kBlockSize, chunks.end(chunk) - at), chunk, worker);
  });
}

// The bound matters only if another thread has changed the input.
template <class Code>
void read_codes(const Classes& classes, std::size_t begin, std::size_t size, Code* codes) {
  const Layout all = classes.codes.layout();
  visit_width(all.format.width, [&]<class Stored>(Stored) {
    const auto* stored = reinterpret_cast<const Stored*>(all.data) + begin;
    const auto last = static_cast<Stored>(classes.size() - 1);
    for (std::size_t i = 0; i < size; ++i) codes[i] = static_cast<Code>(std::min(stored[i], last));
  });
}

}  // namespace

StringChecker::Reader& StringChecker::reader_of(std::size_t worker) {
  if (!readers_[worker]) readers_[worker] = std::make_unique<Reader>(*this);
  return *readers_[worker];
}

const KeyReader<std::uint64_t>& StringChecker::input_for(std::size_t worker) {
  return reader_of(worker).input;
}

// What the codes and a hash table leave of the scratch that the rows and classes are allowed.
std::size_t StringChecker::room_for_witnesses(std::size_t classes) const {
  return 10 * strings_.size() + Witnesses::kMinEntryBytes * classes;
}

std::size_t StringChecker::room_for_set(std::size_t ids) const {
  return (room_for_witnesses(ids) + plan_.threads * kFreeBytesPerThread / 3) /
         (plan_.shared ? 1 : plan_.threads);
}

void StringChecker::reserve(const HashPlan& plan, std::size_t set, std::size_t ids) {
  std::call_once(sized_, [&] {
    plan_ = plan;
    const std::size_t likely = plan.shared ? ids : plan.expected + 1;
    entry_bytes_ = Witnesses::entry_bytes_for(strings_, room_for_set(likely) / likely);
  });
  if (!sets_[set]) sets_[set] = std::make_unique<Witnesses>(entry_bytes_);
  if (plan.shared && ids * sets_[set]->entry_bytes() > room_for_set(ids)) in_doubt_ = true;
  if (in_doubt_) return;
  sets_[set]->reserve(ids);
  if (plan.shared) sets_[set]->extend(ids, plan.threads);
}

void StringChecker::check(std::size_t worker, std::size_t set, const std::uint32_t* ids,
                          std::size_t bound) {
  Witnesses& witnesses = *sets_[set];
  const TextBlock& block = readers_[worker]->block;
  if (in_doubt_ || block.long_ones().empty()) return;
  if (bound * witnesses.entry_bytes() > room_for_set(bound)) return void(in_doubt_ = true);
  witnesses.extend(bound, 1);
  if (!witnesses.agree(block, ids, plan_.shared)) in_doubt_ = true;
}

void StringChecker::merge(std::size_t set, std::span<const std::int64_t> ranks,
                          std::size_t classes) {
  merged_ = true;
  const auto is_used = [](const auto& witnesses) { return witnesses != nullptr; };
  if (in_doubt_ || !keys_.met_hashes() || std::ranges::count_if(sets_, is_used) == 1) return;
  if (by_class_.empty()) by_class_ = zeroed<Text>(classes);
  for_each_streamed_chunk(ranks.size(), kStringBytes, threads_, [&](auto begin, auto end) {
    for (std::size_t id = begin; id < end; ++id) {
      const std::optional<Text> witness = sets_[set]->at(id);
      if (!witness) continue;
      Text& first = by_class_[static_cast<std::size_t>(ranks[id])];
      if (first.data == nullptr) {
        first = *witness;
      } else if (!are_equal(first, *witness)) {
        in_doubt_ = true;
      }
    }
  });
}

bool StringChecker::all_agree(const Classes& classes) {
  const std::size_t threads = streaming_threads(strings_.size() * kStringBytes, threads_);
  const std::size_t most = room_for_witnesses(classes.size()) / classes.size();
  Witnesses witnesses(Witnesses::entry_bytes_for(strings_, most));
  witnesses.reserve(classes.size());
  witnesses.extend(classes.size(), threads);
  std::atomic<bool> agree = true;
  const auto compare = [&](TextBlock& block, const std::uint32_t* codes, bool shared) {
    block.list_long([](std::size_t, Text) {});
    if (!witnesses.agree(block, codes, shared)) agree = false;
  };
  // Entering the firsts beforehand spares the threads a race for each entry.
  const auto* firsts = reinterpret_cast<const std::size_t*>(classes.index.data());
  for_each_block(Chunks::balanced(classes.size(), threads), threads,
                 [&](std::size_t begin, std::size_t size, std::size_t, std::size_t worker) {
                   TextBlock& block = reader_of(worker).block;
                   block.gather(strings_, {firsts + begin, size});
                   Block<std::uint32_t> codes;
                   std::iota(codes.data(), codes.data() + size, static_cast<std::uint32_t>(begin));
                   compare(block, codes.data(), false);
                 });
  for_each_block(Chunks::balanced(strings_.size(), threads), threads,
                 [&](std::size_t begin, std::size_t size, std::size_t, std::size_t worker) {
                   TextBlock& block = reader_of(worker).block;
                   block.read(strings_, begin, size);
                   Block<std::uint32_t> codes;
                   read_codes(classes, begin, size, codes.data());
                   compare(block, codes.data(), true);
                 });
  return agree;
}

// A first string stays even if it is changing, so that what is left always shrinks.
void StringChecker::list_strays(const Classes& classes, std::size_t begin, std::size_t size,
                                std::vector<std::size_t>& strays) const {
  Block<std::size_t> firsts;
  Block<std::size_t> repeats;
  read_codes(classes, begin, size, firsts.data());
  std::size_t count = 0;
  for (std::size_t i = 0; i < size; ++i) {
    firsts[count] = static_cast<std::size_t>(classes.index[firsts[i]]);
    repeats[count] = begin + i;
    count += firsts[count] == begin + i ? 0 : 1;
  }
  Block<Text> texts;
  for (std::size_t i = 0; i < count; ++i) {
    texts[i] = strings_.at(firsts[i]);
    __builtin_prefetch(texts[i].data, 0, 2);
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (!are_equal(texts[i], strings_.at(repeats[i]))) strays.push_back(repeats[i]);
  }
}

std::vector<std::size_t> StringChecker::find_strays(const Classes& classes) {
  sets_.clear();
  by_class_ = {};
  const std::size_t repeats = strings_.size() - classes.size();
  if (!keys_.met_hashes() || repeats == 0 || (merged_ && !in_doubt_)) return {};
  // Finding a repeat's first in the source costs about as much as three strings do with witnesses.
  if (3 * repeats > strings_.size() && classes.size() <= UINT32_MAX && all_agree(classes))
    return {};

  const std::size_t threads = streaming_threads(strings_.size() * kStringBytes, threads_);
  const Chunks chunks = Chunks::balanced(strings_.size(), threads);
  std::vector<std::vector<std::size_t>> found(chunks.count());
  for_each_block(chunks, threads,
                 [&](std::size_t begin, std::size_t size, std::size_t chunk, std::size_t) {
                   list_strays(classes, begin, size, found[chunk]);
                 });
  for (std::size_t chunk = 1; chunk < found.size(); ++chunk)
    found[0].insert(found[0].end(), found[chunk].begin(), found[chunk].end());
  return std::move(found[0]);
}

}  // namespace tallymark::cpu
