"""Run with failing_malloc preloaded. Prints the failures made, and the blocks that leaked."""

import ctypes
import gc
import itertools

from calls import bits_of, calls_of_size

library = ctypes.CDLL(None)
library.fail_after.restype = ctypes.c_bool


def fail_each(call):
    expected = bits_of(call())
    for successes in itertools.count():
        result = raised = None
        library.fail_after(successes)
        try:
            result = call()
        except MemoryError:
            raised = True
        failed = library.fail_after(ctypes.c_long(-1))
        assert failed if raised else bits_of(result) == expected, (call, successes)
        if not failed:
            return successes


def live_after_failing(calls):
    failures = sum(map(fail_each, calls))
    gc.collect()
    return failures, library.live_blocks()


calls = calls_of_size(200) + calls_of_size(200_000)
# The first round also fills Python's and NumPy's caches.
_, before = live_after_failing(calls)
failures, after = live_after_failing(calls)
print(failures, after - before)
