import numpy as np
import pytest
import torch

import tallymark as tm
from tallymark import _core

DTYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
DTYPES += ["float16", "float32", "float64"]

CALLS = {
    "unique": lambda x: tm.unique(x),
    "unique with all": lambda x: tm.unique(x, True, True, True, equal_nan=False),
    "unique unsorted": lambda x: tm.unique(x, return_inverse=True, sorted=False),
    "unique along": lambda x: tm.unique(x, return_counts=True, axis=1),
    "unique_all": tm.unique_all,
    "unique_consecutive": lambda x: tm.unique_consecutive(x, True, True),
    "unique_consecutive along": lambda x: tm.unique_consecutive(x, axis=0),
    "unique_padded": lambda x: tm.unique_padded(x, 9, 1),
    "max": tm.max,
    "min along": lambda x: tm.min(x, (1,), keepdims=True),
    "minmax": lambda x: tm.minmax(x, 1),
    "argmax": tm.argmax,
    "argmin along": lambda x: tm.argmin(x, -1),
}


def sample(dtype, shape=(4, 6, 5)):
    x = np.random.default_rng(0).integers(-3, 4, shape).astype(dtype)
    if x.dtype.kind == "f":
        x.flat[3:5] = np.nan, -0.0
    return x


def assert_same(gpu, actual, expected):
    if isinstance(expected, tuple):
        assert type(actual) is type(expected)
        for pair in zip(actual, expected, strict=True):
            assert_same(gpu, *pair)
        return
    assert isinstance(actual, gpu.array_type)
    actual, expected = gpu.download(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def only_torch(gpu):
    if gpu.name != "torch":
        pytest.skip("particular to torch")


@pytest.mark.parametrize("name", CALLS)
def test_every_type_gives_the_cpus_bits(gpu, name):
    for dtype in DTYPES:
        x = sample(dtype)
        assert_same(gpu, CALLS[name](gpu.upload(x)), CALLS[name](x))


@pytest.mark.parametrize("name", [*CALLS, "sign"])
def test_views_give_the_cpus_bits(gpu, name):
    call, x = CALLS.get(name, tm.sign), sample("float32")
    for view in (lambda a: a.swapaxes(0, 2), lambda a: a[1:, ::2, 1:]):
        assert_same(gpu, call(view(gpu.upload(x))), call(view(x)))


def test_empty_arrays_and_scalars(gpu):
    for x in (np.zeros((0, 3), np.int32), np.array(-2.5)):
        for call in (tm.unique_all, tm.unique_padded, tm.sign):
            assert_same(gpu, call(gpu.upload(x)), call(x))


def test_bincount(gpu):
    ids, weights = np.array([[0, 0, 0, 2], [1, 1, 5, 1]]), np.array([[1e16, 1, -1e16, 0.5]] * 2)
    x, w = gpu.upload(ids), gpu.upload(weights)
    assert_same(gpu, tm.bincount(x[0]), [3, 0, 1])
    assert_same(gpu, tm.bincount(x[0], w[0], 4), [1, 0, 0.5, 0])
    options = {"length": 3, "out_of_range": "drop", "axis": 1, "dtype": "int32"}
    assert_same(gpu, tm.bincount(x, **options), tm.bincount(ids, **options))

    narrow = gpu.download(tm.bincount(x[0], gpu.upload(weights[0].astype("float32"))))
    assert narrow.dtype == ("float32" if gpu.name == "torch" else "float64")
    with pytest.raises(ValueError, match=r"the value 5 at position \(1, 2\), but length is 3"):
        tm.bincount(x, length=3, axis=1)
    with pytest.raises(OverflowError, match="bin 0"):
        tm.bincount(x[0], gpu.upload(np.full(4, 2**62)))


def test_out_is_written_and_returned(gpu):
    x = gpu.upload(np.array([[1, -2, 0], [3, 0, 1]]))
    whole = gpu.upload(np.full(6, 9))
    out = whole[::2]
    assert tm.max(x, 0, out=out) is out
    assert_same(gpu, whole, [3, 9, 0, 9, 1, 9])
    assert tm.bincount(x[1], length=3, out_of_range="drop", out=out) is out
    assert_same(gpu, whole, [1, 9, 1, 9, 0, 9])
    assert tm.sign(x, out=x) is x
    assert_same(gpu, x, [[1, -1, 0], [1, 0, 1]])


def test_fill_and_full_keep_all_bits(gpu):
    x = gpu.upload(np.ones(5))
    tm.fill(x[1:4], -0.0)
    assert_same(gpu, x, [1, -0.0, -0.0, -0.0, 1])
    assert_same(gpu, tm.full((2, 3), 2**64 - 1, "uint64", like=x), np.full((2, 3), 2**64 - 1))
    assert_same(gpu, tm.full(2, 7, like=x), [7, 7])
    with pytest.raises(OverflowError, match="fill: value 300"):
        tm.fill(gpu.upload(np.ones(2, np.int8)), 300)
    with pytest.raises(TypeError, match=r"pass value.item\(\)"):
        tm.fill(x, tm.max(x))
    with pytest.raises(TypeError, match=r"pass fill_value.item\(\)"):
        tm.full(2, tm.max(x), like=x)


def test_errors_keep_their_kinds(gpu):
    x = gpu.upload(np.ones((2, 3), bool))
    with pytest.raises(np.exceptions.AxisError, match="max: axis 2"):
        tm.max(x, 2)
    with pytest.raises(TypeError, match="sign: x has the type bool"):
        tm.sign(x)
    with pytest.raises(TypeError, match="unique: x has the unsupported type"):
        tm.unique(gpu.upload(np.ones(2, np.complex64)))


def test_arrays_must_share_a_device(gpu):
    on_cpu = np.arange(3)
    on_gpu = gpu.upload(on_cpu)
    with pytest.raises(TypeError, match=r"weights is on the CPU, but x is a .* on cuda:0"):
        tm.bincount(on_gpu, on_cpu)
    with pytest.raises(TypeError, match=r"weights is a .* on cuda:0, but x is on the CPU"):
        tm.bincount(on_cpu, on_gpu)
    with pytest.raises(TypeError, match="out is on the CPU"):
        tm.sign(on_gpu, out=on_cpu)
    with pytest.raises(TypeError, match="but x is on the CPU"):
        tm.sign(on_cpu, out=on_gpu)


def test_operators_that_only_the_cpu_has_say_so(gpu):
    on_cpu = np.arange(3)
    on_gpu = gpu.upload(on_cpu)
    for subject, call in [
        ("reduce_by: ids", lambda: tm.reduce_by(on_gpu, on_cpu, "sum")),
        ("reduce_by: values", lambda: tm.reduce_by(on_cpu, on_gpu, "max")),
        ("reduce_by: values", lambda: tm.group_by(on_cpu).reduce(on_gpu, "mean")),
        ("nanargmax: x", lambda: tm.nanargmax(on_gpu)),
        ("nanminmax: x", lambda: tm.nanminmax(on_gpu)),
    ]:
        with pytest.raises(TypeError, match=f"{subject} is a .* on cuda:0, but .* only on the CPU"):
            call()


def test_a_build_without_cuda_says_how_to_get_it(gpu, monkeypatch):
    x = gpu.upload(np.arange(3))
    monkeypatch.setattr(_core, "cuda", None)
    for call in (*CALLS.values(), tm.bincount, tm.sign, lambda a: tm.full(2, 1, like=a)):
        with pytest.raises(TypeError, match=r"-C cmake.define.TALLYMARK_CUDA=ON"):
            call(x)


@pytest.mark.usefixtures("gpu")
def test_info_lists_the_gpus():
    assert tm.info()["devices"][:2] == ["cpu", "cuda:0"]


def test_bfloat16_tensors(gpu):
    only_torch(gpu)
    x = gpu.upload(np.array([2, -1.5, 2], np.float32)).bfloat16()
    for result, expected in [
        (tm.unique(x), [-1.5, 2]),
        (tm.unique_padded(x, 3, 0.25).values, [-1.5, 2, 0.25]),
        (tm.min(x), -1.5),
        (tm.sign(x), [1, -1, 1]),
        (tm.full(2, 0.25, torch.bfloat16, like=x), [0.25, 0.25]),
    ]:
        assert result.dtype == torch.bfloat16
        assert gpu.download(result.float()).tolist() == expected
    assert gpu.download(tm.bincount(gpu.upload(np.zeros(3, int)), x)).tolist() == [2.5]


def test_tensors_follow_torchs_rules(gpu):
    only_torch(gpu)
    x = gpu.upload(np.array([1.0, -2.0]))
    version = x._version
    tm.fill(x[:1], 3)
    assert x._version > version
    assert_same(gpu, tm.max(x._neg_view()), 2.0)
    tm.fill(x._neg_view(), 5)
    assert_same(gpu, x, [-5.0, -5.0])
    with pytest.raises(ValueError, match="detach"):
        tm.unique(x.requires_grad_())
    assert_same(gpu, tm.argmax(x), 0)


def test_histograms_and_joint_counts_are_refused(gpu):
    x = sample("int32").ravel() % 3
    for call in (
        tm.histogram,
        lambda there: tm.histogram(x, there),
        lambda there: tm.histogram(x, weights=there),
        lambda there: tm.histogram2d(x, there),
        lambda there: tm.bincount((x, there), length=(3, 3)),
    ):
        with pytest.raises(TypeError, match=r"on cuda:0, but .* only on the CPU"):
            call(gpu.upload(x))


def test_lookups_and_sets_are_refused(gpu):
    x = gpu.upload(np.arange(3))
    for function in (tm.isin, tm.index_in, tm.intersect1d, tm.union1d, tm.setdiff1d):
        for inputs in [(x, [1]), ([1], x)]:
            with pytest.raises(TypeError, match=f"{function.__name__} runs only on the CPU"):
                function(*inputs)
    for call in (tm.KeySet, tm.KeySet([1]).contains, tm.KeySet([1]).index):
        with pytest.raises(TypeError, match="on cuda:0, but KeySet"):
            call(x)
