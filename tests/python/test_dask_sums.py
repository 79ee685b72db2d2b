"""bincount and reduce_by."""

import dask.array as da
import numpy as np
import pytest
from chunking import assert_same, assert_same_but_for_nans, compute, cut, hide_sizes, random_sizes
from reference import DTYPES, random_bits

import tallymark as tm
import tallymark.dask
from tallymark import _core

OPS = ["count", "sum", "mean", "var", "std", "min", "max", "first", "last", "argmin", "argmax"]
LARGEST = np.finfo(float).max

# Each takes a generator and a shape.
FLOATS = {
    "close": lambda rng, shape: rng.normal(0, 1, shape),
    "offset": lambda rng, shape: 1e15 + rng.integers(0, 9, shape) / 8,
    "wide": lambda rng, shape: rng.normal(0, 1, shape) * 2.0 ** rng.integers(-200, 200, shape),
    "huge": lambda rng, shape: rng.choice([LARGEST, -LARGEST, LARGEST / 3, 5e-324, 1], shape),
    "tiny": lambda rng, shape: rng.integers(-9, 9, shape) * 5e-324,
    "gaps": lambda rng, shape: rng.choice([np.nan, np.inf, -np.inf, *[-0.0, 0.0, 0.1] * 9], shape),
}


def pair_up(rng, ids, values, axis=0):
    """Chunked alike or not, with sizes that are known or not."""
    lazy = cut(rng, values, 5 - values.ndim)
    way = rng.integers(4)
    sizes = lazy.chunks[axis] if way < 2 else random_sizes(rng, len(ids), 4)
    lazy_ids = da.from_array(ids, (sizes,))
    if way == 1 or (way == 2 and len(sizes) != lazy.numblocks[axis]):
        return hide_sizes(lazy_ids), hide_sizes(lazy)
    return lazy_ids, lazy


def check_reduce_by(rng, values, op):
    axis = int(rng.integers(values.ndim))
    groups = int(rng.choice([3, 12, 500]))
    ids = rng.integers(0, groups, values.shape[axis]).astype(rng.choice(["i2", "u8"]))
    ids = np.sort(ids) if rng.integers(2) else ids
    options = {"axis": axis - values.ndim * rng.integers(2), "skip_nan": rng.integers(2)}
    options |= [{}, {"length": groups + 2}, {"length": 2, "out_of_range": "drop"}][rng.integers(3)]
    if rng.integers(2) or values.dtype.kind in "biu":
        options["fill_value"] = 1
    if op in ("var", "std"):
        options["ddof"] = rng.integers(3)
    found = tm.dask.reduce_by(*pair_up(rng, ids, values, axis), op, **options)
    try:
        expected = tm.reduce_by(ids, values, op, **options)
    except OverflowError as error:
        with pytest.raises(OverflowError, match=str(error) if values.ndim == 1 else "int64"):
            compute(found)
    else:
        assert_same_but_for_nans(found, expected)


@pytest.mark.parametrize(("seed", "op"), list(enumerate(OPS)))
def test_reduce_by_has_the_bits_of_one_call(seed, op):
    rng = np.random.default_rng(seed)
    dates = [] if op in ("sum", "mean", "var", "std") else [np.dtype("m8[s]")]
    shapes = [(60,), (60,), (20, 9), (5, 6, 4), (0,), (7, 0)]
    for number, dtype in enumerate(DTYPES + dates):
        check_reduce_by(rng, random_bits(dtype, shapes[(seed + number) % len(shapes)], 8), op)
    for make in FLOATS.values():
        check_reduce_by(rng, make(rng, shapes[rng.integers(3)]), op)


@pytest.mark.parametrize(("seed", "name"), list(enumerate([*FLOATS, None, "?", "i1", "i8", "u4"])))
def test_bincount_has_the_bits_of_one_call(seed, name):
    rng = np.random.default_rng(seed)
    for options in {}, {"minlength": 90}, {"length": 7, "out_of_range": "drop"}, {"dtype": "f4"}:
        x = rng.integers(0, rng.choice([10, 10_000]), 300, np.int16)
        if name is None:
            found, weights = tm.dask.bincount(cut(rng, x), **options), None
        else:
            integers = rng.integers(0, 2**55, 300)
            weights = FLOATS[name](rng, 300) if name in FLOATS else integers.astype(name)
            found = tm.dask.bincount(*pair_up(rng, x, weights), **options)
        assert np.isnan(found.size) == ("length" not in options)
        assert_same_but_for_nans(found, tm.bincount(x, weights, **options))


@pytest.mark.parametrize(
    ("values", "op", "expected"),
    [
        (np.array([1e16, 1, -1e16]), "sum", 1),
        (np.array([1e300, 1, 1e-300, -1e300, -1]), "sum", 1e-300),
        (np.array([1e308] * 20 + [-1e308] * 19), "sum", 1e308),
        (np.array([1e308] * 40), "mean", 1e308),
        (np.array([1e308, 1e308, -np.inf]), "sum", -np.inf),
        (np.array([-0.0, -0.0]), "sum", 0),
        # Through float64, each of these would be a tie, and go down.
        (np.array([1, 2**-24, 2**-100], "f4"), "sum", 1 + 2**-23),
        (np.array([2, 2**-23, 2**-100, 0], "f4"), "mean", (1 + 2**-23) / 2),
        (np.array([1, 2**-8, 2**-100], DTYPES[-1]), "sum", 1 + 2**-7),
        (np.array([2**62, 2**62, -(2**62), -(2**62), 7]), "sum", 7),
        (np.array([-(2**62), -(2**62)]), "sum", -(2**63)),
    ],
)
def test_a_sum_is_rounded_once(values, op, expected):
    found = tm.dask.reduce_by(da.zeros(len(values), dtype=int), da.from_array(values, 1), op)
    assert_same([found], [np.array([expected], values.dtype)])


@pytest.mark.parametrize("op", ["first", "last", "argmax", "std"])
def test_a_tree_of_several_levels_keeps_the_order(op):
    ids, values = np.random.default_rng(0).integers(0, 4, (2, 80))
    found = tm.dask.reduce_by(da.from_array(ids, 2), da.from_array(values, 2), op)
    assert_same([found], [tm.reduce_by(ids, values, op)])


def test_only_the_whole_total_can_overflow():
    x = da.from_array(np.full(5, 70), 2)
    large = da.from_array(np.array([2**64 - 1, 2**11, 1, 0, 1], np.uint64))
    assert compute(tm.dask.bincount(x, large, dtype=float))[0][70] == 2**64 + 2**12
    with pytest.raises(OverflowError, match="total of bin 70 does not fit the dtype int64"):
        compute(tm.dask.bincount(x, large))
    with pytest.raises(OverflowError, match="total of bin 70 does not fit the dtype int32"):
        compute(tm.dask.bincount(x, x * 0 + 2**29, dtype="i4"))


def test_inexact_sums():
    x = da.arange(100, chunks=30) % 7
    weights = np.r_[np.inf, np.arange(6), -np.inf, np.arange(92) / 4]
    found = tm.dask.bincount(x, da.from_array(weights, 30), exact=False)
    assert_same_but_for_nans(found, tm.bincount(np.arange(100) % 7, weights))


def test_unrounded_sums_are_as_short_as_their_range_allows():
    def doubles_sent(*values):
        arrays = _core.sum_chunk(np.zeros(len(values), int), np.array(values), 1, "raise", False, 0)
        return sum(array.size for array in arrays if array is not None)

    assert doubles_sent(1.5, 2.25) == doubles_sent(1e300, -1e300, np.nan) == 1
    assert doubles_sent(1e300, 1e-300) == doubles_sent(0.1, 0.2, 0.3) == 2
    assert doubles_sent(1e300, 1, 1e-300) == 7


def test_sizes_that_are_unknown_must_pair_up_if_the_chunks_are_as_many():
    x = da.from_array(np.array([0, 1, 0, 1]), 2)
    other = hide_sizes(da.from_array(np.arange(4), ((1, 3),)))
    with pytest.raises(ValueError, match=r"sizes \d and \d.*compute_chunk_sizes"):
        compute(tm.dask.bincount(x, other))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        compute(tm.dask.reduce_by(x, other, "max"))


def test_empty_arrays_that_are_chunked_differently():
    x, weights = da.from_array(np.zeros(0, int), ((0, 0),)), da.from_array(np.zeros(0), ((0,) * 3,))
    assert_same([tm.dask.bincount(x, weights, 2)], [np.zeros(2)])


def test_errors_in_the_data():
    x = da.arange(10, chunks=4)
    for weights in None, x, x / 2:
        with pytest.raises(ValueError, match=r"bincount: x has the value 9 at position 1.*chunk 2"):
            compute(tm.dask.bincount(x, weights, length=9))
    with pytest.raises(ValueError, match="length is 0"):
        compute(tm.dask.bincount(x, x, length=0))
    for op in OPS:
        with pytest.raises(ValueError, match=r"reduce_by: ids has the negative value -1.*chunk 2"):
            compute(tm.dask.reduce_by(8 - x, x, op))
    with pytest.raises(ValueError, match=r"group 1 is empty.*fill_value"):
        compute(tm.dask.reduce_by(2 * x, x, "min"))
