#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>
#include <vector>

#include "cpu/accumulate/counters.h"
#include "cpu/accumulate/schedules.h"
#include "cpu/accumulate/selection.h"
#include "cpu/partition/partition.h"
#include "cpu/runtime/prefetch.h"

namespace tallymark::cpu::accumulate {
namespace {

// An element moves as one record: its payload, and the low 16 bits of its cell. Two arrays would
// make twice the streams, which took up to 2.5 times as long.
using LowBits = std::uint16_t;

// The records of one window.
class Records final : public Source {
 public:
  Records(const std::byte* records, std::size_t count, std::size_t bytes_each, int window_bits,
          std::size_t cells)
      : Source(count, bytes_each),
        records_(records),
        mask_((1U << window_bits) - 1),
        cells_(cells) {}

  void read_while(std::size_t begin, std::size_t end, Payloads /*payloads*/,
                  const Visit& visit) const override {
    const std::size_t record_bytes = payload_bytes + sizeof(LowBits);
    BatchOf<std::uint32_t> cells;
    Buffer<std::byte> storage(std::min(kBatchSize, end - begin) * payload_bytes);
    std::byte* payloads = storage.data();
    for (; begin < end; begin += kBatchSize) {
      const std::size_t count = std::min(kBatchSize, end - begin);
      const std::byte* records = records_ + begin * record_bytes;
      visit_payload(payload_bytes, [&](auto bytes) {
        unpack<bytes>(records, count, mask_, cells.data(), payloads);
      });
      // A cell is out of range only if another thread has changed the input.
      if (mask_ >= cells_ && *std::max_element(cells.data(), cells.data() + count) >= cells_)
        continue;
      if (!visit({cells.data(), count, cells_, {payloads, records, record_bytes, count}})) return;
    }
  }

 private:
  template <std::size_t kBytes>
  static void unpack(const std::byte* __restrict records, std::size_t count, std::uint32_t mask,
                     std::uint32_t* __restrict cells, std::byte* __restrict payloads) {
    for (std::size_t i = 0; i < count; ++i, records += kBytes + sizeof(LowBits)) {
      LowBits low = 0;
      std::memcpy(&low, records + kBytes, sizeof low);
      cells[i] = low & mask;
      if constexpr (kBytes > 0) std::memcpy(payloads + i * kBytes, records, kBytes);
    }
  }

  const std::byte* records_;
  std::uint32_t mask_;
  std::size_t cells_;
};

class WindowedSchedule {
 public:
  WindowedSchedule(const Task& task, const Plan& plan, Output output)
      : task_(task), output_(output), threads_(plan.threads), bits_(plan.window_bits) {}

  OpenCells run() {
    if (!needs_no_moving()) scatter();

    // Windows go in stretches of equal work, so that two threads seldom fault the same huge page of
    // the output. A crowded one starts at once, with twice its share of the threads.
    const std::size_t total = partition_.slots() + windows_ * window_work();
    const auto threads_for = [&](std::size_t window) {
      return std::clamp<std::size_t>(2 * threads_ * work(window) / total, 1, threads_);
    };
    std::vector<std::pair<std::size_t, std::size_t>> stretches;
    for (std::size_t window = 0; window < windows_; ++window) {
      if (threads_for(window) > 1) stretches.emplace_back(window, window + 1);
    }
    const std::size_t crowded = stretches.size();
    for (std::size_t window = 0, begin = 0, gathered = 0; window < windows_; ++window) {
      gathered += threads_for(window) > 1 ? 0 : work(window);
      if (gathered < total / (8 * threads_) && window + 1 < windows_) continue;
      stretches.emplace_back(std::exchange(begin, window + 1), window + 1);
      gathered = 0;
    }
    return solve_parts(stretches.size(), threads_, [&](std::size_t stretch) {
      OpenCells open;
      for (auto [window, end] = stretches[stretch]; window < end; ++window) {
        if (stretch < crowded || threads_for(window) == 1)
          solve_window(window, threads_for(window), open);
      }
      return open;
    });
  }

 private:
  // A cell takes about half an element's time.
  std::size_t window_work() const { return (std::size_t{1} << bits_) / 2; }
  std::size_t work(std::size_t window) const { return partition_.slots(window) + window_work(); }

  // Whether each element's slot is its position, as for sorted input.
  bool needs_no_moving() const { return ascending_ && partition_.slots() == source_.size; }

  void count(std::size_t begin, std::size_t end, std::size_t* counts) {
    const CellKernels& kernels = CellKernels::get();
    Counters counters(windows_);
    BatchOf<std::uint32_t> windows;
    std::uint32_t last = 0;
    source_.read(begin - (begin > 0 ? 1 : 0), begin, Payloads::kSkipped,
                 [&](const Batch& batch) { last = batch.cells[0] >> bits_; });
    source_.read(begin, end, Payloads::kSkipped, [&](const Batch& batch) {
      const bool ascending = kernels.shift_down(batch.cells, batch.size, bits_, windows.data());
      if (ascending_ && (!ascending || windows[0] < last)) ascending_ = false;
      last = windows[batch.size - 1];
      counters.add(windows.data(), batch.size, batch.addends);
    });
    counters.add_to(counts, 0, windows_);
  }

  void scatter() {
    // The slot after the last takes what does not belong, should another thread change the input.
    records_.resize((partition_.slots() + 1) * record_bytes_);
    prefault(records_, threads_);
    partition_.walk([&](std::size_t begin, std::size_t end, std::size_t* cursors) {
      // From here on they count bytes.
      for (std::size_t& cursor : std::span(cursors, windows_)) cursor *= record_bytes_;
      source_.read(begin, end, Payloads::kRead, [&](const Batch& batch) {
        visit_payload(source_.payload_bytes, [&](auto bytes) { scatter<bytes>(batch, cursors); });
      });
    });
  }

  template <std::size_t kBytes>
  void scatter(const Batch& batch, std::size_t* cursors) {
    constexpr std::size_t kRecordBytes = kBytes + sizeof(LowBits);
    [[maybe_unused]] const std::byte* payloads = batch.addends.payloads;
    const auto move = [=, cells = batch.cells, bits = bits_, records = records_.data(),
                       last = records_.size() - kRecordBytes](std::size_t i) {
      const auto low = static_cast<LowBits>(cells[i]);
      std::size_t& cursor = cursors[cells[i] >> bits];
      std::byte* record = records + std::min(cursor, last);
      cursor += kRecordBytes;
      // The hardware follows far fewer streams than there are windows.
      fetch_to_write(record + 2 * kCacheLine);
      if constexpr (kBytes > 0) std::memcpy(record, payloads + i * kBytes, kBytes);
      std::memcpy(record + kBytes, &low, sizeof low);
    };
    const ReadAhead ahead(batch.addends, kBytes);
    const std::size_t size = batch.size;
    std::size_t i = 0;
    for (; i + 8 <= size; i += 8) {
      ahead.ask(i);
      for (std::size_t j = 0; j < 8; ++j) move(i + j);
    }
    for (; i < size; ++i) move(i);
  }

  void solve_window(std::size_t window, std::size_t threads, OpenCells& open) const {
    const std::size_t first = window << bits_;
    const Output own =
        output_.slice(first, std::min(output_.cells - first, std::size_t{1} << bits_));
    const std::size_t slot = partition_.first_slot(window);
    const std::size_t slots = partition_.slots(window);
    const auto solve_from = [&](const Source& source) {
      const OpenCells left = moved_up(solve(task_.share(source, threads), own), first);
      open.insert(open.end(), left.begin(), left.end());
    };
    if (slots == 0) return task_.operation->clear(own);
    if (needs_no_moving()) return solve_from(CellRange(source_, slot, slots, first, own.cells));
    solve_from(
        Records(&records_[slot * record_bytes_], slots, source_.payload_bytes, bits_, own.cells));
  }

  const Task& task_;
  const Source& source_ = *task_.source;
  const Output output_;
  const std::size_t threads_;
  const int bits_;
  const std::size_t windows_ = ((output_.cells - 1) >> bits_) + 1;
  std::atomic<bool> ascending_ = true;
  const Partition partition_{source_.size, windows_, threads_,
                             [this](std::size_t begin, std::size_t end, std::size_t* counts) {
                               count(begin, end, counts);
                             }};
  const std::size_t record_bytes_ = source_.payload_bytes + sizeof(LowBits);
  Buffer<std::byte> records_;
};

}  // namespace

OpenCells solve_windowed(const Task& task, const Plan& plan, Output output) {
  return WindowedSchedule(task, plan, output).run();
}

}  // namespace tallymark::cpu::accumulate
