// Fetching a cache line that another core may hold.
#pragma once

namespace tallymark::cpu {

// Takes it from the other cores as well, which the store would otherwise wait for. For x86 the
// builtin only reads, unless a flag is set; the few processors without the instruction ignore it.
[[gnu::always_inline]] inline void fetch_to_write(const void* line) {
#ifdef __x86_64__
  asm("prefetchw (%0)" : : "r"(line));
#else
  __builtin_prefetch(line, 1);
#endif
}

}  // namespace tallymark::cpu
