"""Time tallymark.dask beside dask.array, on a local cluster that already holds the chunks."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, wait
from distributions import Array, zipf_ranks
from report import table
from timing import median_seconds, python_timer

import tallymark.dask

CHUNK = 2**24  # Of int64, Dask's default of 128 MiB.


def chunked(chunk: Array, count: int) -> Any:
    x = da.concatenate([da.from_array(chunk, -1).persist() + 0 for _ in range(count)]).persist()
    wait(x)
    return x


def compare(name: str, ours: Callable[[], Any], peer: Callable[[], Any]) -> list[str]:
    def compute(lazy: Callable[[], Any]) -> Any:
        return dask.compute(lazy())[0]

    np.testing.assert_allclose(compute(ours), compute(peer))
    times = [median_seconds(python_timer(partial(compute, lazy))) for lazy in (ours, peer)]
    return [name, *(f"{1000 * time:.0f} ms" for time in times), f"{times[1] / times[0]:.1f}x"]


def main() -> None:
    rng = np.random.default_rng(0)
    inputs = {
        "pixels, uint8": rng.integers(0, 256, CHUNK, np.uint8),
        "experts, int64": rng.integers(0, 64, CHUNK),
        "tokens, int32": zipf_ranks(rng, CHUNK, 50_000).astype(np.int32),
    }
    rows = []
    workers = len(os.sched_getaffinity(0))
    with Client(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        weights = chunked(rng.random(CHUNK, np.float32), 16)
        for name, chunk in inputs.items():
            x = chunked(chunk, 16)
            ours, peer = partial(tallymark.dask.bincount, x), partial(da.bincount, x)
            rows.append(compare(f"bincount: {name}", ours, peer))
            rows.append(
                compare(
                    f"weighted: {name}", partial(ours, weights, exact=False), partial(peer, weights)
                )
            )
        # dask.array passes over each chunk once for each distinct value.
        x = chunked(inputs["experts, int64"][: CHUNK // 16], 16)
        ours, peer = (
            partial(tallymark.dask.unique_counts, x),
            partial(da.unique, x, return_counts=True),
        )
        rows.append(compare("unique_counts: experts, int64", ours, peer))
    print(table(["row", "ours", "dask.array", "ratio"], rows))


if __name__ == "__main__":
    main()
