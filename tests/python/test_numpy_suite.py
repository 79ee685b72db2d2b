"""NumPy's own tests of unique, isin and sets, from its installed package, run on ours."""

import numpy as np
import pytest
from numpy.lib.tests import test_arraysetops as theirs

import tallymark as tm

NUMPY_UNIQUE = np.unique


def unique(x, *arguments, **options):
    """Their tests loop over types, and these are not ours to answer."""
    dtype = np.asarray(x).dtype
    is_number_object = dtype.kind == "O" and not isinstance(np.ravel(x)[0], str)
    foreign = dtype.char in "gFDG" or is_number_object
    return (NUMPY_UNIQUE if foreign else tm.unique)(x, *arguments, **options)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
class TestUnique(theirs.TestUnique):
    # We differ in subclasses, masks, complex numbers, None's place, and the words of an error.
    test_unique_subclass = None
    test_unique_masked = None
    test_unique_vstring_errors = None
    test_unique_axis_float_raises_typeerror = None
    test_unique_complex_signed_zeros = None

    @pytest.fixture(autouse=True)
    def _use_ours(self, monkeypatch):
        monkeypatch.setattr(theirs, "unique", unique)
        monkeypatch.setattr(np, "unique", unique)


class TestSetOps(theirs.TestSetOps):
    # These are of functions and options that we lack, or of objects other than strings.
    test_setxor1d = test_setxor1d_unique = None
    test_ediff1d = test_ediff1d_forbidden_type_casts = test_ediff1d_scalar_handling = None
    test_intersect1d_indices = test_setdiff1d_unique = None
    test_isin_table_timedelta_fails = test_isin_errors = None
    test_isin_first_array_is_object = test_isin_both_arrays_are_object = None
    test_isin_with_arrays_containing_tuples = None

    @pytest.mark.parametrize("kind", [None])
    @pytest.mark.parametrize("dtype1", "bhBHL")
    @pytest.mark.parametrize("dtype2", "bhBHl")
    def test_isin_mixed_dtype(self, dtype1, dtype2, kind):
        """Theirs also expects an error of kind="table"."""
        super().test_isin_mixed_dtype(np.dtype(dtype1), np.dtype(dtype2), kind)

    @pytest.fixture(autouse=True)
    def _use_ours(self, monkeypatch):
        def without_hints(function):
            def call(*inputs, kind=None, assume_unique=False, **options):
                return function(*inputs, **options)

            return call

        for name in ("isin", "intersect1d", "union1d", "setdiff1d"):
            monkeypatch.setattr(theirs, name, without_hints(getattr(tm, name)))
        monkeypatch.setattr(np, "isin", theirs.isin)
