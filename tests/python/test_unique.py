import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from reference import DTYPES, LAYOUTS, assert_same_bits, random_bits, reference_unique

import tallymark as tm


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("equal_nan", [True, False])
def test_every_combination_of_outputs(dtype, equal_nan):
    x = random_bits(dtype, (70, 90))
    expected = reference_unique(x, equal_nan)
    for wanted in itertools.product([False, True], repeat=3):
        found = tm.unique(x, *wanted, equal_nan=equal_nan)
        assert_same_bits(
            found if any(wanted) else [found], itertools.compress(expected, [True, *wanted])
        )


@given(
    hnp.arrays(st.sampled_from(DTYPES[:-1]), hnp.array_shapes(min_dims=0, min_side=0, max_side=9)),
    st.booleans(),
)
def test_agrees_with_the_reference_and_numpy(x, equal_nan):
    found = tm.unique(x, True, True, True, equal_nan=equal_nan)
    assert_same_bits(found, reference_unique(x, equal_nan))
    for ours, theirs in zip(
        found, np.unique(x, True, True, True, equal_nan=equal_nan), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)


def test_array_api_forms_name_their_fields_and_part_nans():
    x = np.array([[np.nan, 2], [2, np.nan]])
    expected = np.unique_all(x)
    for form in (tm.unique_counts, tm.unique_inverse, tm.unique_all):
        found = form(x)
        assert found._fields == getattr(np, form.__name__)(x)._fields
        assert_same_bits(found, [getattr(expected, field) for field in found._fields])
    assert_same_bits([tm.unique_values(x)], [expected.values])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_result_of_a_clean_copy(dtype, layout):
    x = LAYOUTS[layout](random_bits(dtype, (20, 30, 17)))
    x.flags.writeable = False
    before = x.tobytes()
    values, index, inverse, counts = reference_unique(x)
    assert_same_bits(tm.unique(x, True, True, True), [values, index, inverse, counts])
    assert_same_bits(tm.unique(x, return_counts=True), [values, counts])
    assert x.tobytes() == before


def test_memory_mapped(tmp_path):
    x = random_bits(np.dtype("i4"), 5000)
    np.save(tmp_path / "x.npy", x)
    found = tm.unique_all(np.load(tmp_path / "x.npy", mmap_mode="r"))
    assert_same_bits(found, reference_unique(x))


def test_results_are_writable_and_share_nothing_with_the_input():
    x = np.arange(5000)
    for output in tm.unique_all(x):
        assert output.flags.writeable
        assert output.flags.c_contiguous
        assert not np.shares_memory(output, x)


@pytest.mark.parametrize("last", [1, 2**30], ids=["table", "outlier"])
def test_more_than_2_to_the_32_elements(last):
    rows = 2**16 + 100
    x = np.full(2**16 + rows - 1, 7, np.int32)
    x[-1] = last
    x[: rows // 100 : 2] = 9
    windows = np.lib.stride_tricks.sliding_window_view(x, 2**16)
    values, index, counts = tm.unique(windows, return_index=True, return_counts=True)
    nines = sum(range(1, rows // 100 + 1, 2))
    expected = {7: (1, windows.size - nines - 1), 9: (0, nines), last: (windows.size - 1, 1)}
    assert expected[7][1] > 2**32
    assert dict(zip(values, zip(index, counts, strict=True), strict=True)) == expected
