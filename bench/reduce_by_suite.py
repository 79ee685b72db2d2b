"""reduce_by's benchmark. The peers' sums are not exact."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import ml_dtypes
import numpy as np
import torch
from cpp_timers import CppTimers
from distributions import Array
from numpy_groupies.npg_numba.api import aggregate
from report import Family
from suite import Call, Case, Label, Suite, as_tensor

import tallymark

SIZES = [1_000_000, 10_000_000]

# The type, the elements in a row, and the groups. Words in a name change the data.
ROWS: dict[str, tuple[Any, int, int]] = {
    "groups-100": (np.float64, 1, 100),
    "groups-100k": (np.float64, 1, 100_000),
    "groups-2m": (np.float64, 1, 2_000_000),
    "sorted-100k": (np.float64, 1, 100_000),
    "gaps-100k": (np.float64, 1, 100_000),
    "points-3": (np.float32, 3, 100_000),
    "nodes-16": (np.float32, 16, 200_000),
    "experts-64": (np.float32, 64, 8),
    "bags-64": (np.float32, 64, 20_000),
    "sorted-64": (np.float32, 64, 20_000),
    "bfloat16-64": (ml_dtypes.bfloat16, 64, 20_000),
    "tokens-512": (np.float32, 512, 1000),
    "bfloat16-512": (ml_dtypes.bfloat16, 512, 1000),
    "channels-64": (np.float32, 64, 1000),
}
FLAT_FORMS = ["sum", "inexact", "mean", "var", "min", "max", "first", "last", "argmax"]
ROW_FORMS = ["row-sum", "row-mean", "row-backward", "row-max"]


def labels(sizes: Sequence[int] | None, patterns: bool) -> Iterator[Label]:
    for size in () if patterns else sizes or SIZES:
        for row, (_, width, _) in ROWS.items():
            for form in FLAT_FORMS if width == 1 else ROW_FORMS:
                yield row, form, size


@lru_cache(1)
def make_data(row: str, size: int) -> tuple[Array, Array]:
    dtype, width, groups = ROWS[row]
    rng = np.random.default_rng(0)
    ids = rng.integers(0, groups, max(size // width, 1))
    values = rng.standard_normal(ids.shape if width == 1 else (len(ids), width)).astype(dtype)
    if row.startswith("sorted"):
        ids.sort()
    if row.startswith("gaps"):
        values[rng.random(values.shape) < 0.1] = np.nan
    return ids, np.ascontiguousarray(values.T) if row.startswith("channels") else values


def with_torch(ids: torch.Tensor, values: torch.Tensor, op: str, groups: int, axis: int) -> Any:
    """As torch_geometric's `scatter` does it."""
    shape = list(values.shape)
    shape[axis] = groups
    along = [-1 if i == axis else 1 for i in range(values.dim())]
    index, zeros = ids.view(along).expand_as(values), values.new_zeros(shape)
    if op in ("min", "max"):
        return zeros.scatter_reduce_(axis, index, values, f"a{op}", include_self=False)
    sums = zeros.scatter_add_(axis, index, values)
    return sums if op == "sum" else sums / ids.bincount(minlength=groups).clamp(min=1).view(along)


def flat_case(ids: Array, values: Array, groups: int, form: str) -> Case:
    op: Any = "sum" if form == "inexact" else form
    skip_nan, exact = bool(np.isnan(values).any()), form != "inexact"
    ours = partial(
        tallymark.reduce_by, ids, values, op, length=groups, skip_nan=skip_nan, exact=exact
    )
    numba: Call = partial(aggregate, ids, values, "nan" * skip_nan + op, size=groups)
    numba()  # Compiles it.
    peers: dict[str, Call] = {"numba": numba}
    if not skip_nan and op in ("sum", "mean", "min", "max"):
        peers["torch"] = partial(with_torch, as_tensor(ids), as_tensor(values), op, groups, 0)

    def check() -> None:
        used = ids[~np.isnan(values)]
        expected: Any = aggregate(ids, values.astype(float), "nan" * skip_nan + op, size=groups)
        tolerance = 1e-9 if values.itemsize == 8 else 1e-6
        np.testing.assert_allclose(ours()[used], expected[used], tolerance, tolerance)

    return Case(ours, check, peers)


def row_case(ids: torch.Tensor, values: torch.Tensor, groups: int, form: str, axis: int) -> Case:
    op: Any = "sum" if form == "row-backward" else form.removeprefix("row-")
    ours = partial(
        tallymark.reduce_by,
        ids,
        op=op,
        length=groups,
        axis=axis,
        fill_value=None if op == "sum" else 0,
    )
    theirs = partial(with_torch, ids, op=op, groups=groups, axis=axis)
    peers: dict[str, Any] = {"scatter": theirs}
    if op == "sum":
        shape = theirs(values).shape
        peers["index_add"] = lambda x: x.new_zeros(shape).index_add_(axis, ids, x)
    upstream = torch.ones_like(theirs(values))

    def run(reduce: Any) -> Any:
        if form != "row-backward":
            return reduce(values)
        x = values.detach().requires_grad_()
        return torch.autograd.grad(reduce(x), x, upstream)

    def check() -> None:
        torch.testing.assert_close(ours(values), theirs(values.double()).to(values.dtype))

    return Case(partial(run, ours), check, {k: partial(run, v) for k, v in peers.items()})


def case_for(ids: Array, values: Array, groups: int, form: str, axis: int) -> Case:
    if form in FLAT_FORMS:
        return flat_case(ids, values, groups, form)
    return row_case(as_tensor(ids), as_tensor(values), groups, form, axis)


def case(label: Label, _cpp: CppTimers) -> Case:
    row, form, size = label
    return case_for(*make_data(row, size), ROWS[row][2], form, int(row.startswith("channels")))


SUITE = Suite(
    "reduce_by",
    labels,
    case,
    [
        Family(
            "from 1 million: extremes, first, last and exact=False",
            ["inexact", "min", "max", "first", "last", "argmax", "row-max"],
        ),
        Family("from 1 million: exact 1-D sums and means", ["sum", "mean"]),
        Family("from 1 million: variances", ["var"]),
        Family("from 1 million: exact sums and means of rows", ["row-sum", "row-mean"]),
        Family("from 1 million: sums of rows, with backward", ["row-backward"]),
    ],
)
