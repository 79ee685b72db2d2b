"""Streams, graphs and allocators, which need a real GPU."""

import subprocess
import sys

import cupy
import numpy as np
import pytest
import torch

import tallymark as tm

SIZE = 200_000


def never_waiting(ids, weights):
    return (
        tm.bincount(ids, length=300, out_of_range="drop"),
        tm.bincount(ids, weights, length=300, out_of_range="drop", dtype="float64"),
        *tm.unique_padded(ids, 100),
        *tm.minmax(weights),
        tm.argmax(weights),
        tm.sign(weights),
        tm.full(5, 2, like=ids),
    )


def draw(seed):
    rng = np.random.default_rng(seed)
    return rng.integers(-5, 400, SIZE), rng.normal(size=SIZE) * 10.0 ** rng.integers(
        0, 40 * seed, SIZE
    )


def assert_results(actual, ids, weights):
    for got, expected in zip(actual, never_waiting(ids, weights), strict=True):
        assert got.tobytes() == np.asarray(expected).tobytes()


def test_a_torch_graph_follows_its_inputs():
    inputs = [torch.tensor(each).cuda() for each in draw(1)]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(RuntimeError, match="cannot capture"):
            tm.unique(inputs[0])
        results = never_waiting(*inputs)
    for seed in (2, 3):
        for tensor, fresh in zip(inputs, draw(seed), strict=True):
            tensor.copy_(torch.tensor(fresh))
        graph.replay()
        assert_results([each.cpu().numpy() for each in results], *draw(seed))


def test_a_compiled_count_runs_in_a_graph():
    def count(ids):
        return tm.bincount(ids + 1, length=300, out_of_range="drop")

    compiled = torch.compile(count, fullgraph=True, mode="reduce-overhead")
    for seed in (1, 2, 3):
        ids = torch.tensor(draw(seed)[0]).cuda()
        assert torch.equal(compiled(ids), count(ids))
    assert torch._dynamo.utils.counters["inductor"]["cudagraph_skips"] == 0


def test_a_cupy_graph_follows_its_inputs():
    with cupy.cuda.Stream(non_blocking=True) as stream:
        inputs = [cupy.asarray(each) for each in draw(1)]
        stream.begin_capture()
        results = never_waiting(*inputs)
        graph = stream.end_capture()
        for seed in (2, 3):
            for array, fresh in zip(inputs, draw(seed), strict=True):
                array.set(fresh)
            graph.launch(stream)
            assert_results([each.get() for each in results], *draw(seed))


def test_work_joins_the_current_stream_without_waiting():
    ids, weights = (torch.tensor(each).cuda() for each in draw(1))
    late = torch.zeros_like(ids)
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        # Loading a kernel for the first time may wait, and so may growing torch's pool.
        never_waiting(late.clone().copy_(late), weights)
        torch.cuda._sleep(2_000_000_000)
        late.copy_(ids)
        results = never_waiting(late, weights)
        assert not stream.query()
        assert_results([each.cpu().numpy() for each in results], *draw(1))


def test_torch_lends_the_memory_and_gets_it_back():
    ids = torch.arange(SIZE, device="cuda") * 2**40 + torch.randint(2**40, (SIZE,), device="cuda")
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    tm.unique(ids)
    assert torch.cuda.max_memory_allocated() >= before + 2 * ids.nbytes
    assert torch.cuda.memory_allocated() == before


def test_cupy_lends_the_memory_within_its_limit():
    ids = cupy.random.randint(2**62, size=SIZE, dtype="int64")
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        tm.unique(ids)
        assert pool.total_bytes() >= 2 * ids.nbytes
        assert pool.used_bytes() == 0
        pool.free_all_blocks()
        pool.set_limit(ids.nbytes + 4096)
        with pytest.raises(MemoryError):
            tm.unique(ids)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_no_other_device_gets_a_context():
    script = """
import threading, torch, tallymark
thread = threading.Thread(target=tallymark.unique, args=[torch.arange(9, device="cuda:1")])
thread.start()
thread.join()
assert not torch._C._cuda_hasPrimaryContext(0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_running_out_of_memory_is_a_memory_error():
    for like in (torch.ones(1, device="cuda"), cupy.ones(1)):
        with pytest.raises(MemoryError):
            tm.full(2**45, 1, like=like)
        assert tm.max(like).item() == 1


def test_libraries_do_not_mix():
    with pytest.raises(TypeError, match="weights is a CuPy array on cuda:0, but x is a tensor"):
        tm.bincount(torch.arange(3, device="cuda"), cupy.ones(3))
