import math

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import tallymark as tm

IDS = torch.tensor([2, 0, 2, 5, 0, -1, 2, 0, 5], dtype=torch.int32)
OPS = ["sum", "mean", "var", "std", "min", "max", "first", "last"]


def learned(*shape):
    generator = torch.Generator().manual_seed(0)
    return torch.randn(shape, dtype=torch.float64, generator=generator).requires_grad_()


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("skip_nan", [False, True])
def test_reduce_by_passes_gradcheck(op, skip_nan):
    gaps = torch.zeros(2, 9, dtype=torch.float64)
    gaps[0, :2] = math.nan if skip_nan else 0
    options = {"axis": -1, "length": 4, "out_of_range": "drop", "fill_value": 1}
    options |= {"ddof": 1} if op in ("var", "std") else {}
    assert gradcheck(
        lambda x: tm.reduce_by(IDS, x + gaps, op, skip_nan=skip_nan, **options), learned(2, 9)
    )
    assert gradcheck(lambda x: tm.reduce_by(IDS.abs() // 3, x, op), learned(9))


@pytest.mark.parametrize(
    "call",
    [
        tm.max,
        lambda x: tm.max(x, ()),
        lambda x: tm.max(x[0, 0], 0),
        lambda x: tm.min(x, -1, keepdims=True),
        lambda x: tm.minmax(x, 0),
        lambda x: tm.nanminmax(x + torch.tensor([math.nan] + [0] * 8), 1),
        tm.sign,
        lambda x: tm.bincount(IDS.abs(), x[0]),
        lambda x: tm.bincount(IDS.expand(2, 9), x, length=3, out_of_range="drop", axis=1),
    ],
)
def test_the_others_pass_gradcheck(call):
    assert gradcheck(call, learned(2, 9))


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("skip_nan", [False, True])
def test_gradients_have_gradients_even_with_empty_groups(op, skip_nan):
    options = {"ddof": 1} if op in ("var", "std") else {}
    options |= {"skip_nan": skip_nan, "fill_value": 0, "out_of_range": "drop"}
    assert gradgradcheck(lambda x: tm.reduce_by(IDS, x, op, **options), learned(9))


def test_a_fill_value_cannot_require_a_gradient():
    for values in (learned(9), learned(9).detach()):
        with pytest.raises(ValueError, match=r"fill_value requires a gradient.*detach"):
            tm.reduce_by(IDS.abs(), values, "max", fill_value=learned(1)[0])


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize(("shape", "axis"), [((9,), 0), ((9, 40), 0), ((2, 9, 3), 1), ((4, 9), -1)])
def test_a_plain_backward_gives_what_a_differentiable_one_does(op, dtype, shape, axis):
    x = torch.nn.Parameter(learned(*shape).to(dtype))
    pooled = tm.reduce_by(IDS, x, op, length=4, axis=axis, out_of_range="drop", fill_value=0)
    upstream = learned(2, *pooled.shape).detach().to(dtype)
    (expected,) = torch.autograd.grad(pooled, x, upstream[1], create_graph=True)
    (plain,) = torch.autograd.grad(pooled, x, upstream[1], retain_graph=True)
    (batched,) = torch.autograd.grad(pooled, x, upstream, is_grads_batched=True)
    for found in (plain, batched[1]):
        torch.testing.assert_close(found, expected, rtol=0, atol=0)


def test_ties_share_as_in_torch():
    x = torch.tensor([[1.0, 3, 3], [2, 2, 2], [0, math.nan, 1]], requires_grad=True)
    (expected,) = torch.autograd.grad(x.amax(1).sum(), x)
    for found in (tm.max(x, 1), tm.reduce_by([0, 0, 0], x, "max", axis=1)):
        torch.testing.assert_close(torch.autograd.grad(found.sum(), x)[0], expected, equal_nan=True)


def test_counts_and_positions_carry_none():
    assert not any(tm.reduce_by([0], learned(1), op).requires_grad for op in ("count", "argmax"))


def test_a_mean_of_many_halves_divides_by_their_true_number():
    x = torch.ones(70_000, dtype=torch.float16, requires_grad=True)
    (tm.reduce_by(torch.zeros(70_000, dtype=torch.int8), x, "mean") * 1024).backward()
    assert x.grad[0] == torch.tensor(1024 / 70_000, dtype=torch.float16)


def loss(x, ids=IDS):
    options = {"length": 6, "out_of_range": "drop", "fill_value": 0.0}
    pooled = sum(tm.reduce_by(ids, x, op, **options) for op in ("mean", "var", "max", "last"))
    return pooled.square().sum() + tm.nanmax(x) + tm.bincount(ids.abs(), x[:, 0], length=6)[2]


def test_func_transforms_agree_with_backward():
    x = learned(2, 9, 3)
    for ids, batch_axis in ((IDS, None), (torch.stack([IDS, IDS.flip(0)]), 0)):
        total = sum(map(loss, x, ids.expand(2, 9)))
        found = torch.vmap(torch.func.grad(loss), (0, batch_axis))(x.detach(), ids)
        torch.testing.assert_close(found, torch.autograd.grad(total, x)[0])


def test_inductor_compiles_both_passes_whole():
    x = learned(9, 3)
    found = torch.autograd.grad(torch.compile(loss, fullgraph=True)(x), x)
    torch.testing.assert_close(found, torch.autograd.grad(loss(x), x))
