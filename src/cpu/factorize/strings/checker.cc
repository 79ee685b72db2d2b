#include "cpu/factorize/strings/checker.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {
namespace {

// Reading or comparing a string takes as long as streaming this many bytes.
constexpr std::size_t kStringBytes = 64;

bool equal(Text a, Text b) {
  return a.extent == b.extent && std::memcmp(a.data, b.data, a.bytes()) == 0;
}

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

// Half of the scratch that the rows and the classes are allowed.
std::size_t StringChecker::room_for_witnesses(std::size_t classes) const {
  return 8 * strings_.size() + Witnesses::kMinEntryBytes * classes;
}

void StringChecker::reserve(const HashPlan& plan, std::size_t set, std::size_t ids) {
  const std::size_t sets = plan.shared ? 1 : plan.threads;
  const std::size_t room =
      (room_for_witnesses(ids) + plan.threads * kFreeBytesPerThread / 3) / sets;
  std::call_once(
      sized_, [&] { entry_bytes_ = std::min(Witnesses::entry_bytes_for(strings_), room / ids); });
  if (!sets_[set]) sets_[set].emplace(entry_bytes_, plan.shared);
  if (ids * sets_[set]->entry_bytes() > room) in_doubt_ = true;
  if (!in_doubt_) sets_[set]->grow(ids, plan.shared ? plan.threads : 1);
}

void StringChecker::check(std::size_t worker, std::size_t set, const std::uint32_t* ids) {
  if (!in_doubt_ && !sets_[set]->agree(readers_[worker]->block, ids)) in_doubt_ = true;
}

void StringChecker::merge(std::size_t set, std::span<const std::int64_t> ranks,
                          std::size_t classes) {
  merged_ = true;
  const auto is_used = [](const auto& witnesses) { return witnesses.has_value(); };
  if (in_doubt_ || !keys_.met_hashes() || std::ranges::count_if(sets_, is_used) == 1) return;
  if (by_class_.empty()) by_class_ = zeroed<Text>(classes);
  for_each_streamed_chunk(ranks.size(), kStringBytes, threads_, [&](auto begin, auto end) {
    for (std::size_t id = begin; id < end; ++id) {
      const std::optional<Text> witness = sets_[set]->at(id);
      if (!witness) continue;
      Text& first = by_class_[static_cast<std::size_t>(ranks[id])];
      if (first.data == nullptr) {
        first = *witness;
      } else if (!equal(first, *witness)) {
        in_doubt_ = true;
      }
    }
  });
}

bool StringChecker::all_agree(const Classes& classes) {
  const std::size_t threads = streaming_threads(strings_.size() * kStringBytes, threads_);
  const std::size_t most = room_for_witnesses(classes.size()) / classes.size();
  Witnesses witnesses(std::min(Witnesses::entry_bytes_for(strings_), most), threads > 1);
  witnesses.grow(classes.size(), threads);
  std::atomic<bool> agree = true;
  for_each_block(Chunks::balanced(strings_.size(), threads), threads,
                 [&](std::size_t begin, std::size_t size, std::size_t, std::size_t worker) {
                   if (!agree) return;
                   TextBlock& block = reader_of(worker).block;
                   block.read(strings_, begin, size);
                   block.list_long([](std::size_t, Text) {});
                   Block<std::uint32_t> codes;
                   read_codes(classes, begin, size, codes.data());
                   if (!witnesses.agree(block, codes.data())) agree = false;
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
    if (!equal(texts[i], strings_.at(repeats[i]))) strays.push_back(repeats[i]);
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
