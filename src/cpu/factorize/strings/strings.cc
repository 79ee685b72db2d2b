#include "cpu/factorize/strings/strings.h"

#include <mutex>
#include <optional>
#include <utility>

#include "cpu/factorize/strings/schedules.h"
#include "cpu/read/texts.h"
#include "cpu/runtime/isa.h"
#include "cpu/runtime/parallel.h"

namespace tallymark::cpu {

void sort_classes(const StringSource& strings, Classes& classes, std::size_t threads) {
  // Finding a string takes as long as streaming this many bytes.
  constexpr std::size_t kFindingBytes = 256;
  Buffer<Text> texts(classes.size());
  for_each_streamed_chunk(texts.size(), kFindingBytes, threads, [&](auto begin, auto end) {
    texts_at(strings, {&classes.index[begin], end - begin}, &texts[begin]);
  });
  const Buffer<std::int64_t> ranks = rank_strings(texts, threads);
  texts = {};
  classes.move_to(ranks, threads);
}

Classes classes_of(const StringSource& strings, ClassOrder order, std::size_t threads) {
  apply_isa_setting();
  const std::scoped_lock lock(strings);
  std::optional<Classes> classes = classes_in_rounds(strings, plan_strings(strings, threads));
  if (!classes) return classes_by_keys(strings, order, threads);
  if (order == ClassOrder::kAscending) sort_classes(strings, *classes, threads);
  return *std::move(classes);
}

}  // namespace tallymark::cpu
