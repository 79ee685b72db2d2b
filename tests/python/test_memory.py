"""The limits on memory, each measured in a fresh process on two threads."""

from pathlib import Path

import pytest

MIB = 2**20
SIZE = 20_000_000

MEASURE = """
    import ctypes, pathlib, re
    def status(field):
        text = pathlib.Path("/proc/self/status").read_text()
        return 1024 * int(re.search(field + r":\\s*(\\d+)", text)[1])
    def trim():
        tm.release_memory()
        ctypes.CDLL(None).malloc_trim(0)
    rng = np.random.default_rng(0)
    tm.set_num_threads(2)
"""


@pytest.fixture
def scratch(run_python):
    """The peak beyond the outputs, and what stays resident beyond them, for each set of options."""

    def measure(expression, *option_sets, size=SIZE, **keywords):
        script = f"""{MEASURE}
    n = {size}
    x = {expression}
    tm.unique(rng.random(100_000), True, True, True)
    for options in {option_sets}:
        trim()
        pathlib.Path("/proc/self/clear_refs").write_text("5")
        before = status("VmRSS")
        result = tm.unique(x, *options, **{keywords})
        before += sum(output.nbytes for output in (result if any(options) else [result]))
        print(status("VmHWM") - before, status("VmRSS") - before)
        del result
        """
        lines = run_python(script, TALLYMARK_KEPT_MIB="0").splitlines()
        return [tuple(map(int, line.split())) for line in lines]

    return measure


@pytest.mark.parametrize(
    ("expression", "itemsize"),
    [
        ("rng.integers(0, 2**62, n // 20)[rng.integers(0, n // 20, n)]", 8),
        ("rng.standard_normal(n, 'f4').astype('>f4')", 4),
        ("rng.integers(0, 2**32, n // 3, 'u4')[rng.integers(0, n // 3, n)]", 4),
        ("rng.integers(0, n, n, 'i4')", 4),
    ],
)
def test_scratch_is_within_its_limit(scratch, expression, itemsize):
    values, counts, everything = scratch(expression, (0, 0, 0), (0, 0, 1), (1, 1, 1))
    assert max(values[0], counts[0]) <= SIZE * (itemsize + 1) + 8 * MIB
    assert everything[0] <= SIZE * (itemsize + 9) + 8 * MIB


@pytest.mark.parametrize(
    "expression",
    [
        "rng.integers(0, 2**62, 1000)[rng.integers(0, 1000, n)].reshape(1000, -1).T",
        "rng.integers(0, 2**62, 5000)[rng.integers(0, 5000, n // 40)].repeat(40)",
        "rng.integers(0, 10**7, 1000)[rng.integers(0, 1000, 2 * n)][::2]",
        "rng.standard_normal(n, 'f4').astype('f2')",
        "np.where(rng.random(n) < 0.007, 2**31 - 1, rng.zipf(1.3, n) % 5000)",
    ],
)
def test_few_distinct_values_need_little_scratch(scratch, expression):
    for peak, _ in scratch(expression, (0, 0, 1), (1, 1, 1)):
        assert peak <= 8 * MIB


@pytest.mark.parametrize(
    ("expression", "row_bytes"),
    [
        ("rng.integers(0, 256, (n, 3), 'u1')", 3),
        ("rng.integers(0, 2**30, (2, n), 'i4').T", 8),
        ("rng.integers(0, 256, (n, 9), 'u1')[np.arange(n) % (n - 1)]", 9),
        ("rng.random((n, 3), 'f4')", 12),
        ("rng.random((n // 6, 3), 'f4')[rng.integers(0, n // 6, n)]", 12),
        ("rng.random(200, 'f4')[rng.integers(0, 200, (n, 3))]", 12),
        ("rng.integers(0, 256, (n, 9), 'u1') * (rng.random((n, 1)) < 0.7)", 9),
    ],
)
def test_scratch_of_rows_is_within_its_limit(scratch, expression, row_bytes):
    rows = SIZE // 5
    for peak, _ in scratch(expression, (0, 0, 0, 0), (0, 0, 1, 0), (1, 1, 1, 0), size=rows):
        assert peak <= rows * (2 * row_bytes + 16) + 8 * MIB


@pytest.mark.parametrize("ascending", [True, False])
def test_parting_nan_rows_is_within_that_limit(scratch, ascending):
    rows = SIZE // 5
    expression = "np.r_[rng.standard_normal((n - 2, 2)), [[np.nan, 1]] * 2].astype('f2')"
    ((peak, _),) = scratch(expression, (0, 0, 0, 0), size=rows, equal_nan=False, sorted=ascending)
    assert peak <= rows * (2 * 4 + 16) + 8 * MIB


def test_wrapping_counts_need_little_scratch(scratch):
    row = "rng.integers(0, 400_000, 1000, 'i4')[rng.integers(0, 1000, 10**6)]"
    ((peak, _),) = scratch(f"np.broadcast_to({row}, (500, 10**6))", (0, 0, 1))
    assert peak <= 8 * MIB


def test_a_small_result_keeps_no_large_buffer(scratch):
    ((_, kept),) = scratch("rng.integers(0, 2**62, n // 10).repeat(10)[::-1]", (0, 0, 1))
    assert kept <= 32 * MIB


@pytest.mark.parametrize(
    ("x", "weights"),
    [
        ("rng.integers(0, 2**22, n, 'i4')", "None"),
        ("rng.integers(0, 2**16, n, 'u2')", "np.ldexp(rng.random(n), rng.integers(-999, 999, n))"),
        (
            "rng.integers(0, 2**20, n, 'i4')",
            "np.where(rng.random(n) < 0.5, np.nan, 1).astype('f2')",
        ),
    ],
)
@pytest.mark.parametrize("threads", [2, 64])
def test_bincount_scratch_is_within_its_limit(run_python, x, weights, threads):
    script = f"""{MEASURE}
    n = 2_000_000
    x, weights = {x}, {weights}
    tm.set_num_threads({threads})
    trim()
    pathlib.Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    result = tm.bincount(x, weights)
    given = x.nbytes + (0 if weights is None else weights.nbytes)
    print(status("VmHWM") - before - result.nbytes - 2 * given - result.nbytes)
    """
    assert int(run_python(script, TALLYMARK_KEPT_MIB="0")) <= 16 * MIB


@pytest.mark.parametrize("threads", [2, 64])
@pytest.mark.parametrize(
    ("shape", "groups", "dtype"),
    [
        ((2_000_000,), 2_000_000, "f8"),
        ((500_000,), 6_000_000, "f2"),
        ((500_000,), 12_000_000, "u1"),
        ((2_000_000, 2), 300_000, "f4"),
        ((200_000, 24), 50_000, "i2"),
        ((100_000, 64), 100_000, "f4"),
    ],
)
def test_reduce_by_scratch_is_within_its_limit(run_python, shape, groups, dtype, threads):
    script = f"""{MEASURE}
    ids = rng.integers(0, {groups}, {shape[0]})
    values = (rng.random({shape}, "f4") * 99).astype("{dtype}")
    tm.set_num_threads({threads})
    for op in ("mean", "std", "max", "last", "argmin"):
        if values.itemsize == 1 and op in ("mean", "std", "argmin"):
            continue
        trim()
        pathlib.Path("/proc/self/clear_refs").write_text("5")
        before = status("VmRSS")
        size = tm.reduce_by(ids, values, op, length={groups}, fill_value=0).nbytes
        print(op, status("VmHWM") - before - size - 8 * len(ids) - 4 * size)
    """
    for op, excess in map(str.split, run_python(script, TALLYMARK_KEPT_MIB="0").splitlines()):
        assert int(excess) <= 16 * MIB, op


@pytest.mark.parametrize("weights", ["None", "np.ones(x.shape)"])
@pytest.mark.parametrize(
    "x",
    [
        "np.array([5, 2**27])",
        "rng.integers(0, 2**27, 5000)[rng.zipf(1.2, 500_000) % 5000]",
        "rng.integers(0, 2**19, (256, 1)).repeat(512, 1)",
        "rng.integers(0, 1000, 2_000_000)",
        "rng.integers(0, 2**27, 600)[rng.integers(0, 600, 500_000)]",
    ],
)
def test_empty_bins_are_not_resident(run_python, x, weights):
    script = f"""{MEASURE}
    x = {x}
    weights = {weights}
    before = status("VmRSS")
    result = tm.bincount(x, weights, length=2**27 // x[..., 0].size + 1, axis=-1)
    print(status("VmRSS") - before)
    """
    assert int(run_python(script)) <= 32 * MIB


def test_the_empty_half_of_a_dense_result_is_not_resident(run_python):
    script = f"""{MEASURE}
    x = np.arange(0, 2**23, 16)
    before = status("VmRSS")
    result = tm.bincount(x, length=2**24)
    tm.release_memory()
    print(status("VmRSS") - before)
    """
    assert int(run_python(script)) <= 80 * MIB


def test_reductions_copy_nothing_and_zeros_cost_nothing(run_python):
    script = f"""{MEASURE}
    x = np.ones((400, 400, 200))
    pathlib.Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    for view in (x, x.T, x[::-1, :, ::2], x.view(">f8")):
        tm.argmax(view), tm.minmax(view, (0, 2)), tm.argmin(view, 1), tm.max(view)
    windows = np.lib.stride_tricks.sliding_window_view(x[0], (100, 30))
    tm.minmax(windows, (2, 3)), tm.minmax(windows)
    tm.argmax(x.ravel()[: 2**24].reshape((2,) * 24).T)
    zeros = tm.full(2**30, 0.0)
    print(status("VmHWM") - before)
    """
    assert int(run_python(script)) <= 16 * MIB


def test_running_out_of_memory_raises_and_leaks_nothing(run_python):
    script = f"""{MEASURE}
    import resource
    x = rng.integers(0, 2**62, 10_000_000)
    tm.unique(x[:500_000], True, True, True)
    tm.set_num_threads(1)  # A worker might reserve an arena of malloc's meanwhile.
    trim()
    before, failures = status("VmSize"), set()
    for spare in range(0, 300, 20):
        resource.setrlimit(resource.RLIMIT_AS, (before + spare * 2**20, -1))
        try:
            tm.unique_all(x)
        except MemoryError as error:
            failures.add(str(error))
    resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
    trim()
    print(*failures, status("VmSize") - before < 2**20, len(tm.unique(x)))
    """
    message = "unique_all: not enough memory for an array of 10000000 elements"
    assert run_python(script) == f"{message} True 10000000"


def test_results_own_little_more_than_they_need(run_python):
    script = f"""{MEASURE}
    x = rng.integers(0, 2**62, 200_000)[rng.integers(0, 200_000, 2_000_000)]
    trim()
    before = status("VmRSS")
    results = [tm.unique(x[: 2_000_000 - 150_000 * i]) for i in range(12)]
    trim()
    print((status("VmRSS") - before) / sum(result.nbytes for result in results))
    """
    assert float(run_python(script)) <= 1.5


def test_kept_memory_is_given_up_before_memory_runs_out(run_python):
    script = f"""{MEASURE}
    import resource
    tm.full(100 * 2**20, 1, "u1")
    resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + 50 * 2**20, -1))
    print(tm.full(120 * 2**20, 1, "u1").nbytes)
    """
    assert int(run_python(script)) == 120 * MIB


def test_later_calls_touch_no_fresh_pages(run_python):
    script = f"""{MEASURE}
    import resource
    tm.set_num_threads(1)
    for n in (50_000, 3_000_000):
        x = rng.integers(0, n // 2, n) << 30
        for _ in range(4):
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            tm.unique_all(x)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
    """
    # Each output of the smaller call alone has some 50 pages.
    assert max(map(int, run_python(script, TALLYMARK_HUGE_PAGES="0").split())) < 50


@pytest.mark.parametrize(
    ("setting", "kept_mib", "workers"), [("", 300, 0), ("", 300, 15), ("200", 200, 0), ("0", 0, 0)]
)
def test_kept_memory_is_bounded_offered_and_released(run_python, setting, kept_mib, workers):
    script = f"""{MEASURE}
    tm.set_num_threads({workers + 1})
    before = status("VmRSS")
    results = [tm.full(20 * 2**20, 1, "u1") for _ in range(15)]
    del results
    offered = re.search(r"LazyFree:\\s*(\\d+)", pathlib.Path("/proc/self/smaps_rollup").read_text())
    print(status("VmRSS") - before, 1024 * int(offered[1]))
    tm.release_memory()
    print(status("VmRSS") - before)
    """
    kept, offered, left = map(int, run_python(script, TALLYMARK_KEPT_MIB=setting).split())
    assert kept == pytest.approx(kept_mib * MIB, abs=4 * MIB)
    assert kept - offered <= (68 + 4 * workers) * MIB
    assert left <= 4 * MIB


@pytest.mark.skipif(not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="has none")
@pytest.mark.parametrize(("setting", "flag"), [("", "hg"), ("0", "nh")])
def test_huge_pages_have_a_switch(run_python, setting, flag):
    script = """
        for result in tm.full(2**23, 1), tm.full(2**23, 0):
            for line in open("/proc/self/smaps"):
                if "-" in (span := line.split()[0]):
                    start, end = (int(address, 16) for address in span.split("-"))
                elif span == "VmFlags:" and start <= result.ctypes.data < end:
                    print(*{"hg", "nh"} & {*line.split()})
    """
    assert run_python(script, TALLYMARK_HUGE_PAGES=setting).split() == [flag, flag]


@pytest.mark.parametrize(("room_mib", "workers"), [(400, 1), (120, 0)])
def test_workers_leave_the_address_space_to_the_call(run_python, room_mib, workers):
    script = f"""{MEASURE}
    import os, resource
    x = rng.integers(0, 2**62, 1_000_000)
    tm.set_num_threads(64)
    before = len(os.listdir("/proc/self/task"))
    resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + {room_mib} * 2**20, -1))
    assert (tm.unique(x) == np.sort(x)).all()
    print(len(os.listdir("/proc/self/task")) - before)
    """
    assert int(run_python(script)) == workers


def test_threads_that_cannot_start_are_done_without(run_python):
    # This limit counts stacks, and leaves room for a few. The call needs next to none.
    script = f"""{MEASURE}
    import os, resource
    x = rng.permutation(4_000_000)
    tm.set_num_threads(32)
    before = len(os.listdir("/proc/self/task"))
    resource.setrlimit(resource.RLIMIT_DATA, (status("VmData") + 4 * 2**20, -1))
    tm.fill(x, 7)
    resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))
    print(x.min(), x.max(), len(os.listdir("/proc/self/task")) - before < 4)
    tm.fill(x, 8)
    print(len(os.listdir("/proc/self/task")) - before)
    """
    assert run_python(script).split() == ["7", "7", "True", "31"]


@pytest.mark.parametrize(
    "keys",
    [
        "[(rng.integers(0, n // 8, n) * 10**9).astype('S40')]",
        "[np.arange(10**9, 10**9 + n).astype('S40')]",
        "[rng.integers(0, 2**62, 500)[rng.integers(0, 500, n)] for _ in 'ab'] + [np.ones(n)]",
    ],
)
def test_group_by_scratch_is_within_its_limit(run_python, keys):
    script = f"""{MEASURE}
    n = 4_000_000
    keys = {keys}
    trim()
    pathlib.Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    groups = tm.group_by(*keys)
    print(status("VmHWM") - before - 16 * n - 64 * len(groups))
    """
    assert int(run_python(script, TALLYMARK_KEPT_MIB="0")) <= 8 * MIB


def test_a_key_set_takes_48_bytes_a_key_and_its_lookups_nothing(run_python):
    script = f"""{MEASURE}
    n = 2**20 * 4 // 3 + 1
    for keys in (rng.integers(0, 60 * n, n), rng.random((n, 3)), rng.random(n).astype("S16")):
        x = np.concatenate([keys] * 3)
        trim()
        before = status("VmRSS")
        made = tm.KeySet(keys, axis=0)
        trim()
        pathlib.Path("/proc/self/clear_refs").write_text("5")
        held = status("VmRSS")
        found = made.contains(x)
        print((held - before - keys.nbytes) / n, status("VmHWM") - held - found.nbytes)
        del made, found
    """
    for line in run_python(script, TALLYMARK_KEPT_MIB="0").splitlines():
        each, scratch = map(float, line.split())
        assert each <= 48
        assert scratch <= 4 * MIB
