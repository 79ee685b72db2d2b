// Reductions.
#include <cmath>

#include "lanes.h"
#include "numbers.h"

namespace tallymark::ascend_model::detail {
namespace {

using AscendC::ReduceOrder;

constexpr int64_t kMaxStride = 65'535;

template <typename T>
struct Partial {
  T value;
  uint32_t index;
  bool undefined;
  bool enabled;
};

template <typename T>
Partial<T> merge_partials(Op op, const Partial<T>& a, const Partial<T>& b) {
  if (!a.enabled || !b.enabled) return a.enabled ? a : b;
  Partial<T> result{a.value, a.index, a.undefined || b.undefined, true};
  if (op == Op::kAdd) {
    result.value = combine<Op::kAdd>(a.value, b.value);
  } else {
    result.value =
        op == Op::kMax ? combine<Op::kMax>(a.value, b.value) : combine<Op::kMin>(a.value, b.value);
    if (static_cast<float>(result.value) != static_cast<float>(a.value)) result.index = b.index;
  }
  return result;
}

// Combines neighbours in a tree, in place.
template <typename T>
Partial<T> reduce_tree(Op op, Partial<T>* partials, uint64_t count) {
  for (uint64_t step = 1; step < count; step *= 2) {
    for (uint64_t i = 0; i + step < count; i += 2 * step)
      partials[i] = merge_partials(op, partials[i], partials[i + step]);
  }
  return partials[0];
}

// One result for each `group` lanes of each repeat. Indices count through all repeats.
template <typename T>
std::vector<Partial<T>> reduce_groups(const Core& core, Op op, const Lanes& lanes,
                                      const Strided& src, uint64_t group) {
  std::vector<Partial<T>> results;
  for (uint64_t repeat = 0; repeat < lanes.repeats(); ++repeat) {
    std::array<Partial<T>, kRepeatBytes / sizeof(T)> partials{};
    lanes.for_each_piece(src, repeat, [&](uint64_t lane, uint64_t address, uint64_t bytes) {
      const Cells from = core.local.at(address);
      for (uint64_t i = 0; i < bytes / sizeof(T); ++i) {
        partials[lane + i] = {load<T>(from.data, i),
                              static_cast<uint32_t>(repeat * partials.size() + lane + i),
                              to_bits(load<T>(from.undefined, i)) != 0, true};
      }
    });
    for (uint64_t lane = 0; lane < partials.size(); lane += group)
      results.push_back(reduce_tree(op, &partials[lane], group));
  }
  return results;
}

uint64_t result_bytes(const Reduction& reduction) {
  if (reduction.order == ReduceOrder::ORDER_ONLY_INDEX) return sizeof(uint32_t);
  return uint64_t{reduction.type.size} * (reduction.order == ReduceOrder::ORDER_ONLY_VALUE ? 1 : 2);
}

template <typename T>
void store_result(ReduceOrder order, const Cells& to, const Partial<T>& result) {
  const auto put = [](const Cells& slot, uint64_t bits, size_t size, bool undefined) {
    slot.fill(bits, size, size);
    if (undefined) slot.forget(size);
  };
  // The documents give no index for NaN.
  const bool no_index = result.undefined || std::isnan(static_cast<float>(result.value));
  if (order == ReduceOrder::ORDER_ONLY_INDEX)
    return put(to, result.index, sizeof(uint32_t), no_index);
  const uint64_t value_at = order == ReduceOrder::ORDER_INDEX_VALUE ? sizeof(T) : 0;
  put(to + value_at, to_bits(result.value), sizeof(T), result.undefined);
  if (order != ReduceOrder::ORDER_ONLY_VALUE)
    put(to + (sizeof(T) - value_at), result.index, sizeof(T), no_index);
}

template <typename T>
void reduce_each(Core& core, const Reduction& reduction, const Lanes& lanes, const Local& dst,
                 uint64_t dst_stride, const Strided& src) {
  const Span read_hull = read(core, lanes, src).hull();
  const uint64_t groups = reduction.per_block ? kRepeatBytes / kBlockBytes : 1;
  const uint64_t bytes = result_bytes(reduction);
  std::vector<Partial<T>> results =
      reduce_groups<T>(core, reduction.op, lanes, src, lanes.width() / groups);
  const auto address = [&](uint64_t i) {
    return dst.address + (i / groups * dst_stride * groups + i % groups) * bytes;
  };
  const auto written = [&](uint64_t first_repeat, uint64_t repeats) {
    Footprint footprint;
    for (uint64_t i = first_repeat * groups; i < (first_repeat + repeats) * groups; ++i) {
      if (results[i].enabled) footprint.add(address(i), bytes);
    }
    return footprint;
  };
  const Footprint all = written(0, lanes.repeats());
  core.local.write("dst", dst, all, groups * bytes);
  if (all.hull().meets(read_hull)) {
    check_repeat_order(
        core, "src", lanes.repeats(), all.hull(),
        [&](uint64_t repeat) { return written(repeat, 1); },
        [&](uint64_t repeat) { return lanes.footprint(src, repeat); });
  }
  for (uint64_t i = 0; i < results.size(); ++i) {
    results[i].index %= kRepeatBytes / sizeof(T);
    if (results[i].enabled) store_result(reduction.order, core.local.at(address(i)), results[i]);
  }
  const double rate = reduction.per_block && sizeof(T) == 4 ? 1 : kReduceCyclesPerRepeat;
  core.end_vector(rate * static_cast<double>(lanes.repeats()), results.size() * bytes);
}

}  // namespace

void reduce_repeats(const Call& call, const Reduction& reduction, const Extent& extent,
                    const Local& dst, const Local& src, const ReductionStrides& strides) {
  Core& core = enter(call, Pipe::kVector);
  const Lanes lanes = resolve(core, extent, reduction.type.size);
  const auto stride = [&](const char* name, int32_t value) {
    core.reporter.check_range(name, value, 0, kMaxStride);
    return static_cast<uint16_t>(value);
  };
  const uint64_t dst_stride = stride("dstRepStride", strides.dst_repeat);
  const Strided from{
      "src",
      {src, stride("srcBlkStride", strides.src_block), stride("srcRepStride", strides.src_repeat)},
      reduction.type.size};
  dispatch<half, float>(reduction.type, [&]<typename T>(T) {
    reduce_each<T>(core, reduction, lanes, dst, dst_stride, from);
  });
}

void reduce_all(const Call& call, const Reduction& reduction, const Local& dst, const Local& src,
                const Local& scratch, int32_t count) {
  Core& core = enter(call, Pipe::kVector);
  const uint64_t size = reduction.type.size;
  const Lanes lanes = resolve(core, Extent::of_count(count), size);
  if (lanes.repeats() == 0) return core.end_vector(0, 0);
  const Strided from{"src", {src}, size};
  read(core, lanes, from);
  const uint64_t used =
      round_up(lanes.repeats() * size * (reduction.op == Op::kAdd ? 1 : 2), kBlockBytes);
  dispatch<half, float>(reduction.type, [&]<typename T>(T) {
    std::vector<Partial<T>> partials =
        reduce_groups<T>(core, reduction.op, lanes, from, lanes.width());
    core.local.write("the scratch", scratch, used).forget(used);
    store_result(reduction.order, core.local.write("dst", dst, result_bytes(reduction), size),
                 reduce_tree(reduction.op, partials.data(), partials.size()));
  });
  // A second pass reduces the results of the first.
  const uint64_t repeats = lanes.repeats() + ceil_div(used, kRepeatBytes);
  core.end_vector(kInstructionCycles + kReduceCyclesPerRepeat * static_cast<double>(repeats), used);
}

}  // namespace tallymark::ascend_model::detail
