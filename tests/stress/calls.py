"""A call of each function, on inputs that reach each schedule."""

from functools import partial

import numpy as np

import tallymark as tm


def calls_of_size(n):
    rng = np.random.default_rng(0)
    ids, narrow = rng.integers(0, 2**62, n), rng.integers(0, n, n, np.int32)
    floats = np.where(rng.random(n) < 0.01, np.nan, rng.standard_normal(n))
    grid = rng.random(20)[rng.integers(0, 20, (n // 4, 4))]
    outliers = np.where(rng.random(n) < 0.01, ids, narrow // 4)
    wide = np.ldexp(rng.random(n), narrow % 1800 - 900)
    flat = [ids, np.sort(ids), ids[narrow % 50], outliers, floats, grid.T]
    return [
        *(partial(tm.unique_all, x) for x in flat),
        partial(tm.unique, ids.astype(np.int32)),
        partial(tm.unique, outliers, 1, 1, 1, sorted=False),
        *(partial(tm.unique, x.reshape(-1, 4), 1, 1, 1, 0) for x in (narrow % 9, grid, grid > 0.5)),
        partial(tm.unique, floats.reshape(-1, 2), axis=0, equal_nan=False, sorted=False),
        partial(tm.unique_consecutive, floats, 1, 1),
        partial(tm.unique_consecutive, grid, 1, 1, 0),
        partial(tm.unique_padded, narrow),
        partial(tm.unique_all, (ids[narrow // 2] >> narrow % 60).astype("S")),
        partial(tm.unique_all, np.rec.fromarrays([narrow % 7, floats, ids]).view(np.ndarray)),
        lambda: tm.group_by(narrow % 5000, grid.ravel() > 0.5).members(),
        partial(tm.isin, narrow, outliers[: n // 3] % n),
        partial(tm.index_in, floats[: n // 9], floats.astype(np.float32)),
        partial(tm.index_in, ids, ids[narrow % 50]),
        partial(tm.index_in, narrow.astype("U"), narrow[::2].astype("T")),
        *(partial(tm.isin, x, x[::3], axis=0) for x in (grid, narrow.reshape(-1, 4) % 9)),
        lambda: tm.KeySet(ids).index(outliers),
        *(partial(each, narrow, outliers) for each in (tm.intersect1d, tm.union1d, tm.setdiff1d)),
        *(
            partial(tm.bincount, x, w)
            for x in (narrow % 99, narrow * 9)
            for w in (None, floats, wide)
        ),
        partial(tm.bincount, narrow.reshape(-1, 4) % 7, axis=0),
        partial(tm.bincount, (narrow % 9, narrow), floats, length=(7, n // 2), out_of_range="drop"),
        *(partial(tm.histogram, floats, bins, (-2, 2)) for bins in (99, "fd", [0, 0.1, 0.11, 3])),
        partial(tm.histogram2d, narrow, ids, 300, density=True, weights=wide),
        *(
            partial(tm.reduce_by, narrow % groups, floats, op, skip_nan=True)
            for groups in (99, n)
            for op in ("sum", "mean", "std", "max", "last", "argmin")
        ),
        *(
            partial(tm.reduce_by, narrow[: n // 4] % 7, np.tile(grid, 3), op)
            for op in ("mean", "var", "argmax")
        ),
        partial(
            tm.reduce_by, narrow[: n // 8] % 99, floats.astype("f4").reshape(8, -1), "sum", axis=1
        ),
        partial(tm.minmax, grid.reshape(5, -1, 4)[..., :3], (0, 2)),
        partial(tm.argmax, grid.T),
        partial(tm.nanargmax, floats),
        partial(tm.min, grid, 1, out=np.empty(n // 2)[::2]),
        partial(tm.sign, narrow[::-1]),
        partial(tm.fill, np.empty(n)[::2], 3),
        partial(tm.full, n, 2.5),
    ]


def bits_of(result):
    return [
        np.asarray(each).tobytes()
        for each in (result if isinstance(result, tuple) else [result])
        if each is not None
    ]
