"""unique of strings, bytes and records, against Python's dictionaries."""

import ctypes
import itertools
import random
import threading
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tallymark as tm

STRING = np.dtypes.StringDType


def words(seed, size, letters="ab\0é€😀"):
    """Near ties at every length up to and past each inline limit."""
    rng = random.Random(seed)
    letters = letters[: rng.choice([2, 3, 4, 5, 6])]
    stem = "".join(rng.choices(letters, k=120))
    pool = [
        stem[:length] + "".join(rng.choices(letters, k=rng.randrange(3)))
        for length in [*range(rng.choice([5, 35])), rng.choice([0, 100])] * 4
    ]
    return rng.choices(pool, k=size)


def in_chunks(items, type):
    """Sliced, with an empty one between."""
    half = len(items) // 2
    first = pa.array([items[0], *items[:half]], type)[1:]
    return pa.chunked_array([first, pa.array([], type), pa.array(items[half:], type)])


def encoded_apart(items):
    return pa.chunked_array([c.dictionary_encode() for c in in_chunks(items, pa.string()).chunks])


WITH_MISSING = {
    "list": list,
    "objects": lambda items: np.array(items, object),
    "strided objects": lambda items: np.array(items[::-1], object)[::-1],
    "StringDType": lambda items: np.array(items, STRING(na_object=None)),
    "arrow": pa.array,
    "arrow chunks": lambda items: in_chunks(items, pa.string()),
    "arrow large": lambda items: in_chunks(items, pa.large_string()),
    "arrow views": lambda items: in_chunks(items, pa.string_view()),
    "arrow dictionaries": encoded_apart,
    "arrow null in dictionary": lambda items: pa.array(items).dictionary_encode("encode"),
    "arrow runs": lambda items: pc.run_end_encode(pa.array(items)),
    "polars": pl.Series,
    "polars categorical": lambda items: pl.Series(items, dtype=pl.Categorical),
    "pandas": lambda items: pd.Series(items, dtype="str"),
    "pandas python": lambda items: pd.Series(items, dtype="string[python]"),
    "pandas objects": lambda items: pd.Series(items, dtype=object),
    "pandas categorical": lambda items: pd.Series(pd.Categorical.from_codes(*coded(items))),
}


def coded(items):
    """pandas' own hashing stops at a NUL."""
    categories = list(dict.fromkeys(item for item in items if item is not None))
    codes = [-1 if item is None else categories.index(item) for item in items]
    return codes, pd.Index(categories, dtype="str")


def check(x, items):
    counts = Counter(items)
    for is_sorted in (True, False):
        expected = list(counts)
        if is_sorted:
            expected.sort(key=lambda item: (item is None, item))
        values, index, inverse, found = tm.unique(x, True, True, True, sorted=is_sorted)
        assert values.tolist() == expected
        assert index.tolist() == [items.index(item) for item in expected]
        assert [expected[i] for i in inverse.ravel()] == items
        assert found.tolist() == [counts[item] for item in expected]
    runs = [(item, len(list(run))) for item, run in itertools.groupby(items)]
    values, lengths = tm.unique_consecutive(x, return_counts=True)
    assert list(zip(values.tolist(), lengths.tolist(), strict=True)) == runs


@pytest.mark.parametrize("form", WITH_MISSING)
def test_every_form_of_text(form):
    for seed in range(6):
        items = words(seed, [3, 1200][seed % 2])
        if seed >= 3:
            items[2::7] = [None] * len(items[2::7])
        check(WITH_MISSING[form](items), items)


@pytest.mark.parametrize("type", [pa.binary(), pa.large_binary(), pa.binary_view(), None])
def test_bytes(type):
    items = [word.encode() for word in words(7, 900)] + [b"\xff\xfe", None]
    check(in_chunks(items, type) if type else items, items)
    fixed = [item and item[:5].ljust(5, b"\0") for item in items if item != b""]
    check(in_chunks(fixed, pa.binary(5)), fixed)


@pytest.mark.parametrize("seed", range(8))
def test_fixed_width_arrays_in_any_layout(seed):
    text = np.array(words(seed, 1200))
    for x in (text, np.strings.encode(text), text.astype(STRING())):
        layouts = [
            x,
            x[::-3],
            x.reshape(30, 40).T,
            np.broadcast_to(x[:5], (3, 5)),
            x[:1].reshape(()),
        ]
        if x.dtype.kind == "U":
            layouts.append(x.astype(x.dtype.newbyteorder()))
            layouts.append(np.frombuffer(b"?" + x.tobytes(), x.dtype, offset=1))
        for laid_out in layouts:
            check(laid_out, laid_out.ravel().tolist())
            values, inverse = tm.unique_inverse(laid_out)
            assert (values.dtype, inverse.shape) == (x.dtype, laid_out.shape)


@pytest.mark.parametrize(
    ("x", "dtype"),
    [
        (["b", "abc"], "U3"),
        ([b"b", b"abc"], "S3"),
        ([["b"], ["abc"]], "U3"),
        (["a", "a\0"], "O"),
        (["a", None], "O"),
        (np.array([], "U4"), "U4"),
        (np.array([], object), "O"),
        (np.array([b"a\0", b"\0a"], "V2"), "V2"),
        (pl.Series(["b", "abc"]), "U3"),
        (pl.Series(["a\0"]), "O"),
        (pl.Series([], dtype=pl.String), "U1"),
        (pa.array(["b"]), "O"),
        (pa.chunked_array([], pa.string()), "O"),
        (pd.DataFrame({"a": ["x", None], "b": ["y", "x"]}), "O"),
    ],
)
def test_values_have_the_type_that_numpy_would_give_unless_that_loses_text(x, dtype):
    assert tm.unique(x).dtype == dtype


def test_texts_with_equal_bytes_in_other_units_differ():
    items = ["\x01\x01", "ā", "\0\x01\x01\0", "\U00010100", "Ā\x01", "\ud800", "\uffff"]
    check(np.array(items, object), items)


def test_missing_objects_are_one_value():
    x = np.array(["a", float("nan"), None, pd.NA, pd.NaT], object)
    assert tm.unique_counts(x).counts.tolist() == [1, 4]


@pytest.mark.parametrize("marker", [float("nan"), pd.NA, pd.NaT, None])
def test_a_list_gives_back_none_for_any_marker(marker):
    assert tm.unique(["b", marker, None, "a"]).tolist() == ["a", "b", None]
    assert tm.unique([[marker, b"a"], [marker, b"a"]], axis=0).tolist() == [[None, b"a"]]
    assert tm.group_by([marker, "a"], sorted=False).keys[0].tolist() == [None, "a"]


@pytest.mark.parametrize("dtype", [STRING(), STRING(na_object=None), STRING(na_object="")])
def test_keys_of_a_string_dtype_outlive_their_array(dtype):
    items = [str(i % 70) * (i % 70 * 3) for i in range(200)] + [getattr(dtype, "na_object", "")]
    x = np.array(items, dtype)[::-1]
    (keys,) = tm.group_by(x, sorted=False).keys
    x[:] = "changed"
    assert keys.dtype == dtype
    assert keys.tolist() == list(dict.fromkeys(items[::-1]))


def test_a_string_dtype_nan_behaves_as_nan():
    x = np.array([np.nan, "a", np.nan], STRING(na_object=np.nan))
    assert tm.unique(x, return_counts=True)[1].tolist() == [1, 2]
    assert tm.unique_all(x).indices.tolist() == [1, 0, 2]
    assert tm.unique(np.array(["z", "NA"], STRING(na_object="NA"))).tolist() == ["NA", "z"]


def test_ordered_categories_keep_their_order():
    order = ["low", "mid", "high"]
    items = ["high", None, "low", "high"]
    for x in (pd.Categorical(items, order, ordered=True), pl.Series(items, dtype=pl.Enum(order))):
        assert tm.unique(x).tolist() == ["low", "high", None]


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_slices_of_strings(axis):
    x = np.random.default_rng(0).choice(["b", "a", "a long string"], (40, 3)).T
    expected = np.unique(x, True, True, True, axis)
    for found, wanted in zip(tm.unique(x, True, True, True, axis), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_records_are_ordered_field_by_field():
    rng = np.random.default_rng(1)
    fields = [("a", ">i2"), ("in", [("b", "U9"), ("t", "M8[s]")]), ("c", "f4", (2,)), ("d", "?")]
    x = np.zeros((50, 40), fields)
    x["a"], x["d"] = rng.integers(-1, 2, (2, *x.shape))
    x["in"]["b"] = rng.choice(["", "abcdefghi", "abcdefgh"], x.shape)
    x["in"]["t"] = rng.integers(0, 2, x.shape)
    x["c"] = rng.integers(0, 2, (*x.shape, 2))
    for found, expected in zip(tm.unique_all(x.T), np.unique(x.T, True, True, True), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_records_with_nans_follow_equal_nan():
    x = np.array([(np.nan, 1), (0.0, 2), (np.nan, 1), (-0.0, 2), (np.nan, 0)], "f8,i1")
    assert tm.unique(x, return_index=True)[1].tolist() == [1, 4, 0]
    assert tm.unique_all(x).indices.tolist() == [1, 4, 0, 2]


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([1, "1"], "holds int"),
        (["a", b"a"], "both str and bytes"),
        (np.array([1.5], object), "float"),
    ],
)
def test_other_objects_are_refused(x, cause):
    with pytest.raises(TypeError, match=f"unique: x .*object.*{cause}"):
        tm.unique(x)


@pytest.mark.parametrize("x", [["a"], np.array(["a"]), pa.array(["a"]), np.zeros(1, "i4,i4")])
@pytest.mark.parametrize("function", [tm.max, tm.sign, tm.bincount, tm.unique_padded])
def test_other_operators_refuse_keys(function, x):
    with pytest.raises(TypeError, match=f"{function.__name__}: x has the unsupported type"):
        function(x)


def spoiled(array, buffer, place, value):
    """pyarrow checks what it is given, so the fault is written afterwards."""
    ctypes.c_int32.from_address(array.buffers()[buffer].address + 4 * place).value = value
    return array


LONG = ["a string beyond the inline limit"] * 2000


@pytest.mark.parametrize(
    "make",
    [
        lambda: spoiled(pa.array(LONG), 1, 700, 2**30),
        lambda: spoiled(pa.array(LONG), 1, 512, -5),
        lambda: spoiled(pa.array(LONG), 1, 700, 0),
        lambda: spoiled(pa.array(LONG), 1, 2000, 2**30),
        lambda: spoiled(pa.array(LONG), 1, 700, 2**30)[:700],
        lambda: spoiled(pa.array(LONG, pa.string_view()), 1, 4 * 700, -1),
        lambda: spoiled(pa.array(LONG, pa.string_view()), 1, 4 * 700 + 2, 99),
        lambda: spoiled(pa.array(LONG, pa.string_view()), 1, 4 * 700 + 3, 2**30),
        lambda: spoiled(pa.array(LONG).dictionary_encode(), 1, 700, 1),
        lambda: spoiled(pa.array(LONG).dictionary_encode(), 1, 700, -1),
    ],
)
def test_a_malformed_arrow_array_is_an_error(make):
    with pytest.raises(ValueError, match=r"unique: x (is a malformed Arrow|has a code outside)"):
        tm.unique(make())


@pytest.mark.parametrize("dtype", [object, STRING(), "U30"])
def test_another_thread_may_replace_the_strings(dtype):
    x = np.array([f"string number {i % 999}" for i in range(60_000)], dtype)
    done = threading.Event()

    def write():
        for turn in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            x[turn % 50 :: 50] = str(turn) * 5

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for _ in range(10):
            assert tm.unique_counts(x).counts.sum() == len(x)
    finally:
        done.set()
        writer.join()


def test_more_than_2_gib_of_text():
    """Untouched zeros cost no memory."""
    length, count = 2**20, 2100
    text = np.zeros(length * count, np.uint8)
    text[[-1, -length - 1]] = 1
    offsets = np.arange(count + 1) * length
    x = pa.Array.from_buffers(
        pa.large_binary(), count, [None, pa.py_buffer(offsets), pa.py_buffer(text)]
    )
    values, counts = tm.unique_counts(x)
    assert counts.tolist() == [count - 2, 2]
    assert values[1] == bytes(length - 1) + b"\1"
