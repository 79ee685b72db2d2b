"""Dask's own tests of unique and bincount, from its installed package, run on ours."""

from functools import partial

import dask.array as da
import numpy as np
import pytest
from dask.array.tests import test_routines as theirs

import tallymark as tm
import tallymark.dask


@pytest.fixture(autouse=True)
def _use_ours(monkeypatch):
    monkeypatch.setattr(da, "unique", tm.dask.unique)
    monkeypatch.setattr(da, "bincount", tm.dask.bincount)


test_unique_kwargs = theirs.test_unique_kwargs
test_unique_rand = theirs.test_unique_rand
test_bincount_unspecified_minlength = theirs.test_bincount_unspecified_minlength


def test_bincount(monkeypatch):
    """It expects the shape (minlength,), which a larger value would belie. We have `length`."""
    monkeypatch.setattr(da, "bincount", lambda x, minlength: tm.dask.bincount(x, length=minlength))
    theirs.test_bincount()


def test_bincount_with_float_weights():
    theirs.test_bincount_with_weights(np.array([1, 2, 1, 0.5, 1], np.float32))


def test_bincount_with_integer_weights(monkeypatch):
    """It expects floats, where we give int64 by default."""
    monkeypatch.setattr(da, "bincount", partial(tm.dask.bincount, dtype=float))
    theirs.test_bincount_with_weights(np.array([1, 2, 1, 0, 1], np.int32))
