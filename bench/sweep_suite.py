"""Every function on inputs drawn at random, which nothing was tuned to. A seed names a draw."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import bincount_suite
import forms_suite
import histogram_suite
import keys_suite
import lookup_suite
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import reduce_by_suite
import rows_suite
import stream_suite
import unique_suite
from cpp_timers import DTYPES, CppTimers
from distributions import Array, in_runs, zipf_ranks
from numpy.random import Generator
from report import APART, Family
from suite import Case, Label, Suite, as_tensor
from unique_peers import FORMS as UNIQUE_FORMS

import tallymark

DRAWS = 200
SIZES = 10_000, 4_000_000  # Log-uniform between these.

FAMILIES = {
    "unique": [*UNIQUE_FORMS, *forms_suite.FORMS],
    "rows": [f"rows-{form}" for form in UNIQUE_FORMS],
    "group_by": [f"keys-{form}" for form in keys_suite.FORMS],
    "lookups and sets": [*lookup_suite.FORMS, *lookup_suite.SET_FORMS],
    "bincount": ["bins-counts", "bins-inexact32", "bins-inexact64"],
    "exact sums": ["bins-float32", "bins-float64"],
    "histogram": [f"histogram-{form}" for form in histogram_suite.FORMS],
    "reductions": stream_suite.FORMS[:5],
    "reductions that skip NaNs": stream_suite.NAN_FORMS,
    "reduce_by": [f"by-{form}" for form in reduce_by_suite.FLAT_FORMS + reduce_by_suite.ROW_FORMS],
    "sign, fill, full": stream_suite.FORMS[5:],
}

# Whole numbers below `span`.
DISTRIBUTIONS: dict[str, Callable[[Generator, int, int], Array]] = {
    "uniform": lambda rng, n, span: rng.integers(0, span, n),
    "zipf": lambda rng, n, span: zipf_ranks(rng, n, min(span, 10**6), rng.uniform(0.7, 1.6)),
    "runs": lambda rng, n, span: in_runs(
        partial(rng.integers, 0, span), n, 2 ** int(rng.integers(1, 9))
    ),
    "sorted": lambda rng, n, span: np.sort(rng.integers(0, span, n)),
    "mostly-zero": lambda rng, n, span: rng.integers(0, span, n) * (rng.random(n) < 0.15),
    "bell": lambda rng, n, span: (rng.beta(8, 8, n) * span).astype(np.int64),
}

LAYOUTS: dict[str, Callable[[Array], Array]] = {
    "dense": lambda x: x,
    "fortran": np.asfortranarray,
    "strided": lambda x: x.repeat(2, -1)[..., ::2],
    "cropped": lambda x: np.concatenate([x, x[..., :3]], -1)[..., : x.shape[-1]],
    "reversed": lambda x: x[::-1].copy()[::-1],
}


def pick(rng: Generator, options: Any) -> Any:
    return list(options)[rng.integers(len(options))]


def log_uniform(rng: Generator, low: float, high: float) -> int:
    return int(math.exp(rng.uniform(math.log(low), math.log(high))))


def draw_shape(rng: Generator, form: str) -> tuple[int, ...]:
    size = log_uniform(rng, *SIZES)
    if form.startswith("rows-"):
        columns = log_uniform(rng, 2, 65)
        return size // columns, columns
    if form.startswith("by-"):
        columns = log_uniform(rng, 2, 1025)
        return (size // columns, columns) if "row" in form else (size,)
    later = [
        log_uniform(rng, 2, size**0.5) for _ in range(rng.integers(2 if "bins-" in form else 3))
    ]
    sizes = [max(size // math.prod(later), 2), *later]
    return tuple(map(int, rng.permutation(sizes)))


def draw_label(rng: Generator, number: int) -> Label:
    """The row is number/type/shape/layout/distribution/span/kind."""
    form = pick(rng, [form for forms in FAMILIES.values() for form in forms])
    dtype = pick(rng, DTYPES[:9] if "bins-" in form else DTYPES[form == "sign" :])
    if "histogram-" in form:
        dtype = pick(rng, ["uint8", "int16", "int32", "int64", "float32", "float64"])
    if form in FAMILIES["lookups and sets"]:
        dtype = pick(rng, [each for each in DTYPES if "float16" not in each])
    if form.startswith("keys-"):
        dtype = pick(rng, [*keys_suite.HOLDERS, "timestamps"])
        size = log_uniform(rng, *SIZES)
        parts = number, dtype, size, "dense", pick(rng, DISTRIBUTIONS), log_uniform(rng, 2, size)
        return "/".join(map(str, parts)) + "/numpy", form, size
    if form.startswith(("by-", "nan")):
        dtype = pick(rng, ["float32", "float64"])
    shape, layout = draw_shape(rng, form), pick(rng, ["dense", "dense", *LAYOUTS])
    size = math.prod(shape)
    most = 2 if dtype == "bool" else 2**62 if "float" in dtype else np.iinfo(dtype).max // 2
    if "bins-" in form:
        most = min(most, 4 * shape[-1])
    if "by-" in form:
        most = 2 * shape[0]
    span = log_uniform(rng, 2, min(most, pick(rng, [size, most])) + 1)
    if "by-" in form and layout == "reversed":
        layout = "dense"  # The peers need tensors.
    kind = "numpy" if layout == "reversed" else pick(rng, ["numpy", "torch"])
    row = number, dtype, "x".join(map(str, shape)), layout, pick(rng, DISTRIBUTIONS), span, kind
    return "/".join(map(str, row)), form, size


def keys_case(rng: Generator, numbers: Array, holder: str, form: str, cpp: CppTimers) -> Case:
    if holder == "timestamps":
        times = pa.array((numbers * log_uniform(rng, 1, 10**11)).astype("M8[ns]"))
        return keys_suite.case_for(times, times, "other", form, cpp)
    prefix = "x" * (log_uniform(rng, 1, 50) - 1)
    text = pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")
    chosen = keys_suite.case_for(text, keys_suite.HOLDERS[holder](text), holder, form, cpp)
    chosen.cpp_peers = {}
    return chosen


def case(label: Label, cpp: CppTimers) -> Case:
    row, form, size = label
    number, dtype, shape, layout, distribution, span, kind = row.split("/")
    rng = np.random.default_rng([int(number), size])
    numbers = DISTRIBUTIONS[distribution](rng, size, int(span))
    if form.startswith("keys-"):
        return keys_case(rng, numbers, dtype, form.removeprefix("keys-"), cpp)
    if "float" in dtype:
        numbers = numbers / int(span) * 200 - 50
    elif "bins-" not in form and dtype != "bool" and rng.random() < 0.5:
        numbers = numbers * (np.iinfo(dtype).max // 2 // int(span))
    x = LAYOUTS[layout](numbers.astype(dtype).reshape(tuple(map(int, shape.split("x")))))

    family, _, variant = form.partition("-")
    if family == "by":
        x[...] = rng.standard_normal(x.shape)
        ids = DISTRIBUTIONS[distribution](rng, len(x), int(span)).astype(np.int64) % int(span)
        return reduce_by_suite.case_for(ids, x, int(span), variant, 0)
    if form in stream_suite.NAN_FORMS:
        chosen = stream_suite.nan_case(x, form, int(rng.integers(x.ndim)))
    elif family == "rows":
        chosen = rows_suite.case_for(x, variant, cpp)
    elif family == "bins":
        chosen = bincount_suite.case_for(x, int(span), variant, cpp)
    elif family == "histogram":
        bins = log_uniform(rng, 2, 10_000)
        uneven = np.sort(rng.uniform(float(x.min()), float(x.max()), bins + 1))
        chosen = histogram_suite.case_for([x], pick(rng, [bins, uneven]), None, variant)
    elif form in UNIQUE_FORMS:
        chosen = unique_suite.case_for(x, form, cpp)
    elif form in FAMILIES["lookups and sets"]:
        # The keys are some of the elements, and as many other values.
        picked = rng.choice(x.ravel(), log_uniform(rng, 1, size))
        others = rng.integers(0, int(span), len(picked)).astype(dtype)
        chosen = lookup_suite.case_for(x, rng.permutation(np.union1d(picked, others)), form)
    elif form in forms_suite.FORMS:
        chosen = forms_suite.case_for(x, form, cpp)
    else:
        chosen = stream_suite.case_for(x, form, int(rng.integers(x.ndim)), cpp)
    chosen.cpp_peers = {}
    return with_tensors(chosen) if kind == "torch" else chosen


def with_tensors(chosen: Case) -> Case:
    """Give tallymark tensors. The peers keep whichever kind suits them, at no charge."""

    def convert(argument: Any) -> Any:
        return as_tensor(argument, exact=True) if isinstance(argument, np.ndarray) else argument

    ours = chosen.ours
    if ours.func is not tallymark.full:
        chosen.ours = partial(ours.func, *map(convert, ours.args), **ours.keywords)
    return chosen


def suite(seed: int) -> Suite:
    rng = np.random.default_rng(seed)
    labels = [draw_label(rng, number) for number in range(DRAWS)]
    families = [Family(title, forms, range(2**63)) for title, forms in FAMILIES.items()]
    # Here "reversed" is a layout, of any data.
    apart = APART | {"sorted or reversed input": "/sorted/"}
    return Suite("sweep", lambda *_: labels, case, families, apart)
