"""What is accepted beside NumPy arrays, and what is refused."""

import array
import collections
import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from reference import assert_same_bits

import tallymark as tm

BIG = 2**62 + 1


class HasArray:
    def __array__(self, dtype=None, copy=None):
        return np.array([2.0, 1.0, 2.0])


@pytest.mark.parametrize(
    "x",
    [
        3,
        2.5,
        True,
        np.float32(2),
        [],
        [[3, 1], [1, 2]],
        (2**64 - 1, 2**63),
        [1, 2.5, 1],
        range(5),
        array.array("h", [4, 4, -1]),
        HasArray(),
        pd.Series([BIG, 1, BIG]),
        pd.Series([BIG, 1], dtype="Int64"),
        pd.Series([1.5, 2.5], dtype="category"),
        pd.DataFrame({"dtype": np.int8([1, 2]), "type": [0.5, 1.0]}),
        pa.array([BIG, 1]),
        pa.chunked_array([[1.5], [None, 1.5]]),
        pa.array([1.5, 1.5]).dictionary_encode(),
        pl.Series([BIG, 1]),
        pl.Series([1.5, None]),
        np.array([[2, 1]]).view(np.matrix),
    ],
    ids=lambda x: type(x).__name__,
)
def test_array_likes_come_back_as_numpy(x):
    expected = np.unique(np.asarray(x), return_counts=True)
    assert_same_bits(tm.unique(x, return_counts=True), expected)


@pytest.mark.parametrize(
    "x",
    [
        [2**63 + 1, 2**63, 1],
        [[2**63], [-1]],
        collections.deque([2**63, -1]),
        [np.uint64(1), np.int64(2)],
        [np.array([BIG], np.uint64), np.array([BIG + 1])],
        [np.array(BIG, np.uint64), np.array(BIG + 1)],
        [BIG, BIG + 1, 0.5],
        pd.Series([BIG, None], dtype="Int64"),
        pd.array([1, None], dtype="UInt8"),
        pd.Index([BIG, None], dtype="Int64"),
        pd.Series([BIG, None], dtype="int64[pyarrow]"),
        pd.Series(pd.Categorical([BIG, None], categories=[BIG])),
        pd.DataFrame({"a": [BIG], "b": np.uint64([BIG])}),
        pd.DataFrame({"a": [BIG], "b": [0.5]}),
        pa.array([BIG, None]),
        pa.chunked_array([[BIG], [None]]),
        pa.array([BIG, None]).dictionary_encode(),
        pa.table({"a": [BIG, None]}),
        pl.Series([BIG, None]),
        pl.Series([[BIG, None]], dtype=pl.Array(pl.Int64, 2)),
        pl.DataFrame({"a": [BIG, None]}),
        pl.Series([{"a": BIG, "b": 1}, {"a": BIG, "b": None}]),
        [[pa.array([BIG, None])]],
        (pl.Series([BIG, None]), pl.Series([1, 2])),
    ],
    ids=lambda x: type(x).__name__,
)
def test_integers_that_would_become_floats_are_refused(x):
    with pytest.raises(TypeError, match=r"unique: x is a .* of (integers|the unsupported type)"):
        tm.unique(x)


@pytest.mark.parametrize(
    ("x", "name"),
    [
        (np.array([1j]), "complex128"),
        (np.array(["a"]), "<U1"),
        (np.array(["a"], "T"), "StringDType"),
        (np.array([1], object), "object"),
        (np.array([1], "M8[s]"), "datetime64"),
        (np.array([1], "m8[s]"), "timedelta64"),
        (np.array([1], np.longdouble), "longdouble"),
        (np.zeros(1, "V2"), "void"),
        (np.zeros(0, complex), "complex128"),
        (np.ma.array([1, 2], mask=[0, 1]), "MaskedArray"),
        ([np.ma.array([1, 2], mask=[0, 1])], "masked"),
        (pd.Series(["a"]), "str"),
        (pd.arrays.SparseArray([1, 0]), "Sparse"),
        (pl.DataFrame({"a": [datetime.date(2020, 1, 1)], "b": [1]}), "Date"),
        (pl.Series([1], dtype=pl.Int128), "Int128|i128"),
        ([2**64], "object"),
        ({1, 2}, "set"),
        (None, "NoneType"),
        ("text", "str"),
    ],
)
def test_other_types_are_refused_by_name(x, name):
    with pytest.raises(TypeError, match=f"unique_counts: x .*({name})"):
        tm.unique_counts(x)


def test_ragged_lists_are_refused():
    with pytest.raises(ValueError, match="unique: x is not a rectangular array"):
        tm.unique([[1], [1, 2]])
