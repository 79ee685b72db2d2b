"""Time tallymark beside its peers. docs/performance.md explains the method."""

import argparse
import dataclasses
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import bincount_suite
import chart
import database_suite
import forms_suite
import histogram_suite
import keys_suite
import lookup_suite
import reduce_by_suite
import report
import rows_suite
import scaling
import stream_suite
import sweep_suite
import unique_suite
from cpp_timers import CppTimers
from report import Measurement
from suite import Call, Case, Label, Suite
from timing import Timer, median_seconds, peak_bytes, python_timer, seconds_after_idling

import tallymark

SUITES = [
    unique_suite.SUITE,
    rows_suite.SUITE,
    forms_suite.SUITE,
    keys_suite.SUITE,
    lookup_suite.SUITE,
    bincount_suite.SUITE,
    histogram_suite.SUITE,
    reduce_by_suite.SUITE,
    database_suite.SUITE,
    stream_suite.SUITE,
]
OUTCLASSED = 3  # Times slower than the fastest peer.


def contenders(peers: dict[str, Call], earlier: Measurement | None) -> dict[str, Timer]:
    """The peers, fastest first. Those far behind on a large input are left out of larger ones."""
    names = list(peers)
    if earlier is not None:
        names = sorted(earlier.peers.keys() & peers.keys(), key=earlier.peers.__getitem__)
        if earlier.size >= report.LARGE:
            limit = OUTCLASSED * earlier.peers[names[0]]
            names = [name for name in names if earlier.peers[name] <= limit]
    return {name: python_timer(peers[name]) for name in names}


def time_all(timers: dict[str, Timer]) -> dict[str, float]:
    times: dict[str, float] = {}
    for name, timer in timers.items():
        times[name] = median_seconds(timer, min(times.values(), default=float("inf")))
    return times


def measure(label: Label, case: Case) -> Measurement:
    threads = tallymark.get_num_threads()
    tallymark.set_num_threads(1)
    one_thread = median_seconds(python_timer(case.ours))
    tallymark.set_num_threads(threads)
    return Measurement(
        *label,
        one_thread=one_thread,
        ours=median_seconds(python_timer(case.ours)),
        cpp=median_seconds(case.cpp) if case.cpp else None,
        limit=median_seconds(case.limit) if case.limit else None,
        peak_bytes=peak_bytes(case.ours),
    )


def name_of(suite: Suite, label: Label) -> str:
    return "/".join(map(str, (suite.name, *label)))


def run(
    suite: Suite, labels: list[Label], cpp: CppTimers, with_peers: bool, idle: bool
) -> Iterator[Measurement]:
    latest: dict[tuple[str, str], Measurement] = {}
    for number, label in enumerate(labels, 1):
        progress = f"[{number}/{len(labels)}] {name_of(suite, label)}"
        print(f"{progress:60}", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)
        case = suite.case(label, cpp)
        if with_peers:
            case.check()
        result = measure(label, case)
        if idle:
            result.after_idling = seconds_after_idling(python_timer(case.ours))
        if with_peers:
            result.peers = time_all(contenders(case.peers, latest.get(label[:2])))
            result.cpp_peers = time_all(case.cpp_peers)
        latest[label[:2]] = result
        yield result


def publish(suite: Suite, results: list[Measurement], folder: Path) -> None:
    stem = folder / suite.name
    text = f"{suite.name}, {tallymark.info()}\n\n{report.details(results)}\n"
    if results[0].peers:
        text += f"\n{report.summary(results, suite.families, suite.apart)}\n"
        if suite.name != "sweep":
            report.draw_chart(results, stem.with_suffix(".png"))
    stem.with_suffix(".md").write_text(text)
    stem.with_suffix(".json").write_text(json.dumps([dataclasses.asdict(m) for m in results]))
    print(f"{text}\nThe results are in {stem}.*\n")


def publish_chart(cpp: CppTimers, folder: Path) -> None:
    suites = {suite.name: suite for suite in SUITES}
    results = {}
    for title, name in chart.JOBS.items():
        suite, row, form, size = name.split("/")
        (results[title],) = run(
            suites[suite], [(row, form, int(size))], cpp, with_peers=True, idle=True
        )
    chart.draw(results, tallymark.get_num_threads(), folder / "jobs.png")
    print(f"{report.details(list(results.values()))}\n\nThe chart is {folder / 'jobs.png'}\n")


def scaling_calls(arguments: argparse.Namespace, cpp: CppTimers) -> Iterator[tuple[str, Call]]:
    """Here every size is a number of elements, even for rows."""
    for suite in (
        unique_suite.SUITE,
        rows_suite.SUITE,
        keys_suite.SUITE,
        bincount_suite.SUITE,
        histogram_suite.SUITE,
        reduce_by_suite.SUITE,
    ):
        labels = suite.labels(arguments.sizes or scaling.SIZES, arguments.patterns)
        for row, form, size in dict.fromkeys(labels):
            name = name_of(suite, (row, form, size))
            if re.search(arguments.filter, name):
                width = rows_suite.width_of(row) if suite is rows_suite.SUITE else 1
                yield name, suite.case((row, form, size // width), cpp).ours


def publish_scaling(arguments: argparse.Namespace, cpp: CppTimers) -> None:
    with (arguments.output / "scaling.md").open("w") as file:
        for line in scaling.table(scaling_calls(arguments, cpp)):
            print(line, flush=True)
            print(line, file=file)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a regex for operator/row/form/size")
    parser.add_argument("--sizes", nargs="+", type=lambda text: int(float(text)))
    parser.add_argument("--patterns", action="store_true", help="time the awkward patterns instead")
    parser.add_argument("--sweep", type=int, metavar="SEED", help="time random draws instead")
    parser.add_argument("--scaling", action="store_true", help="estimate 16 and 64 cores instead")
    parser.add_argument("--chart", action="store_true", help="draw the README's chart instead")
    parser.add_argument(
        "--idle", action="store_true", help="time a call after two idle seconds too"
    )
    parser.add_argument("--no-peers", action="store_true", help="time tallymark alone")
    parser.add_argument("--cpp-timers", type=Path, required=True, help="the built libcpp_timers.so")
    parser.add_argument("--output", type=Path, required=True, help="a folder for the results")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    cpp = CppTimers(arguments.cpp_timers)
    arguments.output.mkdir(parents=True, exist_ok=True)
    if arguments.chart:
        publish_chart(cpp, arguments.output)
        return
    if arguments.scaling:
        publish_scaling(arguments, cpp)
        return
    matched = False
    for suite in SUITES if arguments.sweep is None else [sweep_suite.suite(arguments.sweep)]:
        labels = [
            label
            for label in suite.labels(arguments.sizes, arguments.patterns)
            if re.search(arguments.filter, name_of(suite, label))
        ]
        if labels:
            matched = True
            results = run(suite, labels, cpp, not arguments.no_peers, arguments.idle)
            publish(suite, list(results), arguments.output)
    if not matched:
        sys.exit(f"Nothing matches '{arguments.filter}'. Names look like unique/ids/counts/1000.")


if __name__ == "__main__":
    main()
