// The values of some slabs that take part, as batches of cells and payloads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "cpu/accumulate/source.h"
#include "cpu/ops/reduce_by/ids.h"
#include "cpu/ops/reduce_by/job.h"

namespace tallymark::cpu::reduce_by {

// What a payload can be made from.
struct Ingredients {
  std::size_t size;
  std::size_t first_cell;  // Of the job, from which `cells` count.
  const std::uint32_t* cells;
  const std::byte* values;
  // Positions along the axis. If null, they count up from `first_place`.
  const std::uint64_t* places;
  std::uint64_t first_place;
};

struct Payload {
  std::size_t bytes = 0;
  const Layout* values = nullptr;  // Null if it needs none, and none are skipped.
  bool needs_places = false;
  // Writes a batch of them. Without it, they are the values themselves.
  std::function<void(const Ingredients&, std::byte* payloads)> make{};
  // Whether a payload of zero changes no cell, and stands for each value that is skipped. That is
  // quicker than packing the others. `make` must then give it to any such NaN. At most 8 bytes.
  bool skips_by_zero = false;
};

class Source final : public accumulate::Source {
 public:
  // The slabs are numbered within the job. `known`, unless null, saves reading the ids.
  Source(const Job& job, const Payload& payload, std::size_t first_slab, std::size_t slabs,
         const GroupList* known = nullptr)
      : accumulate::Source(slabs * job.rows * job.width, payload.bytes),
        job_(job),
        payload_(payload),
        first_slab_(first_slab),
        slabs_(slabs),
        known_(known) {}

  void read_while(std::size_t begin, std::size_t end, accumulate::Payloads payloads,
                  const Visit& visit) const override;

 private:
  class Reader;

  const Job& job_;
  const Payload& payload_;
  std::size_t first_slab_;
  std::size_t slabs_;
  const GroupList* known_;
};

}  // namespace tallymark::cpu::reduce_by
