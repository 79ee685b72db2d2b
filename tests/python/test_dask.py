import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from reference import DTYPES, assert_same_bits, random_bits

import tallymark as tm
import tallymark.dask


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("chunks", [(1, 50), (7, 9), (40, 50)])
def test_unique_counts_has_the_bits_of_one_call(dtype, chunks):
    x = random_bits(dtype, (40, 50))
    assert_same_bits(
        dask.compute(*tm.dask.unique_counts(da.from_array(x, chunks))), tm.unique_counts(x)
    )


@pytest.mark.parametrize("weights", [None, "?", "i1", "u4", "i8", "u8"])
@pytest.mark.parametrize(
    "options",
    [{}, {"minlength": 500}, {"length": 30, "out_of_range": "drop"}, {"dtype": np.float32}],
    ids=str,
)
def test_bincount_has_the_bits_of_one_call(weights, options):
    rng = np.random.default_rng(0)
    x = np.sort(rng.integers(0, 100, 2000, np.int16))
    w = weights and rng.integers(0, 2**55, 2000).astype(weights)
    found = tm.dask.bincount(da.from_array(x, 50), weights and da.from_array(w, 70), **options)
    assert np.isnan(found.size) == ("length" not in options)
    assert_same_bits([found.compute()], [tm.bincount(x, w, **options)])
    assert found.dtype == tm.bincount(x, w, **options).dtype


def test_only_the_whole_total_can_overflow():
    x = da.zeros(5, dtype=int, chunks=2)
    cancelling = da.from_array(np.array([2**62, 2**62, -(2**62), -(2**62), 7]))
    assert tm.dask.bincount(x, cancelling).compute().tolist() == [7]
    large = da.from_array(np.array([2**64 - 1, 2**11, 1, 0, 1], np.uint64))
    assert tm.dask.bincount(x, large, dtype=float).compute().tolist() == [2**64 + 2**12]
    with pytest.raises(OverflowError, match="total of bin 0"):
        tm.dask.bincount(x, large).compute()


def test_unknown_chunk_sizes_and_empty_chunks():
    x = da.arange(100, chunks=10)
    kept = x[(x > 35) & (x < 39)]
    assert tm.dask.unique_counts(kept).values.compute().tolist() == [36, 37, 38]
    assert tm.dask.bincount(kept - 35, kept).compute().tolist() == [0, 36, 37, 38]
    assert tm.dask.bincount(x[x < 0]).compute().size == 0
    assert tm.dask.unique_counts(x.sum()).values.compute().tolist() == [4950]


def test_unknown_chunks_of_weights_must_pair_up():
    x = da.from_array(np.array([0, 1, 0, 1]), 2)
    assert tm.dask.bincount(x, x[x >= 0]).compute().tolist() == [0, 2]
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        tm.dask.bincount(x[x >= 0], x[:2])
    with pytest.raises(ValueError, match="weights has the shape"):
        tm.dask.bincount(x, x[x > 0]).compute()


def test_floats_with_unknown_or_no_rows():
    x = da.ones((2, 2), chunks=1)
    assert tm.dask.unique_counts(x[x[:, 0] > 0]).counts.compute().tolist() == [4]
    assert tm.dask.unique_counts(da.from_array(np.zeros((0, 3)), 1)).counts.compute().size == 0


def test_nothing_is_computed_until_asked():
    x = da.arange(10, chunks=5).map_blocks(lambda _: pytest.fail("computed"), meta=np.empty(0, int))
    assert isinstance(tm.dask.bincount(x, x), da.Array)
    assert isinstance(tm.dask.unique_counts(x).counts, da.Array)


def test_errors():
    x = da.arange(10, chunks=4)
    with pytest.raises(TypeError, match="exact=False"):
        tm.dask.bincount(x, x / 2)
    with pytest.raises(TypeError, match="x is a list"):
        tm.dask.unique_counts([1])
    with pytest.raises(TypeError, match="complex"):
        tm.dask.unique_counts(x * 1j)
    with pytest.raises(ValueError, match=r"weights has the shape \(9,\)"):
        tm.dask.bincount(x, x[1:])
    with pytest.raises(ValueError, match=r"value 9 at position 1.*chunk 2"):
        tm.dask.bincount(x, length=9).compute()


def test_on_a_cluster(client):
    rng = np.random.default_rng(0)
    x, floats = rng.integers(0, 5000, 400_000), random_bits(np.dtype("f4"), 400_000, 3000)
    lazy, lazy_floats = da.from_array(x, 10_000), da.from_array(floats, 10_000)
    results = [
        *tm.dask.unique_counts(lazy_floats),
        tm.dask.bincount(lazy),
        tm.dask.bincount(lazy, lazy / 4, exact=False),
    ]
    assert_same_bits(
        client.compute(results, sync=True),
        [*tm.unique_counts(floats), tm.bincount(x), tm.bincount(x, x / 4)],
    )
