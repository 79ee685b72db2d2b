#include "pipes.h"

#include <algorithm>
#include <limits>

namespace tallymark::ascend_model::detail {
namespace {

constexpr size_t kScalar = index(Pipe::kScalar);

void advance(Clock& clock, const Clock& to) {
  for (size_t pipe = 0; pipe < kPipes; ++pipe) {
    clock.finished[pipe] = std::max(clock.finished[pipe], to.finished[pipe]);
  }
  clock.cycle = std::max(clock.cycle, to.cycle);
}

}  // namespace

void Pipes::begin(Pipe pipe) {
  require_running(pipe);
  pipe_ = pipe;
  stamp_ = 0;
  if (automatic_ && pipe == Pipe::kScalar) return;
  recent_.push_back({reporter_.origin.call, clocks_[index(pipe)]});
  stamp_ = settled_ + static_cast<Stamp>(recent_.size());
}

void Pipes::end(double cycles, uint64_t bytes) {
  double& cycle = clocks_[index(pipe_)].cycle;
  cycle = std::max(cycle, clocks_[kScalar].cycle) + cycles;
  if (stamp_ != 0) recent_.back().after.cycle = cycle;
  PipeCost& cost = cost_.pipes[index(pipe_)];
  ++cost.instructions;
  cost.bytes += bytes;
  cost.estimated_cycles += cycles;
}

Stamp Pipes::horizon(Pipe earlier) const {
  const bool ordered = earlier == Pipe::kScalar
                           ? automatic_ || pipe_ == Pipe::kScalar
                           : automatic_ && earlier == Pipe::kVector && pipe_ == earlier;
  return ordered ? std::numeric_limits<Stamp>::max()
                 : clocks_[index(pipe_)].finished[index(earlier)];
}

bool Pipes::follows(Pipe earlier, Stamp stamp) {
  if (stamp <= horizon(earlier) || stamp == stamp_) return true;
  if (automatic_ && pipe_ == Pipe::kScalar) await_instruction(stamp);
  return recent_[stamp - settled_ - 1].awaited;
}

void Pipes::depend_on(Stamp stamp) {
  if (!automatic_ || pipe_ != Pipe::kVector) return;
  Stamp& oldest = *std::ranges::min_element(recent_.back().inputs);
  oldest = std::max(oldest, stamp);
}

// Credits the instruction and what it depended on, but no unrelated work of the same pipe.
void Pipes::await_instruction(Stamp stamp) {
  for (std::vector<Stamp> open = {stamp}; !open.empty();) {
    const Stamp next = open.back();
    open.pop_back();
    if (next <= settled_) continue;
    Instruction& instruction = recent_[next - settled_ - 1];
    if (instruction.awaited) continue;
    instruction.awaited = true;
    await(Pipe::kScalar, instruction.after);
    for (const Stamp input : instruction.inputs) open.push_back(input);
  }
}

void Pipes::report_hazard(bool writes, const std::string& what, Pipe earlier, bool wrote,
                          const Call& other) const {
  const Origin origin{other, reporter_.origin.core};
  const std::string remedy =
      earlier == pipe_ ? join({"PipeBarrier<PIPE_", name(pipe_), ">"})
                       : join({"SetFlag and WaitFlag for ", name(earlier), "_", name(pipe_)});
  reporter_.error(Check::kHazard,
                  {name(pipe_), writes ? " writes " : " reads ", what, ", which ", name(earlier),
                   " may still be ", wrote ? "writing" : "reading", "; order them with ", remedy},
                  &origin);
}

Clock Pipes::signal(Pipe pipe) const {
  require_running(pipe);
  Clock clock = clocks_[index(pipe)];
  clock.finished[index(pipe)] = settled_ + static_cast<Stamp>(recent_.size());
  clock.cycle = std::max(clock.cycle, clocks_[kScalar].cycle);
  return clock;
}

void Pipes::await(Pipe pipe, const Clock& clock) {
  advance(clocks_[index(pipe)], clock);
  // While the scalar unit waits, it issues nothing.
  if (pipe == Pipe::kScalar) {
    for (Clock& other : clocks_) advance(other, clock);
  }
}

void Pipes::set_flag(AscendC::HardEvent event, int id) {
  const Clock clock = signal(source(event));
  std::optional<EarlyWait>& wait = early_waits_[index(target(event))];
  if (wait && wait->event == event && wait->id == id) {
    wait.reset();
    return await(target(event), clock);
  }
  std::optional<Flag>& flag = flags_[index(event)][static_cast<size_t>(id)];
  if (flag) {
    const Origin other{flag->call, reporter_.origin.core};
    reporter_.error(Check::kFlag, {"event id ", id, " is set twice with no WaitFlag between"},
                    &other);
  }
  flag = {reporter_.origin.call, clock};
}

void Pipes::wait_flag(AscendC::HardEvent event, int id) {
  require_running(target(event));
  std::optional<Flag>& flag = flags_[index(event)][static_cast<size_t>(id)];
  if (flag) {
    await(target(event), flag->clock);
    flag.reset();
    return;
  }
  early_waits_[index(target(event))] = {reporter_.origin.call, event, id};
  require_running(Pipe::kScalar);
}

bool Pipes::flag_is_set(AscendC::HardEvent event, int id) const {
  return flags_[index(event)][static_cast<size_t>(id)].has_value();
}

void Pipes::require_running(Pipe pipe) const {
  const std::optional<EarlyWait>& wait = early_waits_[index(pipe)];
  if (!wait) return;
  const Reporter reporter = reporter_.at(wait->call);
  reporter.error(Check::kFlag, {"no SetFlag for ", name(source(wait->event)), "_", name(pipe),
                                " with event id ", wait->id, " comes before it"});
  reporter.stop(Check::kDeadlock, {name(pipe), " waits for ever"});
}

double Pipes::drain() {
  for (size_t pipe = 0; pipe < kPipes; ++pipe)
    await(Pipe::kScalar, signal(static_cast<Pipe>(pipe)));
  settled_ += static_cast<Stamp>(recent_.size());
  recent_.clear();
  return clocks_[kScalar].cycle;
}

void Pipes::stall_until(double cycle) { await(Pipe::kScalar, {{}, cycle}); }

void Pipes::finish() {
  cost_.estimated_finish_cycle = drain();
  for (const auto& ids : flags_) {
    for (const std::optional<Flag>& flag : ids) {
      if (flag)
        reporter_.at(flag->call)
            .error(Check::kFlag, {"no WaitFlag follows before the kernel ends"});
    }
  }
}

}  // namespace tallymark::ascend_model::detail
