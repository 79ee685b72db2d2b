// Shares a pass's tiles among the threads.
#include "cpu/ops/reduce/pass.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "cpu/ops/reduce/plan.h"
#include "cpu/ops/reduce/tile_reducer.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::reduce {
namespace {

template <class Key>
class PassRunner {
 public:
  PassRunner(const Pass& pass, const Machine& machine)
      : pass_(pass), plan_(plan_pass(pass, machine)) {}

  void run() const {
    const std::size_t tiles = pass_.kept.size / plan_.period * tiles_per_period_;
    if (plan_.parts > 1) return run_in_parts(tiles);
    const std::size_t stretch = plan_.threads == 1 ? tiles : divide_up(tiles, 8 * plan_.threads);
    parallel_for(divide_up(tiles, stretch), plan_.threads, [&](std::size_t task, std::size_t) {
      TileReducer<Key> reducer(pass_, plan_);
      TileKeys<Key> keys;
      for (std::size_t tile = task * stretch; tile < std::min(tiles, (task + 1) * stretch);
           ++tile) {
        const auto [first, size] = results_of(tile);
        reducer.reduce(first, size, 0, pass_.reduced.size, {keys.arrays(), places_from(first)});
        write_values(keys.arrays(), first, size);
      }
    });
  }

  bool met_only_nans() const { return met_only_nans_; }

 private:
  std::pair<std::size_t, std::size_t> results_of(std::size_t tile) const {
    const std::size_t within = tile % tiles_per_period_ * tile_size_;
    return {tile / tiles_per_period_ * plan_.period + within,
            std::min(tile_size_, plan_.period - within)};
  }

  std::int64_t* places_from(std::size_t first) const {
    return pass_.places == nullptr ? nullptr : pass_.places + first;
  }

  // Part 0 is the lead. The others follow it, and join it at the end.
  void run_in_parts(std::size_t tiles) const {
    const Chunks parts(pass_.reduced.size - plan_.lead, plan_.parts);
    const std::size_t size = pass_.kept.size;
    Buffer<Key> keys(2 * size * (parts.count() + 1));
    Buffer<std::int64_t> places(pass_.places == nullptr ? 0 : keys.size() / 2);
    const Extremes<Key> all{{keys.data(), keys.data() + keys.size() / 2}, places.data()};
    std::vector<Settlement> settlements(tiles);
    const auto reduce_part = [&](std::size_t part, std::size_t tile, std::size_t begin,
                                 std::size_t end) {
      const auto [first, count] = results_of(tile);
      // Keys that change with every row must not lie near another thread's.
      const Extremes<Key> own = all.from(part * size + first);
      TileKeys<Key> running;
      TileReducer<Key>(pass_, plan_, &settlements[tile])
          .reduce(first, count, begin, end, {running.arrays(), own.places});
      for (std::size_t k = 0; k < pass_.goal.keys(); ++k)
        std::copy_n(running[k].data(), count, own.keys[k]);
    };

    for (std::size_t tile = 0; plan_.lead > 0 && tile < tiles; ++tile)
      reduce_part(0, tile, 0, plan_.lead);
    if (plan_.lead == 0) all.clear(size, pass_.goal);
    if (!all.are_settled(size, pass_.goal)) {
      parallel_for(tiles * parts.count(), plan_.threads, [&](std::size_t task, std::size_t) {
        const std::size_t part = task / tiles;
        reduce_part(part + 1, task % tiles, plan_.lead + parts.begin(part),
                    plan_.lead + parts.end(part));
      });
      const auto merge = [&](std::size_t begin, std::size_t end) {
        for (std::size_t part = 1; part <= parts.count(); ++part) {
          const Extremes<Key> later = all.from(part * size + begin);
          all.from(begin).absorb(end - begin, pass_.goal, later.keys,
                                 [&](auto i) { return later.places[i]; });
        }
      };
      for_each_streamed_chunk(size, parts.count() * (places.empty() ? sizeof(Key) : 16),
                              plan_.threads, merge);
    }
    if (pass_.places != nullptr) {
      std::copy_n(places.data(), size, pass_.places);
      if (plan_.along) search_best_pieces();
    }
    write_values(all.keys, 0, size);
  }

  void search_best_pieces() const {
    const std::size_t piece = TileReducer<Key>(pass_, plan_).shared_piece();
    const std::size_t rows = pass_.kept.size;
    const std::size_t threads = streaming_threads(rows * piece * sizeof(Key), plan_.threads);
    parallel_for(rows, threads, [&](std::size_t row, std::size_t) {
      const std::size_t end = pass_.reduced.size;
      const std::size_t begin = std::min(static_cast<std::size_t>(pass_.places[row]), end - 1);
      TileKeys<Key> keys;
      TileReducer<Key>(pass_, plan_)
          .reduce(row, 1, begin, std::min(begin + piece, end), {keys.arrays(), places_from(row)});
    });
  }

  void write_values(KeyArrays<Key> keys, std::size_t first, std::size_t size) const {
    const Goal goal = pass_.goal;
    if (goal.skips_nan && finds_places(goal.reduction)) {
      // Their key is zero. The compiler vectorises a count.
      if (std::count(keys[0], keys[0] + size, Key{0}) > 0) met_only_nans_ = true;
    }
    for (std::size_t k = 0; k < goal.keys() && pass_.values[k] != nullptr; ++k) {
      Key* values = reinterpret_cast<Key*>(pass_.values[k]) + first;
      if (finds_places(goal.reduction)) {
        std::copy_n(keys[k], size, values);
      } else {
        ExtremeKernels<Key>::get().decode(keys[k], size, goal, k, values);
      }
    }
  }

  const Pass& pass_;
  const PassPlan plan_;
  const std::size_t tile_size_ = plan_.length * plan_.slabs;
  const std::size_t tiles_per_period_ = divide_up(plan_.period, tile_size_);
  mutable std::atomic<bool> met_only_nans_ = false;
};

}  // namespace

bool run_pass(const Pass& pass, const Machine& machine) {
  return visit_width(pass.goal.format.width, [&]<class Key>(Key) {
    const PassRunner<Key> runner(pass, machine);
    runner.run();
    return runner.met_only_nans();
  });
}

}  // namespace tallymark::cpu::reduce
