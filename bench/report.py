"""The benchmark's results, as Markdown tables and a chart."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

LARGE = 1_000_000
SMALL = range(LARGE)


@dataclass
class Measurement:
    """One row of the benchmark. Times are in seconds."""

    row: str
    form: str
    size: int
    ours: float
    one_thread: float
    cpp: float
    peak_bytes: int
    limit: float | None = None
    peers: dict[str, float] = field(default_factory=dict)
    cpp_peers: dict[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.row}/{self.form}/{self.size}"

    @property
    def group(self) -> str:
        """The chart's line: rows that differ only in their type share one."""
        return self.row.split("/", 1)[-1]

    @property
    def decade(self) -> int:
        """The chart's panel."""
        return int(10 ** (len(str(self.size)) - 1))

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    def ratio(self, one_thread: bool = False) -> float:
        return min(self.peers.values()) / (self.one_thread if one_thread else self.ours)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _time(seconds: float | None) -> str:
    if seconds is None:
        return ""
    value, unit = (seconds * 1e6, "µs") if seconds < 1e-3 else (seconds * 1e3, "ms")
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def details(results: Sequence[Measurement]) -> str:
    streamed = any(m.limit for m in results)
    cpp_peers = list(dict.fromkeys(peer for m in results for peer in m.cpp_peers))

    def comparison(m: Measurement) -> list[str]:
        if not m.peers:
            return [""] * 3
        peer = f"{m.fastest_peer} {_time(m.peers[m.fastest_peer])}"
        return [peer, f"{m.ratio():.1f}x", f"{m.ratio(one_thread=True):.1f}x"]

    return table(
        [
            *("row", "ours", "1 thread", "fastest peer", "ratio", "1 thread", "peak MB"),
            *(["over limit"] if streamed else []),
            *("C++", *cpp_peers),
        ],
        (
            [
                *(m.name, _time(m.ours), _time(m.one_thread), *comparison(m)),
                f"{m.peak_bytes / 1e6:.1f}",
                *([f"{m.ours / m.limit:.2f}x" if m.limit else ""] if streamed else []),
                _time(m.cpp),
                *(_time(m.cpp_peers.get(peer)) for peer in cpp_peers),
            ]
            for m in results
        ),
    )


@dataclass
class Family:
    """Rows that are summed up together."""

    title: str
    forms: Collection[str]
    sizes: range = range(LARGE, 2**63)
    one_thread: bool = False

    def includes(self, m: Measurement) -> bool:
        return m.form in self.forms and m.size in self.sizes


def summary(results: Sequence[Measurement], families: Iterable[Family]) -> str:
    rows = []
    for family in families:
        members = list(filter(family.includes, results))
        if ratios := sorted((m.ratio(family.one_thread), m.name) for m in members):
            mean = geometric_mean(ratio for ratio, _ in ratios)
            rows.append([family.title, f"{mean:.1f}x", f"{ratios[0][0]:.1f}x ({ratios[0][1]})"])
    return table(["elements and form", "geometric mean", "worst row"], rows) + _over_limit(results)


def _over_limit(results: Sequence[Measurement]) -> str:
    rows = []
    for form in dict.fromkeys(m.form for m in results if m.limit):
        ratios = sorted((m.ours / m.limit, m.name) for m in results if m.limit and m.form == form)
        mean = geometric_mean(ratio for ratio, _ in ratios)
        rows.append([form, f"{mean:.2f}x", f"{ratios[-1][0]:.2f}x ({ratios[-1][1]})"])
    header = ["time over the streaming limit", "geometric mean", "worst row"]
    return f"\n\n{table(header, rows)}" if rows else ""


def draw_chart(results: Sequence[Measurement], path: Path) -> None:
    """A dot for each form of each row, in a panel for each size."""
    results = [m for m in results if m.peers]
    rows = list(dict.fromkeys(m.group for m in results))
    sizes = sorted({m.decade for m in results})
    figure = Figure(figsize=(1.5 + 2.4 * len(sizes), 1.8 + 0.25 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(sizes), sharex=True, sharey=True, squeeze=False)[0]
    for panel, size in zip(panels, sizes, strict=True):
        for form, marker in zip(dict.fromkeys(m.form for m in results), "os^Dv", strict=False):
            shown = [m for m in results if (m.decade, m.form) == (size, form)]
            places = [rows.index(m.group) for m in shown]
            panel.plot([m.ratio() for m in shown], places, marker, label=form, alpha=0.8, ms=5)
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter("{x:g}x")
        panel.xaxis.set_minor_formatter("")
        panel.axvline(1, color="black", linewidth=0.8)
        panel.axvline(2, color="grey", linewidth=0.8, linestyle="--")
        panel.grid(axis="y", alpha=0.3)
        panel.set_title(f"from {size:,} elements", fontsize=10)
    panels[0].set_yticks(range(len(rows)), rows)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.suptitle(f"{path.stem}: speed over the fastest peer (dashed: 2x)")
    figure.savefig(path, dpi=100)
