"""histogram and histogram2d beside NumPy. The C++ tests cover every pair of types at the edges."""

import math
import warnings

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from numpy.lib.tests import test_histograms, test_twodim_base
from numpy.testing import assert_allclose, assert_array_equal

import tallymark as tm

TYPES = ["u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ml_dtypes.bfloat16]
RULES = ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"]


def bins_by_search(x, edges):
    """Each value's bin, or -1. A long double holds every value and edge."""
    x, edges = (
        each.astype(float if each.dtype.kind == "V" else each.dtype).astype(np.longdouble)
        for each in (x, edges)
    )
    found = np.searchsorted(edges[:-1], x, "right") - 1
    return np.where(x <= edges[-1], found, -1)


def draw_values(rng, dtype, size):
    values = rng.normal(rng.choice([0, 3, 50]), 10.0 ** rng.integers(-1, 2), size)
    return (np.abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)


def draw_range(rng, x):
    low, high = sorted(rng.uniform(-20, 60, 2).round(rng.integers(3)).tolist())
    kind = rng.choice([float, np.float16, np.float32, np.float64, np.int8, np.int64])
    if x.dtype.kind == "V":
        return [None, (low, high)][rng.integers(2)]
    return [None, (low, high), (kind(low), kind(high)), (low, low)][rng.integers(4)]


def assert_same(found, expected):
    assert found.dtype == expected.dtype
    assert_array_equal(found.astype(float), expected.astype(float))


@pytest.mark.parametrize("dtype", TYPES)
def test_even_edges_are_numpys_and_hold_what_they_say(dtype):
    rng = np.random.default_rng(0)
    for _ in range(150):
        x = draw_values(rng, dtype, rng.choice([1, 2, 30, 3000]))
        bins, ends = int(rng.choice([1, 3, 10, 49, 1000])), draw_range(rng, x)
        try:
            expected = np.histogram_bin_edges(x, bins, ends)
        except ValueError:
            with pytest.raises(ValueError, match="Too many bins"):
                tm.histogram(x, bins, ends)
            continue
        counts, edges = tm.histogram(x, bins, ends)
        assert_same(edges, expected)
        assert_same(counts, np.bincount(bins_by_search(x, edges) + 1, minlength=bins + 1)[1:])


def test_two_dimensions_are_numpys():
    rng = np.random.default_rng(1)
    for _ in range(300):
        size = rng.choice([1, 40, 2500])
        x, y = (draw_values(rng, TYPES[rng.integers(11)], size) for _ in range(2))
        edges = np.sort(rng.uniform(-10, 60, 7)).astype(rng.choice(["f4", "f8", "i8"]))
        bins = [5, (3, 8), edges, (edges, 4), [2, edges.tolist()]][rng.integers(5)]
        ends = [None, [draw_range(rng, x), draw_range(rng, y)]][rng.integers(2)]
        weights = [None, rng.integers(1, 9, size) / 4][rng.integers(2)]
        options = {"range": ends, "weights": weights, "density": rng.random() < 0.3}
        with np.errstate(all="ignore"):
            expected = np.histogram2d(x, y, bins, **options)
        found = tm.histogram2d(x, y, bins, **options)
        assert_array_equal(found[0], expected[0])
        assert_same(found[1], expected[1])
        assert_same(found[2], expected[2])


@pytest.mark.parametrize("rule", RULES)
def test_estimators_are_numpys(rule):
    rng = np.random.default_rng(2)
    for _ in range(12 if rule == "stone" else 200):
        size = rng.choice([1, 2, 3, 4, 27, 64, 100, 1000, 4096])
        x = draw_values(rng, rng.choice(["i2", "i8", "f4", "f8"]), size)
        ends = [None, None, (-1.5, 52.1)][rng.integers(3)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            expected = np.histogram_bin_edges(x, rule, ends)
        assert_same(tm.histogram(x, rule, ends)[1], expected)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("spacing", [np.linspace, np.geomspace])
def test_a_value_on_an_edge_or_one_unit_beside_it(dtype, spacing):
    edges = spacing(0.1, 7.3, 201).astype(dtype)
    x = np.concatenate([np.nextafter(edges, edges - 1), edges, np.nextafter(edges, edges + 1)])
    counts, _ = tm.histogram(np.tile(x, 20), edges)
    assert counts.tolist() == [60] * 199 + [80]


def test_large_integers_are_not_rounded():
    x = 2**62 + np.arange(-1, 8)
    assert tm.histogram(x, 2**62 + np.array([0, 1, 3, 6]))[0].tolist() == [1, 2, 4]
    assert tm.histogram(x, [0, 2.0**62])[0].tolist() == [2]
    assert tm.histogram(np.uint64([2**64 - 1, 0]), [-1, 2**63 - 1])[0].tolist() == [1]


def test_a_range_wider_than_its_type_has_edges():
    counts, edges = tm.histogram(np.float16([-60000, 1, 60000]), 2)
    assert (counts.tolist(), edges.tolist()) == ([1, 2], [-60000, 0, 60000])
    assert tm.histogram([-1.7e308, 1.7e308], 4)[0].tolist() == [1, 0, 0, 1]


def test_weights_add_as_in_bincount():
    assert tm.histogram([0, 1], [0, 1, 2], weights=[1e17, 1])[0].tolist() == [1e17, 1]
    assert tm.histogram([0, 0, 0], 1, weights=[1e16, 1, -1e16])[0].tolist() == [1]
    assert tm.histogram([0, 0], 1, weights=np.uint8([200, 200]))[0].tolist() == [400]
    assert tm.histogram([0, 9], [0, 1], weights=[2, np.nan])[0].tolist() == [2]
    with pytest.raises(OverflowError, match="histogram: the total of bin 0"):
        tm.histogram([0, 0], 1, weights=[2**62, 2**62])
    rng = np.random.default_rng(3)
    x, weights = rng.random((2, 300, 400))
    counts, edges = tm.histogram(x.T, 7, (0.1, 0.9), weights=weights.T.copy())
    bins = bins_by_search(x, edges)
    assert counts.tolist() == [math.fsum(weights[bins == i]) for i in range(7)]


COLUMNS = {
    "arrow": lambda values, missing: pa.array(values, mask=missing),
    "chunks": lambda values, missing: pa.chunked_array(
        [pa.array(values, mask=missing)[i : i + 3001] for i in range(0, len(values), 3001)]
    ),
    "polars": lambda values, missing: pl.Series(pa.array(values, mask=missing)),
    "masked": lambda values, missing: pd.arrays.IntegerArray(values, missing),
    "nan": lambda values, missing: pd.Series(np.where(missing, np.nan, values)),
    "ordered": lambda values, missing: pd.Categorical.from_codes(
        np.where(missing, -1, 99 - values), np.arange(100)[::-1], ordered=True
    ),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("share", [0, 0.2, 1])
def test_missing_entries_are_skipped(kind, share):
    rng = np.random.default_rng(4)
    values, missing = rng.integers(0, 100, (3, 10_000)), rng.random((3, 10_000)) < share
    x, y, weights = map(COLUMNS[kind], values, missing)
    kept = ~missing[0]
    for bins in (7, "sturges", [5, 6, 50]):
        for found, expected in zip(
            tm.histogram(x, bins), np.histogram(values[0][kept], bins), strict=True
        ):
            assert_array_equal(found, expected)
    kept, ends = ~missing.any(0), [(0, 90), (10, 99)]
    assert_array_equal(
        tm.histogram2d(x, y, 5, ends, weights=weights)[0],
        np.histogram2d(*values[:2, kept], 5, ends, weights=values[2, kept])[0],
    )


def test_a_nan_that_is_not_missing_has_no_range():
    with pytest.raises(ValueError, match=r"histogram: x spans .* not finite"):
        tm.histogram(pl.Series([1.0, None, np.nan]))


def test_tensors_give_tensors():
    x = torch.tensor([0.0, 1, 1, 4], requires_grad=True)
    counts, edges = tm.histogram(x, 2)
    assert (counts.tolist(), counts.dtype, edges.dtype) == ([3, 1], torch.int64, torch.float32)
    sums, edges = tm.histogram([0, 1], torch.tensor([0, 1, 2]), weights=torch.ones(2).half())
    assert (sums.dtype, edges.dtype) == (torch.float32, torch.int64)
    assert tm.histogram(x, 2, (x.min(), x.max()))[0].tolist() == [3, 1]
    assert all(isinstance(each, torch.Tensor) for each in tm.histogram2d([0, 1, 2, 3], x))
    assert_allclose(tm.histogram(x, 2, density=True, weights=x.detach())[0], [1 / 6, 1 / 3])
    with pytest.raises(ValueError, match="weights requires a gradient"):
        tm.histogram(x, weights=x)


def test_torch_never_keeps_a_histogram_as_a_constant():
    compiled = torch.compile(lambda x: tm.histogram(x + 1, 2, (0, 4))[0] * 2, backend="eager")
    assert compiled(torch.zeros(3)).tolist() == [6, 0]
    assert compiled(torch.ones(3)).tolist() == [0, 6]
    for function in (tm.histogram, lambda x: tm.histogram2d([0, 1], [0, 1], weights=x)):
        with pytest.raises(TypeError, match="torch cannot trace"):
            torch.vmap(function)(torch.zeros(3, 2))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"bins": 0}, ValueError, "bins is 0; it must be positive"),
        ({"bins": 2**40}, ValueError, "below 2\\^31"),
        ({"bins": 2.5}, TypeError, "bins is 2.5; it must be an integer"),
        ({"bins": None}, TypeError, "bins is None"),
        ({"bins": "mad"}, ValueError, "not a valid estimator"),
        ({"bins": [0, 2, 1]}, ValueError, "edge 2 is NaN or below"),
        ({"bins": [0, np.nan]}, ValueError, "edge 1 is NaN"),
        ({"bins": pa.array([0, None])}, ValueError, "bins has 1 null"),
        ({"bins": "fd", "weights": [1, 1]}, TypeError, "takes no weights"),
        ({"range": (0, 1, 2)}, ValueError, "two entries"),
        ({"range": ("a", "b")}, TypeError, "range has the unsupported type"),
        ({"range": ([0], [1])}, ValueError, "two numbers"),
        ({"weights": [1]}, ValueError, r"weights has the shape \(1,\), but x has \(2,\)"),
        ({"weights": [1j, 1]}, TypeError, "weights has the unsupported type complex"),
    ],
)
def test_errors_name_the_cause(options, error, message):
    with pytest.raises(error, match=f"histogram: .*{message}"):
        tm.histogram([1, 2], **options)


def test_errors_in_two_dimensions():
    with pytest.raises(ValueError, match=r"histogram2d: y has the shape \(1,\), but x has \(2,\)"):
        tm.histogram2d([1, 2], [1])
    with pytest.raises(ValueError, match=r"more than 2\^32 bins"):
        tm.histogram2d([1, 2], [1, 2], 2**17)
    with pytest.raises(TypeError, match="only histogram takes"):
        tm.histogram2d([1, 2], [1, 2], "fd")


NUMPY_HISTOGRAM = np.histogram


class WithOurs:
    @pytest.fixture(autouse=True)
    def _use_ours(self, monkeypatch):
        def histogram(x, *arguments, **options):
            is_foreign = np.asarray(options.get("range", 0)).dtype.char == "g"
            return (NUMPY_HISTOGRAM if is_foreign else tm.histogram)(x, *arguments, **options)

        for module in (np, test_histograms):
            monkeypatch.setattr(module, "histogram", histogram)
            monkeypatch.setattr(
                module, "histogram_bin_edges", lambda *a, **k: histogram(*a, **k)[1]
            )
        for module in (np, test_twodim_base):
            monkeypatch.setattr(module, "histogram2d", tm.histogram2d)


class TestNumpysHistogram(WithOurs, test_histograms.TestHistogram):
    # We differ in complex numbers, objects, dates, a warning, and the words of an error.
    test_exotic_weights = None
    test_datetime = None
    test_bool_conversion = None
    test_arr_weights_mismatch = None
    test_big_arrays = None  # Of histogramdd.


class TestNumpysEstimators(WithOurs, test_histograms.TestHistogramOptimBinNums):
    pass


class TestNumpysHistogram2d(WithOurs, test_twodim_base.TestHistogram2d):
    # We differ in __array_function__, and the words of an error.
    test_dispatch = None
    test_bad_length = None


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_no_large_integer_is_lost_to_rounded_outer_edges(dtype):
    rng = np.random.default_rng(0)
    for size in [2, 50, 5000] * 10:
        x = rng.integers(17 * 10**17, 18 * 10**17, size, dtype)
        counts, edges = tm.histogram(x, 7)
        expected = np.histogram(x, 7)
        np.testing.assert_array_equal(edges, expected[1])
        np.testing.assert_array_equal(counts, expected[0])
        assert tm.histogram2d(x, x[::-1], 3)[0].sum() == size
    assert tm.histogram(np.array([0, 2**53 + 1], dtype), 2)[0].tolist() == [1, 1]
    assert tm.histogram(np.array([0, 2**53 + 1], dtype), 2, (0, 2.0**53))[0].tolist() == [1, 0]
