"""bincount's benchmark. The peers' sums are not exact."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

import numpy as np
import torch
from cpp_timers import CppTimers, data_of, dtype_of, view_of
from distributions import Array, in_runs, zipf_ranks
from numpy.random import Generator
from report import SMALL, Family
from suite import SIZES, Call, Case, Label, Suite, torch_peers

import tallymark

Draw = Callable[[Generator, int, int], Array]
"""Takes a generator, the number of elements and the number of bins."""


def uniform(rng: Generator, n: int, bins: int) -> Array:
    return rng.integers(0, bins, n)


def mostly_zero(rng: Generator, n: int, bins: int) -> Array:
    return uniform(rng, n, bins) * (rng.random(n) < 0.1)


def runs_of(length: int) -> Draw:
    return lambda rng, n, bins: in_runs(lambda k: uniform(rng, k, bins), n, length)


def rows_of(length: int) -> Draw:
    return lambda rng, n, bins: rng.integers(0, bins, (max(n // length, 1), min(length, n)))


ROWS: dict[str, tuple[str, int, Draw]] = {
    "pixels": ("uint8", 256, uniform),
    "experts-8": ("int64", 8, uniform),
    "experts-256": ("int64", 256, uniform),
    "confusion": ("int32", 361, runs_of(200)),
    "background-8": ("uint8", 256, mostly_zero),
    "background-32": ("int32", 256, mostly_zero),
    "tokens": ("int32", 2**16, uniform),
    "tokens-zipf": ("int32", 2**16, zipf_ranks),
    "degrees-20": ("int64", 2**20, uniform),
    "degrees-24": ("int32", 2**24, uniform),
    "batched-tokens": ("int32", 150_000, rows_of(8192)),
    "batched-small": ("uint8", 16, rows_of(64)),
}
PATTERNS: dict[str, tuple[str, int, Draw]] = {
    f"{name}-{bits}": ("int32", 2**bits, draw)
    for bits in (8, 16, 20, 24)
    for name, draw in [("uniform", uniform), ("hot", mostly_zero), ("runs", runs_of(40))]
}

# The weights' type, and whether sums are exact. Weights are normal, but "wide" ones are spread over
# all exponents.
FORMS = {
    "counts": (None, True),
    "float32": ("float32", True),
    "float64": ("float64", True),
    "inexact32": ("float32", False),
    "inexact64": ("float64", False),
}
PATTERN_FORMS = {form: FORMS[form] for form in ("counts", "float64")} | {"wide": ("float64", True)}

# The largest batch of tokens has 256 rows, and a result of 307 MB.
MAX_SIZES = {"batched-tokens": 256 * 8192}


def labels(sizes: Sequence[int] | None, patterns: bool) -> Iterator[Label]:
    rows, forms = (PATTERNS, PATTERN_FORMS) if patterns else (ROWS, FORMS)
    for size in sizes or SIZES:
        yield from (
            (row, form, min(size, MAX_SIZES.get(row, size))) for row in rows for form in forms
        )


@lru_cache(1)
def make_values(row: str, size: int) -> Array:
    dtype, bins, draw = (ROWS | PATTERNS)[row]
    return draw(np.random.default_rng(0), size, bins).astype(dtype)


def make_weights(form: str, shape: tuple[int, ...]) -> Array | None:
    dtype, _ = (FORMS | PATTERN_FORMS)[form]
    rng = np.random.default_rng(1)
    if dtype is None:
        return None
    weights = rng.standard_normal(shape).astype(dtype)
    return np.ldexp(weights, rng.integers(-1070, 990, shape)) if form == "wide" else weights


def numpy_by_rows(x: Array, weights: Array | None, bins: int) -> Array:
    cells = (x + np.arange(len(x))[:, None] * bins).ravel()
    flat_weights = None if weights is None else weights.ravel()
    return np.bincount(cells, flat_weights, len(x) * bins).reshape(len(x), bins)


def scatter_add(x: torch.Tensor, weights: torch.Tensor | None, bins: int) -> torch.Tensor:
    addends = torch.ones((), dtype=torch.int64).expand(x.shape) if weights is None else weights
    return addends.new_zeros((*x.shape[:-1], bins)).scatter_add_(-1, x.long(), addends)


def peers_for(x: Array, weights: Array | None, bins: int) -> dict[str, Call]:
    addends = None if weights is None else torch.from_numpy(weights)

    def with_torch(tensor: torch.Tensor) -> dict[str, Call]:
        peers: dict[str, Call] = {"scatter_add": partial(scatter_add, tensor, addends, bins)}
        if x.ndim == 1 and x.dtype != bool:
            peers["torch"] = partial(torch.bincount, tensor, addends, bins)
        return peers

    # NumPy refuses uint64.
    values = x.view(np.int64) if x.dtype == np.uint64 else x
    return {
        "numpy": partial(numpy_by_rows if x.ndim == 2 else np.bincount, values, weights, bins)
    } | torch_peers(x, with_torch)


def case_for(x: Array, bins: int, form: str, cpp: CppTimers) -> Case:
    weights, exact = make_weights(form, x.shape), (FORMS | PATTERN_FORMS)[form][1]
    if x.ndim == 2:
        ours = partial(tallymark.bincount, x, weights, length=bins, axis=1, exact=exact)
    elif exact:
        ours = partial(tallymark.bincount, x, weights, bins)
    else:
        ours = partial(tallymark.bincount, x, weights, bins, exact=False)
    peers = peers_for(x, weights, bins)

    def check() -> None:
        found, expected = ours(), peers["numpy"]()
        differs = found != expected
        np.testing.assert_allclose(found[differs], expected[differs], rtol=1e-9, atol=1e-9)

    addends = (None, 0) if weights is None else (data_of(weights), dtype_of(weights))
    sizes = ctypes.c_int64(x.size), ctypes.c_int64(bins)
    loop = cpp.timer("time_counting_loop", data_of(x), x.itemsize, *addends, *sizes)
    return Case(
        ours,
        check,
        peers,
        cpp.timer("time_bincount", *view_of(x), *addends, sizes[1], exact),
        {"plain loop": loop} if x.ndim == 1 else {},
    )


def case(label: Label, cpp: CppTimers) -> Case:
    row, form, size = label
    return case_for(make_values(row, size), (ROWS | PATTERNS)[row][1], form, cpp)


SUITE = Suite(
    "bincount",
    labels,
    case,
    [
        Family("from 1 million: counts", ["counts"]),
        Family("from 1 million: exact=False", ["inexact32", "inexact64"]),
        Family("from 1 million: exact sums", ["float32", "float64"]),
        Family("from 1 million, on one thread", FORMS, one_thread=True),
        Family("below 1 million: counts", ["counts"], SMALL),
        Family("below 1 million: exact sums", ["float32", "float64"], SMALL),
    ],
)
