"""The set operations, against Python's own sets."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from key_inputs import BLANKS, DAYS, MISSING, NAN, NUMBERS, numbers, relaid, values_of, with_missing

import tallymark as tm


@pytest.mark.parametrize("a_type", NUMBERS)
def test_set_operations_on_numbers(a_type, rng):
    for b_type in NUMBERS:
        wide = rng.random() < 0.5
        a, b = (relaid(rng, numbers(rng, t, rng.integers(1, 30), wide)) for t in (a_type, b_type))
        first, second = set(values_of(a)), set(values_of(b))
        whole = [each for each in first | second if type(each) is int]
        if {a.dtype.kind, b.dtype.kind} <= set("biu"):
            fits = not whole or min(whole) >= 0 or max(whole) < 2**63
        else:
            fits = all(float(each) == each for each in whole)
        for function, expected in [
            (tm.intersect1d, first & (second - {NAN})),
            (tm.union1d, first | second),
            (tm.setdiff1d, first - (second - {NAN})),
        ]:
            if not fits:
                with pytest.raises(TypeError, match="no one type holds"):
                    function(a, b)
                continue
            result = function(a, b)
            assert values_of(result) == sorted(expected - {NAN}) + [NAN] * (NAN in expected)
            if "V" not in (a.dtype.kind, b.dtype.kind) and "L" not in (a_type, b_type):
                assert result.dtype == getattr(np, function.__name__)(a, b).dtype.newbyteorder("=")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (["pear", "fig", "fig"], np.array(["fig", "é", "banana"])),
        (np.array([b"b", b"a"]), np.array([b"abc", b"b"])),
        (np.array(["b", "a"], "T"), np.array(["b", "c"], "T")),
        (np.array([(2, "a"), (1, "b")], "i1,U1"), np.array([(1, "b"), (0, "cc")], "i4,U2")),
        (np.array(["2020-01", "NaT"], "M8[M]"), np.array(["2020-01-01", "2019-05-05"], "M8[D]")),
        (np.array([3, 2], "m8[4h]"), np.array([2, 1], "m8[6h]")),
        (pa.array([1.5, np.nan]), pl.Series([2.0, 1.5, np.nan])),
    ],
)
@pytest.mark.parametrize("name", ["intersect1d", "union1d", "setdiff1d"])
def test_set_operations_on_other_keys_are_numpys(name, a, b):
    np.testing.assert_array_equal(getattr(tm, name)(a, b), getattr(np, name)(a, b), strict=True)


def test_set_operations_keep_every_value():
    assert tm.union1d(np.uint64([2**63 + 1]), [0]).tolist() == [0, 2**63 + 1]
    assert (
        tm.union1d([2**60 + 1], []).tolist() == tm.union1d([], [2**60 + 1]).tolist() == [2**60 + 1]
    )
    assert tm.union1d([], ["a"]).tolist() == tm.setdiff1d(["a"], []).tolist() == ["a"]
    assert tm.union1d(pa.array(["b", None]), ["a\0"]).tolist() == ["a\0", "b", None]
    assert tm.union1d(np.array(["b"], "T"), ["a\0"]).tolist() == ["a\0", "b"]
    with pytest.raises(TypeError, match="no one type holds"):
        tm.union1d(np.array([(2**60 + 1, 0)], "i8,i1"), np.array([(1, 0)], "f8,i1"))
    with pytest.raises(TypeError, match="no one type holds"):
        tm.union1d(np.array(["2600"], "M8[Y]"), np.array([0], "M8[ns]"))


def test_missing_entries_in_set_operations(rng):
    """A missing entry equals another, and a NaN does not."""
    for _ in range(150):
        sides = [with_missing(rng, rng.choice([2, 9, 700])) for _ in "ab"]
        (a, first), (b, second) = ((x, set(values)) for x, values in sides)
        is_float = [tm.setdiff1d(x, x).dtype.kind == "f" for x in (a, b)]
        for function, expected, has_nans, sources in [
            (tm.intersect1d, first & (second - {NAN}), any(is_float), []),
            (tm.union1d, first | second, any(is_float), [first, second]),
            (tm.setdiff1d, first - (second - {NAN}), is_float[0], [first]),
        ]:
            merges = any({NAN, MISSING} <= each for each in sources)
            if MISSING in expected and (merges or not has_nans):
                with pytest.raises(
                    TypeError, match=f"{function.__name__}: [ab] has.* null.*group_by"
                ):
                    function(a, b)
                continue
            last = [NAN] * bool(expected & {NAN, MISSING})
            assert values_of(function(a, b)) == sorted(expected - {NAN, MISSING}) + last


@pytest.mark.parametrize("dtype", ["?", "i2", "i8", "f4", "f8", "M8[s]"])
@pytest.mark.parametrize(("least", "most"), [(1, 50), (-9, 9), (1, 30_000)])
def test_long_columns_with_nulls_gain_no_value(dtype, least, most, rng):
    x, mask = rng.integers(least, most, 100_000).astype(dtype), rng.random(100_000) < 0.1
    expected = np.unique(x[~mask])
    column = pa.array(x, mask=mask)
    for form in (column, column.dictionary_encode()):
        np.testing.assert_array_equal(tm.setdiff1d(form, [None]), expected, strict=True)
        np.testing.assert_array_equal(tm.intersect1d(x, form), expected, strict=True)


@pytest.mark.parametrize("value", [1.5, "a", pd.Timestamp(5)], ids=repr)
def test_all_types_treat_missing_entries_alike(value):
    column = pd.Series([value, None])
    assert tm.setdiff1d(column, column).size == 0
    assert pd.isna(tm.intersect1d(column, column)).tolist() == [False, True]
    assert pd.isna(tm.setdiff1d(column, column[:1])).tolist() == [True]


def test_a_null_that_stays_out_of_the_result_is_no_error():
    column = pl.Series([1, None])
    assert tm.setdiff1d(np.array([0, 1, 2]), column).tolist() == [0, 2]
    assert tm.intersect1d(np.array([0, 1, 2]), column).tolist() == [1]
    ordered = pd.Categorical([1, None, 0, 7], [7, 0, 1], ordered=True)
    assert tm.setdiff1d(ordered, column).tolist() == [7, 0]
    ordered = pa.DictionaryArray.from_arrays([0, None, 1, 2], [np.nan, 2.0, 1.0], ordered=True)
    assert values_of(tm.setdiff1d(ordered, [None])) == [2, 1, NAN]


@pytest.mark.parametrize("a", [[-0.0], [0.0, -0.0], [1, -0.0, 0.0], [0, 0, 0]], ids=repr)
@pytest.mark.parametrize("b", [[0.0], np.float32([-0.0]), [0], [-0.0] * 5, [0.0] * 5], ids=repr)
def test_the_zero_is_the_first_of_a(a, b):
    expected = np.signbit(a[a.index(0)])
    for form in (a, pa.array([None, *a], pa.float32())):
        for function in (tm.intersect1d, tm.union1d):
            assert np.signbit(function(form, b)[0]) == expected


def test_types_that_numpy_cannot_join_are_refused_by_name():
    a, b = (np.array(["a"], np.dtypes.StringDType(na_object=each)) for each in (None, np.nan))
    for function in (tm.union1d, tm.intersect1d):
        with pytest.raises(TypeError, match=f"{function.__name__}: .*na_object=None.*no one type"):
            function(a, b)
    for unit in ("ns", "as"):
        with pytest.raises(TypeError, match=r"union1d: .*M8\[D\].*no one type"):
            tm.union1d(np.array([("3000-01-01",)], "M8[D],"), np.zeros(1, f"M8[{unit}],"))


@pytest.mark.parametrize("blank", BLANKS.values(), ids=BLANKS)
def test_what_has_no_value_combines_with_anything(blank):
    records = np.array([(None,)], [("a", "O")])
    for full in (np.array([2**60 + 1]), DAYS, np.array(["a"]), np.array([b"a"]), records):
        np.testing.assert_array_equal(tm.setdiff1d(full, blank), full, strict=True)
        assert tm.intersect1d(full, blank).size == tm.intersect1d(blank, full).size == 0
        for pair in ((full, blank), (blank, full)):
            if len(blank) > 0 and full.dtype.kind in "iV":
                with pytest.raises(TypeError, match=r"union1d: .*(nulls|no one type)"):
                    tm.union1d(*pair)
            else:
                union = tm.union1d(*pair)
                assert union[0] == full[0]
                assert pd.isna(union[1:]).tolist() == [True] * (len(blank) > 0)
    for column in (pa.array(["a", None]), pa.array([1.5, None])):
        for pair in ((column, blank), (blank, column)):
            assert pd.isna(tm.intersect1d(*pair)).tolist() == [True] * (len(blank) > 0)
        assert len(tm.setdiff1d(column, blank)) == (1 if len(blank) else 2)
        assert tm.setdiff1d(blank, column).size == 0
