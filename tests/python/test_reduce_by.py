import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from reference import DTYPES, LAYOUTS, assert_same_bits, random_bits

import tallymark as tm

NAN = math.nan
FLOATS = [dtype for dtype in DTYPES if dtype.kind not in "biu"]
OPS = ["count", "sum", "mean", "var", "std", "min", "max", "first", "last", "argmin", "argmax"]


def unit_in_last_place(exact, dtype):
    info = ml_dtypes.finfo(dtype)
    exponent = abs(exact).numerator.bit_length() - exact.denominator.bit_length()
    exponent -= Fraction(2) ** exponent > abs(exact)
    return Fraction(2) ** (max(exponent if exact else info.minexp, info.minexp) - info.nmant)


def nearest(exact, dtype):
    unit = unit_in_last_place(exact, dtype)
    rounded = round(exact / unit) * unit
    if abs(rounded) > Fraction(float(ml_dtypes.finfo(dtype).max)):
        return math.inf if rounded > 0 else -math.inf
    return float(rounded)


def columns_of(ids, values, groups):
    """The fractions of each cell, in the order of the result."""
    rows = values.astype(float if values.dtype in FLOATS else object)
    return [
        [Fraction(each) for each in column.tolist()]
        for group in range(groups)
        for column in rows[ids == group].T
    ]


def hard_floats(dtype, shape, place, span):
    rng = np.random.default_rng(span)
    info = ml_dtypes.finfo(dtype)
    lowest, highest = info.minexp - info.nmant, info.maxexp - 1
    span = min(span, highest - lowest)
    start = lowest + round(place * (highest - lowest - span))
    digits = np.round(rng.uniform(-1, 1, shape) * 2.0**info.nmant) / 2.0**info.nmant
    return np.ldexp(digits, start + rng.integers(0, span + 1, shape)).astype(dtype)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("width", [1, 9])
@pytest.mark.parametrize("place", [0, 0.5, 1])
@pytest.mark.parametrize("span", [2, 40, 3000])
def test_sums_and_means_against_fractions(dtype, width, place, span):
    ids = np.random.default_rng(1).permutation(np.repeat(np.arange(24), [1, 2, 2, 3, 4, 45] * 4))
    values = hard_floats(dtype, (len(ids), width), place, span)
    sums, means = (tm.reduce_by(ids, values, op) for op in ("sum", "mean"))
    assert sums.dtype == means.dtype == dtype
    cells = columns_of(ids, values, 24)
    assert sums.astype(float).ravel().tolist() == [nearest(sum(cell), dtype) for cell in cells]
    for found, cell in zip(means.astype(float).ravel(), cells, strict=True):
        mean = sum(cell) / len(cell)
        assert abs(Fraction(found) - mean) <= unit_in_last_place(mean, dtype)
        assert dtype == np.float64 or found == nearest(mean, dtype)


@pytest.mark.parametrize("width", [1, 8])
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_narrow_results_are_rounded_once(dtype, width):
    half_unit = float(ml_dtypes.finfo(dtype).eps) / 2
    values = np.tile(np.array([[1], [half_unit], [2.0**-100], [0]], dtype), width)
    assert (tm.reduce_by([0] * 4, values, "sum") == 1 + 2 * half_unit).all()
    assert (tm.reduce_by([0] * 4, values, "mean") == (1 + 2 * half_unit) / 4).all()


@pytest.mark.parametrize(
    "values",
    [
        *(offset + np.random.default_rng(2).standard_normal(90) for offset in (0, 1e9, 1e15)),
        np.ldexp(1 + np.arange(90) % 7 * 2.0**-52, 550),
        np.ldexp(np.arange(90.0) - 40, 1017),
        np.ldexp(np.arange(90.0), -1000),
        2**62 + 500 + np.arange(90) % 4,
        np.arange(90, dtype=np.uint64) + np.uint64(2**63),
        np.arange(-45, 45, dtype=np.int8),
    ],
)
@pytest.mark.parametrize("ddof", [0, 1])
def test_spreads_against_fractions(values, ddof):
    ids = np.arange(90) % 3
    variances, deviations = (tm.reduce_by(ids, values, op, ddof=ddof) for op in ("var", "std"))
    for group, cell in enumerate(columns_of(ids, values[:, None], 3)):
        mean = sum(cell) / len(cell)
        variance = sum((each - mean) ** 2 for each in cell) / (len(cell) - ddof)
        assert variances[group] == pytest.approx(nearest(variance, float), rel=1e-14, abs=0)
        assert abs(Fraction(deviations[group]) ** 2 / variance - 1) < 1e-14


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype not in FLOATS], ids=str)
@pytest.mark.parametrize("width", [2, 11])
def test_integers_against_fractions(dtype, width):
    ids = np.arange(200) % 5
    values = random_bits(dtype, (200, width))
    cells = columns_of(ids, values.view(np.uint8) != 0 if dtype.kind == "b" else values, 5)
    means = tm.reduce_by(ids, values, "mean").ravel().tolist()
    assert means == [float(sum(cell) / len(cell)) for cell in cells]
    if dtype.itemsize == 8:
        values = values >> 7
        cells = columns_of(ids, values, 5)
    assert tm.reduce_by(ids, values, "sum").ravel().tolist() == [sum(cell) for cell in cells]


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("skip_nan", [False, True])
@pytest.mark.parametrize(("shape", "axis"), [((200,), 0), ((200, 11), 0), ((3, 200, 2), -2)])
def test_each_operation_matches_numpy(op, skip_nan, shape, axis):
    rng = np.random.default_rng(3)
    ids = rng.integers(0, 40, 200) * 2
    values = np.where(rng.random(shape) < 0.3, NAN, rng.integers(-3, 4, shape))

    def reduce(column, group):
        places = np.flatnonzero((ids == group) & ~(skip_nan & np.isnan(column)))
        own = column[places]
        if not own.size:
            return -7.0
        if op.startswith("arg"):
            return float(places[getattr(np, op)(own)])
        picked = {"count": own.size, "first": own[0], "last": own[-1]}
        return float(picked[op] if op in picked else getattr(np, op)(own))

    expected = np.apply_along_axis(lambda x: [reduce(x, g) for g in range(81)], axis, values)
    options = {"length": 81, "axis": axis, "skip_nan": skip_nan}
    found = tm.reduce_by(ids, values, op, fill_value=-7, **options)
    np.testing.assert_allclose(found, expected, rtol=1e-14)
    empty = tm.reduce_by(ids, np.zeros_like(values) + values, "count", **options) == 0
    default = 0 if op in ("count", "sum") else -1 if op.startswith("arg") else NAN
    np.testing.assert_array_equal(
        tm.reduce_by(ids, values, op, **options), np.where(empty, default, found)
    )


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "scalar"])
@pytest.mark.parametrize("op", ["mean", "var", "max", "last", "argmin"])
def test_any_layout_gives_the_bits_of_a_clean_copy(layout, op):
    values = LAYOUTS[layout](np.random.default_rng(4).random((9, 10, 12), np.float32))
    for axis, size in enumerate(values.shape):
        ids = (np.arange(2 * size, dtype=">i2") % 3)[::-2]
        clean = ids.astype(np.int64), values.astype(np.float32, order="C")
        assert_same_bits(
            [tm.reduce_by(ids, values, op, axis=axis)], [tm.reduce_by(*clean, op, axis=axis)]
        )


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize(
    "make",
    [
        lambda x: pa.chunked_array([x[:7], x[7:]], pa.int64()),
        lambda x: pa.array(x).dictionary_encode(),
        lambda x: pl.Series(x, dtype=pl.Float32),
        lambda x: pd.Series(x, dtype="Int64"),
        lambda x: pd.Series(x, dtype=float),
    ],
)
def test_missing_entries_are_skipped(op, make):
    numbers = [None if i % 5 == 3 else i * 37 % 101 for i in range(5000)]
    ids = [None if i % 11 == 0 else i % 10 for i in range(5000)]
    options = {"fill_value": -5, "out_of_range": "drop"}
    found = tm.reduce_by(pa.chunked_array([ids[:2500], ids[2500:]]), make(numbers), op, **options)
    plain = [-1 if each is None else each for each in ids], np.array(numbers, float)
    np.testing.assert_allclose(found, tm.reduce_by(*plain, op, skip_nan=True, **options), 1e-6)


def test_an_ordered_categorical_compares_by_its_categories():
    column = pd.Categorical([1, 5, None, 3, 1], categories=[5, 1, 3], ordered=True)
    assert tm.reduce_by([0, 0, 0, 1, 1], column, "max").tolist() == [1, 3]
    assert tm.reduce_by([0, 0, 0, 1, 1], column, "argmin").tolist() == [1, 4]


@pytest.mark.parametrize("width", [1, 8])
@pytest.mark.parametrize(
    ("values", "op", "expected"),
    [
        ([-math.inf, -math.inf], "max", [-math.inf, NAN]),
        ([1e308, 1e308], "sum", [math.inf, 0]),
        ([1e308, 1e308], "mean", [1e308, NAN]),
        ([1e308, 1e308, -math.inf], "sum", [-math.inf, 0]),
        ([math.inf, -math.inf], "mean", [NAN, NAN]),
        ([-0.0, -0.0], "sum", [0.0, 0.0]),
        ([0.0, -0.0], "min", [-0.0, NAN]),
        ([math.inf, 1], "var", [NAN, NAN]),
    ],
)
def test_special_values(values, op, expected, width):
    found = tm.reduce_by([0] * len(values), np.tile(np.c_[values], width), op, length=2)
    assert_same_bits([found], [np.tile(np.c_[expected].astype(float), width)])


@pytest.mark.parametrize("width", [1, 8])
def test_dates_are_ordered_with_nat_for_nan(width):
    def days(*numbers):
        return np.tile(np.array(numbers, "datetime64[D]")[:, None], width)

    ids, values, nat = [0, 0, 0, 2], days(5, None, -3, None), None
    for op, options, expected in [
        ("max", {}, days(nat, nat, nat)),
        ("max", {"skip_nan": True}, days(5, nat, nat)),
        ("min", {"skip_nan": True, "fill_value": np.datetime64(9, "D")}, days(-3, 9, 9)),
        ("last", {}, days(-3, nat, nat)),
        ("argmin", {"skip_nan": True}, np.tile([[2], [-1], [-1]], width)),
    ]:
        assert_same_bits([tm.reduce_by(ids, values, op, **options)], [expected])
    assert tm.nanminmax(values) == (values[2, 0], values[0, 0])
    with pytest.raises(TypeError, match="reduce_by: values"):
        tm.reduce_by(ids, values, "sum")


def test_groups_reduce_by_their_ids():
    keys = np.arange(900) * 7 % 300
    groups = tm.group_by(keys.astype(str), sorted=False)
    assert (groups.reduce(keys, "sum") == 3 * keys[:300]).all()
    assert tm.group_by(torch.tensor([5, 2, 5])).reduce([1, 2, 3], "max").tolist() == [2, 3]
    assert tm.group_by([]).reduce([], "mean").shape == (0,)
    learned = torch.ones(900, requires_grad=True)
    groups.reduce(learned, "mean").sum().backward()
    assert torch.equal(learned.grad, torch.full([900], 1 / 3))


def test_no_ids():
    assert tm.reduce_by([], np.zeros((0, 9)), "max").shape == (0, 9)
    assert tm.reduce_by([], np.zeros((0, 9)), "first", length=1, fill_value=2).tolist() == [[2] * 9]


def test_the_result_is_a_tensor_if_either_input_is():
    assert isinstance(tm.reduce_by(torch.tensor([0, 0]), [1, 2], "sum"), torch.Tensor)
    found = tm.reduce_by([0, 0], torch.ones(2, 9, dtype=torch.bfloat16).T.contiguous().T, "sum")
    assert torch.equal(found, torch.full((1, 9), 2, dtype=torch.bfloat16))


@pytest.mark.parametrize("shape", [(300_000,), (100_000, 3), (20_000, 24)])
@pytest.mark.parametrize("groups", [3, 9000])
def test_the_bits_do_not_depend_on_the_threads(shape, groups):
    rng = np.random.default_rng(5)
    ids, values = rng.integers(0, groups, shape[0]), rng.lognormal(0, 9, shape)
    before = tm.get_num_threads()
    try:
        found = []
        for threads in (1, 5):
            tm.set_num_threads(threads)
            found.append([tm.reduce_by(ids, values, op) for op in OPS])
    finally:
        tm.set_num_threads(before)
    assert_same_bits(*found)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("odd", [0, 1e-7, 1e-30, 6e4, 1e30, math.inf, NAN])
@pytest.mark.parametrize("groups", [2, 700, 6000])
def test_a_few_odd_values_give_the_same_bits_along_any_axis(dtype, odd, groups):
    rng = np.random.default_rng(6)
    ids, values = rng.integers(0, groups, 9000), rng.standard_normal(9000)
    values[rng.integers(0, 9000, 4)] *= odd
    with np.errstate(over="ignore"):
        values = values.astype(dtype)
    for op in ("sum", "mean", "var", "std"):
        flat = tm.reduce_by(ids, values, op)
        rows = tm.reduce_by(ids, np.tile(values[:, None], 19), op)
        slabs = tm.reduce_by(ids, np.tile(values, (7, 1)), op, axis=1)
        assert_same_bits([rows, slabs], [np.tile(flat[:, None], 19), np.tile(flat, (7, 1))])


@pytest.mark.parametrize("op", ["sum", "mean"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_tiny_value_breaks_a_tie_along_the_last_axis(op, dtype):
    values, unit = np.zeros((9, 64), dtype), float(np.finfo(dtype).eps)
    values[:, :2] = 1, unit / 2
    values[::2, 2] = 2.0**-100 if op == "mean" else 2.0**-120
    ids = np.r_[np.zeros(32, int), np.full(32, -1)]
    found = tm.reduce_by(ids, values, op, axis=1, length=2, out_of_range="drop", fill_value=7)
    expected = [[(1 + unit * (i % 2 == 0)) / (1 if op == "sum" else 32), 7] for i in range(9)]
    assert found.tolist() == expected


@pytest.mark.parametrize("crowded", [0, 0.9])
def test_many_threads_take_turns_where_windows_lack_room(crowded):
    rng = np.random.default_rng(8)
    ids = rng.integers(0, 400_000, 4_000_000) >> 8 * (rng.random(4_000_000) < crowded)
    values = rng.random(len(ids))
    expected = tm.reduce_by(ids, values, "argmax")
    before = tm.get_num_threads()
    try:
        tm.set_num_threads(64)
        assert_same_bits([tm.reduce_by(ids, values, "argmax")], [expected])
    finally:
        tm.set_num_threads(before)


@pytest.mark.parametrize("column", [[0, 0, 0], [1e-300, -1e-300, 0], [1e15, 1e15 + 1, 1e15 + 1]])
def test_hard_spreads_of_rows_match_the_flat_ones(column):
    flat = tm.reduce_by([0, 0, 0], np.array(column, float), "std")
    assert (tm.reduce_by([0, 0, 0], np.tile(np.c_[column].astype(float), 8), "std") == flat).all()


@pytest.mark.parametrize("op", ["first", "last"])
@pytest.mark.parametrize("rare", [0, 15_000, 29_999])
def test_the_rows_at_one_end_need_not_settle_every_group(op, rare):
    ids, values = np.arange(30_000) % 5, np.arange(30_000.0)
    ids[rare] = 5
    expected = [np.flatnonzero(ids == group)[0 if op == "first" else -1] for group in range(6)]
    assert tm.reduce_by(ids, values, op).tolist() == expected
    with pytest.raises(ValueError, match=f"5 at position {rare}"):
        tm.reduce_by(ids, values, op, length=5)


@pytest.mark.parametrize("op", OPS[1:])
@pytest.mark.parametrize(("shape", "axis"), [((400,), 0), ((400, 2), 0), ((5, 400), 1)])
def test_a_result_too_large_for_its_scratch_is_made_in_bands(op, shape, axis):
    rng = np.random.default_rng(7)
    ids = rng.integers(0, 100, 400)
    values = np.where(rng.random(shape) < 0.2, NAN, rng.normal(size=shape)).astype(np.float16)
    options = {"axis": axis, "skip_nan": True, "fill_value": 3}
    apart = 6_000_000 // values.size
    found = tm.reduce_by(ids * apart, values, op, length=100 * apart, **options)
    expected = np.full_like(found, 3)
    expected.swapaxes(0, axis)[::apart] = tm.reduce_by(
        ids, values, op, length=100, **options
    ).swapaxes(0, axis)
    assert_same_bits([found], [expected])


def test_a_later_band_names_its_own_empty_group():
    ids = np.arange(1_500_000, dtype=np.int32)
    ids[1_400_000] = 0
    with pytest.raises(ValueError, match="group 1400000 is empty"):
        tm.reduce_by(ids, np.zeros(len(ids), np.uint8), "max")


@pytest.mark.parametrize(
    ("ids", "values", "options", "error", "message"),
    [
        ([0], [1], {"op": "median"}, ValueError, "op is 'median'; it must be one of 'count'"),
        ([0.5], [1], {}, TypeError, "ids has the type float64"),
        ([[0]], [1], {}, ValueError, "must be 1-D"),
        ([0], [1, 2], {}, ValueError, r"values has the shape \(2,\)"),
        ([0], 1, {}, np.exceptions.AxisError, "axis 0"),
        ([0, -1], [1, 2], {}, ValueError, "negative value -1 at position 1"),
        ([0, 3], np.ones((2, 8)), {"length": 3}, ValueError, "3 at position 1, but length is 3"),
        ([0], np.ones((1, 0)), {"length": 0}, ValueError, "but length is 0"),
        ([2**40], [1], {"out_of_range": "drop"}, ValueError, r"2\^32 groups"),
        (pa.array([0, None]), [1, 2], {}, ValueError, "null at position 1"),
        ([0, 2], [1, 2], {"op": "max"}, ValueError, "group 1 is empty.*fill_value"),
        ([0, 2], [1, 2], {"op": "last"}, ValueError, "group 1 is empty.*fill_value"),
        ([0, 2], np.ones((2, 8), int), {"op": "min"}, ValueError, "group 1 is empty"),
        ([1, 1], [2**62, 2**62], {}, OverflowError, "sum of group 1"),
        ([1, 1], np.full((2, 8), 2**62), {}, OverflowError, "sum of group 1"),
        ([0], np.int8([1]), {"op": "max", "fill_value": 300}, OverflowError, "fill_value 300"),
        ([0], [1], {"ddof": 1}, ValueError, "takes none"),
    ],
)
def test_errors_name_their_cause(ids, values, options, error, message):
    with pytest.raises(error, match=f"reduce_by: .*{message}"):
        tm.reduce_by(ids, values, **({"op": "sum"} | options))
