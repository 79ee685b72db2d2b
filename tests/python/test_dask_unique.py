import itertools

import dask.array as da
import numpy as np
import pytest
from chunking import assert_same, compute, cut, hide_sizes
from dask.callbacks import Callback
from reference import DTYPES, random_bits

import tallymark as tm
import tallymark.dask

WORDS = ["", "a", "a\0b", "ab", "b" * 30, "é", "\uffff", "\U0001f600"]
POOLS = {str(dtype): random_bits(dtype, 200, 20) for dtype in DTYPES} | {
    "swapped": np.array([0.0, -0.0, np.nan, 1, -1], ">f4"),
    "dates": np.array([-5, 0, 7, "NaT", 9], "M8[D]"),
    "U": np.array(WORDS),
    "S": np.array([word.encode() for word in WORDS]),
    "objects": np.array([*WORDS, None, np.nan], object),
    "text with NaN": np.array([*WORDS, np.nan], np.dtypes.StringDType(na_object=np.nan)),
    "text with None": np.array([*WORDS, None], np.dtypes.StringDType(na_object=None)),
    "records": np.array(list(itertools.product([np.nan, 0.0, -0.0], "ab")), "f8,U1"),
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(POOLS)))
def test_has_the_bits_of_one_call(seed, name):
    rng = np.random.default_rng(seed)
    for shape, equal_nan in itertools.product([(70,), (6, 9)], [True, False]):
        x = POOLS[name][rng.integers(0, len(POOLS[name]), shape)]
        lazy = cut(rng, x, 5 - len(shape))
        lazy = hide_sizes(lazy) if rng.integers(2) else lazy
        wanted = rng.integers(2, size=3).astype(bool).tolist()
        found = tm.dask.unique(
            lazy, *wanted, equal_nan=equal_nan, split_out=rng.choice([1, 1, 3, 5])
        )
        expected = tm.unique(x, *wanted, equal_nan=equal_nan)
        assert_same(*((found, expected) if any(wanted) else ([found], [expected])))


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (2, 0), (1,), (2, 3, 4)], ids=str)
@pytest.mark.parametrize("split_out", [1, 2])
def test_any_shape(shape, split_out):
    x = random_bits(np.dtype("f4"), shape or 1, 5).reshape(shape)
    found = tm.dask.unique(da.from_array(x, 2), True, True, True, split_out=split_out)
    assert_same(found, tm.unique(x, True, True, True))


@pytest.mark.parametrize("dtype", ["u1,>f8", {"names": ["a"], "formats": ["i2"], "itemsize": 8}])
def test_records_keep_their_byte_order_and_padding(dtype):
    x = np.array([3, 1, 3, 2, 1]).astype(dtype)
    (found,) = compute(tm.dask.unique(da.from_array(x, 2)))
    assert (found.dtype, found.tolist()) == (x.dtype, x[[1, 3, 0]].tolist())


def test_the_first_zero_and_nan_in_c_order_win_over_those_of_the_first_chunk():
    x = np.array([[1, -0.0, 1, -np.nan], [0.0, 1, np.nan, 1]])
    assert_same([tm.dask.unique(da.from_array(x, (2, 1)))], [np.array([-0.0, 1, -np.nan])])


def test_a_tree_of_several_levels_keeps_the_order():
    x = random_bits(np.dtype("f8"), 120, 9)
    assert_same(tm.dask.unique_counts(da.from_array(x, 3)), tm.unique_counts(x))


def test_gaps_are_one_value():
    x = da.from_array(np.tile([1013.25, np.nan, 998.5], 100), 70)
    assert_same([tm.dask.unique(x)], [np.array([998.5, 1013.25, np.nan])])


def _skewed(rng):
    """Most of each chunk's values are in every chunk, and all others lie above them."""
    return np.concatenate([np.r_[np.arange(900), rng.integers(1000, 2**40, 300)] for _ in range(8)])


@pytest.mark.parametrize(
    "make",
    [
        _skewed,
        lambda _: np.arange(9600),
        lambda rng: np.where(rng.random(9600) < 0.9, np.nan, rng.random(9600)),
        lambda rng: np.char.add("https://", rng.integers(0, 5000, 9600).astype("U4")),
    ],
    ids=["skewed", "sorted", "NaNs", "strings"],
)
def test_ranges_ascend_and_none_has_twice_its_share(make):
    x = make(np.random.default_rng(0))
    expected = tm.unique(x, equal_nan=False)
    values = tm.dask.unique(da.from_array(x, 1200), equal_nan=False, split_out=4)
    sizes = []

    def note(key, result, *_):
        if "merge_distinct" in str(key):
            sizes.append(len(getattr(result, "values", result)))

    with Callback(posttask=note):
        assert_same([values], [expected])
    assert values.numblocks == (4,)
    assert len(expected) / 8 < max(sizes) < len(expected) / 2


def test_ranges_that_are_cut_in_several_stages():
    x = np.random.default_rng(0).integers(0, 500, 600)
    found = tm.dask.unique(da.from_array(x, 300), True, True, True, split_out=23)
    assert_same(found, tm.unique(x, True, True, True))
