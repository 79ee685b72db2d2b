"""Where work and memory go, which the host launcher records."""

import numpy as np
import pytest
import torch
from mocks import in_new_thread

import tallymark as tm

IDS = np.arange(3000) * 2**40 % 1001


@pytest.mark.parametrize("device", [0, 1])
def test_work_follows_the_current_stream_of_the_arrays_device(gpu, runtime, device):
    x = gpu.upload(IDS, device)
    for call in (tm.unique, tm.bincount, tm.max, tm.sign, lambda a: tm.full(3, 1, like=a)):
        runtime.switch_stream(device)
        call(x)
        assert runtime.module.take_usage()["streams"] == {runtime.streams[device]}


def test_no_other_device_gets_a_context(gpu, runtime):
    x = gpu.upload(IDS, 1)
    runtime.module.take_usage()
    values = in_new_thread(lambda: tm.unique(x))
    assert runtime.module.take_usage()["devices"] == {1}
    assert gpu.download(values).tolist() == np.unique(IDS).tolist()


def test_a_device_needs_no_memory_pools(gpu, runtime):
    counts = tm.unique_counts(gpu.upload(IDS, 2)).counts
    assert gpu.download(counts).tolist() == np.unique_counts(IDS).counts.tolist()


def test_scratch_is_the_librarys_own(gpu, runtime):
    tm.unique_padded(gpu.upload(IDS))
    assert runtime.module.take_usage()["pool_allocations"] == 0


@pytest.mark.parametrize("gpu", ["cupy"], indirect=True)
def test_scratch_respects_cupys_limit(gpu, runtime):
    x = gpu.upload(IDS << 40 | IDS * 7919)
    runtime.cupy_limit = 2**13
    assert gpu.download(tm.max(x)) == gpu.download(x).max()
    with pytest.raises(MemoryError, match="the pool's limit"):
        tm.unique(x)


@pytest.mark.parametrize("gpu", ["cupy"], indirect=True)
def test_a_cupy_graph_owns_its_scratch(gpu, runtime):
    x = gpu.upload(IDS)
    runtime.module.begin_capture(runtime.streams[0])
    padded = tm.unique_padded(x, 5)
    runtime.module.end_capture_and_launch(runtime.streams[0])
    assert runtime.module.take_usage()["pool_allocations"] > 0
    assert gpu.download(padded.values).tolist() == np.unique(IDS)[:5].tolist()


@pytest.mark.parametrize(
    ("weights", "options"),
    [
        (None, {}),
        (None, {"dtype": torch.int32}),
        (None, {"out_of_range": "raise"}),
        (None, {"length": None}),
        ("float32", {}),
        ("int64", {}),
        ("int64", {"dtype": torch.float64}),
    ],
)
@pytest.mark.parametrize("gpu", ["torch"], indirect=True)
def test_bincount_is_tagged_unsafe_for_graphs_only_if_it_waits(gpu, runtime, weights, options):
    arrays = gpu.upload(IDS), weights and gpu.upload(IDS.astype(weights))
    options = {"length": 1001, "out_of_range": "drop"} | options
    unsafe = []

    class Watching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if "tallymark" in str(function):
                unsafe.append(torch.Tag.cudagraph_unsafe in function.default.tags)
            return function(*args, **(kwargs or {}))

    with Watching():
        counts = tm.bincount(*arrays, **options)
    runtime.module.take_usage()
    assert gpu.download(counts).tolist() == gpu.download(tm.bincount(*arrays, **options)).tolist()
    assert unsafe == [runtime.module.take_usage()["waits"] > 0]
