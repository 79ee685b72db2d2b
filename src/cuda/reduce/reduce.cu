#include "cuda/reduce/reduce.h"

#include <variant>

#include "cuda/elementwise/elementwise.h"
#include "cuda/reduce/across.h"
#include "cuda/reduce/along.h"
#include "cuda/reduce/staged.h"

namespace tallymark::cuda {
namespace {

template <class Goal, class Plan>
void run_in_parts(const Queue& queue, void (*kernel)(Plan, Sink<Goal>), const Plan& plan,
                  const Goal& goal, std::size_t blocks, std::size_t per_result) {
  const auto partials = queue.scratch<Found<Goal>>(per_result == 1 ? 0 : plan.results * per_result);
  const Sink<Goal> sink{goal, partials.get(), per_result};
  launch(queue, kernel, {blocks}, plan, sink);
  if (per_result == 1) return;
  const unsigned lanes = lanes_for(per_result / kPacksInFlight);
  launch(queue, merge_partials<Goal>, thread_each(plan.results * lanes), sink, plan.results, lanes);
}

template <class Goal>
void run(const Queue& queue, const ReducePlan& any_plan, const Goal& goal) {
  if (const auto* along = std::get_if<Along>(&any_plan)) {
    run_in_parts(queue, reduce_along<Goal>, *along, goal,
                 divide_up(along->results * along->lanes * along->parts, kThreads), along->parts);
  } else if (const auto* across = std::get_if<Across>(&any_plan)) {
    run_in_parts(queue, reduce_across<Goal>, *across, goal,
                 across->matrices * across->parts * across->tiles, across->parts * across->joined);
  } else {
    const auto& staged = std::get<Staged>(any_plan);
    launch(queue, reduce_staged<Goal>,
           {divide_up(staged.results, std::size_t{staged.per_stage} * staged.columns)}, staged,
           goal);
  }
}

// Replaces the input by a dense copy, whose axes lie in the same order.
Scratch<std::byte> copy_input(const Queue& queue, ReduceCall& call) {
  const ElementFormat format = call.x.format;
  Scratch<std::byte> memory = queue.scratch<std::byte>(call.x.size * format.width);
  Layout from = plain_layout(call.x.data, format, 1);
  from.byte_swapped = call.x.byte_swapped;
  std::vector<Dim> sorted = call.dims;
  for (std::size_t axis = 0; axis < sorted.size(); ++axis) sorted[axis].result_axis = axis;
  sort_by_stride(sorted);
  for (const Dim& dim : sorted) {
    call.dims[dim.result_axis].stride = static_cast<std::ptrdiff_t>(from.size * format.width);
    from.add_slower_axis(dim);
  }
  call.x = plain_layout(memory.get(), format, from.size);
  copy(queue, from, call.x);
  return memory;
}

}  // namespace

void reduce(const Queue& queue, ReduceCall call, std::array<std::byte*, 2> results) {
  if (call.x.size == 0) return;
  const bool bytewise = call.x.byte_swapped || !is_aligned(call.x, call.x.format.width);
  const Scratch<std::byte> input = bytewise ? copy_input(queue, call) : Scratch<std::byte>();
  const ReducePlan plan = plan_reduction(call, queue.limits);
  visit_width(call.x.format.width, [&]<class T>(T) {
    if (finds_places(call.reduction)) return run(queue, plan, Places<T>(call, results));
    if (call.reduction == Reduction::kMinMax) return run(queue, plan, Values<T, 2>(call, results));
    run(queue, plan, Values<T, 1>(call, results));
  });
}

}  // namespace tallymark::cuda
