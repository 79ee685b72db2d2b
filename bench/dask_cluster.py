"""Time tallymark.dask beside dask.array and flox, on chunks that are in memory already."""

import argparse
import re
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cache, partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from distributed import Client, wait
from distributions import Array, draw, random_ids, zipf_ranks
from flox import groupby_reduce
from report import table
from timing import median_seconds, python_timer

import tallymark.dask as tmd

WORKERS = 2
CHUNKS = 8
CHUNK = 2**24  # Of 8-byte elements, Dask's default of 128 MiB.
PATTERN = 2**21  # A chunk repeats this many random elements, which is far more than caches hold.

INPUTS: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "pixels": lambda rng, n: rng.integers(0, 256, n, np.uint8),
    "experts": lambda rng, n: rng.integers(0, 64, n),
    "tokens": lambda rng, n: zipf_ranks(rng, n, 50_000).astype(np.int32),
    "users": lambda rng, n: rng.integers(0, 500_000, n),
    "hashes": lambda rng, n: draw(rng, random_ids(np.random.default_rng(0), 100_000), n),
    "distinct": random_ids,
    "readings": lambda rng, n: rng.integers(0, 5000, n).astype(np.float32),
    "months": lambda _, n: np.arange(n) // 30 % 12,
    "float32": lambda rng, n: rng.random(n, np.float32),
    "float64": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(0, 3, n),
}


def make_chunk(name: str, number: int, shape: tuple[int, ...]) -> Array:
    rng = np.random.default_rng([number, *name.encode()])
    return np.resize(INPUTS[name](rng, min(PATTERN, int(np.prod(shape)))), shape)


def on_worker(client: Client, key: Any, name: str, number: int, shape: tuple[int, ...]) -> Any:
    """The same chunk of every array lies on the same worker."""
    worker = sorted(client.nthreads())[number % WORKERS]
    future = client.submit(make_chunk, name, number, shape, key=key, workers=[worker])
    wait(future)
    return future


@cache
def held(client: Client | None, name: str, *shape: int) -> Any:
    shape = shape or (CHUNK,)
    prefix, graph = f"{name}-{shape}", {}
    for number in range(CHUNKS):
        key, chunk = (prefix, number, *(0 for _ in shape[1:])), (name, number, shape)
        graph[key] = make_chunk(*chunk) if client is None else on_worker(client, key, *chunk)
    chunks = ((shape[0],) * CHUNKS, *((size,) for size in shape[1:]))
    return da.Array(graph, prefix, chunks, make_chunk(name, 0, (1,)).dtype)


class Row(NamedTuple):
    name: str
    inputs: list[tuple[Any, ...]]  # The name and shape of each, for `held`.
    ours: Callable[..., Any]
    peer: Callable[..., Any]


def with_flox(op: str, groups: int, ids: Any, values: Any) -> Any:
    return groupby_reduce(values.T, ids, func=op, expected_groups=np.arange(groups))[0].T


def counts_of(histogram: Callable[..., Any], options: Any, x: Any, weights: Any = None) -> Any:
    return histogram(x, weights=weights, **options)[0]


def hits_of(isin: Callable[..., Any], keys: Array, x: Any) -> Any:
    """The result itself is as long as the input, and so stays on the cluster."""
    return isin(x, keys).map_blocks(
        lambda hits: np.array([np.count_nonzero(hits)]), chunks=(1,), dtype=int
    )


def rows() -> Iterator[Row]:
    for x in "pixels", "experts", "tokens", "users":
        yield Row(f"bincount: {x}", [(x,)], tmd.bincount, da.bincount)
        for weights in "float32", "float64", "lognormal":
            yield Row(f"sums: {x}, {weights}", [(x,), (weights,)], tmd.bincount, da.bincount)
        inexact = partial(tmd.bincount, exact=False)
        yield Row(f"inexact sums: {x}, float64", [(x,), ("float64",)], inexact, da.bincount)
    for x in "experts", "tokens", "hashes", "readings":
        yield Row(f"unique: {x}", [(x, CHUNK // 4)], tmd.unique, da.unique)
    yield Row("unique: readings, small chunks", [("readings", CHUNK // 16)], tmd.unique, da.unique)
    yield Row("unique: distinct", [("distinct", CHUNK // 32)], tmd.unique, da.unique)
    # dask.array passes over each chunk once for each distinct value.
    counted = (partial(unique, return_counts=True) for unique in (tmd.unique, da.unique))
    yield Row("unique with counts: experts", [("experts", CHUNK // 16)], *counted)
    uneven = np.sinh(np.linspace(-2, 2, 101))
    for name, options in ("even", {"bins": 100, "range": (-4, 4)}), ("uneven", {"bins": uneven}):
        both = (partial(counts_of, library.histogram, options) for library in (tmd, da))
        yield Row(f"histogram: {name}", [("float64", CHUNK // 4)], *both)
    both = (partial(counts_of, library.histogram, {"bins": uneven}) for library in (tmd, da))
    yield Row("histogram: weighted", [("float64", CHUNK // 4), ("lognormal", CHUNK // 4)], *both)
    for x, count in ("users", 10), ("users", 100_000), ("hashes", 100_000):
        keys = make_chunk(x, CHUNKS, (count,))
        both = (partial(hits_of, library.isin, keys) for library in (tmd, da))
        yield Row(f"isin: {x}, {count} keys", [(x, CHUNK // 4)], *both)
    inputs: list[tuple[Any, ...]]
    for op in "sum", "mean", "std", "max", "argmax":
        ours = partial(tmd.reduce_by, op=op)
        for x, groups in ("experts", 64), ("users", 500_000):
            inputs = [(x, CHUNK // 4), ("float64", CHUNK // 4)]
            peer = partial(with_flox, op, groups)
            yield Row(f"reduce_by {op}: {x}", inputs, partial(ours, length=groups), peer)
        inputs = [("months", 1024), ("float32", 1024, 8192)]
        peer = partial(with_flox, op, 12)
        yield Row(f"reduce_by {op}: maps by month", inputs, partial(ours, length=12), peer)


def compare(client: Client | None, row: Row) -> list[str]:
    arrays = [held(client, *arguments) for arguments in row.inputs]

    def compute(lazy: Callable[..., Any]) -> Any:
        return dask.compute(lazy(*arrays))[0]

    np.testing.assert_allclose(compute(row.ours), compute(row.peer), rtol=1e-4, atol=1e-6)
    ours = median_seconds(python_timer(partial(compute, row.ours)))
    peer = median_seconds(python_timer(partial(compute, row.peer)), best=ours)
    return [row.name, f"{1000 * ours:.0f} ms", f"{1000 * peer:.0f} ms", f"{peer / ours:.1f}x"]


def time_graphs(chunks: int) -> Iterator[list[str]]:
    x = da.zeros(1000 * chunks, chunks=1000, dtype=int)
    calls: dict[str, Callable[[], Any]] = {
        "bincount": lambda: tmd.bincount(x, x),
        "reduce_by mean": lambda: tmd.reduce_by(x, x, "mean"),
        "unique": lambda: tmd.unique(x),
        "unique, split_out=4": lambda: tmd.unique(x, split_out=4),
    }
    for name, call in calls.items():
        start = time.process_time()
        graph = call().__dask_graph__()
        built = time.process_time()
        tasks = len(dict(graph))
        yield [name, f"{built - start:.2f} s", f"{time.process_time() - built:.1f} s", str(tasks)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="time only the rows that match this")
    parser.add_argument("--graphs", type=int, help="instead, build graphs of this many chunks")
    parser.add_argument("--threads", action="store_true", help="use threads, not a local cluster")
    options = parser.parse_args()
    if options.graphs:
        print(table(["call", "graph", "its tasks", "number"], list(time_graphs(options.graphs))))
        return
    local: dict[str, Any] = {
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with nullcontext() if options.threads else Client(n_workers=WORKERS, **local) as client:
        # A new cluster is slow for a while, as its processes import each library.
        ids = da.zeros(100, chunks=10, dtype=int)
        dask.compute(tmd.bincount(ids), with_flox("sum", 1, ids, ids / 2))
        lines = [compare(client, row) for row in rows() if re.search(options.filter, row.name)]
    print(table(["row", "ours", "peer", "ratio"], lines))


if __name__ == "__main__":
    main()
