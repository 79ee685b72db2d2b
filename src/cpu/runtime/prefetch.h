// Fetching a cache line that another core may hold.
#pragma once

namespace tallymark::cpu {

// Takes it from the other cores as well, or else scattering into it takes up to twice as long. For
// baseline x86 the builtin only reads; the few processors without the instruction ignore it.
[[gnu::always_inline]] inline void fetch_to_write(const void* line) {
#ifdef __x86_64__
  asm volatile("prefetchw (%0)" : : "r"(line));
#else
  __builtin_prefetch(line, 1);
#endif
}

}  // namespace tallymark::cpu
