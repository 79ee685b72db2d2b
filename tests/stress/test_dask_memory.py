"""A result that is larger than a worker may hold."""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import tallymark as tm
import tallymark.dask

DISTINCT = 2**26  # 512 MiB of values.
RANGES = 16
MEMORY_LIMIT = "450 MiB"


def test_unique_with_more_distinct_values_than_a_worker_can_hold(tmp_path):
    # An odd factor shuffles the numbers below a power of two. A quarter of them occur twice.
    x = da.arange(DISTINCT * 5 // 4, chunks=2**21) * 2654435761 % DISTINCT
    values = tm.dask.unique(x, split_out=RANGES)

    def summarise(values):
        assert np.array_equal(values, np.arange(values[0], values[-1] + 1))
        return np.array([[values[0], values[-1] + 1]])

    summaries = da.map_blocks(summarise, values, chunks=(1, 2), new_axis=1, dtype=int)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit=MEMORY_LIMIT, **options
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        workers = client.nthreads()
        begins, ends = client.compute(summaries).result(timeout=600).T
        assert client.nthreads() == workers, "a worker was restarted"
    assert [*begins, DISTINCT] == [0, *ends]
    assert (ends - begins).max() < 2 * DISTINCT / RANGES
