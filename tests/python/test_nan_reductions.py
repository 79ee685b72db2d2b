import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from reference import DTYPES, LAYOUTS

import tallymark as tm

NAN, INF = math.nan, math.inf


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("layout", ["fortran", "sliced", "reversed", "broadcast", "unaligned"])
def test_nans_are_left_out(dtype, layout):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 100, (20, 70, 40)).astype(dtype)
    if dtype.kind not in "biu":
        x[rng.random(x.shape) < 0.1] = NAN
    x = LAYOUTS[layout](x)
    wide = x.astype(float)
    for axis in (None, 0, 1, 2, (0, 2)):
        expected = np.nanmin(wide, axis), np.nanmax(wide, axis)
        np.testing.assert_equal(np.array(tm.nanminmax(x, axis), float), expected)
        np.testing.assert_equal(np.array([tm.nanmin(x, axis), tm.nanmax(x, axis)], float), expected)
        if axis != (0, 2) and not np.isnan(expected).any():
            np.testing.assert_equal(tm.nanargmax(x, axis), np.nanargmax(wide, axis))
            np.testing.assert_equal(tm.nanargmin(x, axis), np.nanargmin(wide, axis))


@pytest.mark.parametrize(
    "make",
    [
        np.array,
        pd.Series,
        lambda x: pa.array([*x, None]),
        lambda x: pa.array([*x, None]).dictionary_encode(),
        lambda x: pa.DictionaryArray.from_arrays(range(len(x)), x, ordered=True),
    ],
)
def test_the_weakest_number_beats_a_nan(make):
    assert tm.nanargmax(make([NAN, -INF])) == 1
    assert tm.nanminmax(make([NAN, -INF])) == (-INF, -INF)
    with pytest.raises(ValueError, match="nanargmin: x has only NaNs"):
        tm.nanargmin(make([NAN]))


def test_nans_beside_nulls():
    assert tm.nanargmax(pa.array([NAN, None, NAN, -INF])) == 3
    assert np.isnan([tm.nanmax([NAN]), tm.nanmin(pa.array([NAN, None]))]).all()
    table = pa.table({"a": [NAN, None, -INF], "b": [None, NAN, None]})
    np.testing.assert_equal(tm.nanmax(table, 0), [-INF, NAN])
    assert tm.nanargmax(table.select(["a"]), 0) == [2]


@pytest.mark.parametrize("dtype", [np.float16, np.float64, "datetime64[s]"])
@pytest.mark.parametrize("shape", [(5, 3), (3, 400_000), (400_000, 3)])
@pytest.mark.parametrize("find", [tm.nanargmax, tm.nanargmin])
def test_one_slice_of_only_nans_has_no_place(dtype, shape, find):
    x = np.zeros(shape, dtype)
    x[-1] = None
    assert not find(x, 0).any()
    assert find(x.T) == 0
    for arguments in ((x, 1), (x.T, 0), (np.asfortranarray(x), 1), (np.full_like(x, None).T,)):
        with pytest.raises(ValueError, match="has only NaNs"):
            find(*arguments)
