"""isin, index_in and KeySet, against Python's own dictionaries."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from key_inputs import BLANKS, DAYS, NAN, NUMBERS, numbers, relaid, values_of, with_missing

import tallymark as tm

WORDS = ["", "a", "a\0b", "seven77", "eight888", "é", "éééé", "Ω", "😀", "naïve" * 4, "x" * 70]
UNITS = {"Y": None, "M": None, "3M": None, "W": 604800, "D": 86400, "5h": 18000, "s": 1}


def holds_nan(value):
    return NAN in value if isinstance(value, tuple) else value == NAN


def check(x, keys, sought, known, axis=None):
    """`sought` and `known` are their entries as flat lists."""
    for equal_nan in (False, True):
        firsts = {}
        for position, key in enumerate(known):
            firsts.setdefault(
                position + 0.5j if holds_nan(key) and not equal_nan else key, position
            )
        expected = [firsts.get(value, -1) for value in sought]
        found = [position >= 0 for position in expected]
        options = {"axis": axis, "equal_nan": equal_nan}
        assert tm.index_in(x, keys, **options).ravel().tolist() == expected
        assert tm.isin(x, keys, **options).ravel().tolist() == found
        assert (~tm.isin(x, keys, invert=True, **options)).ravel().tolist() == found
        made = tm.KeySet(keys, **options)
        for each in (made, pickle.loads(pickle.dumps(made))):
            assert len(each) == len(firsts)
            assert each.index(x).ravel().tolist() == expected
            assert each.contains(x).ravel().tolist() == found


def slices_of(values, shape, axis):
    cells = np.fromiter(values, object, len(values)).reshape(shape)
    return [tuple(np.ravel(each)) for each in np.moveaxis(cells[..., None], axis % len(shape), 0)]


def sizes(rng):
    return [(70, 3), (600, 13), (700, 40), (40, 1300), (1100, 900)][rng.integers(5)]


@pytest.mark.parametrize("x_type", NUMBERS)
def test_numbers_compare_by_their_true_values(x_type, rng):
    for key_type in NUMBERS:
        size, count = sizes(rng)
        x = relaid(rng, numbers(rng, x_type, (size // 10, 10)))
        keys = relaid(rng, numbers(rng, key_type, count, wide=rng.random() < 0.7))
        check(x, keys, values_of(x), values_of(keys))


def test_the_answers_that_float64_would_change():
    assert not tm.isin(np.uint64(2**60 + 1), np.int64([2**60]))
    assert not tm.isin(0.5, [0, 1])
    assert tm.index_in(np.float32([0.1, 0.5]), [0.5, 0.1]).tolist() == [-1, 0]
    assert tm.isin(np.uint8([2, 0]).view(bool), [1]).tolist() == [True, False]


def test_subnormals_compare_exactly_when_the_caller_flushes_them():
    x, keys = np.float32([2.0**-149, 0]), np.float64([2.0**-148, 2.0**-149, 5e-324])
    torch.set_flush_denormal(True)
    try:
        found = tm.index_in(x, keys), tm.KeySet(keys).index(x)
    finally:
        torch.set_flush_denormal(False)
    assert [each.tolist() for each in found] == [[1, -1]] * 2


def times(rng, kind, unit, size):
    """An array, and its values in seconds."""
    seconds = np.array([0, 86400, 31 * 86400, 365 * 86400, -365 * 86400, 7 * 86400, 18000, 1, -1])
    if kind == "M":
        x = seconds.astype("M8[s]").astype(f"M8[{unit}]")
        exact = x.astype("M8[s]").astype(np.int64).tolist()
    else:
        x = (seconds // UNITS[unit]).astype(f"m8[{unit}]")
        exact = (x.astype(np.int64) * UNITS[unit]).tolist()
    picks = rng.integers(0, len(x) + 1, size)
    return np.append(x, np.array("NaT", x.dtype))[picks], [[*exact, NAN][i] for i in picks]


@pytest.mark.parametrize("kind", "Mm")
def test_times_compare_across_units(kind, rng):
    units = [unit for unit, length in UNITS.items() if kind == "M" or length]
    for x_unit in units:
        for key_unit in units:
            (x, sought), (keys, known) = times(rng, kind, x_unit, 40), times(rng, kind, key_unit, 9)
            check(x, keys, sought, known)


def test_no_time_wraps_around():
    far = np.array(["2600-01-01", "1970-01-02"], "M8[D]")
    wrapped = (far.view(np.int64) * (86400 * 10**9)).view("M8[ns]")
    assert tm.isin(wrapped, far).tolist() == [False, True]
    assert tm.index_in(np.array([0, 1], "M8[as]"), np.array([2**62, 0], "M8[Y]")).tolist() == [
        1,
        -1,
    ]
    assert tm.isin(np.array([-(10**9)], "M8[Y]"), np.array([-(10**9)], "M8[Y]").astype("M8[D]"))
    assert tm.isin(np.array([24], "m8[M]"), np.array([2], "m8[Y]"))
    zoned = pd.Series(pd.to_datetime(["2020-01-01 01:00"]).tz_localize("Etc/GMT-1"))
    assert tm.index_in(pd.Series([pd.NaT, zoned[0]]), pa.array([0, None], pa.date32()))[0] == 1
    assert tm.isin(zoned, pa.array(np.array(["2020-01-01"], "M8[D]")))


TEXT_FORMS = {
    "list": list,
    "objects": lambda items: np.array(items, object),
    "StringDType": lambda items: np.array(items, np.dtypes.StringDType(na_object=None)),
    "chunks": lambda items: pa.chunked_array([items[:2], items[2:]], pa.large_string()),
    "views": lambda items: pl.Series(items, dtype=pl.String),
    "dictionary": lambda items: pa.array(items, pa.string()).dictionary_encode(),
    "categorical": lambda items: pd.Series(items, dtype="category"),
    "U": lambda items: np.array(items, str),
}
BYTES_FORMS = {
    "objects": TEXT_FORMS["objects"],
    "binary": lambda items: pa.array(items, pa.binary()),
    "S": lambda items: np.array(items, bytes),
}


def strings(rng, size, form, encodes=False):
    pool = WORDS[:5] if rng.random() < 0.4 else WORDS
    items = [pool[i] + "z" * j for i, j in rng.integers(0, (len(pool), 3), (size, 2))]
    items = [item.encode() for item in items] if encodes else items
    if form not in ("S", "U"):
        items[1:] = [None if rng.random() < 0.05 else item for item in items[1:]]
    return (BYTES_FORMS if encodes else TEXT_FORMS)[form](items), items


@pytest.mark.parametrize("forms", [TEXT_FORMS, BYTES_FORMS], ids=["text", "bytes"])
def test_strings_compare_in_any_two_forms(forms, rng):
    for x_form in forms:
        for key_form in forms:
            size, count = sizes(rng)
            x, sought = strings(rng, size, x_form, forms is BYTES_FORMS)
            keys, known = strings(rng, count, key_form, forms is BYTES_FORMS)
            check(x, keys, sought, known)


@pytest.mark.parametrize("dtype", ["S1", "S7", "S8", "S90", "U1", "U2", "U9", "U64", "V3"])
def test_a_few_keys_against_cells(dtype, rng):
    pool = ["", "a", "a\0", "a\0b", "abc", "é", "😀", *(f"abcd{i}efghijklmnopq" for i in range(3))]
    pool = pool if dtype[0] == "U" else [each.encode() for each in pool]
    for _ in range(20):
        x = relaid(rng, np.array(pool, dtype)[rng.integers(0, len(pool), 600)])
        known = [[*pool, None][i] for i in rng.integers(0, len(pool) + 1, rng.integers(1, 9))]
        for form in (np.array(known, object), pa.array(known)):
            check(x, form, x.tolist(), known)


def test_odd_strings():
    odd = ["\ud800", "\ud83d\ude00", "😀", "a\0", "a", "\xc3\xa9", "é"]
    check(odd[::-1], odd, odd[::-1], odd)
    same = np.array(["a", np.nan], np.dtypes.StringDType(na_object=np.nan))
    check(same, same, ["a", NAN], ["a", NAN])
    assert tm.index_in("b", ["a", "b"]) == 1


def test_a_missing_entry_equals_only_others(rng):
    for _ in range(100):
        (x, sought), (keys, known) = (with_missing(rng, size) for size in sizes(rng))
        check(x, keys, sought, known)


@pytest.mark.parametrize("blank", BLANKS.values(), ids=BLANKS)
@pytest.mark.parametrize("other", [[5, None], ["a", None], [b"a", None]], ids=repr)
def test_what_has_no_value_compares_with_anything(blank, other):
    check(blank, pa.array(other), [None] * len(blank), other)
    check(pa.array(other), blank, other, [None] * len(blank))


@pytest.mark.parametrize("blank", BLANKS.values(), ids=BLANKS)
def test_no_record_is_missing(blank):
    records = np.zeros(1, [("a", "O")])
    records["a"] = None
    check(records, blank, [(None,)], [None] * len(blank))
    check(blank, records, [None] * len(blank), [(None,)])


def test_one_value_among_missing_ones_gives_them_a_type():
    cells = np.full((3, 4), np.nan)
    assert tm.isin(pd.DataFrame(cells)[::2], ["a", None]).all()
    cells[2, 3] = 1
    for x in (pd.DataFrame(cells)[::2], pd.Series(cells[2].astype(">f4"))):
        with pytest.raises(TypeError, match=r"isin: x.*float"):
            tm.isin(x, ["a", None])


@pytest.mark.parametrize("axis", [0, 1, -2])
def test_an_empty_list_has_no_slices(axis):
    rows = [(1, 2), (2, 1)]
    check(rows, [], rows, [], axis)
    check([], rows, [], rows, axis)


def test_nested_records_match_by_their_paths_and_shapes():
    dtypes = [
        [("a", "i4", 2), ("b", "i4")],
        [("a", "i4"), ("b", "i4", 2)],
        [("a", "i4", (1, 2)), ("b", "i4")],
        [("a", [("p", "i4"), ("q", "i4")]), ("b", "i4")],
        [("a", [("q", "i4"), ("p", "i4")]), ("b", "i4")],
        [("a", [("p", "i4")], 2), ("b", "i4")],
        [("a", [("p", "i4", 2)]), ("b", "i4")],
    ]
    arrays = [np.int32([1, 2, 3]).view(each) for each in dtypes]
    for keys in arrays:
        loaded = pickle.loads(pickle.dumps(tm.KeySet(keys)))
        for x in arrays:
            if x is keys:
                check(x, keys, [0], [0])
                continue
            with pytest.raises(TypeError, match="x has the fields"):
                loaded.contains(x)
            for function in (tm.isin, tm.intersect1d, tm.union1d, tm.setdiff1d):
                with pytest.raises(TypeError, match=f"{function.__name__}: .*has the fields"):
                    function(x, keys)


def test_slices(rng):
    for trial in range(60):
        rest = [(1,), (3,), (2, 2), (70,), (0,), (3, 200)][trial % 6]
        axis = int(rng.integers(-1, len(rest)))
        pool = numbers(rng, "b" if trial % 4 else "d", (30, *rest), wide=trial % 5 == 0)
        pool[15:] = pool[:15]
        pool.reshape(30, -1 if pool.size else 0)[20:, -1:] = 1
        sides = []
        for size in sizes(rng) if pool.size < 1000 else (20, 9):
            rows = pool[rng.integers(0, 30, size)].astype(
                rng.choice(list("hld" if trial % 4 else "d"))
            )
            x = relaid(rng, np.moveaxis(rows, 0, axis))
            sides += [x, slices_of(values_of(x), x.shape, axis)]
        check(sides[0], sides[2], sides[1], sides[3], axis)


@pytest.mark.parametrize("axis", [0, 1])
def test_slices_of_strings_and_of_frames_with_missing_entries(axis, rng):
    def frame(cells):
        return pa.table({str(i): pa.array(each, pa.int8()) for i, each in enumerate(cells.T)})

    for pool, form in [(["a", "aa", "", "é" * 9, None], np.array), ([0, 1, None], frame)]:
        sides = []
        for size in (600 if axis == 0 else 40, 30):
            cells = np.moveaxis(rng.choice(np.array(pool, object), (size, 3)), 0, axis)
            sides += [form(cells), slices_of(cells.ravel().tolist(), cells.shape, axis)]
        check(sides[0], sides[2], sides[1], sides[3], axis)


@pytest.mark.parametrize(
    ("x_types", "key_types"),
    [
        ("i1,u2", "i8,f4"),
        ("f4,i1,f8", "f8,i2,f8"),
        ("f8,U2,i2", "f4,O,i8"),
        ("S2,M8[D]", "S3,M8[s]"),
        ("f4,(2,)i4",) * 2,
    ],
)
def test_records(x_types, key_types, rng):
    def records(types, size):
        x = np.zeros(size, types)
        columns = []
        for name in x.dtype.names:
            picks = rng.integers(0, 4, x[name].shape)
            kind = x[name].dtype.kind
            x[name] = picks.astype({"O": "U1", "U": "U1", "S": "S1", "M": "M8[D]"}.get(kind, "i1"))
            if kind == "f":
                picks = np.where(picks == 3, np.nan, picks)
                x[name] = picks
            columns += [values_of(column) for column in picks.reshape(size, -1).T]
        return x, list(zip(*columns, strict=True))

    for size, count in [(700, 20), (20, 700)]:
        (x, sought), (keys, known) = records(x_types, size), records(key_types, count)
        check(x.reshape(2, -1), keys.reshape(2, -1), sought, known)
        pairs = [list(zip(each[::2], each[1::2], strict=True)) for each in (sought, known)]
        pairs = [[first + second for first, second in each] for each in pairs]
        check(x.reshape(-1, 2).T, keys.reshape(-1, 2).T, *pairs, axis=1)


@pytest.mark.parametrize("spread", [1, 50, 2**40])
@pytest.mark.parametrize(("size", "distinct"), [(300_000, 40_000), (9000, 300_000), (200_000, 99)])
def test_large_inputs(size, distinct, spread):
    rng = np.random.default_rng(0)
    keys = rng.integers(0, distinct, 100_000) * spread - 7
    x = rng.integers(0, 2 * distinct, size) * spread - 7
    values, firsts = np.unique(keys, return_index=True)
    places = np.searchsorted(values, x).clip(max=len(values) - 1)
    expected = np.where(values[places] == x, firsts[places], -1)
    made = tm.KeySet(keys)
    assert len(made) == len(values)
    for found in (tm.isin(x, keys), made.contains(x)):
        np.testing.assert_array_equal(found, expected >= 0)
    for convert in (np.asarray, lambda a: a.astype("S"), lambda a: np.stack([a, -a], 1)):
        np.testing.assert_array_equal(tm.index_in(convert(x), convert(keys), axis=0), expected)


def test_results_have_the_shape_and_kind_of_x():
    x = np.arange(6).reshape(2, 3).T
    assert tm.isin(x, [4]).tolist() == [[False, False], [False, True], [False, False]]
    assert (tm.isin(3, 3).shape, tm.index_in(np.empty((0, 2)), [1]).shape) == ((), (0, 2))
    assert tm.index_in(x, [], axis=0).tolist() == [-1] * 3
    learned = torch.tensor([1.0, 2.0], requires_grad=True)
    torch.testing.assert_close(tm.index_in(learned, [2]), torch.tensor([-1, 0]))
    torch.testing.assert_close(tm.isin([2], learned), torch.tensor([True]))
    torch.testing.assert_close(tm.KeySet([2]).contains(learned), torch.tensor([False, True]))
    torch.testing.assert_close(tm.union1d([3], torch.tensor([1])), torch.tensor([1, 3]))
    with pytest.raises(ValueError, match="detach"):
        tm.union1d(learned, [1])


@pytest.mark.parametrize(
    ("x", "keys", "message"),
    [
        (["1"], [1], "x has the type str, and keys has int64"),
        (np.array(["a"]), [b"a"], "x has the type str, and keys has bytes"),
        (DAYS, [1], r"datetime64\[D\], and keys has int64"),
        (DAYS, DAYS - DAYS, r"keys has timedelta64\[D\]"),
        (np.array([1], "m8[M]"), DAYS - DAYS, r"timedelta64\[M\]"),
        (np.zeros(1, "i4,i4"), [0], "x has the fields .*, but keys has no fields"),
        (np.zeros(1, "i4,i4"), np.zeros(1, [("f1", "i4"), ("f0", "i4")]), "the fields"),
        ([1j], [1], "x has the unsupported type complex128"),
        ([1], {1}, "keys is a set"),
        (["a", 1], ["a"], "holds int"),
        (["a"], np.array(["a"] * 50_000 + [1], object), "holds int"),
    ],
)
def test_what_cannot_be_compared_is_refused(x, keys, message):
    for call in (tm.isin, tm.index_in, lambda x, keys: tm.KeySet(keys).index(x)):
        with pytest.raises(TypeError, match=message):
            call(x, keys)
    for function in (tm.intersect1d, tm.union1d, tm.setdiff1d):
        with pytest.raises(TypeError, match=function.__name__):
            function(x, keys)


def test_slices_must_match():
    with pytest.raises(ValueError, match=r"isin: the slices of x have the shape \(3,\), but"):
        tm.isin(np.zeros((2, 3)), np.zeros((2, 4)), axis=0)
    with pytest.raises(np.exceptions.AxisError, match="axis 1 is out of bounds for keys"):
        tm.index_in(np.zeros((2, 3)), np.zeros(2), axis=1)


def test_a_key_set_owns_its_keys_and_serves_many_threads():
    for keys in (np.arange(5000) * 3**20, np.arange(5000).astype("U12")):
        x, made = keys[::-1].copy(), tm.KeySet(keys)
        keys[:] = keys[0]
        with ThreadPoolExecutor(4) as pool:
            for found in pool.map(made.index, [x] * 8):
                np.testing.assert_array_equal(found, np.arange(5000)[::-1])
        assert len(copy.deepcopy(made)) == 5000
    assert repr(made) == "<KeySet of 5000 distinct keys>"


# Of the records (7, "a"), (NaN, "a") and (7, "b"), with equal_nan=False. Never make it anew.
STORED = (
    b"\x80\x04\x95K\x01\x00\x00\x00\x00\x00\x00\x8c\ttallymark\x94\x8c\x06KeySet\x94\x93\x94)\x81"
    b"\x94}\x94(\x8c\x06fields\x94]\x94(\x8c\x16numpy._core.multiarray\x94\x8c\x0c_reconstruct"
    b"\x94\x93\x94\x8c\x05numpy\x94\x8c\x07ndarray\x94\x93\x94K\x00\x85\x94C\x01b\x94\x87\x94R"
    b"\x94(K\x01K\x03\x85\x94h\n\x8c\x05dtype\x94\x93\x94\x8c\x02f8\x94\x89\x88\x87\x94R\x94(K"
    b"\x03\x8c\x01<\x94NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00t\x94b\x89C\x18\x00\x00\x00\x00"
    b"\x00\x00\x1c@\x00\x00\x00\x00\x00\x00\xf8\x7f\x00\x00\x00\x00\x00\x00\x1c@\x94t\x94bN\x86"
    b"\x94h\th\x0cK\x00\x85\x94h\x0e\x87\x94R\x94(K\x01K\x03\x85\x94h\x13\x8c\x02O8\x94\x89\x88"
    b"\x87\x94R\x94(K\x03\x8c\x01|\x94NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK?t\x94b\x89]\x94(\x8c"
    b"\x01a\x94h&\x8c\x01b\x94et\x94bN\x86\x94e\x8c\x05names\x94\x8c\x02id\x94\x8c\x04name\x94"
    b"\x86\x94\x8c\x04axis\x94N\x8c\tequal_nan\x94\x89ub."
)


def test_a_pickle_of_the_first_format_loads():
    made = pickle.loads(STORED)
    x = np.array([(7, "b"), (7, "a"), (np.nan, "a")], [("id", "f4"), ("name", "U1")])
    assert (len(made), made.index(x).tolist()) == (3, [2, 0, -1])
