"""Time tallymark.unique beside its peers. docs/performance.md explains the method."""

import argparse
import dataclasses
import json
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import report
import workloads
from cpp_timers import CppTimers
from peers import FORMS, Call, peers_for
from timing import Timer, median_seconds, peak_bytes, python_timer
from workloads import Array

import tallymark

SIZES = [100, 1000, 10_000, 100_000, 1_000_000, 10_000_000]
FULL_VOLUME = 512**3
OUTCLASSED = 3  # Times slower than the fastest peer.


def check(x: Array, form: str) -> None:
    """Compare our answer with NumPy's, which is slow for 16-bit floats and for values alone."""
    index, inverse, counts = FORMS[form]
    reference = x.astype(np.float32) if x.dtype.name.endswith("float16") else x
    numpy_unique: Any = np.unique
    expected = numpy_unique(reference, index, inverse, counts or not inverse)
    found = tallymark.unique(x, index, inverse, counts)
    for ours, theirs in zip([found] if form == "values" else found, expected, strict=False):
        np.testing.assert_array_equal(ours.astype(theirs.dtype), theirs)


def contenders(peers: dict[str, Call], earlier: report.Measurement | None) -> dict[str, Timer]:
    """The peers, fastest first. Those far behind on a large input are left out of larger ones."""
    names = list(peers)
    if earlier is not None:
        names = sorted(earlier.peers, key=earlier.peers.__getitem__)
        if earlier.size >= report.LARGE:
            limit = OUTCLASSED * earlier.peers[names[0]]
            names = [name for name in names if earlier.peers[name] <= limit]
    return {name: python_timer(peers[name]) for name in names}


def time_all(timers: dict[str, Timer]) -> dict[str, float]:
    times: dict[str, float] = {}
    for name, timer in timers.items():
        times[name] = median_seconds(timer, min(times.values(), default=float("inf")))
    return times


def measure(row: str, form: str, size: int, x: Array, cpp: CppTimers) -> report.Measurement:
    call = partial(tallymark.unique, x, *FORMS[form])
    threads = tallymark.get_num_threads()
    tallymark.set_num_threads(1)
    one_thread = median_seconds(python_timer(call))
    tallymark.set_num_threads(threads)
    return report.Measurement(
        row,
        form,
        size,
        one_thread=one_thread,
        ours=median_seconds(python_timer(call)),
        cpp=median_seconds(cpp.ours(x, FORMS[form])),
        peak_bytes=peak_bytes(call),
    )


def cases(rows: list[str], sizes: list[int] | None) -> Iterator[tuple[str, str, int]]:
    for size in sizes or SIZES:
        for row in rows:
            yield from (
                (row, form, size) for form in FORMS if row != "volume" or not FORMS[form][1]
            )
    if sizes is None and "volume" in rows:
        yield from (("volume", form, FULL_VOLUME) for form in ("values", "counts"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression for row/form/size")
    parser.add_argument("--sizes", nargs="+", type=lambda text: int(float(text)))
    parser.add_argument("--patterns", action="store_true", help="time the awkward patterns instead")
    parser.add_argument("--no-peers", action="store_true", help="time tallymark alone")
    parser.add_argument("--cpp-timers", type=Path, required=True, help="the built libcpp_timers.so")
    parser.add_argument("--output", type=Path, required=True, help="a folder for the results")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    rows = ["hashes", *workloads.PATTERNS] if arguments.patterns else list(workloads.ROWS)
    chosen = [
        case
        for case in cases(rows, arguments.sizes)
        if re.search(arguments.filter, "/".join(map(str, case)))
    ]
    if not chosen:
        sys.exit(f"No row/form/size matches '{arguments.filter}'. Rows: {', '.join(rows)}")

    cpp = CppTimers(arguments.cpp_timers)
    results: list[report.Measurement] = []
    for number, (row, form, size) in enumerate(chosen, 1):
        progress = f"[{number}/{len(chosen)}] {row}/{form}/{size}"
        print(f"{progress:60}", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)
        if not results or (results[-1].row, results[-1].size) != (row, size):
            x = workloads.make(row, size)
        if not arguments.no_peers:
            check(x, form)
        result = measure(row, form, size, x, cpp)
        if not arguments.no_peers:
            earlier = next((m for m in reversed(results) if (m.row, m.form) == (row, form)), None)
            result.peers = time_all(contenders(peers_for(x, form), earlier))
            result.cpp_peers = time_all(cpp.peers(x)) if form == "values" else {}
        results.append(result)

    output: Path = arguments.output
    output.mkdir(parents=True, exist_ok=True)
    text = f"{tallymark.info()}\n\n{report.details(results)}\n"
    if not arguments.no_peers:
        text += f"\n{report.summary(results)}\n"
        report.draw_chart(results, output / "unique.png")
    (output / "unique.md").write_text(text)
    (output / "unique.json").write_text(json.dumps([dataclasses.asdict(m) for m in results]))
    print(f"{text}\nThe results are in {output}.")


if __name__ == "__main__":
    main()
