// Each schedule's time is estimated, in nanoseconds. The shortest wins, unless it wastes work.
#include "cpu/accumulate/plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "cpu/runtime/memory.h"

namespace tallymark::cpu::accumulate {
namespace {

constexpr double kWake = 6000;  // For the threads of one parallel loop to start and end.
constexpr double kSetUp = 400;  // Of a table.
constexpr double kPage = 4096;

// For each byte.
constexpr double kNearStream = .015;  // To write or read it in sequence, in the L2 cache.
constexpr double kStream = .04;       // The same further away.
constexpr double kFault = .1;         // To touch it in a fresh page.

// Clearing a table, and merging it, each take this many streams: it passes between caches too.
constexpr double kTableStreams = 1.9;

// For each element.
constexpr double kRead = .2;
constexpr double kFilter = .35;     // To see whether its cell is wanted.
constexpr double kPartition = 2.8;  // To count it, read it again, move it and read it back.
constexpr double kRenumber = 14;    // If its cell is open.
constexpr double kCursorWait = 2;   // If the last element went to the same window.

// What a random access adds once it misses each cache, with many misses under way at once.
constexpr double kL1Miss = .4;
constexpr double kL2Miss = .6;
constexpr double kL3Miss = 9;

// More windows than this overflow the L1 cache with the lines that are being filled.
constexpr std::size_t kMaxWindows = 256;

constexpr double kNever = std::numeric_limits<double>::infinity();

struct Option {
  Plan plan;
  double time = kNever;
  double work = kNever;  // Of all threads, were each alone in the shared cache.
};

Option faster(const Option& a, const Option& b) { return b.time < a.time ? b : a; }

double real(std::size_t count) { return static_cast<double>(static_cast<std::int64_t>(count)); }

double time_on(std::size_t threads, double work) {
  return threads == 1 ? work : work / real(threads) + kWake;
}

// Other programs could use the cores. So a plan may add only this share to the work of one thread:
// two fifths with 16 threads, and more where there are more to spare.
double spare_share(const Machine& machine) { return .25 + real(machine.threads) / 96; }

// The share of some bytes that a cache cannot hold.
double beyond(std::size_t cache, std::size_t bytes) {
  return bytes <= cache ? 0 : 1 - real(cache) / real(bytes);
}

class Planner {
 public:
  Planner(const Problem& problem, const Machine& machine) : problem_(problem), machine_(machine) {}

  std::array<Option, 3> options() const {
    const Option tables = private_tables();
    const Option in_place = direct();
    // Most calls are short, and cannot repay even a look at windows.
    const double least = size_ * kPartition / real(machine_.threads) + kWake;
    return {tables, in_place, faster(tables, in_place).time > least ? windowed() : Option{}};
  }

 private:
  // Up to eight cores share an L3 cache, with the input and with other programs.
  double beyond_l3(std::size_t bytes, std::size_t threads) const {
    return beyond(machine_.l3_bytes / 4 * 3, bytes * std::clamp<std::size_t>(threads, 2, 8));
  }

  // For a random access to `bytes` that each of `threads` has. The L1 cache is about a sixteenth
  // of the L2.
  double miss_time(std::size_t bytes, std::size_t threads) const {
    return (1 - problem_.repeats) *
           (kL1Miss * beyond(machine_.l2_bytes / 16, bytes) +
            kL2Miss * beyond(machine_.l2_bytes, bytes) + kL3Miss * beyond_l3(bytes, threads));
  }

  double stream_time(std::size_t bytes, std::size_t threads) const {
    return real(bytes) * (kNearStream + (kStream - kNearStream) * beyond(machine_.l2_bytes, bytes) +
                          kStream * beyond_l3(bytes, threads));
  }

  // The threads for `shared` work, if each also does `repeated` work.
  std::size_t repaid_threads(double shared, double repeated) const {
    const std::size_t useful = useful_threads(shared, machine_);
    if (useful == 1) return 1;
    const double repaid = std::max(2.0, 1 + spare_share(machine_) * shared / repeated);
    return static_cast<std::size_t>(std::min(real(useful), repaid));
  }

  // The elements that come too soon after another of their cell. Runs and a dominant cell repeat
  // nearly always, and at once. Zipf's law repeats half of the time, but seldom so soon.
  double waiters() const { return size_ * problem_.repeats * problem_.repeats * problem_.repeats; }

  double adding_time(std::size_t threads) const {
    return size_ * (kRead + costs_.add + miss_time(table_bytes_, threads));
  }

  // To clear a table, and merge it with another.
  double table_time() const {
    return kSetUp + 2 * kTableStreams * stream_time(table_bytes_, machine_.threads) +
           cells_ * costs_.merge;
  }

  Option with_tables(std::size_t tables) const {
    const double writing = real(result_bytes_) * (problem_.zeroed ? kFault : kStream);
    const double clearing = kSetUp + kTableStreams * stream_time(table_bytes_, tables);
    const double rest = cells_ * (costs_.finish - costs_.merge) + writing;
    const double finishing = real(tables) * (clearing + cells_ * costs_.merge) + rest;
    return {{Schedule::kPrivate, tables},
            clearing + time_on(tables, adding_time(tables)) +
                time_on(useful_threads(finishing, machine_), finishing),
            adding_time(1) + real(tables) * table_time() + rest};
  }

  Option private_tables() const {
    // Windows must end somewhere.
    if (table_bytes_ > problem_.scratch_bytes && problem_.cells >= kMaxWindows) return {};
    const Option alone = with_tables(1);
    const std::size_t tables = repaid_threads(adding_time(1), table_time());
    if (tables == 1 || 2 * table_bytes_ > problem_.scratch_bytes) return alone;
    return faster(alone, with_tables(std::min(tables, problem_.scratch_bytes / table_bytes_)));
  }

  Option direct() const {
    if (problem_.needs_tables) return {};
    // The share of the elements whose cells are left open.
    double open = costs_.in_place == InPlace::kAll ? 0 : 1;
    if (costs_.in_place == InPlace::kFirst)
      open = std::min(1.0, size_ / cells_ + 2 * problem_.repeats);
    const double redo = kRenumber + costs_.add + costs_.finish + kStream * real(costs_.cell_bytes);
    const double set_up = open * size_ >= 1 ? 2 * kSetUp : 0;

    const double clearing = problem_.zeroed ? kFault * std::min(real(result_bytes_), size_ * kPage)
                                            : stream_time(result_bytes_, 1);
    const std::size_t input_bytes = problem_.size * (problem_.payload_bytes + sizeof(std::size_t));
    const auto work = [&](std::size_t threads) {
      // A thread's own part stays cached, unless the whole of a long input passes by.
      const std::size_t part = result_bytes_ / (input_bytes > machine_.l3_bytes ? 1 : threads);
      return clearing + size_ * (costs_.add_in_place + miss_time(part, threads) + open * redo);
    };
    // Additions to one cell wait for each other, however many threads there are.
    const double waiting = waiters() * costs_.wait_in_place;
    const double reading = set_up + size_ * (open > 0 ? 2 * kRead + kFilter : kRead);
    const double alone = waiting + reading + work(1);

    // Filtering is too short to hide the wait for the input.
    const double repeated = reading + size_ * kFilter + stream_time(input_bytes, 1) / 2;
    const std::size_t threads = repaid_threads(work(1), repeated);
    return faster({{Schedule::kDirect}, alone, alone},
                  {{Schedule::kDirect, threads},
                   waiting + repeated + time_on(threads, work(threads)),
                   waiting + real(threads) * repeated + work(1)});
  }

  Option windowed() const {
    if (problem_.cells < kMaxWindows) return {};
    double moving = size_ * (kRead + kPartition + 2 * kStream * real(problem_.payload_bytes));
    const std::size_t threads = useful_threads(moving + kStream * real(result_bytes_), machine_);

    // Half the L2 cache each, and a few for every thread.
    const std::size_t cached = machine_.l2_bytes / 2 / costs_.cell_bytes;
    const std::size_t most =
        std::min(std::max(cached, problem_.cells / kMaxWindows), problem_.cells / (4 * threads));
    const int bits = std::clamp(static_cast<int>(std::bit_width(most)) - 1, 1, 16);
    const std::size_t windows = ((problem_.cells - 1) >> bits) + 1;
    moving += size_ * miss_time(windows * 2 * kCacheLine, 1) + waiters() * kCursorWait;

    Problem window = problem_;
    window.size = problem_.size / windows + 1;
    window.cells = std::size_t{1} << bits;
    const Planner part(window, machine_.on(1));
    const double solving =
        real(windows) * (kSetUp + faster(part.with_tables(1), part.direct()).time);
    return {{Schedule::kWindowed, threads, bits},
            2 * time_on(threads, moving / 2) + time_on(threads, solving),
            moving + solving};
  }

  const Problem& problem_;
  const Machine machine_;
  const Costs& costs_ = problem_.costs;
  const double size_ = real(problem_.size);
  const double cells_ = real(problem_.cells);
  const std::size_t table_bytes_ = problem_.cells * costs_.cell_bytes;
  const std::size_t result_bytes_ = problem_.cells * problem_.result_bytes;
};

Option fastest(const std::array<Option, 3>& options) {
  return faster(faster(options[0], options[1]), options[2]);
}

}  // namespace

std::size_t useful_threads(double work, const Machine& machine) {
  return static_cast<std::size_t>(std::clamp(work * (.5 / kWake), 1.0, real(machine.threads)));
}

double finishing_time(const Costs& costs, std::size_t tables, std::size_t result_bytes) {
  return real(tables - 1) * costs.merge + costs.finish +
         kStream * real(tables * costs.cell_bytes + result_bytes);
}

Plan make_plan(const Problem& problem, const Machine& machine) {
  // Planning would take a tenth of such a call.
  if (problem.costs.in_place == InPlace::kAll && !problem.needs_tables &&
      real(problem.size + problem.cells) < 2 * kSetUp)
    return {Schedule::kDirect};

  const std::array<Option, 3> options = Planner(problem, machine).options();
  const Option best = fastest(options);
  if (best.plan.schedule != Schedule::kWindowed || best.plan.threads == 1) return best.plan;

  // The other schedules limit their own waste, by their threads. Where threads are few, it is
  // small.
  const double alone = fastest(Planner(problem, machine.on(1)).options()).work;
  const double spare = std::max(3 / real(machine.threads), spare_share(machine));
  const Option other = faster(options[0], options[1]);
  return best.work <= alone * (1 + spare) || other.plan.threads == 1 ? best.plan : other.plan;
}

}  // namespace tallymark::cpu::accumulate
