"""Inputs for the lookups and the set operations, and their entries as Python's values."""

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

NAN, MISSING = "NaN", "missing"
NUMBERS = [*"?bBhHiIlLefd", ml_dtypes.bfloat16]
EDGES = [0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64]
WHOLE = [sign * 2**bits + step for bits in EDGES for sign in (1, -1) for step in (-1, 0, 1)]
FRACTIONS = [0.5, -0.0, 0.1, 2.0**-24, 2.0**-133, 2.0**-149, 5e-324, 65504.0, 1e300, np.inf, np.nan]
DAYS = np.array([1], "M8[D]")
BLANKS = {
    "empty list": [],
    "no objects": pd.Series([], dtype=object),
    "no bytes": np.array([], "S1"),
    "no records": np.zeros(0, "i4,i4"),
    "nulls": pl.Series([None, None]),
    "null integers": pa.array([None], pa.int8()),
    "objects": np.array([None, None]),
    "list": [None],
    "markers": [pd.NA, np.nan, None],
    "NaNs": pd.Series([np.nan] * 4)[::2],
    "NaTs": pd.Series([pd.NaT]),
}


def numbers(rng, dtype, shape, wide=True):
    dtype = np.dtype(dtype)
    pool = [*(WHOLE if wide else []), *range(-3, 9)]
    if dtype.kind in "iu":
        pool = [each for each in pool if np.iinfo(dtype).min <= each <= np.iinfo(dtype).max]
    else:
        pool = np.array([*map(float, pool), *(FRACTIONS if wide else [-0.0, np.nan])])
    with np.errstate(all="ignore"):
        return np.array(pool, dtype)[rng.integers(0, len(pool), shape)]


def values_of(x):
    plain = x.astype(float) if x.dtype == ml_dtypes.bfloat16 else x
    return [NAN if each != each else each for each in plain.ravel().tolist()]


def relaid(rng, x):
    forms = [x, np.asfortranarray(x), x[::-1].copy()[::-1], x.repeat(2, -1)[..., ::2]]
    if x.dtype.kind in "iufU":
        forms.append(x.astype(x.dtype.newbyteorder()))
    return forms[rng.integers(len(forms))]


def with_missing(rng, size):
    x = numbers(rng, "dlB"[rng.integers(3)], size, wide=False)
    mask = rng.random(size) < rng.choice([0, 0.1, 1], p=[0.2, 0.7, 0.1])
    values = [MISSING if gone else each for each, gone in zip(values_of(x), mask, strict=True)]
    arrow = pa.array(x, mask=mask)
    forms = [
        (pa.chunked_array([arrow[:1], arrow[1:]]), values),
        (arrow.dictionary_encode(), values),
        (pl.Series(arrow), values),
        (pd.Series(np.where(mask, np.nan, x)), [MISSING if v == NAN else v for v in values]),
        (x, values_of(x)),
    ]
    return forms[rng.integers(len(forms))]
