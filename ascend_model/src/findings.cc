#include "findings.h"

#include <algorithm>
#include <cmath>

namespace tallymark::ascend_model {
namespace {

bool is_at(const Location& location, const detail::Call& call) {
  return location.line == call.site.line && location.instruction == call.name &&
         location.file == call.site.file;
}

Location locate(const detail::Origin& origin) {
  return {origin.call.site.file, origin.call.site.line, origin.core, origin.call.name};
}

std::string column(const std::string& text, size_t width) {
  return std::string(width - std::min(width, text.size()), ' ') + text;
}

}  // namespace

namespace detail {

void Word::append_to(std::string& message) const {
  message += text_ != nullptr ? text_ : std::to_string(number_);
}

std::string join(Message message) {
  std::string text;
  for (const Word& word : message) word.append_to(text);
  return text;
}

void Reporter::add(Severity severity, Check check, Message message, const Origin* other) const {
  for (Finding& known : report_.findings) {
    const bool same_other =
        known.other ? other != nullptr && is_at(*known.other, other->call) : other == nullptr;
    if (known.check == check && known.severity == severity && same_other &&
        is_at(known.where, origin.call)) {
      ++known.occurrences;
      return;
    }
  }
  report_.findings.push_back({check, severity, locate(origin), std::nullopt, join(message)});
  if (other != nullptr) report_.findings.back().other = locate(*other);
}

void Reporter::stop(Check check, Message message) const {
  error(check, message);
  stop();
}

void Reporter::stop() const {
  report_.completed = false;
  throw LaunchEnded{};  // NOLINT(bugprone-std-exception-baseclass): no kernel should catch it.
}

bool Reporter::check_range(const char* name, int64_t value, int64_t low, int64_t high) const {
  if (value >= low && value <= high) return true;
  error(Check::kParameter, {name, " is ", value, ", but must be from ", low, " to ", high});
  return false;
}

}  // namespace detail

const char* name(Check check) {
  static constexpr std::array kNames = {
      "bounds", "alignment",   "parameter", "overlap", "capacity", "undefined",   "hazard",
      "race",   "stale-cache", "flag",      "queue",   "deadlock", "unsupported", "unspecified"};
  return kNames.at(static_cast<size_t>(check));
}

const char* name(Pipe pipe) {
  static constexpr std::array kNames = {"S", "V", "MTE2", "MTE3"};
  return kNames.at(static_cast<size_t>(pipe));
}

std::string Finding::text() const {
  std::string text = detail::join(
      {where.file, ":", where.line, severity == Severity::kError ? ": error [" : ": warning [",
       name(check), "]: ", where.instruction, " on core ", where.core, ": ", message});
  if (occurrences > 1) text += detail::join({" (", occurrences, " times)"});
  if (other) {
    text += detail::join({"\n", other->file, ":", other->line, ": note: the other access is ",
                          other->instruction, " on core ", other->core});
  }
  return text + '\n';
}

bool Report::ok() const {
  return std::ranges::find(findings, Severity::kError, &Finding::severity) == findings.end();
}

bool Report::has(Check check) const {
  return std::ranges::find(findings, check, &Finding::check) != findings.end();
}

std::string Report::text() const {
  std::string text;
  for (const Finding& finding : findings) text += finding.text();
  return completed ? text : text + "The launch ended early.\n";
}

std::string CostReport::text() const {
  std::string text =
      detail::join({"Estimated critical path: ", std::llround(estimated_critical_path_cycles),
                    " cycles (an estimate, not a measurement)\nGlobal memory: ", global_bytes_read,
                    " bytes read, ", global_bytes_written, " written\nBarriers: ", barriers,
                    "\ncore pipe  instructions         bytes  estimated cycles\n"});
  for (size_t core = 0; core < cores.size(); ++core) {
    for (size_t pipe = 0; pipe < kPipes; ++pipe) {
      const PipeCost& cost = cores[core].pipes[pipe];
      if (cost.instructions == 0) continue;
      text += detail::join(
          {column(std::to_string(core), 4), column(name(static_cast<Pipe>(pipe)), 5),
           column(std::to_string(cost.instructions), 14), column(std::to_string(cost.bytes), 14),
           column(std::to_string(std::llround(cost.estimated_cycles)), 18), "\n"});
    }
  }
  return text;
}

}  // namespace tallymark::ascend_model
