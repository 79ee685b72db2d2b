// Who has touched which bytes of global memory since all cores last met.
#pragma once

#include <map>
#include <vector>

#include "bytes.h"
#include "pipes.h"

namespace tallymark::ascend_model::detail {

enum class Use : uint8_t {
  kRead,
  kWrite,
  kCacheLine,  // The rest of a line that the scalar cache writes back.
  kFlag,       // Polled by IBSet, IBWait or the software SyncAll.
  kAtomicAdd,
  kAtomicMax,
  kAtomicMin,
};

constexpr bool conflict(Use a, Use b) {
  if (a == b) return a == Use::kWrite || a == Use::kCacheLine;
  // A line's other bytes are written back as they were.
  return std::min(a, b) != Use::kRead || std::max(a, b) != Use::kCacheLine;
}

struct GlobalAccess {
  Origin origin;
  Stamp stamp;
  uint32_t epoch;  // Counts the core's signals to others.
  Pipe pipe;
  Use use;

  bool operator==(const GlobalAccess& other) const {
    return supersedes(other) && stamp == other.stamp && epoch == other.epoch &&
           origin.call.site.line == other.origin.call.site.line &&
           origin.call.site.file == other.origin.call.site.file;
  }
  bool supersedes(const GlobalAccess& other) const {
    return origin.core == other.origin.core && pipe == other.pipe && use == other.use;
  }
};

class History {
 public:
  // First calls visit(earlier, bytes) for each access that conflicts.
  template <typename Visit>
  void record(const Span& span, const GlobalAccess& access, const Visit& visit) {
    auto segment = segments_.upper_bound(span.begin);
    if (segment != segments_.end() && segment->second.begin <= span.begin &&
        span.end <= segment->first && segment->second.accesses.back() == access)
      return;

    for (uint64_t at = span.begin; at < span.end; ++segment) {
      segment = isolate(segment, {at, span.end});
      std::vector<GlobalAccess>& accesses = segment->second.accesses;
      for (const GlobalAccess& earlier : accesses) {
        if (conflict(earlier.use, access.use)) visit(earlier, Span{at, segment->first});
      }
      // What must follow a write also follows all that the write followed.
      std::erase_if(accesses, [&](const GlobalAccess& earlier) {
        return access.use == Use::kWrite || access.supersedes(earlier);
      });
      accesses.push_back(access);
      at = segment->first;
      join_previous(segment);
    }
  }

  void clear() { segments_.clear(); }

 private:
  struct Segment {
    uint64_t begin;
    std::vector<GlobalAccess> accesses;
  };
  using Segments = std::map<uint64_t, Segment>;  // By their ends.

  // Makes a segment that begins with `span` and ends within it. `next` is the first to end later.
  Segments::iterator isolate(Segments::iterator next, const Span& span) {
    if (next == segments_.end() || next->second.begin > span.begin) {
      const uint64_t end =
          next == segments_.end() ? span.end : std::min(span.end, next->second.begin);
      return segments_.emplace_hint(next, end, Segment{span.begin, {}});
    }
    if (next->second.begin < span.begin) split(next, span.begin);
    return next->first > span.end ? split(next, span.end) : next;
  }

  // Returns the first part.
  Segments::iterator split(Segments::iterator segment, uint64_t at) {
    const auto first = segments_.emplace_hint(segment, at, segment->second);
    segment->second.begin = at;
    return first;
  }

  // Keeps a scalar loop or a thread block from leaving one segment for each element.
  void join_previous(Segments::iterator segment) {
    if (segment == segments_.begin()) return;
    const auto previous = std::prev(segment);
    if (previous->first != segment->second.begin ||
        previous->second.accesses != segment->second.accesses)
      return;
    segment->second.begin = previous->second.begin;
    segments_.erase(previous);
  }

  Segments segments_;
};

}  // namespace tallymark::ascend_model::detail
