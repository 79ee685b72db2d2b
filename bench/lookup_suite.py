"""The benchmark of isin, index_in and the set operations. A size is that of `x`."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import duckdb
import fastremap
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from distributions import Array
from keys_suite import HOLDERS, uuids
from numpy.random import Generator
from report import SMALL, Family
from suite import Call, Case, Label, Suite

import tallymark

KEYS = {"10": 10, "100k": 100_000, "1m": 1_000_000}
HITS = {"hits": 0.9, "misses": 0.1}
FORMS = ["isin", "index_in"]
SET_FORMS = ["intersect1d", "union1d", "setdiff1d"]


def voxels(rng: Generator, n: int) -> Array:
    """About a hundredth of a cube."""
    side = round((100 * n) ** (1 / 3)) + 1
    places = np.unravel_index(rng.choice(side**3, n, replace=False), (side,) * 3)
    centred: Array = np.stack(places, 1).astype(np.int32) - side // 2
    return centred


def names(rng: Generator, n: int) -> Any:
    return pa.array(np.char.add("id", rng.permutation(n).astype("U8")))


# That many distinct values.
POPULATIONS: dict[str, Callable[[Generator, int], Any]] = {
    "sparse": lambda rng, n: rng.choice(2**62, n, replace=False),
    "dense": lambda rng, n: rng.permutation(n),
    "dense32": lambda rng, n: rng.permutation(n).astype(np.int32),
    "floats": lambda rng, n: rng.standard_normal(n),
    "voxels": voxels,
    "names": names,
    "uuids": uuids,
}


def labels(sizes: Sequence[int] | None, _: bool) -> Iterator[Label]:
    kinds = [*POPULATIONS, *(f"names-{holder}" for holder in ("views", "S", "U", "objects"))]
    for size in sizes or [1000, 1_000_000, 10_000_000]:
        counts = [name for name, count in KEYS.items() if count <= 100 * size]
        for row in (
            f"{kind}/{count}/{hits}" for kind in kinds for count in counts for hits in HITS
        ):
            yield from ((row, form, size) for form in FORMS)
        for row in ("sparse/all/hits", "dense/all/hits", "sparse/100k/misses"):
            yield from ((row, form, size) for form in SET_FORMS)


@lru_cache(1)
def make(kind: str, count: int, hits: str, size: int) -> tuple[Any, Any]:
    """The keys are distinct, and misses are drawn from as many other values."""
    rng = np.random.default_rng(0)
    population = POPULATIONS[kind](rng, 2 * count)
    picks = rng.integers(0, count, size) + count * (rng.random(size) >= HITS[hits])
    if isinstance(population, np.ndarray):
        return population[picks], population[:count]
    return population.take(picks), population[:count]


def frame_of(x: Any) -> Any:
    return pl.DataFrame(x if isinstance(x, np.ndarray) and x.ndim == 2 else pl.Series("x", x))


def database_peers(x: Any, keys: Any, form: str) -> dict[str, Call]:
    """Joins, which need not keep the order of `x`."""
    left, right = frame_of(x), frame_of(keys).with_row_index("position")
    on = left.columns
    connection = duckdb.connect()
    for name, frame in (("l", left), ("r", right)):
        connection.from_arrow(frame.to_arrow()).create(name)
    found = "position IS NOT NULL" if form == "isin" else "position"
    query = f"SELECT {found} FROM l LEFT JOIN r USING ({', '.join(on)})"
    return {
        "polars join": lambda: left.join(right, on, "left")["position"],
        "duckdb": lambda: connection.sql(query).to_arrow_table(),
    }


def column_peers(x: Any, keys: Any, form: str) -> dict[str, Call]:
    arrow = pa.array(x), pa.array(keys)
    series, known = (each.to_pandas() for each in arrow)
    if form == "index_in":
        peers: dict[str, Call] = {
            "pandas": lambda: pd.Index(known.array).get_indexer(series),
            "pyarrow": partial(pc.index_in, *arrow),
        }
        if isinstance(x, np.ndarray) and x.dtype.kind == "i" and x.itemsize >= 4:
            table = dict(zip(keys.tolist(), range(len(keys)), strict=True))
            peers["fastremap"] = partial(fastremap.remap, x, table, preserve_missing_labels=True)
        return peers
    peers = {
        "polars": partial(pl.Series(arrow[0]).is_in, pl.Series(arrow[1]).implode()),
        "pyarrow": partial(pc.is_in, *arrow),
    }
    if isinstance(x, np.ndarray):
        peers |= {"pandas": partial(series.isin, keys), "numpy": partial(np.isin, x, keys)}
    return peers


def packed(rows: Array) -> Array:
    """What those who look voxels up with NumPy write."""
    x, y, z = rows.T.astype(np.int64)
    words: Array = (x << 42) + (y << 21) + z
    return words


def case_for(x: Any, keys: Any, form: str, holder: str = "") -> Case:
    """`x` and the distinct `keys` are NumPy's numbers or Arrow's strings. 2-D keys are rows."""
    if form in SET_FORMS:
        return set_case(x, keys, form)
    has_rows = getattr(keys, "ndim", 1) == 2
    flat = (
        (packed(x), packed(keys)) if has_rows else (x.ravel() if hasattr(x, "ravel") else x, keys)
    )
    held = [HOLDERS[holder or "arrow"](each) for each in (x, keys)]
    ours = partial(getattr(tallymark, form), *held, axis=0 if has_rows else None)
    peers: dict[str, Call]
    if holder == "objects":
        series = pd.Series(held[0], dtype=object)
        peers = {
            "pandas": partial(series.isin, held[1])
            if form == "isin"
            else lambda: pd.Index(held[1], dtype=object).get_indexer(series)
        }
    elif has_rows:
        peers = database_peers(x, keys, form)
        peers["packed"] = lambda: pd.Index(packed(keys)).get_indexer(packed(x))
    else:
        peers = column_peers(flat[0], keys, form) | database_peers(flat[0], keys, form)

    def check() -> None:
        expected = pc.index_in(*map(pa.array, flat)).fill_null(-1).to_numpy()
        np.testing.assert_array_equal(ours().ravel(), expected >= 0 if form == "isin" else expected)

    return Case(ours, check, peers)


def sorted_distinct(x: Array) -> Array:
    x = np.sort(x, axis=None)
    distinct: Array = x[np.concatenate([[True], x[1:] != x[:-1]])[: len(x)]]
    return distinct


def set_case(a: Array, b: Array, form: str) -> Case:
    ours = partial(getattr(tallymark, form), a, b)
    peers: dict[str, Call] = {"numpy": partial(getattr(np, form), a, b)}
    if form == "union1d":
        peers["sort"] = lambda: sorted_distinct(np.concatenate([a, b], axis=None))
    else:
        series, others = pl.Series(a.ravel()), pl.Series(b.ravel()).implode()
        wanted = form == "intersect1d"
        peers["polars"] = lambda: series.filter(series.is_in(others) == wanted).unique().sort()
    return Case(ours, lambda: np.testing.assert_array_equal(ours(), peers["numpy"]()), peers)


def labelled_case(label: Label) -> Case:
    (kind, count, hits), form, size = label[0].split("/"), label[1], label[2]
    kind, _, holder = kind.partition("-")
    x, keys = make(kind, KEYS.get(count, size), hits, size)
    return case_for(x, keys, form, holder)


SUITE = Suite(
    "lookup",
    labels,
    lambda label, _: labelled_case(label),
    [
        Family("from 1 million: numbers and voxels", FORMS, rows=r"^(?!names|uuids)"),
        Family("from 1 million: strings", FORMS, rows=r"^(names|uuids)"),
        Family("from 1 million: set operations", SET_FORMS),
        Family("below 1 million", FORMS + SET_FORMS, SMALL),
    ],
)
