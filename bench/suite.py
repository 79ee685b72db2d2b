"""What the benchmark needs to know of an operator."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from cpp_timers import CppTimers
from report import Family
from timing import Timer

SIZES = [100, 1000, 10_000, 100_000, 1_000_000, 10_000_000]

Call = Callable[[], Any]
Label = tuple[str, str, int]
"""A row, a form and a number of elements."""


@dataclass
class Case:
    ours: Call
    check: Call  # Raises unless our answer agrees with a peer's.
    peers: dict[str, Call]
    cpp: Timer
    cpp_peers: dict[str, Timer]
    limit: Timer | None = None  # Just reading the input and writing the output.


@dataclass
class Suite:
    name: str
    # From the chosen sizes, if any, and whether the awkward patterns are wanted.
    labels: Callable[[Sequence[int] | None, bool], Iterable[Label]]
    case: Callable[[Label, CppTimers], Case]
    families: list[Family]
