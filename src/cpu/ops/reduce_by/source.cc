#include "cpu/ops/reduce_by/source.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "cpu/ops/reduce_by/ids.h"
#include "cpu/ops/reduce_by/kernels/elements.h"
#include "cpu/read/kernels/masks.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::reduce_by {

// One thread's batches.
class Source::Reader {
 public:
  Reader(const Source& source, bool makes_payloads)
      : source_(source),
        makes_payloads_(makes_payloads && payload_.bytes > 0),
        has_places_(makes_payloads_ && payload_.needs_places) {}

  // Takes at most `size` positions, and moves past them. The batch may be empty.
  accumulate::Batch next(std::size_t& position, std::size_t size) {
    Elements values{nullptr, size, position};
    if (payload_.values != nullptr &&
        (makes_payloads_ || (!payload_.skips_by_zero && call_.skips_values()))) {
      values = fetch(*payload_.values, first_position_ + position, size, values_.data());
    }
    size = values.size;
    const bool flat = job_.width == 1 && source_.slabs_ == 1;
    IdsRead ids;
    Ingredients kept{size,
                     source_.first_slab_ * job_.groups * job_.width,
                     flat ? groups_at(position, size, cells_.data(), ids) : cells_.data(),
                     values.data,
                     flat ? nullptr : places_.data(),
                     position};
    if (!flat) ids = spread_ids(position, size);
    position += size;

    const std::byte* payloads = nullptr;
    if (payload_.skips_by_zero) {
      payloads = zero_missing(make(kept), values);
      if (ids.dropped) payloads = drop(kept, payloads);
    } else {
      if (ids.dropped || values.present || call_.skips_nan) leave_out(kept, values, ids.dropped);
      payloads = make(kept);
    }
    return {kept.cells,
            kept.size,
            ids.end,
            {payloads, ids.source, ids.source == nullptr ? 0 : id_bytes_, size}};
  }

 private:
  using Marks = std::array<std::uint64_t, kBatchSize / 64 + 1>;

  std::byte* own_payloads() { return reinterpret_cast<std::byte*>(payloads_.data()); }

  const std::uint32_t* groups_at(std::size_t row, std::size_t rows, std::uint32_t* storage,
                                 IdsRead& read) const {
    if (source_.known_ == nullptr) {
      read = read_ids(job_, row, rows, storage);
      return storage;
    }
    const std::uint32_t* groups = &source_.known_->groups[row];
    read = {source_.known_->dropped, job_.groups, reinterpret_cast<const std::byte*>(groups)};
    return groups;
  }

  const std::byte* make(const Ingredients& from) {
    if (!makes_payloads_) return nullptr;
    if (!payload_.make) return from.values;
    payload_.make(from, own_payloads());
    return own_payloads();
  }

  const std::byte* zero_missing(const std::byte* payloads, const Elements& values) {
    if (!values.present) return payloads;
    masks_.fill_missing(payloads, AlignedBits<kBatchSize>(values.present, values.size).bytes(),
                        values.size, {Kind::kUnsigned, payload_.bytes}, 0, own_payloads());
    return own_payloads();
  }

  // Gives each element of a row its own cell, and its place.
  IdsRead spread_ids(std::size_t position, std::size_t size) {
    const std::size_t width = job_.width;
    std::size_t column = position % width;
    std::size_t row = position / width % rows_;
    std::size_t slab = position / width / rows_;
    IdsRead all{.end = source_.slabs_ * job_.groups * width};
    BatchOf<std::uint32_t> storage;
    const std::uint32_t* groups = nullptr;
    bool has_all_ids = false;
    for (std::size_t done = 0; done < size; ++slab, row = 0) {
      const std::size_t rows = std::min(rows_ - row, divide_up(column + size - done, width));
      // Short slabs all have the same ids.
      if (IdsRead read; !has_all_ids) {
        groups = groups_at(row, rows, storage.data(), read);
        all.dropped |= read.dropped;
      }
      has_all_ids |= rows == rows_;
      const std::size_t count = std::min(rows * width - column, size - done);
      kernels_.spread(groups, column, count, width, static_cast<std::uint32_t>(slab * job_.groups),
                      &cells_[done]);
      for (std::size_t i = 0; has_places_ && i < count; ++row, column = 0) {
        const std::size_t length = std::min(width - column, count - i);
        std::fill_n(&places_[done + i], length, row);
        i += length;
      }
      done += count;
      column = 0;
    }
    return all;
  }

  Marks mark_in_range(const Ingredients& from) const {
    Marks marks;
    masks_.mark_up_to(reinterpret_cast<const std::byte*>(from.cells), from.size, sizeof kNoGroup,
                      kNoGroup - 1, marks.data());
    return marks;
  }

  std::size_t keep(const Marks& marks, std::size_t size, const void* from, std::size_t width,
                   void* to) const {
    return masks_.keep(static_cast<const std::byte*>(from),
                       reinterpret_cast<const std::uint8_t*>(marks.data()), size, width,
                       static_cast<std::byte*>(to));
  }

  void keep_cells(const Marks& marks, Ingredients& kept) {
    kept.size = keep(marks, kept.size, kept.cells, sizeof cells_[0], cells_.data());
    kept.cells = cells_.data();
  }

  // Packs the cells that are in range, and returns their payloads.
  const std::byte* drop(Ingredients& kept, const std::byte* payloads) {
    const Marks marks = mark_in_range(kept);
    if (payloads != nullptr) keep(marks, kept.size, payloads, payload_.bytes, own_payloads());
    keep_cells(marks, kept);
    return payloads == nullptr ? nullptr : own_payloads();
  }

  // Packs the ingredients of those that are in range, and whose values take part.
  void leave_out(Ingredients& kept, const Elements& values, bool dropped) {
    const std::size_t size = kept.size;
    Marks marks;
    align_bits(values.present, size, marks.data());
    if (call_.skips_nan)
      kernels_.unmark_nans(values.data, size, payload_.values->format, marks.data());
    if (dropped) {
      const Marks in_range = mark_in_range(kept);
      for (std::size_t i = 0; i < divide_up(size, 64); ++i) marks[i] &= in_range[i];
    }
    if (std::all_of(marks.data(), marks.data() + size / 64, [](auto word) { return ~word == 0; }) &&
        size % 64 == 0) {
      return;
    }
    keep_cells(marks, kept);
    if (makes_payloads_ && values.data != nullptr) {
      keep(marks, size, values.data, payload_.values->format.width, values_.data());
      kept.values = reinterpret_cast<std::byte*>(values_.data());
    }
    if (has_places_) {
      if (kept.places == nullptr) std::iota(places_.data(), &places_[size], kept.first_place);
      keep(marks, size, places_.data(), sizeof places_[0], places_.data());
      kept.places = places_.data();
    }
  }

  BatchOf<std::uint32_t> cells_;
  BatchOf<std::uint64_t> values_;
  BatchOf<std::uint64_t> places_;
  BatchOf<std::array<std::uint64_t, 2>> payloads_;
  const Source& source_;
  const Job& job_ = source_.job_;
  const ReduceByCall& call_ = job_.call;
  const Payload& payload_ = source_.payload_;
  const ElementKernels& kernels_ = ElementKernels::get();
  const MaskKernels& masks_ = MaskKernels::get();
  const std::size_t rows_ = call_.ids.size;
  const std::size_t first_position_ = (job_.first_slab + source_.first_slab_) * rows_ * job_.width;
  const std::size_t id_bytes_ =
      source_.known_ == nullptr ? call_.ids.format.width : sizeof kNoGroup;
  bool makes_payloads_;
  bool has_places_;
};

void Source::read_while(std::size_t begin, std::size_t end, accumulate::Payloads payloads,
                        const Visit& visit) const {
  Reader reader(*this, payloads == accumulate::Payloads::kRead);
  begin += job_.first_row * job_.width;
  end += job_.first_row * job_.width;
  while (begin < end) {
    const accumulate::Batch batch = reader.next(begin, std::min(kBatchSize, end - begin));
    if (batch.size > 0 && !visit(batch)) return;
  }
}

}  // namespace tallymark::cpu::reduce_by
