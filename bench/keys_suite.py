"""The benchmark of group_by: strings in each form, other keys, and members."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import torch
from cpp_timers import CppTimers
from distributions import Array, real_words
from numpy.random import Generator
from report import SMALL, Family
from suite import Call, Case, Label, Suite

import tallymark


def uuids(rng: Generator, n: int) -> Any:
    digits = np.frombuffer(b"0123456789abcdef", np.uint8)[rng.integers(0, 16, (n, 36), np.uint8)]
    digits[:, [8, 13, 18, 23]] = ord("-")
    # pa.array would cut more than 16 MiB of NumPy's strings into chunks.
    return pa.Array.from_buffers(pa.binary(36), n, [None, pa.py_buffer(digits)]).cast(pa.string())


def drawn(rng: Generator, population: Any, n: int) -> Any:
    return pa.array(population).take(rng.integers(0, len(population), n))


def words(_: Generator, n: int) -> Any:
    """Up to 32 ASCII letters each, since in S and U every cell is as wide as the longest."""
    text = pa.array([word for word in real_words()[:n] if len(word) <= 32 and word.isascii()])
    return text.take(np.arange(n) % len(text))


def urls(rng: Generator, n: int) -> Any:
    prefix = "https://example.org/catalogue/2020/spring/products/details?item="
    return drawn(rng, [f"{prefix}{i}" for i in rng.integers(0, 10**9, 50_000)], n)


def short_codes(rng: Generator, n: int) -> Any:
    return drawn(rng, [f"id{i:03}" for i in range(100)], n)


def timestamps(rng: Generator, n: int) -> Any:
    return pa.array(rng.integers(0, 100_000, n).astype("M8[m]").astype("M8[us]"))


def nullable(rng: Generator, n: int) -> Any:
    return pa.array(rng.integers(0, 10_000, n), mask=rng.random(n) < 0.1)


def mixed(rng: Generator, n: int) -> Any:
    years = rng.integers(2000, 2020, n, np.int16)
    return pa.table({"x": short_codes(rng, n), "y": years, "z": rng.integers(0, 50, n) / 4})


Maker = Callable[[Generator, int], Any]

STRINGS: dict[str, Maker] = {
    "codes": short_codes,
    "words": words,
    "uuids": lambda rng, n: drawn(rng, uuids(rng, 200_000), n),
    "urls": urls,
    "distinct": uuids,
}
OTHERS: dict[str, Maker] = {
    "timestamps": timestamps,
    "nullable": nullable,
    "categorical": lambda rng, n: short_codes(rng, n).dictionary_encode(),
    "mixed": mixed,
}
MEMBERS = {"100": 100, "10k": 10_000, "1m": 1_000_000}


def as_cells(text: Any, kind: str) -> Array:
    width = pc.max(pc.utf8_length(text)).as_py()
    cells: Array = text.to_numpy(zero_copy_only=False).astype(f"{kind}{width}")
    return cells


HOLDERS: dict[str, Callable[[Any], Any]] = {
    "arrow": lambda text: text,
    "views": pl.Series,
    "S": partial(as_cells, kind="S"),
    "U": partial(as_cells, kind="U"),
    "T": lambda text: text.to_numpy(zero_copy_only=False).astype(np.dtypes.StringDType()),
    "objects": lambda text: text.to_numpy(zero_copy_only=False),
}


def labels(sizes: Sequence[int] | None, _: bool) -> Iterator[Label]:
    rows = [f"{holder}/{row}" for row in STRINGS for holder in HOLDERS]
    for size in sizes or [1000, 1_000_000, 10_000_000]:
        for row in rows + [f"other/{row}" for row in OTHERS]:
            yield from ((row, form, size) for form in ("counts", "codes"))
        yield from ((f"groups/{row}", "members", size) for row in MEMBERS)


@lru_cache(1)
def make(row: str, size: int) -> Any:
    return (STRINGS | OTHERS)[row](np.random.default_rng(0), size)


@lru_cache(1)
def held(holder: str, row: str, size: int) -> Any:
    return HOLDERS.get(holder, HOLDERS["arrow"])(make(row, size))


def ours(x: Any, form: str) -> tuple[Any, Array]:
    groups = tallymark.group_by(x, sorted=False)
    return groups.keys, groups.counts if form == "counts" else groups.ids


def peers_for(x: Any, form: str) -> dict[str, Call]:
    """Each has the column or table `x` in its own format, and gives the keys in any order."""
    table = x if isinstance(x, pa.Table) else pa.table({"x": x})
    names = table.column_names
    frame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    if form == "codes" and x is table:
        return {"pandas": lambda: frame.groupby(names, sort=False).ngroup()}
    if form == "codes":
        peers: dict[str, Call] = {"pandas": partial(frame["x"].factorize, use_na_sentinel=False)}
        if not pa.types.is_dictionary(x.type):
            peers["pyarrow"] = partial(pc.dictionary_encode, x, "encode")
        return peers
    connection = duckdb.connect()
    connection.from_arrow(table).create("t")
    query = f"SELECT {', '.join(names)}, count(*) FROM t GROUP BY ALL"
    polars = pl.DataFrame(table)
    peers = {
        "pyarrow": lambda: table.group_by(names).aggregate([([], "count_all")]),
        "duckdb": lambda: connection.sql(query).to_arrow_table(),
        "polars": lambda: polars.group_by(names).len(),
    }
    if x is not table:
        peers["value_counts"] = partial(pc.value_counts, x)
        peers["pandas"] = partial(frame["x"].value_counts, sort=False, dropna=False)
    return peers


def check(x: Any, arrow: Any, form: str) -> None:
    table = arrow if isinstance(arrow, pa.Table) else pa.table({"x": arrow})
    counts = table.group_by(table.column_names).aggregate([([], "count_all")])["count_all"]
    found = ours(x, form)[1]
    found = found if form == "counts" else np.bincount(found)
    np.testing.assert_array_equal(np.sort(found), np.sort(counts))


def members_case(groups: int, size: int) -> Case:
    found = tallymark.group_by(np.random.default_rng(0).integers(0, groups, size))
    peers: dict[str, Call] = {
        "torch": partial(torch.argsort, torch.from_numpy(found.ids), stable=True),
        "numpy": partial(np.argsort, found.ids, kind="stable"),
    }
    return Case(
        partial(found.members),
        lambda: np.testing.assert_array_equal(found.members().positions, peers["torch"]()),
        peers,
    )


def time_in_cpp(chosen: Case, text: Any, cpp: CppTimers) -> None:
    _, offsets, data = (buffer and ctypes.c_void_p(buffer.address) for buffer in text.buffers())
    timer = partial(cpp.timer, "time_string_counts", data, offsets, ctypes.c_int64(len(text)))
    chosen.cpp, chosen.cpp_peers = timer(True), {"unordered_map": timer(False)}


def case(label: Label, cpp: CppTimers) -> Case:
    (holder, row), form, size = label[0].split("/"), label[1], label[2]
    if form == "members":
        return members_case(MEMBERS[row], size)
    return case_for(make(row, size), held(holder, row, size), holder, form, cpp)


def case_for(arrow: Any, x: Any, holder: str, form: str, cpp: CppTimers) -> Case:
    if holder != "objects":
        peers = peers_for(arrow, form)
    elif form == "codes":
        peers = {"pandas": partial(pd.factorize, x)}
    else:
        peers = {"pandas": partial(pd.Series(x, dtype=object).value_counts, sort=False)}
    chosen = Case(partial(ours, x, form), partial(check, x, arrow, form), peers)
    if (holder, form) == ("arrow", "counts"):
        time_in_cpp(chosen, arrow, cpp)
    return chosen


FORMS = ["counts", "codes"]
SUITE = Suite(
    "keys",
    labels,
    case,
    [
        Family("from 1 million: strings", FORMS, rows=r"^(?!objects|other)"),
        Family("from 1 million: objects", FORMS, rows="^objects"),
        Family("from 1 million: other keys", FORMS, rows="^other"),
        Family("from 1 million: members", ["members"]),
        Family("below 1 million", [*FORMS, "members"], SMALL),
    ],
)
