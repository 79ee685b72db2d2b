"""The benchmark of the operators that only stream memory: reductions, sign, fill and full.

A row is type/shape/axis, with T for a transposed array. Its size is set by its shape. A row that
ends in early-position has there the first element that decides the result.
"""

import ctypes
import dataclasses
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import product
from types import ModuleType

import bottleneck
import ml_dtypes
import numbagg
import numpy as np
import torch
from cpp_timers import CppTimers, view_of
from distributions import Array
from report import SMALL, Family
from suite import Call, Case, Label, Suite, torch_peers

import tallymark

DTYPES = ["int8", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
SHAPES = [
    (2**24,),
    (4096, 4096),
    (4_000_000, 3),
    (3, 4_000_000),
    (1_000_000, 17),
    (256, 256),
    (100, 960, 128),
]
REDUCTIONS = ["max", "minmax", "argmax"]
ELEMENTWISE = ["sign", "fill"]
# In the order of cpp_timers.cc.
FORMS = [*REDUCTIONS, "min", "argmin", *ELEMENTWISE, "full"]
NAN_FORMS = ["nanmax", "nanminmax", "nanargmax"]

# The patterns are 32 MiB in rows of these widths, around every multiple of a vector.
WIDTHS = [1, 2, 3, 4, 5, 8, 9, 16, 17, 31, 33, 64, 65, 129, 200, 257, 300]
EARLY_DTYPES = ["bool", "uint8", "float32"]
EARLY_POSITIONS = [1000, 1_000_000, 12_000_000]


def labels(_: Sequence[int] | None, patterns: bool) -> Iterator[Label]:
    if patterns:
        for dtype, position, form in product(EARLY_DTYPES, EARLY_POSITIONS, ["max", "argmax"]):
            yield f"{dtype}/{2**24}/early-{position}", form, 2**24
    for dtype in ["int8", "float16", "float32", "int64"] if patterns else DTYPES:
        swept = [(2**25 // (width * np.dtype(dtype).itemsize), width) for width in WIDTHS]
        for shape in swept if patterns else [*SHAPES, (10,)]:
            name = f"{dtype}/{'x'.join(map(str, shape))}"
            for suffix in [""] if patterns or len(shape) == 1 else ["", "T"]:
                for axis in range(len(shape)):
                    for form in REDUCTIONS:
                        yield f"{name}{suffix}/{axis}", form, math.prod(shape)
            if dtype in ("float32", "float64") and not patterns:
                for axis, form in product(range(len(shape)), NAN_FORMS):
                    yield f"{name}/{axis}", form, math.prod(shape)
            if len(shape) == 1:
                yield from ((f"{name}/0", form, shape[0]) for form in ELEMENTWISE)


@lru_cache(1)
def make_input(dtype: str, shape: tuple[int, ...]) -> Array:
    rng = np.random.default_rng(0)
    if dtype.startswith("int"):
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    floats = rng.standard_normal(shape, np.float32)
    return floats.astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)


def decided_at(position: int, dtype: str, size: int) -> Array:
    x = np.full(size, 0, dtype)
    x[position] = np.nan if x.dtype.kind == "f" else 255
    return x


def nan_skipping_peers(x: Array, form: str, axis: int) -> dict[str, Call]:
    """Without NaNs, these give the same answers."""
    if form not in FORMS[:5] or x.dtype not in ("i4", "i8", "f4", "f8") or np.isnan(x).any():
        return {}
    steps = ["min", "max"] if form == "minmax" else [form]

    def reduce(library: ModuleType) -> list[Array]:
        return [getattr(library, f"nan{step}")(x, axis=axis) for step in steps]

    numbagg_peer = partial(reduce, numbagg)
    numbagg_peer()  # Compiles it.
    return {"bottleneck": partial(reduce, bottleneck), "numbagg": numbagg_peer}


def numpy_peer(x: Array, form: str, axis: int) -> Call:
    others: dict[str, Call] = {
        "minmax": lambda: (x.min(axis), x.max(axis)),
        "sign": partial(np.sign, x),
        "fill": partial(x.fill, 1),
        "full": partial(np.full, x.shape, 1, x.dtype),
    }
    return others.get(form) or partial(getattr(np, form), x, axis)


def torch_peer(x: torch.Tensor, form: str, axis: int) -> Call:
    others: dict[str, Call] = {
        "minmax": partial(torch.aminmax, x, dim=axis),
        "sign": partial(torch.sign, x),
        "fill": partial(x.fill_, 1),
        "full": partial(x.new_full, x.shape, 1),
    }
    reduce = f"a{form}" if form in ("max", "min") else form
    return others.get(form) or partial(
        getattr(torch, reduce), x.byte() if x.dtype == torch.bool else x, axis
    )


def nan_case(x: Array, form: str, axis: int) -> Case:
    """A tenth of `x` becomes NaN, though never the first of a slice."""
    x[np.random.default_rng(1).random(x.shape) < 0.1] = np.nan
    np.nan_to_num(x.swapaxes(0, axis)[:1], copy=False)
    steps = ["nanmin", "nanmax"] if form == "nanminmax" else [form]

    def reduce(library: ModuleType) -> list[Array]:
        return [getattr(library, step)(x, axis=axis) for step in steps]

    reduce(numbagg)  # Compiles it.
    ours = partial(getattr(tallymark, form), x, axis)
    return Case(
        ours,
        lambda: np.testing.assert_array_equal(np.ravel(ours()), np.ravel(reduce(np))),
        {library.__name__: partial(reduce, library) for library in (np, bottleneck, numbagg)},
    )


def case(label: Label, cpp: CppTimers) -> Case:
    row, form, _ = label
    dtype, sizes, axis = row.split("/")
    if axis.startswith("early-"):
        x = decided_at(int(axis.removeprefix("early-")), dtype, int(sizes))
        return dataclasses.replace(case_for(x, form, 0, cpp), limit=None)
    x = make_input(dtype, tuple(map(int, sizes.removesuffix("T").split("x"))))
    if form in NAN_FORMS:
        return nan_case(x.copy(), form, int(axis))
    x = x.T if sizes.endswith("T") else x.copy() if form == "fill" else x
    return case_for(x, form, int(axis), cpp)


def case_for(x: Array, form: str, axis: int, cpp: CppTimers) -> Case:
    arguments = {"sign": (x,), "fill": (x, 1), "full": (x.shape, 1, x.dtype)}.get(form, (x, axis))
    ours = partial(getattr(tallymark, form), *arguments)
    peers = torch_peers(x, lambda tensor: {"torch": torch_peer(tensor, form, axis)})
    peers["numpy"] = numpy_peer(x, form, axis)
    peers |= nan_skipping_peers(x, form, axis)

    def check() -> None:
        # NumPy is slow for 16-bit floats.
        comparable = x.astype(np.float32) if x.dtype.name.endswith("float16") else x
        expected = 1 if form == "fill" else numpy_peer(comparable, form, axis)()
        found = ours()
        ours_array, theirs = np.asarray(x if form == "fill" else found), np.asarray(expected)
        if not np.all((ours_array == theirs) | (np.isnan(ours_array) & np.isnan(theirs))):
            raise AssertionError(f"{form} differs from NumPy")

    results = x.size // x.shape[axis]
    written = {
        "max": results * x.itemsize,
        "minmax": 2 * results * x.itemsize,
        "argmax": results * 8,
    }
    limit = cpp.timer(
        "time_streaming",
        x.ctypes.data_as(ctypes.c_void_p),
        ctypes.c_int64(x.nbytes),
        ctypes.c_int64(written.get(form, x.nbytes)),
        form == "fill",
    )
    timer = cpp.timer("time_streamed", *view_of(x), FORMS.index(form), axis)
    return Case(
        ours,
        check,
        peers,
        timer,
        {},
        limit if x.nbytes >= 32e6 and form in REDUCTIONS + ELEMENTWISE else None,
    )


SUITE = Suite(
    "stream",
    labels,
    case,
    [
        Family("from 1 million: max, minmax", ["max", "minmax"]),
        Family("from 1 million: argmax", ["argmax"]),
        Family("from 1 million: skipping NaNs", NAN_FORMS),
        Family("from 1 million: sign, fill", ELEMENTWISE),
        Family("below 1 million", FORMS + NAN_FORMS, SMALL),
    ],
)
