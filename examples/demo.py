"""Deduplicate real input, check the result against NumPy, and print it with the times.

With no argument the input is every word in the source of Python's standard library, each as a
64-bit id. Otherwise it is the array in a .npy file.
"""

import argparse
import hashlib
import re
import sys
import sysconfig
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tallymark


def standard_library_words() -> tuple[NDArray[np.int64], list[bytes]]:
    root = Path(sysconfig.get_path("stdlib"))
    files = sorted(path for path in root.rglob("*.py") if "site-packages" not in path.parts)
    words = [word for path in files for word in re.findall(rb"\w+", path.read_bytes())]
    ids = {word: hashlib.blake2b(word, digest_size=8).digest() for word in set(words)}
    return np.frombuffer(b"".join(map(ids.__getitem__, words)), np.int64), words


def load(path: Path) -> NDArray[Any]:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        sys.exit(f"Cannot read {path} as a .npy array of numbers: {error}")


def best_of_three(call: Callable[[], Any]) -> tuple[Any, float]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    file = parser.parse_args().file
    x, words = (load(file), None) if file else standard_library_words()
    try:
        values, index, counts = tallymark.unique(x, return_index=True, return_counts=True)
    except TypeError as error:
        sys.exit(f"{file}: {error}")

    source = file or "The words of Python's standard library"
    print(f"{source}: {x.size:,} {x.dtype} elements, {len(values):,} distinct. The commonest:")
    for rank in np.argsort(-counts, kind="stable")[:5]:
        print(f"{counts[rank]:>14,}  {words[index[rank]].decode() if words else values[rank]}")

    info = tallymark.info()
    print(f"\ntallymark {info['version']}, {info['isa']}, {info['threads']} threads")
    print(f"{'':16}{'tallymark':>12}{'np.unique':>12}")
    for option in ("return_counts", "return_inverse"):
        ours, our_time = best_of_three(partial(tallymark.unique, x, **{option: True}))
        theirs, their_time = best_of_three(partial(np.unique, x, **{option: True}))
        if not all(np.array_equal(a, b, equal_nan=True) for a, b in zip(ours, theirs, strict=True)):
            sys.exit(f"The result with {option} differs from NumPy's.")
        print(
            f"{option:16}{our_time * 1e3:9.2f} ms{their_time * 1e3:9.2f} ms"
            f"{their_time / our_time:7.1f}x, same result"
        )


if __name__ == "__main__":
    main()
