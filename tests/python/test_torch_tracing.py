"""torch's tracers and transforms give the right answer or an error, and never a constant."""

import math

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import tallymark as tm

FIRST, SECOND = torch.tensor([0, 0, 1, 0]), torch.tensor([2, 2, 1, 0])


def filled(x, value):
    result = torch.zeros(2, dtype=torch.float64)
    tm.fill(result, value)
    return result + x[0]


FIXED_SIZES = {
    "bincount": lambda x: tm.bincount(x, length=3) * 1,
    "bincount of a list": lambda x: tm.bincount([0, 1, 1, 0], x, length=np.int8(2), dtype="f8"),
    "weights in a list": lambda x: tm.bincount(x, [0.1, 0.2, 0.3, 0.4], length=3),
    "unique_padded": lambda x: tm.unique_padded(x, 4, -1).values,
    "padding from a tensor": lambda x: tm.unique_padded(x, 4, x[0] + 7).values,
    "isin": lambda x: tm.isin(x, [2, 5]),
    "index_in": lambda x: tm.index_in([0, 1, 2], x),
    "index_in along": lambda x: tm.index_in(x.view(2, 2), x.view(2, 2) * 0, axis=0),
    "max": lambda x: tm.max(x),
    "min into out": lambda x: tm.min(x.view(2, 2), 1, torch.empty_like(x[:2])),
    "minmax": lambda x: tm.minmax(x.view(2, 2), (-1,), keepdims=True)[1],
    "argmax": lambda x: tm.argmax(x.view(2, 2), keepdims=True),
    "argmin along": lambda x: tm.argmin(x.view(2, 2), -1),
    "sign": lambda x: tm.sign(x - 1),
    "fill": lambda x: filled(x, 2**64 - 1),
    "full": lambda x: tm.full((2, 3), x[0], order="F", like=x),
    "full of an array": lambda x: tm.full((2, 2), [1.5, 2], like=x) * x[0],
}
CALLS = FIXED_SIZES | {
    "unique": lambda x: tm.unique(x) * 1,
    "unique_counts": lambda x: tm.unique_counts(x).counts,
    "unique_consecutive": lambda x: tm.unique_consecutive(x, True)[1],
}


class Module(torch.nn.Module):
    def __init__(self, call):
        super().__init__()
        self.call = call

    def forward(self, x):
        return self.call(x)


TRACERS = {
    "make_fx": lambda call: make_fx(call)(FIRST),
    "make_fx before dispatch": lambda call: make_fx(call, pre_dispatch=True)(FIRST),
    "export": lambda call: torch.export.export(Module(call), (FIRST,)).module(),
    "jit": lambda call: torch.jit.trace(call, FIRST, check_trace=False),
}


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:.*torch.jit.trace")
@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.parametrize("name", CALLS)
def test_a_trace_follows_its_input(tracer, name):
    torch.testing.assert_close(TRACERS[tracer](CALLS[name])(SECOND), CALLS[name](SECOND))


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
def test_jit_keeps_no_size_as_a_constant():
    assert TRACERS["jit"](lambda x: tm.full(x.shape, 3, like=x))(torch.ones(1)).tolist() == [3]
    with pytest.raises(TypeError, match="bincount: length is a tensor or its size"):
        TRACERS["jit"](lambda x: tm.bincount(x.long(), length=x.shape[0]))


def test_symbolic_tracing_records_the_op():
    graph = torch.fx.symbolic_trace(lambda x: tm.unique_counts(x).counts + tm.max(x))
    assert graph(SECOND).tolist() == [3, 3, 4]


def test_fake_tensors_get_fake_results():
    fake = FakeTensorMode().from_tensor(torch.ones(3, 5))
    assert tm.argmax(fake, 0).shape == (5,)


@pytest.mark.parametrize("name", FIXED_SIZES)
def test_vmap_gives_each_sample_its_result(name):
    batch = torch.stack([FIRST, SECOND, SECOND.flip(0)], dim=1)
    expected = torch.stack([FIXED_SIZES[name](sample) for sample in batch.T])
    torch.testing.assert_close(torch.vmap(FIXED_SIZES[name], in_dims=1)(batch), expected)


@pytest.mark.parametrize("call", [tm.unique, tm.unique_consecutive, tm.bincount])
def test_vmap_refuses_sizes_that_depend_on_the_data(call):
    with pytest.raises(ValueError, match="each sample's result would have its own size"):
        torch.vmap(call)(FIRST.view(2, 2))


def test_vmap_keeps_axes_off_the_batch():
    assert torch.vmap(lambda x: tm.max(x, -1) + tm.argmax(x, 0))(SECOND).tolist() == [2, 2, 1, 0]
    with pytest.raises(IndexError, match="axis -2"):
        torch.vmap(lambda x: tm.max(x, -2))(FIRST.view(2, 2))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tm.max(x) + x.sum(),
        lambda x: torch.ops.tallymark.max(x) + x.sum(),
        lambda x: tm.sign(x).sum(),
        lambda x: tm.unique(x).sum(),
        lambda x: tm.bincount([0, 1], x).sum(),
        lambda x: tm.reduce_by([0, 1], x, "sum").sum(),
        lambda x: tm.full(1, x[0], like=x).sum(),
    ],
)
def test_no_derivative_is_dropped(call):
    import tallymark.torch  # noqa: F401

    values, tangent = torch.tensor([1.0, 2.0]), torch.tensor([5.0, 7.0])
    with forward_ad.dual_level(), pytest.raises(ValueError, match="has a tangent"):
        call(forward_ad.make_dual(values, tangent))
    with pytest.raises(ValueError, match="has a tangent"):
        torch.func.jvp(call, (values,), (tangent,))


@pytest.mark.parametrize("call", [lambda x: tm.unique(x), lambda x: tm.full(1, x[0], like=x)])
def test_no_gradient_is_dropped(call):
    with pytest.raises(ValueError, match="requires a gradient"):
        torch.func.grad(lambda x: call(x).sum())(torch.tensor([1.0, 2.0]))


def test_places_need_no_derivative():
    def pick(x):
        return x.gather(0, tm.argmax(x, keepdims=True)).sum()

    values = torch.tensor([1.0, 2.0])
    assert torch.func.grad(pick)(values).tolist() == [0, 1]
    assert torch.func.jvp(pick, (values,), (torch.tensor([5.0, 7.0]),))[1] == 7


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tm.max([x[0], x[1]]),
        lambda x: tm.max(x, out=np.empty((), int)),
        lambda x: tm.fill(np.empty(2), x[0]),
        lambda x: tm.full(2, x[0]),
        lambda x: tm.ascend.max(x.int(), None),
    ],
)
def test_what_a_trace_cannot_hold_is_refused(call):
    with pytest.raises(TypeError, match="trac"):
        make_fx(call)(FIRST)


def test_a_default_device_is_no_trace():
    with torch.device("cpu"):
        assert tm.max(SECOND, out=np.empty((), int)) == 2


@pytest.mark.parametrize("dynamic", [None, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, value: (tm.fill(x, value), x)[1],
        lambda x, value: tm.full(2, value, like=x),
        lambda x, value: tm.unique_padded(x, 3, value).values,
    ],
)
def test_a_compiled_value_keeps_the_sign_of_zero(call, dynamic):
    torch.compiler.reset()
    compiled = torch.compile(call, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    for value in (0.0, -0.0, 1.5, -0.0, 0.0):
        found = compiled(torch.ones(2), value)[-1].item()
        assert (found, math.copysign(1, found)) == (value, math.copysign(1, value))


def test_compiling_and_exporting_need_no_import_and_are_quiet(run_python):
    script = """
        import warnings, torch
        class Model(torch.nn.Module):
            def forward(self, x):
                return tm.bincount(x, length=3) * tm.max(x) + tm.unique_padded(x).counts.sum()
        x = torch.tensor([2, 2, 0])
        torch._dynamo.explain(lambda x: x + 1)(x)
        warnings.simplefilter("error")
        print(torch._dynamo.explain(Model())(x).graph_break_count)
        print(torch.export.export(Model(), (x * 0,)).module()(x).tolist())
        # As torch.unique does, a size that depends on the data ends the graph.
        print(torch.compile(lambda x: tm.unique(x) + 1, backend="eager")(x))
        print(torch.compile(lambda x: x + tm.max(np.arange(3)) + tm.max([1]), backend="eager")(x))
    """
    assert run_python(script).splitlines() == [
        "0",
        "[5, 3, 7]",
        "tensor([1, 3])",
        "tensor([5, 5, 3])",
    ]


def test_an_older_torch_is_refused(run_python):
    script = """
        import torch
        torch.__version__ = type(torch.__version__)("2.7.1")
        try:
            tm.max(torch.ones(1))
        except ImportError as error:
            print(error)
    """
    assert run_python(script) == "tallymark needs torch 2.8 or later, not 2.7.1"
