"""bincount with a tuple for length."""

import numpy as np
import pyarrow as pa
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.fx.experimental.proxy_tensor import make_fx

import tallymark as tm

MASKS = np.random.default_rng(0).integers(0, 5, (2, 3, 40, 50))


def by_adding(arrays, length, weights=1):
    kept = np.all([(x >= 0) & (x < bins) for x, bins in zip(arrays, length, strict=True)], 0)
    totals = np.zeros(length, np.result_type(weights, int))
    np.add.at(totals, tuple(x[kept] for x in arrays), np.broadcast_to(weights, kept.shape)[kept])
    return totals


def test_narrow_masks_do_not_wrap():
    masks = np.uint8([18, 255]), np.uint8([18, 0])
    matrix = tm.bincount(masks, length=(19, 19), out_of_range="drop")
    assert (matrix.shape, matrix.sum(), matrix[18, 18]) == ((19, 19), 1, 1)


@pytest.mark.parametrize("length", [(5, 5), (4, 7), (0, 3), (3000, 3000)])
def test_each_array_has_its_own_type_and_range(length):
    arrays = MASKS[0].astype("u1"), np.asfortranarray(MASKS[1] - 1)
    weights = MASKS[0] / 4
    for given, added in [(None, 1), (weights, weights)]:
        found = tm.bincount(arrays, given, length=length, out_of_range="drop")
        assert_array_equal(found, by_adding(arrays, length, added), strict=True)


def test_any_number_of_arrays_in_any_form():
    assert_array_equal(tm.bincount(MASKS, length=(5, 5)), by_adding(MASKS, (5, 5)))
    assert_array_equal(tm.bincount(list(MASKS[0]), length=(5,) * 3), by_adding(MASKS[0], (5,) * 3))
    assert tm.bincount(([1, 1],), length=(2,)).tolist() == [0, 2]
    assert tm.bincount((1, True), length=(2, 2)).tolist() == [[0, 0], [0, 1]]
    assert tm.bincount(([], []), length=(1, 2)).tolist() == [[0, 0]]


def test_the_bins_replace_an_axis():
    found = tm.bincount(MASKS, length=(5, 6), axis=1)
    assert found.shape == (3, 5, 6, 50)
    assert_array_equal(found[2, :, :, 7], by_adding(MASKS[:, 2, :, 7], (5, 6)))


def test_out_may_overlap_any_array():
    out = np.array([[1, 1], [0, 1]])
    assert tm.bincount(([[0, 0], [1, 1]], out), length=(2, 2), out=out) is out
    assert out.tolist() == [[0, 2], [1, 1]]


def test_a_missing_entry_is_out_of_range():
    arrays = pa.array([0, 1, 1]), pa.chunked_array([[1], [None, 0]])
    assert tm.bincount(arrays, length=(2, 2), out_of_range="drop").tolist() == [[0, 1], [1, 0]]
    with pytest.raises(ValueError, match=r"x\[1\] has a null at position 1"):
        tm.bincount(arrays, length=(2, 2))


@pytest.mark.parametrize(
    ("x", "length", "error", "message"),
    [
        (
            (np.array([[0, 9], [0, 0]]).T, [[0, 3], [0, 0]]),
            (2, 3),
            ValueError,
            r"x\[1\] has the value 3 at position \(0, 1\), but its length is 3",
        ),
        (([0], [-1]), (2, 2), ValueError, r"x\[1\] has the negative value -1"),
        (([0], [0]), (0, 2), ValueError, r"x\[0\] has the value 0"),
        (([0], [0.5]), (2, 2), TypeError, r"x\[1\] has the type float64"),
        (([0], [0, 0]), (2, 2), ValueError, r"x\[1\] has the shape \(2,\), but x\[0\] has"),
        (([0],), (2, 2), ValueError, "x has 1 entries, but length is"),
        ((), (), ValueError, r"length is \(\)"),
        (3, (2,), TypeError, "it must hold arrays"),
        (([0], [0]), (2, -1), ValueError, "must not be negative"),
        (([0], [0]), (2, 1.5), TypeError, "must be an integer"),
        (([0], [0]), (2**17, 2**16), ValueError, r"more than 2\^32 bins"),
    ],
)
def test_errors_name_the_cause(x, length, error, message):
    with pytest.raises(error, match=f"bincount: .*{message}"):
        tm.bincount(x, length=length)


def confusion(truth, predicted, weights=None):
    return tm.bincount((truth, predicted), weights, length=(4, 5), out_of_range="drop")


def test_torch_sees_joint_counts():
    truth, predicted = torch.from_numpy(MASKS)
    expected = torch.from_numpy(by_adding(MASKS, (4, 5)))
    compiled = torch.compile(confusion, fullgraph=True, backend="aot_eager")
    traced = make_fx(lambda a, b: confusion(a, b))(predicted, truth)
    for function in (confusion, compiled, traced):
        assert torch.equal(function(truth, predicted), expected)
    assert torch.equal(torch.vmap(confusion)(truth, predicted).sum(0), expected)
    assert torch.equal(confusion(MASKS[0], predicted), expected)


@pytest.mark.parametrize("axis", [None, -2])
def test_weights_have_a_gradient(axis):
    arrays = torch.from_numpy(MASKS[:, :2, :3, :2] - 1)
    weights = torch.rand(arrays.shape[1:], dtype=torch.float64, requires_grad=True)
    options = {"length": (3, 2), "out_of_range": "drop", "axis": axis}
    assert torch.autograd.gradcheck(lambda w: tm.bincount(arrays, w, **options), weights)
    results = torch.library.opcheck(
        torch.ops.tallymark.joint_bincount, ([*arrays], weights), options
    )
    assert set(results.values()) == {"SUCCESS"}
