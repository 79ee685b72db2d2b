"""The backward passes of the custom ops, in terms of those ops and of torch's own.

Each takes a tuple of the results' gradients, a tuple of the results, and the op's arguments by
name. Being made of differentiable steps, they have gradients themselves.
"""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import _SingleLevelFunction

from . import _core, _reduce_by
from ._dispatch import is_eager

Tensors = Sequence[Tensor]


def extremes(
    grads: Tensors, results: Tensors, x: Tensor, axis: Any, skip_nan: bool = False, **_: Any
) -> Tensor:
    """Ties share evenly. Where a NaN propagates, so it does to the gradient, as in `amax`."""
    axes = range(x.dim()) if axis is None or x.dim() == 0 else [each % x.dim() for each in axis]
    kept = [1 if i in axes else size for i, size in enumerate(x.shape)]

    def share(grad: Tensor, result: Tensor) -> Tensor:
        won = x == result.reshape(kept)
        ties = won.sum(list(axes), keepdim=True) if axes else won.long()
        return grad.reshape(kept) / (ties.clamp(min=1) if skip_nan else ties) * won

    first, *others = map(share, grads, results)
    return sum(others, first)


def sign(grads: Tensors, _results: Tensors, **_: Any) -> Tensor:
    return torch.zeros_like(grads[0])


def _with_spare(bins: Tensor, axis: int) -> Tensor:
    """Append a bin of zeros, for the ids that were dropped."""
    shape = list(bins.shape)
    shape[axis] = 1
    return torch.cat([bins, bins.new_zeros(shape)], axis)


def _or_spare(ids: Tensor, bins: Any) -> Tensor:
    return torch.where((ids >= 0) & (ids < bins), ids, bins)


def bincount(
    grads: Tensors, _results: Tensors, x: Tensor, out_of_range: str, axis: int | None, **_: Any
) -> Tensor:
    grad, ids, axis = grads[0], x.long(), axis or 0
    if out_of_range == "drop":
        grad, ids = _with_spare(grad, axis), _or_spare(ids, grad.shape[axis])
    return grad.gather(axis, ids)


def joint_bincount(
    grads: Tensors, results: Tensors, x: Tensors, length: Any, axis: int | None, **_: Any
) -> Tensor:
    cells, inside = torch.zeros_like(x[0], dtype=torch.int64), torch.tensor(True)
    for each, bins in zip(x, length, strict=True):
        ids = each.long()
        cells, inside = cells * bins + ids, inside & (ids >= 0) & (ids < bins)
    cells = torch.where(inside, cells, -1)
    first = 0 if axis is None else axis % cells.dim()
    flat = grads[0].flatten(first, first + len(length) - 1)
    along = cells.flatten() if axis is None else cells
    return bincount([flat], results, along, "drop", first).reshape(cells.shape)


class _Grouping:
    def __init__(self, ids: Tensor, grad: Tensor, axis: int, drops: bool) -> None:
        self.ids, self.grad, self.axis, self.drops = ids, grad, axis, drops

    @property
    def groups(self) -> Any:
        return self.grad.shape[self.axis]

    def along_axis(self, vector: Tensor) -> Tensor:
        shape = [1] * self.grad.dim()
        shape[self.axis] = vector.shape[0]
        return vector.reshape(shape)

    def ids_or_spare(self) -> Tensor:
        return _or_spare(self.ids.long(), self.groups) if self.drops else self.ids.long()

    def reduce(self, values: Tensor, op: Any, **options: Any) -> Tensor:
        result: Tensor = _reduce_by.reduce_by(
            self.ids, values, op, length=self.groups, axis=self.axis, out_of_range="drop", **options
        )
        return result

    def spread(self, results: Tensor) -> Tensor:
        """Give each slice what its group has."""
        if not torch.is_grad_enabled() and is_eager(torch, self.ids, results):
            # Several times faster, but no graph can hold it.
            plain = results.detach() if results.requires_grad else results
            slices: Tensor = _core.expand_groups(self.ids, plain.contiguous(), self.axis)
            return slices
        padded = _with_spare(results, self.axis) if self.drops else results
        return padded.index_select(self.axis, self.ids_or_spare())


def reduce_by(
    grads: Tensors,
    results: Tensors,
    ids: Tensor,
    values: Tensor,
    op: str,
    axis: int,
    skip_nan: bool,
    out_of_range: str,
    ddof: int,
    **_: Any,
) -> Tensor:
    grad, result = grads[0], results[0]
    by = _Grouping(ids, grad, axis, out_of_range == "drop")

    def counts(if_empty: int) -> Tensor:
        # Without NaNs to skip, one count serves a group's whole slice.
        counted = values.detach() if skip_nan else by.along_axis(by.ids)
        return by.reduce(counted, "count", skip_nan=skip_nan, fill_value=if_empty)

    def divided(dividend: Tensor, divisor: Tensor) -> Tensor:
        # A 16-bit float cannot hold a count.
        wide = torch.promote_types(dividend.dtype, torch.float32)
        return (dividend / divisor.to(wide)).to(dividend.dtype)

    if op == "sum":
        passed = by.spread(grad)
    elif op == "mean":
        passed = by.spread(divided(grad, counts(if_empty=1)))
    elif op in ("var", "std"):
        means = by.reduce(values, "mean", skip_nan=skip_nan, fill_value=0)
        sizes = counts(if_empty=0)
        # Dividing by an empty group's zero or NaN would spoil the gradient of this gradient.
        empty = sizes == 0
        slope = 2 * grad
        if op == "std":
            flat = empty | (result == 0)
            slope = (grad / result.masked_fill(flat, 1)).masked_fill(flat, 0)
        passed = by.spread(divided(slope, (sizes - ddof).clamp(min=0).masked_fill(empty, 1)))
        passed = passed * (values - by.spread(means))
    elif op in ("min", "max"):
        won = values == by.spread(result)
        ties = by.reduce(won.float(), "sum", fill_value=1)
        passed = by.spread(divided(grad, ties.clamp(min=1) if skip_nan else ties)) * won
    else:
        places = by.along_axis(torch.arange(ids.shape[0], dtype=torch.float64, device=ids.device))
        offered = torch.where(values.isnan(), torch.nan, places) if skip_nan else places
        chosen = by.spread(by.reduce(offered, op, skip_nan=skip_nan))
        passed = torch.where(places == chosen, by.spread(grad), 0)

    if by.drops and op in ("var", "std"):
        passed = passed.masked_fill(by.along_axis(by.ids_or_spare() == by.groups), 0)
    return passed.masked_fill(values.isnan(), 0) if skip_nan else passed


def reduce_by_needs(op: str, skip_nan: bool, **_: Any) -> tuple[str, ...]:
    """Sums and means keep neither their values nor their result alive."""
    values = ("values",) if skip_nan or op not in ("sum", "mean", "first", "last") else ()
    return ("ids", *values, *(("results",) if op in ("std", "min", "max") else ()))


class _ReducedBy(_SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, values: Tensor, ids: Tensor, options: tuple[Any, ...]) -> Any:
        result = _core.reduce_by(ids, values.detach(), *options).contiguous()
        op, _, axis, skip_nan, _, out_of_range, _, ddof = options
        ctx.options = op, operator.index(axis), bool(skip_nan), out_of_range, operator.index(ddof)
        needs = reduce_by_needs(op, skip_nan)
        ctx.save_for_backward(
            ids, values if "values" in needs else None, result if "results" in needs else None
        )
        return result

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        ids, values, result = ctx.saved_tensors
        return reduce_by(grads, (result,), ids, values, *ctx.options), None, None


def reduce_by_eagerly(ids: Tensor, values: Tensor, *options: Any) -> Any:
    """What the op does for a gradient, in far less time. The options are those of the binding."""
    # Autograd knows that a result of integers has none.
    return _ReducedBy.apply(values, ids, options)  # type: ignore[attr-defined]
