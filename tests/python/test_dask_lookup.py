"""isin, index_in and histogram."""

import dask.array as da
import numpy as np
import pytest
from chunking import assert_same, compute, cut, hide_sizes
from reference import DTYPES, random_bits

import tallymark as tm
import tallymark.dask


@pytest.mark.parametrize("dtype", ["u1", "i8", "f4", "M8[s]", "U2"])
def test_lookups_have_the_bits_of_one_call(dtype):
    rng = np.random.default_rng(0)
    pool = np.arange(20).astype(dtype) if dtype == "U2" else random_bits(np.dtype(dtype), 50, 20)
    x, keys = rng.choice(pool, (7, 6)), rng.choice(pool, (3, 4))
    lazy = cut(rng, x, 3)
    for own_keys, equal_nan in (keys, True), (hide_sizes(cut(rng, keys, 3)), False):
        found = [
            tm.dask.isin(lazy, own_keys, invert=equal_nan, equal_nan=equal_nan),
            tm.dask.index_in(hide_sizes(lazy), own_keys, equal_nan=equal_nan),
        ]
        assert found[0].chunks == lazy.chunks
        expected = tm.isin(x, keys, invert=equal_nan, equal_nan=equal_nan)
        assert_same(found, [expected, tm.index_in(x, keys, equal_nan=equal_nan)])


def test_lookups_of_slices_lists_and_scalars():
    voxels = np.random.default_rng(0).integers(0, 3, (30, 3))
    found = tm.dask.index_in(da.from_array(voxels, (7, 2)), voxels[:9], axis=0)
    assert_same([found], [tm.index_in(voxels, voxels[:9], axis=0)])
    x = da.arange(4, chunks=3)
    assert_same([tm.dask.index_in(x, [2.0, 0.5, 0])], [np.array([2, -1, 0, -1])])
    assert_same([tm.dask.isin(x, x.max())], [np.arange(4) == 3])
    assert compute(tm.dask.isin(x.max(), x, invert=True)) == (False,)


def test_keys_and_ranges_may_be_tensors():
    import torch

    x = da.arange(4, chunks=3)
    assert_same([tm.dask.isin(x, torch.tensor([2, 7]))], [np.arange(4) == 2])
    assert_same([tm.dask.index_in(x, torch.tensor([2, 0]))], [np.array([1, -1, 0, -1])])
    found = tm.dask.histogram(x, 2, (x.min(), torch.tensor(4.0)))
    assert_same(found, [np.array([2, 2]), np.array([0.0, 2, 4])])


def test_errors_of_lookups_name_the_function():
    x = da.arange(4, chunks=3)
    with pytest.raises(TypeError, match=r"^isin: x has the type int64.*cannot equal"):
        compute(tm.dask.isin(x, ["a"]))
    with pytest.raises(ValueError, match=r"^index_in: the slices of x"):
        compute(tm.dask.index_in(x, [[1, 2]], axis=0))
    with pytest.raises(np.exceptions.AxisError, match=r"^isin: axis 1 .* for keys"):
        compute(tm.dask.isin(x[:, None], [1], axis=1))


def test_the_keys_are_copied_and_prepared_once(monkeypatch):
    made, prepare = [], tm.KeySet.__init__
    monkeypatch.setattr(tm.KeySet, "__init__", lambda *a, **k: made.append(prepare(*a, **k)))
    keys = np.array([3, 11])
    found = tm.dask.isin(da.arange(12, chunks=2) + 0, keys)
    keys[:] = 0
    assert np.flatnonzero(compute(found)[0]).tolist() == [3, 11]
    assert len(made) == 1


@pytest.mark.parametrize(("seed", "dtype"), list(enumerate(DTYPES)), ids=str)
def test_histogram_has_the_bits_of_one_call(seed, dtype):
    rng = np.random.default_rng(seed)
    shape = [(80,), (8, 9), (0, 2)][seed % 3]
    x = (rng.random(shape) * 100).astype(dtype)
    wide = rng.normal(size=shape) * 2.0 ** rng.integers(-99, 99, shape)
    for bins, ends in (7, None), (5, (10, 60.5)), ([0, 1, 1, 30, 99, 99], None):
        weights = [None, wide, rng.integers(0, 2**55, shape)][rng.integers(3)]
        density = x.size > 0 and bins in (5, 7) and rng.integers(2)
        lazy_weights = None if weights is None else cut(rng, weights, 3)
        found = tm.dask.histogram(cut(rng, x, 3), bins, ends, density, lazy_weights)
        assert_same(found, tm.histogram(x, bins, ends, density, weights))


def test_histogram_loses_no_large_integer():
    x = np.array([-(2**53) - 1, 5, 2**53 + 1])
    for weights in None, x * 0 + 1:
        lazy_weights = None if weights is None else da.from_array(weights, 2)
        counts, _ = tm.dask.histogram(da.from_array(x, 2), 2, weights=lazy_weights)
        assert counts.compute().tolist() == [1, 2]


def test_histogram_of_one_value_and_of_other_byte_orders():
    for x in np.array(2.5), np.array([3, 2**60 + 1, -5], ">i8"), np.array([1, 0.5, 4], ">f2"):
        lazy = da.from_array(x, 2)
        assert_same(tm.dask.histogram(lazy, 3, weights=lazy), tm.histogram(x, 3, weights=x))


def test_histogram_with_lazy_edges_and_unknown_sizes():
    x = np.random.default_rng(0).random(50, np.float32)
    lazy = hide_sizes(da.from_array(x, 9))
    found = tm.dask.histogram(lazy, 6, (lazy.min(), 2), weights=lazy)
    assert_same(found, tm.histogram(x, 6, (x.min(), 2), weights=x))
    edges = np.array([0, 0.1, 0.5, 0.7])
    assert_same(tm.dask.histogram(lazy, da.from_array(edges, 3)), tm.histogram(x, edges))


def test_errors_of_histogram():
    x = da.from_array(np.array([1, 2, np.nan]), 2)
    with pytest.raises(ValueError, match="not finite"):
        compute(*tm.dask.histogram(x))
    with pytest.raises(TypeError, match="estimator"):
        tm.dask.histogram(x, "auto")
    for ends in 5, (), (1, 2, 3):
        with pytest.raises(ValueError, match="must have two entries"):
            tm.dask.histogram(x, 2, ends)
    with pytest.raises(ValueError, match="histogram: bins is not a rectangular array"):
        tm.dask.histogram(x, [[1], [2, 3]])
    with pytest.raises(ValueError, match="bins is 0"):
        tm.dask.histogram(x, 0)
    with pytest.raises(ValueError, match=r"weights has the shape \(2,\)"):
        tm.dask.histogram(x, weights=x[1:])
