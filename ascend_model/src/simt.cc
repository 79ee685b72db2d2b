// Thread blocks. Their loads and stores go through raw pointers, so the model sees only their
// arguments, their atomics, and what has changed afterwards.
#include "core.h"

namespace tallymark::ascend_model::detail {
namespace {

constexpr int64_t kMaxThreads = 2048;

// Beyond the unified buffer's size if the pointer is not into it.
uint64_t local_address(const Core& core, const volatile void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(core.local.at(0).data);
}

// Treats the words that differ from `before` as written, and returns their bytes.
uint64_t record_stores(Core& core, const std::vector<uint8_t>& before) {
  Footprint changed;
  const uint8_t* after = core.local.at(0).data;
  for (uint64_t repeat = 0; repeat < before.size(); repeat += kRepeatBytes) {
    if (std::memcmp(&before[repeat], after + repeat, kRepeatBytes) == 0) continue;
    for (uint64_t word = repeat; word < repeat + kRepeatBytes; word += 4) {
      if (load<uint32_t>(&before[word]) != load<uint32_t>(after + word)) changed.add(word, 4);
    }
  }
  core.local.order({}, changed, true);
  uint64_t bytes = 0;
  for (const Span& span : changed.pieces()) {
    std::memset(core.local.at(span.begin).undefined, 0, span.size());
    bytes += span.size();
    for (const uint64_t address : {span.begin, span.end - 1}) {
      if (core.local.exposed_tensor(address).buffer != 0) continue;
      core.reporter.error(Check::kBounds, {"a thread wrote ", core.local.describe({}, address),
                                           ", outside the buffers that it has pointers to"});
    }
  }
  return bytes;
}

void check_local_atomic(Core& core, Type type, uint64_t address) {
  if (type.size == 8)
    core.reporter.error(Check::kUnsupported, {"64-bit atomics work only in global memory"});
  const Local tensor = core.local.exposed_tensor(address);
  if (tensor.bytes < type.size)
    core.reporter.stop(Check::kBounds, {core.local.describe({}, address),
                                        " is outside the buffers that the kernel has pointers to"});
  if (address % type.size != 0)
    core.reporter.stop(Check::kAlignment, {"the address is not a multiple of ", type.size});
  const Cells cells = core.local.at(address);
  if (!any_set(cells.undefined, type.size) || !is_poison(cells.data, type.size)) return;
  core.local.require_defined("the target", tensor, {address, address + type.size});
}

}  // namespace

void run_threads(const Call& call, const Dim3& shape,
                 std::initializer_list<const volatile void*> pointers, void (*thread)(void*),
                 void* context) {
  Core& core = enter(call, Pipe::kVector);
  if (core.launch.chip != Chip::kAscend950)
    core.reporter.stop(Check::kUnsupported, {"SIMT needs a Device for Ascend 950"});
  const auto capped = [](uint32_t extent) { return std::min<int64_t>(extent, 1 << 20); };
  if (!core.reporter.check_range("the number of threads",
                                 capped(shape.x) * capped(shape.y) * capped(shape.z), 1,
                                 kMaxThreads))
    core.reporter.stop();
  // Assumes that a pointer is passed in order to be used, at least for its first element.
  for (const volatile void* pointer : pointers) {
    const Local tensor = core.local.exposed_tensor(local_address(core, pointer));
    if (tensor.buffer != 0) core.local.read("an argument", tensor, 1, 1);
  }
  const std::vector<uint8_t> before(core.local.at(0).data, core.local.at(core.local.extent()).data);

  const uint32_t threads = shape.x * shape.y * shape.z;
  const ThreadBlockState& state = core.thread_block.emplace();
  blockDim = shape;
  for (uint32_t turn = 0; turn < threads; ++turn) {
    const uint32_t number =
        core.options().run_order == RunOrder::kAscending ? turn : threads - 1 - turn;
    threadIdx = {number % shape.x, number / shape.x % shape.y, number / shape.x / shape.y};
    thread(context);
  }
  const ThreadBlockState done = state;
  core.thread_block.reset();
  core.reporter.origin.call = call;

  const uint64_t stored = record_stores(core, before);
  for (auto& [key, allocation] : core.launch.memory.allocations()) {
    if (allocation.repair_guards())
      core.reporter.error(Check::kBounds, {"a thread wrote just outside ", allocation.name()});
  }
  core.count_traffic(done.global_bytes, done.global_bytes);
  const double cycles = kInstructionCycles * static_cast<double>(done.local_atomics) +
                        kTransferCycles * static_cast<double>(done.global_atomics);
  core.end_vector(cycles / threads, stored + done.global_bytes);
}

uint64_t thread_atomic_add(const Call& call, Type type, void* address, uint64_t bits) {
  Core& core = current_core();
  core.reporter.origin.call = call;
  if (!core.thread_block)
    core.reporter.stop(Check::kUnsupported, {"can only be called from a SIMT function"});
  ThreadBlockState& state = *core.thread_block;
  if (const uint64_t local = local_address(core, address); local < core.local.size()) {
    check_local_atomic(core, type, local);
    ++state.local_atomics;
  } else {
    const auto global = reinterpret_cast<uintptr_t>(address);
    const GlobalRange range = core.locate("the target", {global, global}, type.size, type.size);
    core.access(range, Use::kAtomicAdd);
    core.require_defined(range);
    range.allocation->define(range.span);
    ++state.global_atomics;
    state.global_bytes += type.size;
  }
  uint64_t old = 0;
  std::memcpy(&old, address, type.size);
  update_atomically(Atomic::kAdd, type, static_cast<uint8_t*>(address),
                    reinterpret_cast<const uint8_t*>(&bits), 1);
  return type.size == 2 ? load<uint16_t>(kPoison.data()) : old;
}

}  // namespace tallymark::ascend_model::detail
