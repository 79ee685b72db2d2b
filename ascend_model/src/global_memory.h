// A device's allocations, and which of their bytes are undefined.
#pragma once

#include <map>
#include <string>

#include "bytes.h"

namespace tallymark::ascend_model::detail {

class Allocation {
 public:
  Allocation(uint64_t size, std::string name, uint64_t base);

  uint8_t* data() const { return storage_.get() + kGuardBytes; }
  uint64_t size() const { return size_; }
  // Its address on the device. Unlike data(), that is the same in every run.
  uint64_t base() const { return base_; }
  const std::string& name() const { return name_; }
  // Whether the address is inside, or close enough to be meant for this allocation.
  bool is_near(uintptr_t address) const;

  void define(const Span& span);
  std::vector<Span> undefined_parts(const Span& span);
  // Whether anything was stored just outside since the last call.
  bool repair_guards();

  static constexpr uint64_t kGuardBytes = AlignedBytes::kAlignment;

 private:
  uint64_t size_;
  uint64_t base_;
  std::string name_;
  AlignedBytes storage_;
  std::map<uint64_t, uint64_t> undefined_;  // From the end of each span to its beginning.
};

// Bytes that lie within an allocation.
struct GlobalRange {
  Allocation* allocation;
  Span span;

  uint8_t* data() const { return allocation->data() + span.begin; }
  Span on_device() const {
    return {allocation->base() + span.begin, allocation->base() + span.end};
  }
  std::string describe(uint64_t device_address) const;
};

class GlobalMemory {
 public:
  Allocation& allocate(uint64_t bytes, std::string name);
  bool release(const uint8_t* data);
  // Null if the address is near no allocation.
  Allocation* find(uintptr_t address);
  std::map<uintptr_t, Allocation>& allocations() { return allocations_; }

 private:
  std::map<uintptr_t, Allocation> allocations_;  // By their first guard byte.
  uint64_t next_base_ = 0;
  uint64_t allocated_ = 0;
};

}  // namespace tallymark::ascend_model::detail
