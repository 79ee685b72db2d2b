"""unique with an axis or unsorted, unique_consecutive and unique_padded."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from reference import DTYPES, LAYOUTS, assert_same_bits, random_bits, reference_unique

import tallymark as tm

NAN = np.nan


@given(
    hnp.arrays(
        st.sampled_from(DTYPES[1:5]),
        hnp.array_shapes(min_side=0, max_side=5),
        elements=st.sampled_from([-128, 0, 127]),
    ),
    st.data(),
)
def test_integer_slices_agree_with_numpy(x, data):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    assert_same_bits(tm.unique(x, True, True, True, axis), np.unique(x, True, True, True, axis))


@pytest.mark.parametrize("layout", sorted(LAYOUTS.keys() - {"scalar"}))
@pytest.mark.parametrize("dtype", ["?", "i2", "f8"])
def test_layouts_give_the_slices_of_a_clean_copy(layout, dtype):
    x = LAYOUTS[layout](
        random_bits(np.dtype(dtype), (5, 6, 7), 4)[np.ix_(*[[0, 1, 0, 4, 4] * 2] * 3)]
    )
    clean = x.astype(x.dtype.newbyteorder("="), order="C")
    for axis in range(x.ndim):
        assert_same_bits(tm.unique(x, 1, 1, 1, axis), tm.unique(clean, 1, 1, 1, axis))


def test_the_contracts_rows():
    assert tm.unique([[256, 0], [255, 9], [-1, 0]], axis=0).tolist() == [
        [-1, 0],
        [255, 9],
        [256, 0],
    ]
    x = np.array([[NAN, 2], [-0.0, 2], [NAN, 1], [0, 2], [NAN, 1]])
    assert_same_bits(tm.unique(x, True, axis=0), [x[[1, 2, 0]], np.array([1, 2, 0])])
    assert tm.unique(x, True, axis=0, equal_nan=False)[1].tolist() == [1, 2, 4, 0]
    assert tm.unique(x, True, axis=0, equal_nan=False, sorted=False)[1].tolist() == [0, 1, 2, 4]


@pytest.mark.parametrize("dtype", ["i1", "u4", "i8", "f4", "f8"])
def test_unsorted_agrees_with_pandas(dtype):
    x = random_bits(np.dtype(dtype), 100_000, 30_000)
    inverse, values = pd.factorize(x, use_na_sentinel=False)
    found = tm.unique(x, return_inverse=True, sorted=False)
    np.testing.assert_array_equal(found[0], values)
    np.testing.assert_array_equal(found[1], inverse)


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64, torch.bfloat16], ids=str)
def test_consecutive_agrees_with_torch(axis, dtype):
    x = torch.from_numpy(np.random.default_rng(0).random((40, 3, 2)) < 0.1).to(dtype)
    values, *others = torch.unique_consecutive(x, return_inverse=True, return_counts=True, dim=axis)
    for wanted in itertools.product([False, True], repeat=2):
        expected = (values, *itertools.compress(others, wanted)) if any(wanted) else values
        torch.testing.assert_close(
            tm.unique_consecutive(x, *wanted, axis), expected, rtol=0, atol=0
        )


def test_consecutive_keeps_first_bits_and_can_part_nans():
    x = np.array([-0.0, 0.0, -NAN, NAN, NAN, 0.0])
    assert_same_bits([tm.unique_consecutive(x)], [x[[0, 2, 5]]])
    assert_same_bits([tm.unique_consecutive(x, equal_nan=False)], [x[[0, 2, 3, 4, 5]]])
    assert tm.unique_consecutive(np.empty((0, 3)), axis=0).shape == (0, 3)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("size", [None, 0, 1, 20, 60, 5000])
@pytest.mark.parametrize("equal_nan", [True, False])
def test_padded(dtype, size, equal_nan):
    x = (
        LAYOUTS["swapped"](random_bits(dtype, (30, 20)))
        if dtype.kind != "V"
        else random_bits(dtype, 600)
    )
    values, _, inverse, counts = reference_unique(x, equal_nan)
    length = x.size if size is None else size
    expected = [
        np.concatenate([values, np.ones(length, dtype)])[:length],
        np.concatenate([counts, np.zeros(length, np.int64)])[:length],
        np.minimum(inverse, length),
        np.array(len(values)),
    ]
    assert_same_bits(tm.unique_padded(x, size, 1, equal_nan=equal_nan), expected)


def test_padded_tensors_and_fields():
    result = tm.unique_padded(torch.tensor([2, 1, 2], dtype=torch.bfloat16), fill_value=-0.5)
    assert result.values.dtype == torch.bfloat16
    assert [field.tolist() for field in result] == [[1, 2, -0.5], [1, 2, 0], [1, 0, 1], 2]
    assert result.count.shape == ()
    assert [field.tolist() for field in tm.unique_padded([], 2)] == [[0, 0], [0, 0], [], 0]


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        ("unique", {"axis": 2}, np.exceptions.AxisError, "axis 2"),
        ("unique_consecutive", {"axis": -3}, np.exceptions.AxisError, "axis -3"),
        ("unique", {"axis": (0, 1)}, TypeError, r"axis is \(0, 1\)"),
        ("unique_padded", {"size": -1}, ValueError, "size is -1"),
        ("unique_padded", {"size": 1.5}, TypeError, "size is 1.5"),
        ("unique_padded", {"size": 2**50}, MemoryError, f"memory .* {2**50} elements"),
        ("unique_padded", {"fill_value": -1}, OverflowError, "fill_value -1"),
    ],
)
def test_errors_name_their_cause(function, options, error, message):
    with pytest.raises(error, match=f"{function}: .*{message}"):
        getattr(tm, function)(np.zeros((2, 2), np.uint8), **options)
