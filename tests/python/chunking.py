"""Dask arrays that are cut at random, built in ways that query planning has too."""

import dask
import dask.array as da
import numpy as np
from reference import assert_same_bits


def hide_sizes(x, axes=None):
    axes = range(x.ndim) if axes is None else axes
    unknown = {axis: (np.nan,) * x.numblocks[axis] for axis in axes}
    every = tuple(range(x.ndim))
    return da.blockwise(np.asarray, every, x, every, meta=x._meta, adjust_chunks=unknown)


def random_sizes(rng, size, most):
    """Some are empty."""
    cuts = rng.integers(0, size, rng.integers(0, most), endpoint=True)
    return tuple(np.diff(np.sort([0, *cuts, *cuts[:1], size])).tolist())


def cut(rng, x, most=4):
    return da.from_array(x, tuple(random_sizes(rng, size, most) for size in x.shape))


def compute(*arrays):
    """It also checks what each array says of itself."""
    results = dask.compute(*arrays, scheduler="sync")
    for lazy, result in zip(arrays, results, strict=True):
        assert isinstance(lazy, da.Array)
        assert lazy.dtype == result.dtype
        assert all(np.isnan(a) or a == b for a, b in zip(lazy.shape, result.shape, strict=True))
    return results


def assert_same(lazy, expected):
    for found, wanted in zip(compute(*lazy), expected, strict=True):
        if wanted.dtype.kind in "OT":
            assert (found.dtype, repr(found.tolist())) == (wanted.dtype, repr(wanted.tolist()))
        else:
            assert_same_bits([found], [wanted])


def assert_same_but_for_nans(lazy, expected):
    """Only `unique` promises which NaN it returns."""
    (found,) = compute(lazy)
    with np.errstate(invalid="ignore"):
        nans = expected != expected
        assert np.array_equal(found != found, nans)
    assert_same_bits([found[~nans]], [expected[~nans]])
