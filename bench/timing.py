"""How a call is timed, and its memory measured."""

import ctypes
import os
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tallymark

PAUSE = 0.02  # Seconds for the last contender's workers to fall asleep.
IDLE = 2.0  # Seconds after which a virtual machine has handed freed memory back to its host.
BLOCK = 0.05  # Seconds to go on repeating, once there are enough repeats.
BATCH = 1e-4  # Calls shorter than this are timed several at a time.
MIN_REPEATS = 5
MIN_SLOW_REPEATS = 3  # For calls that take longer than BLOCK.
HOPELESS = 3  # A first call this many times slower than the best so far is not repeated.

# With LLVM's OpenMP, torch's workers would spin for 200 ms, far into the next contender's block.
os.environ["KMP_BLOCKTIME"] = "5"

Timer = Callable[[int], float]
"""Makes that many calls and returns the seconds that they took."""


def python_timer(call: Callable[[], Any]) -> Timer:
    def timer(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return time.perf_counter() - start

    return timer


def median_seconds(timer: Timer, best: float = float("inf")) -> float:
    time.sleep(PAUSE)
    first = timer(1)
    if first > max(HOPELESS * best, BLOCK):
        return first
    calls = max(1, int(BATCH / timer(1))) if first < BLOCK else 1
    times: list[float] = []
    while len(times) < (MIN_REPEATS if first < BLOCK else MIN_SLOW_REPEATS) or sum(times) < BLOCK:
        times.append(timer(calls))
    return statistics.median(times) / calls


def seconds_after_idling(timer: Timer) -> float:
    timer(1)
    time.sleep(IDLE)
    return timer(1)


def _status_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


def peak_bytes(call: Callable[[], Any]) -> int:
    """The most resident memory that a call adds, its result included."""
    tallymark.release_memory()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = _status_bytes("VmRSS")
    call()
    return max(0, _status_bytes("VmHWM") - before)
