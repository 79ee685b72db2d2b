"""The benchmark of the operators that only stream memory: reductions, sign, fill and full.

A row is type/shape/axis, with T for a transposed array. Its size is set by its shape.
"""

import ctypes
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import ml_dtypes
import numpy as np
import torch
from cpp_timers import CppTimers, view_of
from distributions import Array
from report import Family
from suite import Call, Case, Label, Suite
from unique_peers import as_tensor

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
FORMS = REDUCTIONS + ELEMENTWISE  # In the order of cpp_timers.cc.

# The patterns are 32 MiB in rows of these widths, around every multiple of a vector.
WIDTHS = [1, 2, 3, 4, 5, 8, 9, 16, 17, 31, 33, 64, 65, 129, 200, 257, 300]


def labels(_: Sequence[int] | None, patterns: bool) -> Iterator[Label]:
    for dtype in ["int8", "float16", "float32", "int64"] if patterns else DTYPES:
        swept = [(2**25 // (width * np.dtype(dtype).itemsize), width) for width in WIDTHS]
        for shape in swept if patterns else [*SHAPES, (10,)]:
            name = f"{dtype}/{'x'.join(map(str, shape))}"
            for suffix in [""] if patterns or len(shape) == 1 else ["", "T"]:
                for axis in range(len(shape)):
                    for form in REDUCTIONS:
                        yield f"{name}{suffix}/{axis}", form, math.prod(shape)
            if len(shape) == 1:
                yield from ((f"{name}/0", form, shape[0]) for form in ELEMENTWISE)


@lru_cache(1)
def make_input(dtype: str, shape: tuple[int, ...]) -> Array:
    rng = np.random.default_rng(0)
    if dtype.startswith("int"):
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    floats = rng.standard_normal(shape, np.float32)
    return floats.astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)


def peers_for(x: Array, form: str, axis: int) -> dict[str, Call]:
    tensor = as_tensor(x)
    by_form: dict[str, tuple[Call, Call]] = {
        "max": (partial(torch.amax, tensor, axis), partial(np.max, x, axis)),
        "minmax": (lambda: torch.aminmax(tensor, dim=axis), lambda: (x.min(axis), x.max(axis))),
        "argmax": (partial(torch.argmax, tensor, axis), partial(np.argmax, x, axis)),
        "sign": (partial(torch.sign, tensor), partial(np.sign, x)),
        "fill": (partial(tensor.fill_, 3), partial(x.fill, 3)),
    }
    return dict(zip(["torch", "numpy"], by_form[form], strict=True))


def case(label: Label, cpp: CppTimers) -> Case:
    row, form, _ = label
    dtype, sizes, axis_text = row.split("/")
    axis = int(axis_text)
    x = make_input(dtype, tuple(map(int, sizes.removesuffix("T").split("x"))))
    x = x.T if sizes.endswith("T") else x.copy() if form == "fill" else x
    arguments = {"sign": (x,), "fill": (x, 3)}.get(form, (x, axis))
    ours = partial(getattr(tallymark, form), *arguments)
    peers = peers_for(x, form, axis)

    def check() -> None:
        found: Any = ours()
        if form == "fill":
            found, expected = x, torch.full(x.shape, 3)
        else:
            expected = peers["torch"]()
        pairs = zip(found, expected, strict=True) if form == "minmax" else [(found, expected)]
        if not all(np.array_equal(a.astype(float), b.double().numpy()) for a, b in pairs):
            raise AssertionError(f"{row}/{form} differs from torch")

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
    return Case(ours, check, peers, timer, {}, limit if x.nbytes >= 32e6 else None)


SUITE = Suite(
    "stream",
    labels,
    case,
    [
        Family("from 1 million: max, minmax", ["max", "minmax"]),
        Family("from 1 million: argmax", ["argmax"]),
        Family("from 1 million: sign, fill", ELEMENTWISE),
        Family("below 1 million", FORMS, large=False),
    ],
)
