"""The benchmark of the histograms and joint counts. The peers' sums are not exact."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from cpp_timers import CppTimers
from distributions import Array, in_runs
from report import SMALL, Family
from suite import SIZES, Call, Case, Label, Suite, torch_peers

import tallymark

RANGE = (-4.0, 4.0)

# The number of arrays, their bins, and the range. Without one, a peer that needs it finds it first.
BINNINGS: dict[str, tuple[int, Any, Any]] = {
    "even-100": (1, 100, RANGE),
    "even-100k": (1, 100_000, RANGE),
    "unbounded": (1, 100, None),
    "rounded": (1, 80, RANGE),
    "auto": (1, "auto", None),
    "uneven": (1, np.sort(np.random.default_rng(2).normal(size=101)), None),
    "logarithmic": (1, np.geomspace(1e-6, 10, 101), None),
    "even-2d": (2, 100, RANGE),
    "even-2d-1m": (2, 1000, RANGE),
    "uneven-2d": (2, np.sort(np.random.default_rng(2).normal(size=51)), None),
}
ROWS = [f"{dtype}/{name}" for name in BINNINGS for dtype in ("float32", "float64")]
MASKS = {"uint8/masks": 19, "int64/masks": 150}
FORMS = ["counts", "weighted"]


def labels(sizes: Sequence[int] | None, patterns: bool) -> Iterator[Label]:
    for size in [] if patterns else sizes or SIZES:
        yield from ((row, "counts", size) for row in ROWS)
        yield from ((row, "weighted", size) for row in ROWS if "auto" not in row)
        yield from ((row, "joint", size) for row in MASKS)


def peers_for(arrays: list[Array], bins: Any, ends: Any, weights: Array | None) -> dict[str, Call]:
    import fast_histogram

    def find_ranges() -> list[tuple[float, float]]:
        return [ends or (float(x.min()), float(x.max())) for x in arrays]

    x, is_flat = arrays[0], len(arrays) == 1
    peers: dict[str, Call] = {}
    if is_flat:
        peers["numpy"] = partial(np.histogram, x, bins, ends, weights=weights)
    else:
        peers["numpy"] = partial(np.histogram2d, x, arrays[1], bins, [ends] * 2, weights=weights)
    if isinstance(bins, int):
        fast = fast_histogram.histogram1d if is_flat else fast_histogram.histogram2d
        peers["fast-histogram"] = lambda: fast(
            *arrays, bins, find_ranges()[0] if is_flat else find_ranges(), weights=weights
        )
    if isinstance(bins, str) or x.dtype not in (np.float32, np.float64):
        return peers

    def with_torch(points: torch.Tensor) -> dict[str, Call]:
        options: dict[str, Any] = {}
        if weights is not None:
            options["weight"] = torch.from_numpy(weights).to(points.dtype)
        if ends is not None:
            options["range"] = [*ends] * len(arrays)
        own: Any = bins if isinstance(bins, int) else torch.from_numpy(bins).to(points.dtype)
        if is_flat:
            return {"torch": partial(torch.histogram, points, own, **options)}
        return {"torch": partial(torch.histogramdd, points, [own] * 2, **options)}

    return peers | torch_peers(x if is_flat else np.stack(arrays, -1), with_torch)


def case_for(arrays: list[Array], bins: Any, ends: Any, form: str) -> Case:
    weights = None
    if form == "weighted":
        dtype = np.float32 if arrays[0].dtype == np.float32 else np.float64
        weights = np.random.default_rng(1).random(arrays[0].shape, dtype)
    ours: partial[Any]
    if len(arrays) == 1:
        ours = partial(tallymark.histogram, arrays[0], bins, ends, None, weights)
    else:
        ours = partial(tallymark.histogram2d, arrays[0], arrays[1], bins, [ends] * 2, None, weights)

    def check() -> None:
        counts, *edges = (np.asarray(each, float) for each in ours())
        points = [x.ravel().astype(float) for x in arrays]
        addends = None if weights is None else weights.ravel()
        expected = np.histogramdd(points, edges, weights=addends)[0]
        np.testing.assert_allclose(counts, expected, rtol=1e-6 if form == "weighted" else 0)

    return Case(ours, check, peers_for(arrays, bins, ends, weights))


def joint_case(dtype: str, classes: int, size: int) -> Case:
    """Regions of a class, some of which are to be ignored, and a prediction that is often right."""
    rng = np.random.default_rng(0)
    regions = in_runs(partial(rng.integers, 0, classes + 1), size, 200)
    guesses = in_runs(partial(rng.integers, 0, classes), size, 30)
    predicted = np.where(guesses % 5 == 0, guesses, regions % classes).astype(dtype)
    truth = np.where(regions == classes, 255, regions).astype(dtype)

    def by_pairs(bincount: Any, wide: Any, a: Any, b: Any) -> Any:
        kept = a < classes
        return bincount(wide(a[kept]) * classes + b[kept], minlength=classes**2)

    tensors = map(torch.from_numpy, (truth, predicted))
    peers: dict[str, Call] = {
        "numpy": partial(by_pairs, np.bincount, partial(np.asarray, dtype=int), truth, predicted),
        "torch": partial(by_pairs, torch.bincount, torch.Tensor.long, *tensors),
    }
    ours = partial(
        tallymark.bincount, (truth, predicted), length=(classes, classes), out_of_range="drop"
    )
    return Case(ours, lambda: np.testing.assert_equal(ours().ravel(), peers["numpy"]()), peers)


def case(label: Label, _cpp: CppTimers) -> Case:
    row, form, size = label
    dtype, name = row.split("/")
    if form == "joint":
        return joint_case(dtype, MASKS[row], size)
    count, bins, ends = BINNINGS[name]
    values = np.random.default_rng(0).normal(size=(count, size))
    if name == "rounded":
        values = values.round(1)
    elif name == "logarithmic":
        values = np.exp(3 * values - 6)
    return case_for(list(values.astype(dtype)), bins, ends, form)


SUITE = Suite(
    "histogram",
    labels,
    case,
    [
        Family("from 1 million: counts", ["counts", "joint"]),
        Family("from 1 million: exact sums", ["weighted"]),
        Family("below 1 million", [*FORMS, "joint"], SMALL),
    ],
)
