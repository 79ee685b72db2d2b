#include "cpu/accumulate/largest.h"

#include <algorithm>
#include <cstring>

#include "cpu/accumulate/table.h"

namespace tallymark::cpu::accumulate {
namespace {

template <class Key>
struct Raising {
  using Value = Key;
  static constexpr bool kIdempotent = true;

  static Value identity() { return {}; }
  static std::size_t width() { return 1; }
  void add(Value* table, Places places, const Addends& addends) const {
    kernels->raise(table, sizeof(Key), places, addends);
  }
  static void merge(Value& total, Value value) { total = total < value ? value : total; }
  static void finish(const Value* rows, std::size_t /*first*/, std::size_t count,
                     std::byte* results, OpenCells& /*open*/) {
    std::memcpy(results, rows, count * sizeof(Key));
  }

  const LargestKernels* kernels = &LargestKernels::get();
};

template <class Key>
class Largest final : public Operation {
 public:
  Costs costs() const override {
    const double words = sizeof(Key) > 8 ? 2 : 1;
    return {sizeof(Key), .55 * words, .3 * words, .1, InPlace::kAll, .55 * words, 3.5};
  }

  std::unique_ptr<Table> make_table(std::size_t cells) const override {
    return std::make_unique<TableOf<Raising<Key>>>(cells, raising_);
  }

  void add_in_place(const Batch& batch, Output output, OpenCells& /*open*/) const override {
    raising_.add(reinterpret_cast<Key*>(output.data), places_in(output, batch), batch.addends);
  }

 private:
  Raising<Key> raising_;
};

}  // namespace

std::unique_ptr<Operation> make_largest(std::size_t key_bytes) {
  if (key_bytes == 4) return std::make_unique<Largest<std::uint32_t>>();
  if (key_bytes == 8) return std::make_unique<Largest<std::uint64_t>>();
  return std::make_unique<Largest<WideKey>>();
}

}  // namespace tallymark::cpu::accumulate
