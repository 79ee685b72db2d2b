"""Time tallymark where its threads must compete for the cores, beside the same on one thread."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from report import table

import tallymark

SECONDS = 0.4  # Many of the scheduler's time slices.


def calls_a_second(call: Callable[[], Any], callers: int, threads: int) -> float:
    def keep_calling(deadline: float) -> int:
        calls = 0
        while time.perf_counter() < deadline:
            call()
            calls += 1
        return calls

    tallymark.set_num_threads(threads)
    start = time.perf_counter()
    with ThreadPoolExecutor(callers) as pool:
        calls = sum(pool.map(keep_calling, [start + SECONDS] * callers))
    return calls / (time.perf_counter() - start)


@contextmanager
def hogs(count: int) -> Iterator[None]:
    processes = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def main() -> None:
    threads, cores = tallymark.get_num_threads(), len(os.sched_getaffinity(0))
    rng = np.random.default_rng(0)
    calls: dict[str, Callable[[], Any]] = {}
    for size in (100_000, 2_000_000):
        ids = rng.integers(0, 2**62, size)
        calls[f"unique_inverse/{size}"] = partial(tallymark.unique_inverse, ids)
        calls[f"bincount/{size}"] = partial(tallymark.bincount, ids % 1000)
        calls[f"max/{size}"] = partial(tallymark.max, ids)

    settings = {"8 callers": (8, 0), "beside a hog": (1, 1), "a hog on each core": (1, cores)}
    rows = {name: [name] for name in calls}
    for callers, hog_count in settings.values():
        with hogs(hog_count):
            for name, call in calls.items():
                ratio = calls_a_second(call, callers, 1) / calls_a_second(call, callers, threads)
                rows[name].append(f"{ratio:.2f}x")
    print(table([f"time on {threads} threads over that on one", *settings], rows.values()))


if __name__ == "__main__":
    main()
