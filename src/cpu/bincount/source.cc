#include "cpu/bincount/source.h"

#include <cstring>

#include "cpu/gather.h"
#include "cpu/sample.h"

namespace tallymark::cpu {
namespace {

const std::byte* take(Elements& elements, std::size_t count, std::size_t width) {
  const std::byte* first = elements.data;
  elements = {first + count * width, elements.size - count, elements.position + count};
  return first;
}

}  // namespace

BatchReader::BatchReader(const Source& source, std::size_t begin, std::size_t end)
    : source_(source), value_reader_(*source.x, source.begin + begin, source.begin + end) {
  if (source.weights != nullptr)
    weight_reader_.emplace(*source.weights, source.begin + begin, source.begin + end);
}

bool BatchReader::next(Batch& batch) {
  do {
    if (values_.size == 0) values_ = value_reader_.next();
    if (values_.size == 0) return false;
    batch = {cells_.data(), nullptr, values_.size, 0};
    if (weight_reader_) {
      if (weights_.size == 0) weights_ = weight_reader_->next();
      batch.size = std::min(batch.size, weights_.size);
      batch.weights = take(weights_, batch.size, source_.weights->format.width);
    }
    const std::uint32_t* offsets = source_.offsets;
    if (offsets != nullptr) offsets += (values_.position - source_.begin) % source_.period;

    const std::byte* values = take(values_, batch.size, source_.x->format.width);
    const std::uint64_t largest =
        kernels_.narrow(values, batch.size, source_.x->format, batch.cells);
    batch.bins = largest + 1;
    if (largest >= source_.limit) drop_out_of_range(values, offsets, batch);
    if (offsets != nullptr) kernels_.multiply_add(batch.cells, batch.size, source_.stride, offsets);
  } while (batch.size == 0);
  return true;
}

void BatchReader::drop_out_of_range(const std::byte* values, const std::uint32_t*& offsets,
                                    Batch& batch) {
  if (!source_.drop) throw ValueOutOfRange();
  Block<std::uint64_t> words;
  Block<std::uint32_t> kept;
  kernels_.widen(values, batch.size, source_.x->format, words.data());
  const std::size_t size = batch.size;
  batch.size = kernels_.keep_below(words.data(), size, source_.limit, batch.cells, kept.data());
  // Dropping is for values outside the bins. Where the data sets those, it is for negative ones.
  if (source_.open_ended) {
    Block<std::uint32_t> unused;
    const std::uint64_t negative =
        source_.x->format.kind == Kind::kSigned ? std::uint64_t{1} << 63 : 0;
    if (negative == 0 || kernels_.keep_below(words.data(), size, negative, unused.data(),
                                             unused.data()) > batch.size) {
      throw ValueOutOfRange();
    }
  }
  batch.bins = 1 + kernels_.narrow(reinterpret_cast<const std::byte*>(batch.cells), batch.size,
                                   format_of(DType::kUInt32), batch.cells);

  if (offsets != nullptr) {
    for (std::size_t i = 0; i < batch.size; ++i) kept_offsets_[i] = offsets[kept[i]];
    offsets = kept_offsets_.data();
  }
  if (batch.weights == nullptr) return;
  auto* weights = reinterpret_cast<std::byte*>(kept_weights_.data());
  visit_width(source_.weights->format.width,
              [&, from = batch.weights, count = batch.size](auto bits) {
                for (std::size_t i = 0; i < count; ++i) {
                  std::memcpy(weights + i * sizeof bits, from + kept[i] * sizeof bits, sizeof bits);
                }
              });
  batch.weights = weights;
}

Buffer<std::uint64_t> words_at(const Layout& layout, std::span<const std::size_t> positions) {
  Buffer<std::byte> elements(positions.size() * layout.format.width);
  gather(layout, positions, elements.data());
  Buffer<std::uint64_t> words(positions.size());
  BinKernels::get().widen(elements.data(), words.size(), layout.format, words.data());
  return words;
}

Buffer<std::uint64_t> sample_words(const Layout& layout, std::size_t count) {
  count = std::min(count, layout.size);
  if (count == 0) return {};
  if (layout.size > kBlockSize || !layout.is_plain())
    return words_at(layout, sample_positions(layout.size, count, 0));
  // In a short array, the first few will do.
  Buffer<std::uint64_t> words(count);
  BinKernels::get().widen(layout.data, count, layout.format, words.data());
  return words;
}

}  // namespace tallymark::cpu
