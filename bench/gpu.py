"""Time the CUDA target beside torch, CuPy and CUB, and print a Markdown table for each family.

Each time is the median of several batches of calls, between CUDA events, with allocation and the
host's share included. Before each call of a batch the input changes, so it is not in the L2 cache.
"""

import argparse
import ctypes
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any

import cupy
import torch
from torch import Tensor

import tallymark as tm

Contender = Callable[[Tensor], Any]
Row = tuple[str, float, str, float, float]
"""A name, our seconds, the peer, its seconds, and the least ratio that meets the target."""

BATCHES = 7
CALLS_PER_BATCH = 8
ROTATED_BYTES = 256 << 20  # Several times an H100's L2 cache.
DEVICE = torch.device("cuda")


def seconds(call: Contender, x: Tensor, *, in_graph: bool = False) -> float:
    """A graph leaves out the host's share, which would hide a kernel of some microseconds."""
    copies = [x.clone() for _ in range(min(ROTATED_BYTES // x.nbytes + 1, CALLS_PER_BATCH))]

    def batch() -> None:
        for each in islice(cycle(copies), CALLS_PER_BATCH):
            call(each)

    batch()
    run: Callable[[], None] = batch
    if in_graph:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            batch()
        run = graph.replay
    times = []
    for _ in range(BATCHES):
        start, end = (torch.Event(DEVICE, enable_timing=True) for _ in range(2))
        start.record()
        run()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1000 / CALLS_PER_BATCH)
    return statistics.median(times)


def below(limit: int, size: int) -> Tensor:
    return torch.randint(limit, (size,), device=DEVICE)


def zipf(population: int, size: int) -> Tensor:
    ranks = torch.arange(1, population + 1, device=DEVICE, dtype=torch.float64)
    cumulative = (ranks**-1.1).cumsum(0)
    drawn = torch.rand(size, device=DEVICE, dtype=torch.float64) * cumulative[-1]
    return torch.searchsorted(cumulative, drawn).clamp(max=population - 1)


def unique_rows(size: int) -> Iterator[Row]:
    ids = partial(below, 2**63 - 1)
    inputs: dict[str, Callable[[], Tensor]] = {
        "int64, Zipf over 2M ids": lambda: ids(2_000_000)[zipf(2_000_000, size)],
        "int64, 1,000 ids": lambda: ids(1000)[below(1000, size)],
        "int64, a tenth distinct": lambda: ids(size // 11)[below(size // 11, size)],
        "int64 below n/4": lambda: below(size // 4, size),
        "int64, tables in the high bits": lambda: below(64, size) << 48 | below(2**24, size),
        "int64, all distinct": lambda: ids(size),
        "int32, nearly all distinct": lambda: below(2**31 - 1, size).int(),
        "float32, normal": lambda: torch.randn(size, device=DEVICE),
        "int32, runs of 40": lambda: below(5000, size // 40).repeat_interleave(40).int(),
        "uint8": lambda: below(256, size).byte(),
    }
    peers: dict[str, Contender] = {
        "torch": partial(torch.unique, return_inverse=True),
        "CuPy": lambda x: cupy.unique(cupy.asarray(x), return_inverse=True),
    }
    ours = partial(tm.unique, return_inverse=True)
    for name, make in inputs.items():
        x = make()
        values, inverse = ours(x)
        assert all(map(torch.equal, (values, inverse), peers["torch"](x))), name
        fastest, peer = min((seconds(call, x), peer) for peer, call in peers.items())
        yield name, seconds(ours, x), peer, fastest, 2 if len(values) <= len(x) / 10 else 1


def bincount_inputs(size: int) -> Iterator[tuple[str, Tensor, int]]:
    def mostly_zero(bins: int) -> Tensor:
        return below(bins, size) * (below(10, size) == 0)

    yield "uint8, 256 bins", below(256, size).byte(), 256
    yield "uint8, 90% in one", mostly_zero(256).byte(), 256
    yield "int64, 8 bins", below(8, size), 8
    yield "int32, 256 bins", below(256, size).int(), 256
    yield "int32, 361 bins, runs", below(361, size // 512).repeat_interleave(512).int(), 361
    yield "int32, 65,536 bins", below(2**16, size).int(), 2**16
    yield "int32, 65,536 bins, Zipf", zipf(2**16, size).int(), 2**16
    yield "int64, 2^20 bins", below(2**20, size), 2**20
    yield "int32, 2^20 bins, 90% in one", mostly_zero(2**20).int(), 2**20
    yield "int32, 2^24 bins", below(2**24, size).int(), 2**24


def cub_histogram(library: ctypes.CDLL, like: Tensor, bins: int) -> Contender:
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


def counting_rows(size: int, library: ctypes.CDLL) -> Iterator[Row]:
    for name, x, bins in bincount_inputs(size):
        assert torch.equal(tm.bincount(x), torch.bincount(x)), name
        yield name, seconds(tm.bincount, x), "torch", seconds(torch.bincount, x), 2
        # CUB keeps a table for each block, which takes too much memory for more bins.
        if x.itemsize <= 4 and bins <= 2**20:
            fixed = partial(tm.bincount, length=bins, out_of_range="drop")
            cub = cub_histogram(library, x, bins)
            assert torch.equal(fixed(x), cub(x).long()), name
            ours, theirs = (seconds(call, x, in_graph=True) for call in (fixed, cub))
            yield f"{name}, fixed length", ours, "CUB", theirs, 1


def sum_rows(size: int) -> Iterator[Row]:
    for name, x, _ in bincount_inputs(size):
        for dtype in (torch.float32, torch.float64):
            weights = torch.randn(len(x), device=DEVICE, dtype=dtype)
            ours = partial(tm.bincount, weights=weights)
            theirs = partial(torch.bincount, weights=weights)
            assert torch.allclose(ours(x).double(), torch.bincount(x, weights.double()), atol=1e-6)
            yield f"{name}, {dtype}", seconds(ours, x), "torch", seconds(theirs, x), 1


def streaming_rows(size: int) -> Iterator[Row]:
    """The peer's time is what a copy needs to move the bytes that the call reads and writes."""
    for dtype in (torch.int8, torch.float16, torch.float32, torch.int64):
        flat = (torch.randn(size, device=DEVICE) * 30).to(dtype)
        per_byte = seconds(torch.clone, flat, in_graph=True) / (2 * flat.nbytes)
        assert torch.equal(tm.sign(flat), flat.sign())
        calls: list[tuple[str, Contender, Tensor, int]] = [
            ("sign", tm.sign, flat, 2 * flat.nbytes),
            ("fill", partial(tm.fill, value=3), flat, flat.nbytes),
            ("minmax", tm.minmax, flat, flat.nbytes),
        ]
        shapes = [(size,), (size // 4096, 4096), (size // 3, 3), (3, size // 3), (size // 17, 17)]
        for shape in shapes:
            x = flat[: torch.Size(shape).numel()].view(shape)
            for axis in range(x.dim()):
                for ours, theirs in ((tm.max, torch.amax), (tm.argmax, torch.argmax)):
                    result = ours(x, axis)
                    name = f"{ours.__name__} of {shape}, axis {axis}"
                    assert torch.equal(result, theirs(x, axis)), name
                    calls.append((name, partial(ours, axis=axis), x, x.nbytes + result.nbytes))
        for name, call, x, moved in calls:
            yield f"{dtype} {name}", seconds(call, x, in_graph=True), "copy", per_byte * moved, 0.85


def print_table(title: str, rows: Iterator[Row]) -> None:
    print(f"\n## {title}\n\n| Row | Ours, µs | Peer | Peer, µs | Ratio | Target |\n{'|---' * 6}|")
    met = []
    for name, ours, peer, theirs, target in rows:
        met.append(theirs / ours >= target)
        cells: Sequence[str] = [
            name.replace("torch.", ""),
            f"{ours * 1e6:.0f}",
            peer,
            f"{theirs * 1e6:.0f}",
            f"{theirs / ours:.2f}",
            f"{target}" if met[-1] else f"{target}, missed",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\n{sum(met)} of {len(met)} rows meet their target.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cub", required=True, help="the library built from gpu_histogram.cu")
    parser.add_argument("--size", type=int, default=2**24, help="elements in each input")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    size = arguments.size
    print(f"{torch.cuda.get_device_name()}, {size:,} elements")
    print(f"torch {torch.__version__}, CuPy {cupy.__version__}")
    print_table("Reductions, sign and fill", streaming_rows(size))
    print_table("Counting", counting_rows(size, ctypes.CDLL(arguments.cub)))
    print_table("Exact sums", sum_rows(size))
    print_table("unique with the inverse", unique_rows(size))


if __name__ == "__main__":
    main()
