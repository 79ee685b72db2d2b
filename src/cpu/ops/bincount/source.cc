#include "cpu/ops/bincount/source.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "cpu/accumulate/batch_reader.h"
#include "cpu/read/gather.h"
#include "cpu/read/kernels/integers.h"
#include "cpu/read/kernels/masks.h"
#include "cpu/read/sample.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu::bincount {
namespace {

using accumulate::BatchReader;
using MaskWords = std::array<std::uint64_t, kBatchSize / 64 + 1>;

void keep_both(MaskWords& marks, const MaskWords& others, std::size_t size) {
  for (std::size_t i = 0; i < divide_up(size, 64); ++i) marks[i] &= others[i];
}

constexpr std::uint64_t kNoLimit = UINT64_MAX;

// Marks the values that are present, and below `limit`.
void mark_below(const Elements& values, ElementFormat format, std::uint64_t limit,
                MaskWords& marks) {
  if (limit == 0) return marks.fill(0);
  std::uint64_t most = limit == kNoLimit ? UINT64_MAX : limit - 1;
  if (format.kind == Kind::kSigned) most = std::min(most, format.sign_bit() - 1);
  if (format.kind == Kind::kBool && most > 0) most = format.all_bits();
  MaskKernels::get().mark_up_to(values.data, values.size, format.width, most, marks.data());
  if (!values.present) return;
  MaskWords present;
  align_bits(values.present, values.size, present.data());
  keep_both(marks, present, values.size);
}

const std::uint8_t* bytes_of(const MaskWords& marks) {
  return reinterpret_cast<const std::uint8_t*>(marks.data());
}

// Turns batches of values into cells, and packs what goes with them if some are dropped.
class CellFinder {
 public:
  explicit CellFinder(const Source& source) : source_(source) {}

  // The batch may be empty. Joint values have all been given to `join`.
  accumulate::Batch find(const Elements& values, const std::byte* weights) {
    weights_ = weights;
    offsets_ = source_.offsets;
    if (offsets_ != nullptr) offsets_ += (values.position - source_.first) % source_.period;
    size_ = values.size;

    const std::uint64_t largest = source_.joint != nullptr ? pack_joined() : narrow(values);
    if (offsets_ != nullptr)
      kernels_.multiply_add(cells_.data(), size_, source_.stride, offsets_, cells_.data());
    return {cells_.data(), size_, offsets_ != nullptr ? source_.cells : largest + 1, {weights_}};
  }

  // Takes each array of joint values in turn, and returns their flat indices so far.
  const std::uint32_t* join(std::size_t array, const Elements& values) {
    const auto length = static_cast<std::uint64_t>(source_.joint->lengths[array]);
    std::uint32_t* bins = array == 0 ? cells_.data() : spare_.data();
    if (array == 0) has_marks_ = false;
    const auto note_outsiders = [&](bool any, const std::byte* data, ElementFormat format) {
      if (!any && !values.present) return;
      MaskWords others;
      mark_below({data, values.size, 0, values.present}, format, length,
                 has_marks_ ? others : marks_);
      if (std::exchange(has_marks_, true)) keep_both(marks_, others, values.size);
    };
    if (source_.binners.empty()) {
      const ElementFormat format = source_.joint->arrays[array].format;
      note_outsiders(integers_.narrow(values.data, values.size, format, bins) >= length,
                     values.data, format);
    } else {
      note_outsiders(source_.binners[array]->find(values.data, values.size, bins),
                     reinterpret_cast<const std::byte*>(bins), kCellFormat);
    }
    if (array > 0) {
      kernels_.multiply_add(cells_.data(), values.size, static_cast<std::uint32_t>(length), bins,
                            cells_.data());
    }
    return cells_.data();
  }

 private:
  static constexpr ElementFormat kCellFormat = format_of(DType::kUInt32);

  // Each of these returns the largest value, or for joint ones a bound.
  std::uint64_t pack_joined() {
    if (!has_marks_) return source_.limit - 1;
    return narrow_marked({reinterpret_cast<const std::byte*>(cells_.data()), size_, 0},
                         kCellFormat);
  }

  std::uint64_t narrow(const Elements& values) {
    const ElementFormat format = source_.x->format;
    const std::uint64_t largest =
        values.present
            ? narrow_kept(values, format, AlignedBits<kBatchSize>(values.present, size_).bytes())
            : integers_.narrow(values.data, size_, format, cells_.data());
    if (largest < source_.limit) return largest;
    mark_below(values, format, source_.limit, marks_);
    // Dropping is for values outside the bins. Where the data sets those, it is for negative ones.
    if (source_.open_ended) {
      MaskWords others;
      mark_below(values, format, kNoLimit, others);
      if (!std::equal(others.data(), &others[divide_up(values.size, 64)], marks_.data()))
        throw ValueOutOfRange();
    }
    return narrow_marked(values, format);
  }

  std::uint64_t narrow_marked(const Elements& values, ElementFormat format) {
    const std::uint64_t largest = narrow_kept(values, format, bytes_of(marks_));
    // Only if another thread has changed the input.
    if (size_ > 0 && largest >= source_.limit) throw ValueOutOfRange();
    return largest;
  }

  // If all that are kept are in range, packs their offsets and weights too.
  std::uint64_t narrow_kept(const Elements& values, ElementFormat format,
                            const std::uint8_t* kept) {
    if (!source_.drop) throw ValueOutOfRange();
    size_ = values.size;
    const std::uint64_t largest =
        integers_.narrow_kept(values.data, kept, size_, format, cells_.data());
    if (largest >= source_.limit) return largest;
    if (offsets_ != nullptr) {
      MaskKernels::get().keep(reinterpret_cast<const std::byte*>(offsets_), kept, values.size,
                              sizeof *offsets_, reinterpret_cast<std::byte*>(spare_.data()));
      offsets_ = spare_.data();
    }
    if (weights_ != nullptr) {
      auto* own = reinterpret_cast<std::byte*>(kept_weights_.data());
      MaskKernels::get().keep(weights_, kept, values.size, source_.payload_bytes, own);
      weights_ = own;
    }
    return largest;
  }

  BatchOf<std::uint32_t> cells_;
  BatchOf<std::uint32_t> spare_;
  BatchOf<std::uint64_t> kept_weights_;
  MaskWords marks_;
  bool has_marks_ = false;
  const Source& source_;
  const IntegerKernels& integers_ = IntegerKernels::get();
  const CellKernels& kernels_ = CellKernels::get();
  const std::byte* weights_ = nullptr;
  const std::uint32_t* offsets_ = nullptr;
  std::size_t size_ = 0;
};

Buffer<std::byte> gathered(const Layout& layout, std::span<const std::size_t> positions) {
  Buffer<std::byte> elements(positions.size() * layout.format.width);
  gather(layout, positions, elements.data());
  return elements;
}

Buffer<std::uint64_t> widened(const std::byte* elements, std::size_t size, ElementFormat format) {
  Buffer<std::uint64_t> words(size);
  IntegerKernels::get().widen(elements, size, format, words.data());
  return words;
}

}  // namespace

void Source::read_while(std::size_t begin, std::size_t end, accumulate::Payloads payloads,
                        const Visit& visit) const {
  begin += first;
  end += first;
  BatchReader values(*x, begin, end, Missing::kMarked);
  std::vector<BatchReader> others;
  if (joint != nullptr) {
    for (const Layout& array : std::span(joint->arrays).subspan(1))
      others.emplace_back(array, begin, end, Missing::kMarked);
  }
  const bool weighted = weights != nullptr && payloads == accumulate::Payloads::kRead;
  BatchReader addends(weighted ? *weights : *x, weighted ? begin : end, end, Missing::kFilled);

  CellFinder finder(*this);
  while (begin < end) {
    std::size_t count = std::min(values.ready(), weighted ? addends.ready() : kBatchSize);
    for (const BatchReader& other : others) count = std::min(count, other.ready());
    begin += count;
    const Elements elements = values.read(count);
    if (joint != nullptr) finder.join(0, elements);
    for (std::size_t i = 0; i < others.size(); ++i) finder.join(i + 1, others[i].read(count));
    accumulate::Batch batch = finder.find(elements, weighted ? addends.read(count).data : nullptr);
    batch.addends.ids = values.next();
    batch.addends.id_bytes = values.next() != nullptr ? x->format.width : 0;
    batch.addends.next_payloads = addends.next();
    if (batch.size > 0 && !visit(batch)) return;
  }
}

Buffer<std::uint64_t> Source::values_at(std::span<const std::size_t> positions) const {
  if (joint == nullptr) return widened(gathered(*x, positions).data(), positions.size(), x->format);
  Buffer<std::uint64_t> values(positions.size());
  CellFinder finder(*this);
  for (std::size_t done = 0; done < positions.size(); done += kBatchSize) {
    const auto some = positions.subspan(done, std::min(kBatchSize, positions.size() - done));
    for (std::size_t i = 0; i < joint->arrays.size(); ++i) {
      const Buffer<std::byte> elements = gathered(joint->arrays[i], some);
      std::copy_n(finder.join(i, {elements.data(), some.size(), 0}), some.size(), &values[done]);
    }
  }
  return values;
}

Buffer<std::uint64_t> sample_words(const Layout& layout, std::size_t count) {
  count = std::min(count, layout.size);
  if (count == 0) return {};
  // In a short array, the first few will do.
  Buffer<std::uint64_t> words =
      layout.size <= kBlockSize && layout.is_plain()
          ? widened(layout.data, count, layout.format)
          : widened(gathered(layout, sample_positions(layout.size, count, 0)).data(), count,
                    layout.format);
  if (layout.nan_is_missing)
    std::ranges::replace_if(
        words, [&](std::uint64_t word) { return layout.format.is_nan(word); }, 0);
  return words;
}

}  // namespace tallymark::cpu::bincount
