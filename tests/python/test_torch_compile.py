import numpy as np
import pytest
import torch

import tallymark as tm
import tallymark.torch

IDS = torch.tensor([[3, 1, 3, 0], [3, 1, 3, 0], [2, 2, 7, 1]])
SCALE = torch.tensor(2.0, requires_grad=True)
FLOATS = (IDS.T - 2.5).to(torch.bfloat16)
LEARNED = FLOATS.double().requires_grad_()


@pytest.fixture(autouse=True)
def _sizes_from_data():
    """With the oldest torch, fullgraph=True does not imply this."""
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=torch.__version__ < "2.9"):
        yield


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("unique", (IDS,), {}),
        ("unique", (FLOATS, True, True, True, 1), {"sorted": False}),
        ("unique_consecutive", (IDS, True, True), {}),
        ("unique_consecutive", (IDS, False, True, 0), {}),
        ("unique_padded", (FLOATS, 9, -1.5), {}),
        ("isin", (LEARNED, IDS), {"invert": True}),
        ("index_in", (IDS.T, IDS[1:].T), {"axis": -1}),
        ("bincount", (IDS[2],), {}),
        ("bincount", (IDS.T, FLOATS), {"length": 4, "out_of_range": "drop", "axis": 0}),
        ("bincount", (IDS[2], LEARNED[:, 0]), {"length": 8}),
        ("bincount_capturable", (IDS[2], LEARNED[:, 0]), {"length": 4, "out_of_range": "drop"}),
        ("reduce_by", (IDS[2], FLOATS, "argmax"), {}),
        ("reduce_by", (IDS[2], IDS, "mean"), {"axis": -1, "length": 8, "fill_value": 0}),
        (
            "reduce_by",
            (IDS[2], LEARNED, "max"),
            {"length": 3, "out_of_range": "drop", "fill_value": 0},
        ),
        ("nanminmax", (LEARNED, [0]), {}),
        ("nanargmin", (FLOATS, 0), {}),
        ("max", (FLOATS,), {}),
        ("min", (IDS.expand(2, 3, 4).mT, [0]), {"keepdims": True}),
        ("minmax", (IDS, []), {}),
        ("argmax", (FLOATS, -1), {}),
        ("argmin", (IDS,), {"keepdims": True}),
        ("sign", (FLOATS,), {}),
        ("fill", (IDS.clone()[:, 1], 2**62 + 1), {}),
        ("fill_from", (FLOATS.clone(), torch.tensor(0.5)), {}),
    ],
)
def test_opcheck(name, arguments, options):
    results = torch.library.opcheck(getattr(torch.ops.tallymark, name), arguments, options)
    assert set(results.values()) == {"SUCCESS"}


def everything(ids, floats):
    values, inverse = tm.unique(ids, return_inverse=True)
    filled = floats.clone()
    tm.fill(filled[1:], -0.5)
    tm.fill(filled[0], tm.max(floats))
    return [
        (values * 2)[inverse],
        tm.unique(floats, True, axis=1, sorted=False),
        tm.unique_values(floats),
        tm.unique_counts(ids).counts,
        tm.unique_inverse(ids).inverse_indices,
        tm.unique_all(floats).indices,
        tm.unique_consecutive(ids, return_counts=True),
        tm.unique_padded(ids, 3).count,
        tm.bincount(inverse.ravel(), floats.ravel()).sum(),
        tm.bincount(ids[0], length=9, out=torch.empty(9, dtype=torch.int32)),
        tm.bincount(ids[0], length=2, out_of_range="drop", dtype=torch.int32),
        tm.isin(floats, ids - 0.5, invert=True),
        tm.isin(ids, [2, 2**62 + 1]) | tm.isin(floats.T, 0.5),
        tm.index_in(ids, values) + tm.index_in(ids, ids[1:], axis=0)[0],
        tm.min(ids, 0),
        tm.minmax(floats, (0, 1), keepdims=True),
        tm.argmax(floats, axis=1) + tm.argmin(ids),
        tm.sign(floats, out=torch.empty_like(floats)),
        tm.full([2, ids.shape[0]], 7, like=ids),
        tm.bincount(inverse.ravel(), length=values.shape[0]),
        tm.argmax(floats * SCALE),
        filled,
    ]


@pytest.mark.parametrize("dynamic", [False, True])
def test_every_function_compiles_whole(dynamic):
    torch.compiler.reset()
    compiled = torch.compile(everything, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    for ids in (IDS, IDS % 2, IDS[1:] * 0):
        torch.testing.assert_close(
            compiled(ids, ids.T - 1.5), everything(ids, ids.T - 1.5), rtol=0, atol=0
        )


def test_inductor_takes_sizes_that_depend_on_the_data():
    def weighted(ids):
        values, counts = tm.unique_counts(ids)
        return values * counts

    compiled = torch.compile(weighted, fullgraph=True)
    assert compiled(IDS).tolist() == [0, 3, 4, 12, 7]
    assert compiled(IDS * 0 + 2).tolist() == [24]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tm.bincount(x, minlength=x.max() + 3),
        lambda x: tm.bincount(x, dtype="int32"),
        lambda x: tm.bincount((0, 1, 1, 0), x),
        lambda x: tm.unique_padded(x, x[0], x[0]),
        lambda x: tm.isin(x, [1, 0.5]),
        lambda x: tm.KeySet(x[1:]).index(x) + tm.union1d(x, [9]),
        lambda x: tm.full(2, 10**20, torch.float32, like=x),
    ],
)
def test_what_no_op_takes_still_works(call):
    torch.testing.assert_close(torch.compile(call, backend="eager")(IDS[0]), call(IDS[0]))


def test_a_negative_size_raises_as_ever():
    with pytest.raises(ValueError, match="size is -1"):
        torch.compile(lambda x: tm.unique_padded(x, -1), backend="eager")(IDS)


@pytest.mark.filterwarnings("error::UserWarning")
def test_other_arguments_leave_the_graph():
    compiled = torch.compile(lambda x: tm.unique(x), backend="eager")
    assert compiled([2, 1, 2]).tolist() == compiled(np.array([2, 1])).tolist() == [1, 2]
    with pytest.raises(ValueError, match="detach"):
        compiled(torch.ones(2, requires_grad=True))
