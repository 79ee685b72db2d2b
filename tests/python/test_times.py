"""Dates and durations, against NumPy."""

from collections import deque

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import tallymark as tm

NAT = np.iinfo(np.int64).min
REDUCTIONS = ["max", "min", "argmax", "argmin"]


def times(dtype, shape, nats, seed=0):
    rng = np.random.default_rng(seed)
    ticks = rng.choice([NAT + 1, -1, 0, 1, 2**63 - 1, *rng.integers(-99, 99, 9)], shape)
    return np.where(rng.random(shape) < nats, NAT, ticks).view(dtype)


def assert_same(found, expected):
    assert found.dtype == expected.dtype
    assert_array_equal(np.asarray(found).view("i8"), np.asarray(expected).view("i8"))


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[3D]"])
@pytest.mark.parametrize("size", [0, 1, 37, 70_000])
@pytest.mark.parametrize("nats", [0, 0.1, 1])
@pytest.mark.parametrize("equal_nan", [True, False])
def test_unique(dtype, size, nats, equal_nan):
    x = times(dtype, size, nats)
    expected = np.unique(x, True, True, True, equal_nan=equal_nan)
    for laid_out in (x, x.astype(x.dtype.newbyteorder())):
        found = tm.unique(laid_out, True, True, True, equal_nan=equal_nan)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    assert_same(tm.unique(x, equal_nan=equal_nan, sorted=False), x[np.sort(expected[1])])
    starts = np.diff(expected[2], prepend=-1) != 0
    assert_same(tm.unique_consecutive(x, equal_nan=equal_nan), x[starts])


@pytest.mark.parametrize("equal_nan", [True, False])
@pytest.mark.parametrize("columns", [2, 5])
def test_rows_order_as_floats_do(equal_nan, columns):
    x = times("M8[s]", (3000, columns), 0.2)
    ranks = np.where(np.isnat(x), np.nan, np.unique(x, return_inverse=True)[1])
    values, index = tm.unique(x, return_index=True, axis=0, equal_nan=equal_nan)
    assert_array_equal(index, tm.unique(ranks, return_index=True, axis=0, equal_nan=equal_nan)[1])
    assert_same(values, x[index])


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("nats", [0, 0.001, 0.3])
def test_reductions_propagate_nat(name, nats):
    for shape in [(1, 1), (700, 3), (50, 1301)]:
        x = times("M8[ms]", shape, nats)
        for axis in (None, 0, 1):
            assert_same(getattr(tm, name)(x, axis), getattr(np, name)(x, axis))


def test_rows_that_pack_into_a_word_keep_their_values():
    x = np.random.default_rng(0).integers(-2, 2, (500, 3)).view("m8[s]")
    assert_same(tm.unique(x, axis=0), np.unique(x, axis=0))


COLUMNS = {
    "pandas": pd.Series,
    "pandas zoned": lambda x: pd.Series(x).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "pandas categorical": pd.Categorical,
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow zoned": lambda x: pa.array(x).cast(pa.timestamp("ms", "Asia/Tokyo")),
    "arrow dictionary": lambda x: pa.array(x).dictionary_encode(),
    "arrow date32": lambda x: pa.chunked_array([x[:7].astype("M8[D]"), x[7:].astype("M8[D]")]),
    "arrow duration": lambda x: pa.array(x.view("m8[ms]")),
}


@pytest.mark.parametrize("form", COLUMNS)
@pytest.mark.parametrize("missing", [False, True])
def test_columns_keep_their_unit_and_skip_what_is_missing(form, missing):
    x = np.random.default_rng(0).integers(-9, 9, 1500).astype("M8[D]").astype("M8[ms]")
    if missing:
        x[::5] = "NaT"
    column = COLUMNS[form](x)
    x = {"arrow date32": x.astype("M8[D]"), "arrow duration": x.view("m8[ms]")}.get(form, x)
    assert_same(tm.unique(column), np.unique(x))
    assert_same(
        tm.unique_consecutive(column, equal_nan=False), tm.unique_consecutive(x, equal_nan=False)
    )
    assert_same(tm.max(column), np.nanmax(x))
    assert_same(tm.minmax(column)[0], np.nanmin(x))
    assert tm.argmin(column) == np.argmax(x == np.nanmin(x))


def test_out_must_have_the_unit():
    x = times("M8[s]", (4, 3), 0)
    out = np.empty(3, "M8[s]")
    assert_same(tm.max(x, 0, out), x.max(0))
    with pytest.raises(TypeError, match=r"out has the type datetime64\[ms\], but x has"):
        tm.max(x, 0, np.empty(3, "M8[ms]"))
    with pytest.raises(TypeError, match="out"):
        tm.max(x, 0, np.empty(3, np.int64))


@pytest.mark.parametrize("function", [tm.sign, tm.bincount, tm.unique_padded])
def test_other_operators_refuse_times(function):
    for x in (np.zeros(1, "m8[s]"), pa.array(np.zeros(1, "m8[s]"))):
        with pytest.raises(TypeError, match="unsupported type timedelta64"):
            function(x)


@pytest.mark.parametrize(
    "pair",
    [
        (np.datetime64("3000-01-01"), np.datetime64(1, "ns")),
        (np.datetime64("1971"), np.datetime64(1, "W")),
        (np.datetime64(1, "D"), np.datetime64(1, "as")),
        (np.timedelta64(400_000, "D"), np.timedelta64(1, "ns")),
        (np.timedelta64(2**62, "4s"), np.timedelta64(1, "s")),
        (np.array(("3000-01-01",), "M8[D],")[()], np.zeros((), "M8[ns],")[()]),
        (np.array((2**60 + 1,), "i8,")[()], np.zeros((), "f8,")[()]),
    ],
    ids=repr,
)
def test_a_list_whose_common_type_would_change_a_value_is_refused(pair):
    a, b = pair
    arrays = [np.array([a]), np.array([b])]
    for x in ([a, b], (b, a, b), [[a], [b]], arrays, [[a], arrays[1]], [deque([a]), deque([b])]):
        with pytest.raises(TypeError, match="unique: x is a"):
            tm.unique(x)
        with pytest.raises(TypeError, match="isin: keys is a"):
            tm.isin(arrays[0], x)


def test_a_list_or_frame_may_mix_units_that_keep_its_values():
    x = [np.datetime64("2000-01-02"), np.datetime64(1, "ns"), np.datetime64("NaT", "Y")]
    for form in (x, [np.array([each]) for each in x], [deque([each]) for each in x]):
        assert_same(tm.unique(form), np.sort(x))
    seconds = pa.array(np.array(["2000", "NaT", "3000"], "M8[s]"))
    frame = pa.table({"a": seconds, "b": np.ones(3, "M8[ns]")})
    assert tm.max(frame[:2]) == np.datetime64("2000")
    with pytest.raises(TypeError, match="max: x is a"):
        tm.max(frame)


def test_times_beside_numbers_are_refused():
    frame = pd.DataFrame({"a": np.zeros(1, "m8[s]"), "b": [1]})
    for x in ([np.timedelta64(1, "s"), 1], frame):
        with pytest.raises(TypeError, match="mixes times"):
            tm.unique(x)
