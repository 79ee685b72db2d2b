"""group_by, against Python's dictionaries."""

import datetime
import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import tallymark as tm

POOLS = {
    "text": ["", "b", "a longer string than fits inline", "a", None],
    "small": [7, -1, 2, None],
    "wide": [2**63 - 1, -(2**63), 5, None],
    "real": [0.5, -1e300, float("inf"), None],
    "flag": [True, False, None],
    "day": [datetime.date(2020, 1, 1), datetime.date(1900, 1, 1), None],
}


def table_of(seed, size):
    rng = random.Random(seed)
    names = rng.sample(list(POOLS), 1 + seed % len(POOLS))
    return pa.table({name: [POOLS[name][0], *rng.choices(POOLS[name], k=size)] for name in names})


def check(groups, rows, is_sorted=True):
    members = {}
    for position, row in enumerate(rows):
        members.setdefault(row, []).append(position)
    order = list(members)
    if is_sorted:
        order.sort(key=lambda row: [(value is None, value) for value in row])
    assert len(groups) == len(order)
    assert groups.index.tolist() == [members[row][0] for row in order]
    assert groups.counts.tolist() == [len(members[row]) for row in order]
    assert [order[i] for i in groups.ids.tolist()] == rows
    positions, offsets = groups.members()
    assert offsets.tolist() == [0, *np.cumsum(groups.counts.tolist())]
    assert positions.tolist() == [position for row in order for position in members[row]]


FRAMES = {
    "arrow": lambda table: [table],
    "arrow chunks": lambda table: [pa.concat_tables([table[:1], table[1:1], table[1:]])],
    "arrow columns": lambda table: table.columns,
    "arrow dictionaries": lambda table: [column.dictionary_encode() for column in table.columns],
    "polars": lambda table: [pl.from_arrow(table)],
    "pandas": lambda table: [table.to_pandas(types_mapper=pd.ArrowDtype)],
}


@pytest.mark.parametrize("form", FRAMES)
@pytest.mark.parametrize("is_sorted", [True, False])
def test_columns_of_mixed_types(form, is_sorted):
    for seed in range(12):
        table = table_of(seed, [2, 1500][seed // 6])
        groups = tm.group_by(*FRAMES[form](table), sorted=is_sorted)
        check(groups, [tuple(row.values()) for row in table.to_pylist()], is_sorted)


def test_nan_comes_before_a_missing_entry():
    groups = tm.group_by(pl.Series([None, np.nan, -0.0, 0.0, np.nan]))
    assert groups.ids.tolist() == [2, 1, 0, 0, 1]


def test_keys_keep_their_kind_and_type():
    zoned = pd.Series(pd.to_datetime(["2021", None, "2020", "2021"]).tz_localize("Asia/Tokyo"))
    category = pd.Categorical(["x", None, "y", "x"], ["y", "x"], ordered=True)
    nullable = pl.Series("n", [7, None, 2, 7], pl.Int8)
    views = pa.chunked_array([["a", None], ["b", "a"]], pa.string_view())
    keys = tm.group_by(zoned, category, nullable, views, ["p", "q", "r", "p"], (1, 2, 3, 1)).keys
    pd.testing.assert_series_equal(keys[0], zoned.iloc[[2, 0, 1]])
    assert keys[1].equals(category[[2, 0, 1]])
    assert keys[2].equals(nullable[[2, 0, 1]], check_dtypes=True, check_names=True)
    assert keys[3].equals(pa.chunked_array([["b", "a", None]], pa.string_view()))
    assert (keys[4].tolist(), keys[4].dtype) == (["r", "p", "q"], "U1")
    assert keys[5].tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    "dtype",
    [
        *(object, "str", "string[python]", "string[pyarrow]", pd.ArrowDtype(pa.string()), "S2"),
        *("category", "Int8", "int16", "float16", "int64[pyarrow]", "M8[s]", "M8[s, UTC]"),
    ],
)
def test_keys_from_a_series_are_what_its_take_gives(dtype):
    is_text = dtype is object or "str" in str(dtype) or dtype == "S2"
    x = pd.Series(list("30313") if is_text else [3, 0, 3, 1, 3], name=("a", 1)).astype(dtype)
    noted = x.copy()
    noted.attrs["unit"] = "m"
    labelled = x.set_axis(pd.MultiIndex.from_arrays([list("vwxyz"), range(5)]))
    strict = x.set_flags(allows_duplicate_labels=False)
    for series in (x, x[::-1], x[:2], x.reindex([0, 9, 1, 2]), noted, labelled, strict):
        groups = tm.group_by(series)
        pd.testing.assert_series_equal(groups.keys[0], series.take(groups.index))
        assert groups.keys[0].attrs == series.attrs


@pytest.mark.parametrize("kind", [pa.string(), pa.string_view()])
@pytest.mark.parametrize("values", [["b", "a", "b"], ["a", "b", None], ["a", "a", "b"]])
def test_keys_from_a_dictionary_keep_their_codes(kind, values):
    codes = pa.array([0, 2, None, 1, 0, 2, None], pa.int8())
    x = pa.DictionaryArray.from_arrays(codes, pa.array(values, kind))[1:]
    groups = tm.group_by(x)
    check(groups, [(value,) for value in x.to_pylist()])
    assert groups.keys[0].indices.equals(x.indices.take(groups.index))
    assert groups.keys[0].dictionary.equals(x.dictionary)


@pytest.mark.parametrize("is_sorted", [True, False])
@pytest.mark.parametrize("size", [300, 40_000])
def test_a_dictionary_that_ascends_but_for_one_entry(size, is_sorted):
    for place in (0, 255, 256, 511, 512, 1023, 1024, 1099):
        values = [f"{i:04}" for i in range(1100)]
        values[place] = values[max(place - 1, 0)]
        codes = np.r_[
            place, max(place - 1, 0), np.random.default_rng(place).integers(0, 1100, size)
        ]
        groups = tm.group_by(pa.DictionaryArray.from_arrays(codes, values), sorted=is_sorted)
        check(groups, [(values[code],) for code in codes.tolist()], is_sorted)


@pytest.mark.parametrize("kind", [pa.table, pl.DataFrame, pd.DataFrame, pa.RecordBatch.from_pydict])
def test_a_frame_comes_back_as_a_frame(kind):
    frame = kind({"a": ["y", "x", "y"], "b": [1.5, 2.5, 1.5]})
    (keys,) = tm.group_by(frame).keys
    assert type(keys) is type(frame)
    assert np.asarray(keys["a"]).tolist() == ["x", "y"]


def test_a_bare_arrow_stream_gives_numpy_keys():
    table = pa.table({"a": ["y", None, "y"], "b": [None, 2, None]})
    ((text, numbers),) = tm.group_by(table.to_reader()).keys
    assert (text.tolist(), numbers.tolist()) == (["y", None], [None, 2])


@pytest.mark.parametrize(
    "kind",
    [
        *(np.asarray, np.asfortranarray, torch.from_numpy, np.ndarray.tolist),
        *(lambda x: x.astype("U1"), lambda x: x[::-1, ::-1].astype(">i2")[::-1, ::-1]),
    ],
)
def test_a_matrix_stands_for_its_columns(kind):
    x = np.random.default_rng(0).integers(0, 4, (500, 3))
    alone = tm.group_by(kind(x))
    check(alone, list(map(tuple, x.tolist())))
    assert alone.keys[0].shape == (len(alone), 3)
    check(tm.group_by(kind(x), x[::-1, 0]), list(map(tuple, np.c_[x, x[::-1, 0]].tolist())))


def test_lists_of_one_size_with_nulls_stand_for_their_columns():
    rows = [(2, None), (1, 5), (2, None), (2, 0)]
    check(tm.group_by(pa.array(rows, pa.list_(pa.int16(), 2))), rows)


def test_a_structured_array_stands_for_its_fields():
    x = np.array([("b", 1), ("a", 2), ("b", 1)], "U1,i4")
    groups = tm.group_by(x, sorted=False)
    check(groups, x.tolist(), is_sorted=False)
    assert groups.keys[0].tolist() == [("b", 1), ("a", 2)]


def test_tensors_give_tensors_and_keep_their_gradient():
    x = torch.tensor([2.0, 1.0, 2.0], requires_grad=True)
    groups = tm.group_by(x, np.zeros(3))
    for member in (groups.ids, groups.index, groups.counts, *groups.members()):
        assert member.dtype == torch.int64
    groups.keys[0].sum().backward()
    assert x.grad.tolist() == [1, 1, 0]
    assert type(groups.keys[1]) is np.ndarray


def test_a_trace_never_keeps_groups_as_a_constant():
    def ids(x):
        return tm.group_by(x).ids + 0

    with pytest.raises(TypeError, match="group_by: torch cannot trace"):
        make_fx(ids)(torch.tensor([1, 2]))
    compiled = torch.compile(ids, backend="eager")
    assert [compiled(torch.tensor(x)).tolist() for x in ([1, 2], [2, 1])] == [[0, 1], [1, 0]]


def test_no_rows_make_no_groups():
    groups = tm.group_by([], pa.array([], pa.string()), np.empty((0, 2)))
    check(groups, [])
    assert [len(key) for key in groups.keys] == [0, 0, 0]


def test_changing_the_keys_or_a_member_leaves_the_groups():
    x = np.array([5, 3, 5])
    groups = tm.group_by(x)
    x[:] = 9
    groups.index[:] = groups.ids[:] = 99
    assert groups.counts.tolist() == [1, 2]
    assert groups.members().positions.tolist() == [1, 0, 2]
    assert groups.keys[0].tolist() == [9, 9]
    text = pd.Series(["b", "a", "b"], dtype="string[pyarrow]")
    groups = tm.group_by(text)
    text[0] = "c"
    assert groups.keys[0].tolist() == ["a", "c"]


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        ((), TypeError, "there is no key"),
        (([1, 2], [1]), ValueError, r"keys\[1\] has 1 rows, but keys\[0\] has 2"),
        ((3,), ValueError, r"keys\[0\] has the shape \(\)"),
        ((np.zeros((1, 1, 1)),), ValueError, r"keys\[0\] has the shape \(1, 1, 1\)"),
        ((pd.DataFrame(),), ValueError, r"keys\[0\] has no columns"),
        (([1j],), TypeError, r"keys\[0\] has the unsupported type complex128"),
        ((pd.DataFrame({"a": [{}]}),), TypeError, r"keys\[0\]\['a'\] .* holds dict"),
    ],
)
def test_bad_keys_name_their_cause(keys, error, message):
    with pytest.raises(error, match=f"group_by: {message}"):
        tm.group_by(*keys)


@pytest.mark.parametrize(
    "kind",
    [
        *("string", "large_string", "string_view", "binary", "large_binary", "binary_view"),
        *("int8", "uint64", "float32", "duration[s]", "date32", pa.timestamp("us", "Asia/Tokyo")),
        pa.dictionary(pa.int32(), pa.string(), ordered=True),
    ],
)
@pytest.mark.parametrize(("size", "is_sorted"), [(0, True), (9, True), (30_000, False)])
def test_keys_from_pyarrow_are_valid_arrays_of_its_type(kind, size, is_sorted):
    numbers = np.random.default_rng(size).integers(0, 100 if kind == "int8" else 50_000, size)
    x = pa.array(numbers, mask=numbers % 7 == 0)
    if "string" in str(kind) or "binary" in str(kind):
        x = pa.array([i and str(i) * (i % 5) for i in x.to_pylist()], pa.string())
    x = (x.cast("int32") if kind == "date32" else x).cast(kind)
    for column in (x[1:], pa.chunked_array([x[:4], x[4:]])):
        groups = tm.group_by(column, sorted=is_sorted)
        (keys,) = groups.keys
        keys.validate(full=True)
        assert (type(keys), keys.type) == (type(column), column.type)
        items = column.to_pylist()
        assert keys.to_pylist() == [items[i] for i in groups.index]
