#include "cpu/runtime/system.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace tallymark::cpu::system {
namespace {

std::size_t configured(int name) { return static_cast<std::size_t>(std::max(sysconf(name), 0L)); }

// Allocates nothing, since memory may have run out.
std::size_t mapped_bytes() {
  std::array<char, 32> pages{};
  const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const bool known = read(file, pages.data(), pages.size() - 1) > 0;
  close(file);
  return known ? std::strtoull(pages.data(), nullptr, 10) * page_size() : 0;
}

}  // namespace

std::size_t l2_bytes() noexcept { return configured(_SC_LEVEL2_CACHE_SIZE); }
std::size_t l3_bytes() noexcept { return configured(_SC_LEVEL3_CACHE_SIZE); }
std::size_t page_size() { return configured(_SC_PAGESIZE); }

std::size_t allowed_cores() {
  std::array<cpu_set_t, 8> mask{};  // For 8,192 cores, the most that Linux takes.
  sched_getaffinity(0, sizeof mask, mask.data());
  return static_cast<std::size_t>(std::max(CPU_COUNT_S(sizeof mask, mask.data()), 1));
}

int current_core() { return sched_getcpu(); }

void leave_core(int core) {
  cpu_set_t allowed;
  if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(static_cast<std::size_t>(core), &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
}

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

bool start_thread(void* (*run)(void*), void* argument, std::size_t stack_bytes) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, run, argument) == 0;
  pthread_attr_destroy(&attributes);
  return started;
}

bool at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept {
  return pthread_atfork(before, in_parent, in_child) == 0;
}

std::byte* map_pages(std::size_t bytes, std::size_t alignment) {
  const std::size_t slack = alignment - page_size();
  void* mapped =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(mapped) % alignment;
  std::byte* pages = static_cast<std::byte*>(mapped) + lead;
  unmap_pages(pages - lead, lead);
  unmap_pages(pages + bytes, slack - lead);
  return pages;
}

void unmap_pages(std::byte* pages, std::size_t bytes) {
  if (bytes > 0) munmap(pages, bytes);
}

bool offer_pages(std::byte* pages, std::size_t bytes) {
  return madvise(pages, bytes, MADV_FREE) == 0;
}

void advise_huge_pages(void* block, std::size_t bytes, bool wanted) {
  // Covering whole pages keeps a block of malloc's in one piece, which realloc needs to remap it.
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(block) % page_size();
  madvise(static_cast<std::byte*>(block) - lead, lead + bytes,
          wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

std::optional<std::size_t> address_space_left() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur - std::min<std::size_t>(mapped_bytes(), limit.rlim_cur);
}

}  // namespace tallymark::cpu::system
