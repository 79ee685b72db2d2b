#include "cpu/runtime/settings.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "core/errors.h"
#include "cpu/runtime/cgroup.h"
#include "cpu/runtime/system.h"
#include "tallymark/runtime.h"

namespace tallymark::cpu {
namespace {

// Holds the scratch and results of a call on some 100 million elements. Fresh pages would add
// a quarter to its time.
constexpr int kDefaultKeptMib = 4096;
constexpr int kMaxKeptMib = 1 << 20;

// Not static locals, whose locks a fork could leave held.
constexpr int kUnread = -1;
std::atomic<int> threads_setting = kUnread;
std::atomic<int> kept_mib_setting = kUnread;
std::atomic<int> huge_pages_setting = kUnread;

std::size_t value_of(std::atomic<int>& setting, int (*read)()) {
  int unread = kUnread;
  if (setting == unread) setting.compare_exchange_strong(unread, read());
  return static_cast<std::size_t>(setting);
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<int> parse(std::string_view text, int least, int most) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  int number = least - 1;
  const bool whole = std::from_chars(text.begin(), text.end(), number).ptr == text.end();
  return whole && number >= least && number <= most ? std::optional(number) : std::nullopt;
}

std::optional<int> own_variable(const char* name, int least, int most) {
  const std::string_view text = environment(name);
  const std::optional<int> number = parse(text, least, most);
  if (!number && !text.empty()) {
    refuse("tallymark", name, " is '", text, "'; it must be from ", least, " to ", most);
  }
  return number;
}

int default_threads() {
  if (const auto count = own_variable("TALLYMARK_NUM_THREADS", 1, kMaxThreads)) return *count;
  // OpenMP takes a list, one count per level of nesting. A bad value is not ours to refuse.
  const std::string_view omp = environment("OMP_NUM_THREADS");
  if (const auto count = parse(omp.substr(0, omp.find(',')), 1, kMaxThreads)) return *count;
  const auto cores =
      static_cast<double>(std::min<std::size_t>(system::allowed_cores(), kMaxThreads));
  return static_cast<int>(std::min(cores, std::ceil(cgroup_quota().value_or(cores))));
}

}  // namespace

std::size_t thread_limit() { return value_of(threads_setting, default_threads); }

void set_thread_limit(std::size_t threads) { threads_setting = static_cast<int>(threads); }

std::size_t max_kept_bytes() {
  const auto read = [] {
    return own_variable("TALLYMARK_KEPT_MIB", 0, kMaxKeptMib).value_or(kDefaultKeptMib);
  };
  return value_of(kept_mib_setting, read) << 20;
}

void lower_max_kept_bytes(std::size_t bytes) {
  kept_mib_setting = static_cast<int>(std::min(bytes, max_kept_bytes()) >> 20);
}

bool huge_pages_allowed() {
  const auto read = [] { return own_variable("TALLYMARK_HUGE_PAGES", 0, 1).value_or(1); };
  return value_of(huge_pages_setting, read) == 1;
}

}  // namespace tallymark::cpu
