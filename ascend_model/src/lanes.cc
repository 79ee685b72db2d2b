#include "lanes.h"

namespace tallymark::ascend_model::detail {
namespace {

using AscendC::FULL_MASK;
using AscendC::MaskMode;

constexpr uint64_t kMaskBits = 128;
// No operand that advances at all can have this many elements in the unified buffer.
constexpr uint64_t kMaxCount = uint64_t{1} << 24;
// Contiguous operands are computed in batches that stay in the first-level cache.
constexpr uint64_t kBatchLanes = 1024;

uint64_t low_bits(uint64_t count) { return count >= 64 ? FULL_MASK : (uint64_t{1} << count) - 1; }

void write_mask_length(Core& core, MaskMode encoding, uint64_t length, uint64_t width) {
  if (!core.reporter.check_range("the mask", static_cast<int64_t>(length), 0, INT64_MAX))
    length = 0;
  if (encoding == MaskMode::COUNTER) return write_mask(core, 0, length);
  length = std::min(length, width);
  write_mask(core, low_bits(length - std::min<uint64_t>(length, 64)), low_bits(length));
}

void require_mask(const Core& core) {
  if (!core.registers.mask_clobbered_by) return;
  const Origin other{*core.registers.mask_clobbered_by, core.index()};
  core.reporter.error(Check::kUndefined,
                      {"uses the mask register, which ", other.call.name, " has overwritten"},
                      &other);
}

uint64_t checked_count(const Core& core, uint64_t count) {
  if (count <= kMaxCount) return count;
  core.reporter.stop(Check::kBounds, {"the element count exceeds the unified buffer",
                                      core.registers.mask_mode == MaskMode::COUNTER
                                          ? "; in counter mode, the mask register must hold a count"
                                          : ""});
}

void check_overlap(const Core& core, const Lanes& lanes, const Strided& dst, const Span& dst_hull,
                   const Strided& src, bool accumulates) {
  const Operand& to = dst.operand;
  const Operand& from = src.operand;
  // Narrowing in place counts too: each lane is written at or below where it was read.
  const bool same_lanes =
      dst.size <= src.size &&
      (to.block_stride == from.block_stride || lanes.runs(0).back().end * src.size <= kBlockBytes);
  if (same_lanes && to.tensor.address == from.tensor.address && lanes.contiguous(dst) &&
      lanes.contiguous(src))
    return;
  const RepeatBytes written = [&](uint64_t repeat) { return lanes.footprint(dst, repeat); };
  const RepeatBytes read = [&](uint64_t repeat) { return lanes.footprint(src, repeat); };
  for (uint64_t repeat = 0; repeat < lanes.repeats(); ++repeat) {
    if (same_lanes && dst.address(repeat, 0) == src.address(repeat, 0)) continue;
    if (written(repeat).meets(read(repeat))) {
      return core.reporter.error(Check::kOverlap, {"in repeat ", repeat, ", dst overlaps ",
                                                   src.role, " without coinciding with it"});
    }
  }
  if (accumulates && (to.repeat_stride == 0 || from.repeat_stride == 0)) return;
  check_repeat_order(core, src.role, lanes.repeats(), dst_hull, written, read);
}

using Sources = std::array<std::optional<Strided>, 2>;
using Compute = std::function<void(const Batch&)>;

void map_contiguous(const Core& core, const Lanes& lanes, const Strided& dst,
                    const Sources& sources, Batch batch, const Compute& compute) {
  const auto cells = [&](const Strided& operand) {
    return core.local.at(operand.operand.tensor.address + batch.first * operand.size);
  };
  for (const uint64_t count = lanes.count(); batch.first < count; batch.first += kBatchLanes) {
    batch.count = std::min(kBatchLanes, count - batch.first);
    batch.dst = cells(dst);
    for (size_t i = 0; i < sources.size(); ++i) {
      if (const auto& source = sources[i]) batch.src[i] = cells(*source);
    }
    compute(batch);
  }
}

// Each repeat is read in full before it is written.
void map_repeats(const Core& core, const Lanes& lanes, const Strided& dst, const Sources& sources,
                 Batch batch, const Compute& compute) {
  const uint64_t room = lanes.width() * sizeof(uint64_t);
  Staging staging(3 * room);
  std::memset(staging.cells().undefined, 0xFF, 3 * room);
  batch.dst = staging.cells();
  for (uint64_t repeat = 0; repeat < lanes.repeats(); ++repeat) {
    batch.first = repeat * lanes.width();
    batch.count = lanes.runs(repeat).back().end;
    for (size_t i = 0; i < sources.size(); ++i) {
      const auto& source = sources[i];
      if (!source) continue;
      batch.src[i] = staging.cells() + (i + 1) * room;
      lanes.load(core, *source, repeat, batch.src[i]);
    }
    compute(batch);
    lanes.for_each_piece(dst, repeat, [&](uint64_t lane, uint64_t address, uint64_t bytes) {
      core.local.at(address).assign(batch.dst + lane * dst.size, bytes);
    });
  }
}

}  // namespace

Lanes Lanes::counted(uint64_t width, uint64_t count) {
  Lanes lanes;
  if (count == 0) return lanes;
  lanes.width_ = width;
  lanes.repeats_ = ceil_div(count, width);
  lanes.runs_ = {{0, width}};
  lanes.tail_ = {0, count % width};
  return lanes;
}

Lanes Lanes::masked(uint64_t width, uint64_t repeats, const std::array<uint64_t, 2>& mask) {
  Lanes lanes;
  lanes.width_ = width;
  for (uint64_t lane = 0; lane < std::min(width, kMaskBits); ++lane) {
    if (((mask[lane / 64] >> (lane % 64)) & 1) == 0) continue;
    if (lanes.runs_.empty() || lanes.runs_.back().end != lane) lanes.runs_.push_back({lane, lane});
    ++lanes.runs_.back().end;
  }
  lanes.repeats_ = lanes.runs_.empty() ? 0 : repeats;
  return lanes;
}

uint64_t Lanes::count() const {
  uint64_t each = 0;
  for (const Span& run : runs_) each += run.size();
  return each * repeats_ - (tail_.size() != 0 ? each - tail_.size() : 0);
}

bool Lanes::contiguous(const Strided& operand) const {
  const std::span<const Span> first = runs(0);
  if (first.size() != 1 || first[0].begin != 0) return false;
  const uint64_t bytes = first[0].end * operand.size;
  return (operand.operand.block_stride == 1 || bytes <= kBlockBytes) &&
         (repeats_ == 1 ||
          (first[0].end == width_ && operand.operand.repeat_stride * kBlockBytes == bytes));
}

Footprint Lanes::footprint(const Strided& operand) const {
  if (repeats_ == 0) return {};
  if (contiguous(operand)) return {operand.operand.tensor.address, count() * operand.size};
  Footprint bytes;
  const uint64_t distinct = operand.operand.repeat_stride == 0 ? 1 : repeats_;
  // Beyond kMaxCount it is out of bounds anyway.
  for (uint64_t repeat = 0; repeat < distinct && bytes.hull().end <= kMaxCount; ++repeat) {
    for_each_piece(operand, repeat, [&](uint64_t, uint64_t address, uint64_t length) {
      bytes.add(address, length);
    });
  }
  return bytes;
}

Footprint Lanes::footprint(const Strided& operand, uint64_t repeat) const {
  Footprint bytes;
  for_each_piece(operand, repeat,
                 [&](uint64_t, uint64_t address, uint64_t length) { bytes.add(address, length); });
  return bytes;
}

void Lanes::load(const Core& core, const Strided& operand, uint64_t repeat, const Cells& to) const {
  for_each_piece(operand, repeat, [&](uint64_t lane, uint64_t address, uint64_t bytes) {
    (to + lane * operand.size).assign(core.local.at(address), bytes);
  });
}

void write_mask(Core& core, uint64_t high, uint64_t low) {
  core.registers.mask = {low, high};
  core.registers.mask_clobbered_by.reset();
}

void set_mask_argument(Core& core, const Mask& mask, uint64_t width) {
  if (mask.is_length) return write_mask_length(core, core.registers.mask_mode, mask.low, width);
  write_mask(core, mask.high, mask.low);
}

void reset_mask(Core& core) {
  core.registers.mask_mode = MaskMode::NORMAL;
  write_mask(core, FULL_MASK, FULL_MASK);
}

uint64_t counter(const Core& core) {
  require_mask(core);
  return checked_count(core, core.registers.mask[0]);
}

uint64_t narrow_repeats(const Core& core, int64_t repeats) {
  core.reporter.check_range("the number of repeats", repeats, 0, AscendC::MAX_REPEAT_TIMES);
  return static_cast<uint8_t>(repeats);
}

Lanes resolve(Core& core, const Extent& extent, uint64_t size) {
  const uint64_t width = kRepeatBytes / size;
  if (extent.form == Extent::Form::kCount) {
    reset_mask(core);
    if (!core.reporter.check_range("the count", extent.count, 0, UINT32_MAX)) return {};
    return Lanes::counted(width, checked_count(core, static_cast<uint64_t>(extent.count)));
  }
  if (extent.form == Extent::Form::kSetMask) set_mask_argument(core, extent.mask, width);
  if (core.registers.mask_mode == MaskMode::COUNTER) return Lanes::counted(width, counter(core));
  require_mask(core);
  return Lanes::masked(width, narrow_repeats(core, extent.count), core.registers.mask);
}

Footprint read(Core& core, const Lanes& lanes, const Strided& src) {
  Footprint bytes = lanes.footprint(src);
  core.local.read(src.role, src.operand.tensor, bytes);
  return bytes;
}

Footprint write(Core& core, const Lanes& lanes, const Strided& dst) {
  if (dst.operand.block_stride == 0 && lanes.repeats() != 0) {
    const std::span<const Span> runs = lanes.runs(0);
    if (runs.front().begin * dst.size / kBlockBytes !=
        (runs.back().end - 1) * dst.size / kBlockBytes) {
      core.reporter.error(Check::kParameter,
                          {"dst has a block stride of 0, so its blocks overwrite one another"});
    }
  }
  Footprint bytes = lanes.footprint(dst);
  core.local.write(dst.role, dst.operand.tensor, bytes);
  return bytes;
}

void check_repeat_order(const Core& core, const char* role, uint64_t repeats,
                        const Span& written_hull, const RepeatBytes& written,
                        const RepeatBytes& read) {
  std::vector<uint8_t> marks(written_hull.size());
  for (uint64_t repeat = 1; repeat < repeats; ++repeat) {
    const Footprint before = written(repeat - 1);
    for (const Span& span : before.spans())
      std::memset(&marks[span.begin - written_hull.begin], 1, span.size());
    const Footprint now = read(repeat);
    for (const Span& span : now.spans()) {
      const Span shared{std::max(span.begin, written_hull.begin),
                        std::min(span.end, written_hull.end)};
      if (span.meets(written_hull) &&
          any_set(&marks[shared.begin - written_hull.begin], shared.size())) {
        return core.reporter.error(Check::kOverlap, {"repeat ", repeat, " reads bytes of ", role,
                                                     " that an earlier repeat wrote"});
      }
    }
  }
}

void map_lanes(Core& core, const Lanes& lanes, const Elementwise& operands,
               const Compute& compute) {
  if (lanes.repeats() == 0) return;
  const Strided& dst = operands.dst;
  Sources sources = {operands.src, std::nullopt};
  if (operands.second.form == Second::Form::kTensor)
    sources[1] = {"src1", operands.second.tensor, dst.size};

  const Span written = write(core, lanes, dst).hull();
  bool contiguous = lanes.contiguous(dst);
  for (size_t i = 0; i < sources.size(); ++i) {
    const auto& source = sources[i];
    if (!source) continue;
    if (read(core, lanes, *source).hull().meets(written))
      check_overlap(core, lanes, dst, written, *source, i == 1 && operands.accumulates);
    contiguous = contiguous && lanes.contiguous(*source);
  }

  Batch batch{};
  const bool has_scalar = operands.second.form == Second::Form::kScalar;
  const uint64_t scalar_bytes =
      has_scalar ? dst.size * (contiguous ? std::min(kBatchLanes, lanes.count()) : lanes.width())
                 : 0;
  Staging scalar(scalar_bytes);
  if (has_scalar) {
    batch.src[1] = scalar.cells();
    batch.src[1].fill(operands.second.scalar, dst.size, scalar_bytes);
  }
  (contiguous ? map_contiguous : map_repeats)(core, lanes, dst, sources, batch, compute);
}

void spread_undefined(const Batch& batch, uint64_t dst_size, uint64_t src_size) {
  const auto undefined = [&](uint64_t lane, uint64_t count) {
    return std::ranges::any_of(batch.src, [&](const Cells& src) {
      return src.data != nullptr && any_set(src.undefined + lane * src_size, count * src_size);
    });
  };
  if (!undefined(0, batch.count)) {
    std::memset(batch.dst.undefined, 0, batch.count * dst_size);
    return;
  }
  for (uint64_t lane = 0; lane < batch.count; ++lane) {
    std::memset(batch.dst.undefined + lane * dst_size, undefined(lane, 1) ? 0xFF : 0, dst_size);
  }
}

void end_lanes(Core& core, const Lanes& lanes, uint64_t size) {
  core.end_vector(static_cast<double>(lanes.repeats()), lanes.count() * size);
}

void set_mask_mode(MaskMode mode) { current_core().registers.mask_mode = mode; }

void set_mask(uint64_t high, uint64_t low) { write_mask(current_core(), high, low); }

void set_mask_length(const Call& call, Type type, MaskMode encoding, int32_t length) {
  write_mask_length(enter(call), encoding, static_cast<uint64_t>(length), kRepeatBytes / type.size);
}

}  // namespace tallymark::ascend_model::detail
