"""Time the CUDA target beside torch, CuPy and CUB, and print a Markdown table for each family.

Each time is the median of several batches of calls, between CUDA events, with allocation and the
host's share included. The inputs are far larger than the L2 cache, and take far longer than a
launch.
"""

import argparse
import ctypes
import multiprocessing
import re
import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import cupy
import torch
from torch import Tensor

import tallymark as tm

Contender = Callable[[Tensor], Any]
Maker = Callable[[], Tensor]

BATCHES = 5
BATCH_SECONDS = 0.005
DEVICE = torch.device("cuda")


class Timing(NamedTuple):
    ours: float
    peer: str
    theirs: float
    target: float
    """The least ratio that meets it."""


Rows = Iterator[tuple[str, Callable[[], Timing]]]
"""A row makes its input and checks its result only when it is called."""


def _elapsed(run: Callable[[], Any]) -> float:
    start, end = (torch.Event(DEVICE, enable_timing=True) for _ in range(2))
    start.record()
    run()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000


def seconds(call: Contender, x: Tensor, *, in_graph: bool = False) -> float:
    """A graph leaves out the host's share, for a peer that has none."""
    call(x)
    calls = int(BATCH_SECONDS / _elapsed(lambda: call(x))) + 1

    def batch() -> None:
        for _ in range(calls):
            call(x)

    run: Callable[[], None] = batch
    if in_graph:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            batch()
        run = graph.replay
    return statistics.median(_elapsed(run) for _ in range(BATCHES)) / calls


def below(limit: int, size: int, dtype: torch.dtype = torch.int64) -> Tensor:
    return torch.randint(limit, (size,), device=DEVICE, dtype=dtype)


def zipf(population: int, size: int) -> Tensor:
    ranks = torch.arange(1, population + 1, device=DEVICE, dtype=torch.float64)
    cumulative = (ranks**-1.1).cumsum(0)
    drawn = torch.rand(size, device=DEVICE, dtype=torch.float64) * cumulative[-1]
    return torch.searchsorted(cumulative, drawn).clamp(max=population - 1)


def runs(limit: int, size: int, length: int, dtype: torch.dtype = torch.int32) -> Tensor:
    return below(limit, size // length, dtype).repeat_interleave(length)


def unique_inputs(size: int) -> dict[str, Maker]:
    ids = partial(below, 2**63 - 1)
    return {
        "int64, Zipf over 2M ids": lambda: ids(2_000_000)[zipf(2_000_000, size)],
        "int64, 1,000 ids": lambda: ids(1000)[below(1000, size)],
        "int64, a tenth distinct": lambda: ids(size // 11)[below(size // 11, size)],
        "int64 below n/4": lambda: below(size // 4, size),
        "int64, tables in the high bits": lambda: below(64, size) << 48 | below(2**24, size),
        "int64, all distinct": lambda: ids(size),
        "int32, nearly all distinct": lambda: below(2**31 - 1, size, torch.int32),
        "float32, normal": lambda: torch.randn(size, device=DEVICE),
        "int32, runs of 40": lambda: runs(5000, size, 40),
        "uint8": lambda: below(256, size, torch.uint8),
    }


def unique_rows(size: int, **outputs: Any) -> Rows:
    ours: Contender = partial(tm.unique, **outputs)
    peers: dict[str, Contender] = {
        "torch": partial(torch.unique, **outputs),
        "CuPy": lambda x: cupy.unique(cupy.asarray(x), **outputs),
    }

    def row(make: Maker) -> Timing:
        x = make()
        values, other = ours(x)
        assert all(map(torch.equal, (values, other), peers["torch"](x))), "the results differ"
        target = 2 if len(values) <= len(x) / 10 else 1
        del values, other
        fastest, peer = min((seconds(call, x), peer) for peer, call in peers.items())
        return Timing(seconds(ours, x), peer, fastest, target)

    return ((name, partial(row, make)) for name, make in unique_inputs(size).items())


def consecutive_rows(size: int) -> Rows:
    def row(make: Maker, output: str) -> Timing:
        x = make()
        options: dict[str, Any] = {f"return_{output}": True}
        ours: Contender = partial(tm.unique_consecutive, **options)
        theirs = partial(torch.unique_consecutive, **options)
        assert all(map(torch.equal, ours(x), theirs(x))), "the results differ"
        return Timing(seconds(ours, x), "torch", seconds(theirs, x), 1)

    for dtype, length in ((torch.int64, 1), (torch.int32, 40), (torch.uint8, 1000)):
        for output in ("counts", "inverse"):
            make = partial(runs, 256, size, length, dtype)
            yield f"{dtype}, runs of {length}, {output}", partial(row, make, output)


def bincount_inputs(size: int) -> Iterator[tuple[str, Maker, int]]:
    def mostly_zero(bins: int, size: int, dtype: torch.dtype) -> Tensor:
        return below(bins, size, dtype) * (below(10, size, torch.uint8) == 0)

    yield "uint8, 256 bins", lambda: below(256, 4 * size, torch.uint8), 256
    yield "uint8, 90% in one", lambda: mostly_zero(256, 4 * size, torch.uint8), 256
    yield "int64, 8 bins", lambda: below(8, size), 8
    yield "int32, 256 bins", lambda: below(256, size, torch.int32), 256
    yield "int32, 361 bins, runs", lambda: runs(361, size, 512), 361
    yield "int32, 65,536 bins", lambda: below(2**16, size, torch.int32), 2**16
    yield "int32, 65,536 bins, Zipf", lambda: zipf(2**16, size).int(), 2**16
    yield "int64, 2^20 bins", lambda: below(2**20, size), 2**20
    yield "int32, 2^20 bins, 90% in one", lambda: mostly_zero(2**20, size, torch.int32), 2**20
    yield "int32, 2^24 bins", lambda: below(2**24, size, torch.int32), 2**24


def cub_histogram(path: str, like: Tensor, bins: int) -> Contender:
    library = ctypes.CDLL(path)
    counts = torch.empty(bins, dtype=torch.int32, device=DEVICE)
    size, pointer = ctypes.c_size_t(), ctypes.c_void_p

    def call(storage: Tensor | None, x: Tensor) -> Tensor:
        status = library.cub_histogram(
            pointer(None if storage is None else storage.data_ptr()),
            ctypes.byref(size),
            pointer(x.data_ptr()),
            x.itemsize,
            len(x),
            pointer(counts.data_ptr()),
            bins,
            pointer(torch.cuda.current_stream().cuda_stream),
        )
        assert status == 0, f"CUB failed with the CUDA error {status}"
        return counts

    call(None, like)
    return partial(call, torch.empty(size.value, dtype=torch.uint8, device=DEVICE))


def counting_rows(size: int, cub_library: str) -> Rows:
    def beside_torch(make: Maker) -> Timing:
        x = make()
        assert torch.equal(tm.bincount(x), torch.bincount(x)), "the results differ"
        return Timing(seconds(tm.bincount, x), "torch", seconds(torch.bincount, x), 2)

    def beside_cub(make: Maker, bins: int) -> Timing:
        x = make()
        fixed = partial(tm.bincount, length=bins, out_of_range="drop")
        cub = cub_histogram(cub_library, x, bins)
        assert torch.equal(fixed(x), cub(x).long()), "the results differ"
        return Timing(seconds(fixed, x, in_graph=True), "CUB", seconds(cub, x, in_graph=True), 1)

    for name, make, bins in bincount_inputs(size):
        yield name, partial(beside_torch, make)
        # CUB keeps a table for each block, which takes too much memory for more bins.
        if not name.startswith("int64") and bins <= 2**20:
            yield f"{name}, fixed length", partial(beside_cub, make, bins)


def sum_rows(size: int) -> Rows:
    def row(make: Maker, dtype: torch.dtype) -> Timing:
        x = make()[:size]
        weights = torch.randn(len(x), device=DEVICE, dtype=dtype)
        ours = partial(tm.bincount, weights=weights)
        theirs = partial(torch.bincount, weights=weights)
        expected = torch.bincount(x, weights.double())
        assert torch.allclose(ours(x).double(), expected, atol=1e-6), "the results differ"
        return Timing(seconds(ours, x), "torch", seconds(theirs, x), 1)

    for name, make, _ in bincount_inputs(size):
        for dtype in (torch.float32, torch.float64):
            yield f"{name}, {dtype}", partial(row, make, dtype)


def streaming_rows(size: int) -> Rows:
    """The peer's time is what a copy needs to move the bytes that the call reads and writes."""

    def row(dtype: torch.dtype, shape: tuple[int, ...], ours: Contender, theirs: Any) -> Timing:
        x = torch.randn(shape, device=DEVICE).mul_(20).to(dtype)
        per_byte = seconds(torch.clone, x, in_graph=True) / (2 * x.nbytes)
        moved = x.nbytes
        if theirs is not None:
            result = ours(x)
            assert torch.equal(result, theirs(x)), "the results differ"
            moved += result.nbytes
        return Timing(seconds(ours, x, in_graph=True), "copy", per_byte * moved, 0.85)

    for dtype in (torch.int8, torch.float16, torch.float32, torch.int64):
        n = size * max(4 // dtype.itemsize, 1)
        yield f"{dtype} sign", partial(row, dtype, (n,), tm.sign, torch.sign)
        yield f"{dtype} fill", partial(row, dtype, (n,), partial(tm.fill, value=3), None)
        yield f"{dtype} minmax", partial(row, dtype, (n,), tm.minmax, None)
        for shape in [(n,), (n // 4096, 4096), (n // 3, 3), (3, n // 3), (n // 17, 17)]:
            for axis in range(len(shape)):
                for ours, theirs in ((tm.max, torch.amax), (tm.argmax, torch.argmax)):
                    calls = partial(ours, axis=axis), partial(theirs, dim=axis)
                    name = f"{dtype} {ours.__name__} of {shape}, axis {axis}"
                    yield name, partial(row, dtype, shape, *calls)


def tables(size: int, cub_library: str) -> dict[str, dict[str, Callable[[], Timing]]]:
    return {
        "unique with the inverse": dict(unique_rows(size, return_inverse=True)),
        "unique with counts alone": dict(unique_rows(size, return_counts=True)),
        "unique_consecutive": dict(consecutive_rows(size)),
        "Counting": dict(counting_rows(size, cub_library)),
        "Exact sums": dict(sum_rows(size)),
        "Reductions, sign and fill": dict(streaming_rows(size)),
    }


def measure(size: int, cub_library: str, title: str, name: str) -> Timing:
    torch.manual_seed(0)
    # Neither library may find the memory taken by the other's cache.
    torch.cuda.empty_cache()
    cupy.get_default_memory_pool().free_all_blocks()
    return tables(size, cub_library)[title][name]()


def new_worker() -> Executor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def report(size: int, cub_library: str, pattern: str) -> int:
    """Print the tables, and return how many rows failed."""
    worker = new_worker()
    failures = 0
    for title, rows in tables(size, cub_library).items():
        names = [name for name in rows if re.search(pattern, f"{title}: {name}")]
        if not names:
            continue
        print(f"\n## {title}\n\n| Row | Ours, µs | Peer | Peer, µs | Ratio | Target |")
        print(f"{'|---' * 6}|")
        met = 0
        for name in names:
            try:
                ours, peer, theirs, target = worker.submit(
                    measure, size, cub_library, title, name
                ).result()
            except Exception as error:
                # A kernel's fault ends all use of the GPU in its process.
                worker.shutdown()
                worker = new_worker()
                failures += 1
                cells = ["", "", "", "", f"failed: {error!r:.200}"]
            else:
                met += theirs / ours >= target
                cells = [f"{ours * 1e6:.0f}", peer, f"{theirs * 1e6:.0f}", f"{theirs / ours:.2f}"]
                cells.append(f"{target}" if theirs / ours >= target else f"{target}, missed")
            print(f"| {name.replace('torch.', '')} | {' | '.join(cells)} |", flush=True)
        print(f"\n{met} of {len(names)} rows meet their target.")
    worker.shutdown()
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cub", required=True, help="the library built from gpu_histogram.cu")
    parser.add_argument(
        "--size", type=int, default=2**27, help="elements in each input; more of narrow ones"
    )
    parser.add_argument("--filter", default="", help="a regular expression for 'table: row'")
    arguments = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, {arguments.size:,} elements")
    print(f"torch {torch.__version__}, CuPy {cupy.__version__}")
    if failures := report(arguments.size, arguments.cub, arguments.filter):
        raise SystemExit(f"{failures} rows failed.")


if __name__ == "__main__":
    main()
