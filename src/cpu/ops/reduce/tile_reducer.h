// Reduces one tile over a stretch of the reduced axis, on one thread.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>

#include "cpu/ops/reduce/kernels/extremes.h"
#include "cpu/ops/reduce/plan.h"
#include "cpu/read/gather.h"
#include "cpu/read/rows.h"
#include "cpu/runtime/memory.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::reduce {

// The extremes so far of some results.
template <class Key>
struct Extremes {
  KeyArrays<Key> keys;
  std::int64_t* places;  // Null unless the goal is a place.

  Extremes from(std::size_t result) const {
    return {{keys[0] + result, keys[1] + result}, places == nullptr ? nullptr : places + result};
  }

  // Takes in the keys of other elements, whose place is place_of(i). Ties go to the earlier place.
  template <class PlaceOf>
  void absorb(std::size_t size, Goal goal, KeyArrays<Key> others, const PlaceOf& place_of) const {
    for (std::size_t i = 0; places != nullptr && i < size; ++i) {
      const std::int64_t place = place_of(i);
      const bool wins =
          others[0][i] > keys[0][i] || (others[0][i] == keys[0][i] && place < places[i]);
      places[i] = wins ? place : places[i];
    }
    for (std::size_t k = 0; k < goal.keys(); ++k) {
      std::transform(keys[k], keys[k] + size, others[k], keys[k],
                     [](Key a, Key b) { return std::max(a, b); });
    }
  }

  void clear(std::size_t size, Goal goal) const {
    for (std::size_t k = 0; k < goal.keys(); ++k) std::fill_n(keys[k], size, 0);
    if (places != nullptr) std::fill_n(places, size, std::numeric_limits<std::int64_t>::max());
  }

  // Whether no later element can change any of them.
  bool are_settled(std::size_t size, Goal goal) const {
    for (std::size_t k = 0; k < goal.keys(); ++k) {
      const Key unbeatable = goal.unbeatable_key<Key>(k);
      if (std::any_of(keys[k], keys[k] + size, [=](Key key) { return key < unbeatable; }))
        return false;
    }
    return true;
  }
};

// Tells the threads that share a tile from where on the reduced axis their work is in vain.
struct Settlement {
  std::atomic<std::size_t> from = SIZE_MAX;
};

template <class Key>
struct alignas(kCacheLine) TileKeys : std::array<std::array<Key, kTileBytes / sizeof(Key)>, 2> {
  KeyArrays<Key> arrays() { return {(*this)[0].data(), (*this)[1].data()}; }
};

template <class Key>
class TileReducer {
 public:
  TileReducer(const Pass& pass, const PassPlan& plan, Settlement* settlement = nullptr)
      : pass_(pass), plan_(plan), settlement_(settlement) {}

  // A row that threads share is read in pieces of this length, between looks at the settlement.
  std::size_t shared_piece() const {
    if (plan_.staged) return kPieceLength;
    if (!finds_places(pass_.goal.reduction)) return kPolledLength;
    return std::clamp(pass_.reduced.size / kMinPieces, kPieceLength, kPolledLength);
  }

  // Reduces [begin, end) of the axis for `size` results from `first` on. Along a shared row, a
  // place is only where the first best piece begins.
  void reduce(std::size_t first, std::size_t size, std::size_t begin, std::size_t end,
              Extremes<Key> out) {
    if (is_in_vain(begin)) return out.clear(size, pass_.goal);
    const std::byte* data = address_of(pass_.kept, first);
    if (plan_.along) return along(data, size, begin, end, out);
    const std::size_t width = std::min(size, plan_.length);
    across(data, width, size / width, begin, end, out);
  }

 private:
  static constexpr std::size_t kPieceLength = kPieceBytes / sizeof(Key);
  // A long row looks at the settlement every few microseconds.
  static constexpr std::size_t kPolledLength = (std::size_t{128} << 10) / sizeof(Key);
  // The best piece is read again, so it is a small share of its row.
  static constexpr std::size_t kMinPieces = 16;
  // Going across, this many rows repay merging their keys with those so far.
  static constexpr std::size_t kPolledRows = 4096;
  // The kernel numbers rows in lanes as wide as the keys.
  static constexpr std::size_t kMaxNumberedRows = sizeof(Key) == 1 ? 252 : kPolledRows;
  // Narrow rows are joined up to a whole number of cache lines, at least this many.
  static constexpr std::size_t kJoinedLines = 4;

  bool is_in_vain(std::size_t start) const {
    return settlement_ != nullptr && settlement_->from.load(std::memory_order_relaxed) <= start;
  }

  // Whether to stop at `next`, with `out` reduced up to there.
  bool is_done(Extremes<Key> out, std::size_t size, std::size_t next) const {
    if (is_in_vain(next)) return true;
    if (!out.are_settled(size, pass_.goal)) return false;
    // An earlier element can still take a place. If two threads race, either one's word is true.
    if (settlement_ != nullptr) settlement_->from = out.places == nullptr ? 0 : next;
    return true;
  }

  PlainRows<Key> matrix(const std::byte* data, Axis rows, Axis columns) {
    const auto dense = static_cast<std::ptrdiff_t>(columns.size);
    if (!plan_.staged) {
      const std::ptrdiff_t stride =
          rows.size == 1 ? dense : rows.stride / std::ptrdiff_t{sizeof(Key)};
      return {reinterpret_cast<const Key*>(data), rows.size, stride, columns.size};
    }
    Layout piece = plain_layout(data, pass_.kept.format, 1);
    piece.byte_swapped = pass_.kept.byte_swapped;
    piece.add_slower_axis(columns);
    piece.add_slower_axis(rows);
    gather(piece, 0, piece.size, reinterpret_cast<std::byte*>(staging_.reserve(piece.size)));
    return {staging_.data(), rows.size, dense, columns.size};
  }

  void along(const std::byte* data, std::size_t size, std::size_t begin, std::size_t end,
             Extremes<Key> out) {
    const Axis reduced = pass_.reduced;
    const auto piece_from = [&](std::size_t start, std::size_t length) {
      return matrix(step(data, reduced, start), {size, pass_.kept.inner.stride},
                    {std::min(length, end - start), reduced.stride});
    };
    const auto reduce_whole = [&](std::size_t start, std::size_t length) {
      kernels_.along(piece_from(start, length), pass_.goal, out.keys, out.places);
      for (std::size_t i = 0; out.places != nullptr && start > 0 && i < size; ++i)
        out.places[i] += static_cast<std::int64_t>(start);
    };
    const bool whole = out.places == nullptr && !plan_.staged;
    if (settlement_ == nullptr && (whole || end - begin <= kPieceLength))
      return reduce_whole(begin, end);

    // The plan makes this a single row. Until the end, its place is that of the best piece.
    std::size_t length = shared_piece();
    if (settlement_ == nullptr)
      length = std::clamp((end - begin) / kMinPieces, kPieceLength, length);
    out.clear(1, pass_.goal);
    for (std::size_t start = begin; start < end; start += length) {
      kernels_.along(piece_from(start, length), pass_.goal, keys_.arrays(), nullptr);
      out.absorb(1, pass_.goal, keys_.arrays(),
                 [&](std::size_t) { return static_cast<std::int64_t>(start); });
      if (is_done(out, 1, std::min(start + length, end))) break;
    }
    if (out.places != nullptr && settlement_ == nullptr)
      reduce_whole(static_cast<std::size_t>(out.places[0]), length);
  }

  // How many dense, narrow rows to read as one, so that vectors are full.
  std::size_t rows_to_join(std::size_t width, std::size_t rows) const {
    const std::size_t bytes = width * sizeof(Key);
    const bool dense = plan_.staged || pass_.reduced.stride == static_cast<std::ptrdiff_t>(bytes);
    if (!dense || bytes >= 2 * kJoinedLines * kCacheLine || rows < 64) return 1;
    const std::size_t whole_lines = kCacheLine / std::gcd(bytes, kCacheLine);
    const std::size_t any = divide_up(kJoinedLines * kCacheLine, bytes);
    const std::size_t best = divide_up(any, whole_lines) * whole_lines;
    // Parting them again is scalar work, which must stay small beside the reading.
    return best * 256 <= rows && best * width <= kMaxTilePlaces && best * bytes <= kTileBytes
               ? best
               : std::min(any, rows / 32);
  }

  void across(const std::byte* data, std::size_t width, std::size_t slabs, std::size_t begin,
              std::size_t end, Extremes<Key> out) {
    const std::size_t joined = slabs > 1 ? 1 : rows_to_join(width, end - begin);
    std::size_t length = (out.places != nullptr ? kMaxNumberedRows : kPolledRows) * joined;
    if (plan_.staged)
      length = std::min(length, std::max<std::size_t>(kPieceLength / (width * joined), 1) * joined);
    // A slab's rows are too few to need a second stretch.
    if (slabs > 1) length = end - begin;
    const std::size_t size = width * slabs;

    if (joined > 1) out.clear(size, pass_.goal);
    for (std::size_t start = begin; start < end; start += length) {
      const std::size_t rows = std::min(length, end - start);
      const PlainRows<Key> piece =
          matrix(step(data, pass_.reduced, start), {rows, pass_.reduced.stride},
                 {width, pass_.kept.inner.stride});
      if (joined > 1) {
        across_joined(piece, joined, start, out);
      } else {
        across_plain(piece, slabs, start, start == begin, out);
      }
      // After the last rows, only other threads could gain by that scan.
      if ((start + rows < end || settlement_ != nullptr) && is_done(out, size, start + rows)) break;
    }
  }

  void across_plain(PlainRows<Key> piece, std::size_t slabs, std::size_t start, bool first,
                    Extremes<Key> out) {
    const std::ptrdiff_t slab_stride =
        slabs > 1 ? pass_.kept.outer.front().stride / std::ptrdiff_t{sizeof(Key)} : 0;
    kernels_.across(piece, slabs, slab_stride, pass_.goal, 0, first ? out.keys : keys_.arrays(),
                    row_numbers_.data());
    const auto place_of = [start, numbers = row_numbers_.data()](std::size_t i) {
      return static_cast<std::int64_t>(start + numbers[i]);
    };
    const std::size_t size = piece.width * slabs;
    if (!first) return out.absorb(size, pass_.goal, keys_.arrays(), place_of);
    for (std::size_t i = 0; out.places != nullptr && i < size; ++i) out.places[i] = place_of(i);
  }

  void across_joined(PlainRows<Key> piece, std::size_t joined, std::size_t start,
                     Extremes<Key> out) {
    const std::size_t width = piece.width;
    const std::size_t long_rows = piece.count / joined;
    const PlainRows<Key> whole{piece.data, long_rows, static_cast<std::ptrdiff_t>(joined * width),
                               joined * width};
    const PlainRows<Key> rest{whole.row(long_rows), 1, whole.stride, piece.count % joined * width};
    if (whole.count > 0)
      kernels_.across(whole, 1, 0, pass_.goal, 0, keys_.arrays(), row_numbers_.data());
    if (rest.width > 0)
      kernels_.across(rest, 1, 0, pass_.goal, long_rows, keys_.arrays(), row_numbers_.data());

    const Extremes<Key> columns{keys_.arrays(), nullptr};
    for (std::size_t row = 0; row < std::min(joined, piece.count); ++row) {
      out.absorb(width, pass_.goal, columns.from(row * width).keys, [&](std::size_t i) {
        return static_cast<std::int64_t>(start + row_numbers_[row * width + i] * joined + row);
      });
    }
  }

  TileKeys<Key> keys_;
  std::array<Key, kMaxTilePlaces> row_numbers_;
  const Pass& pass_;
  const PassPlan& plan_;
  Settlement* settlement_;
  const ExtremeKernels<Key>& kernels_ = ExtremeKernels<Key>::get();
  Scratch<Key> staging_;
};

}  // namespace tallymark::cpu::reduce
