import os

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from reference import assert_same_bits, random_bits

import tallymark as tm
import tallymark.dask


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def test_a_cluster_moves_the_keys_once(client):
    def count_arrivals(dask_worker):
        return sum("share" in str(log["keys"]) for log in dask_worker.transfer_incoming_log)

    x = da.arange(40_000, chunks=1000)
    halves = [
        client.persist(x + number, workers=[worker])
        for number, worker in enumerate(client.nthreads())
    ]
    hits = tm.dask.isin(da.concatenate(halves), np.arange(0, 200_000, 4))
    assert client.compute(hits.sum(), sync=True) == 20_000
    assert sorted(client.run(count_arrivals).values()) == [0, 1]


def test_a_cluster_that_loses_a_worker_in_the_middle(client, tmp_path):
    rng = np.random.default_rng(0)
    x = random_bits(np.dtype("f4"), 60_000, 3000)
    ids = rng.integers(0, 500, len(x))
    wide = rng.normal(size=len(x)) * 2.0 ** rng.integers(-99, 99, len(x))
    marker = tmp_path / "ended"

    def end_this_worker_once(chunk):
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            return chunk
        os._exit(1)

    def call_each(library, x, ids, wide, **options):
        return [
            *library.unique(x, True, True, True, equal_nan=False, **options),
            library.bincount(ids, wide),
            *(library.reduce_by(ids, wide, op) for op in ("mean", "std", "argmax")),
            *library.histogram(wide, weights=wide),
            library.index_in(x, x[:900]),
        ]

    lazy = call_each(tm.dask, *(da.from_array(a, 10_000) for a in (x, ids, wide)), split_out=3)
    # Once a range is complete, the others must be made again from the same sample.
    lazy[0] = lazy[0].map_blocks(end_this_worker_once, meta=x[:0])
    found = client.compute(lazy, sync=True)
    assert marker.exists()
    assert_same_bits(found, call_each(tm, x, ids, wide))
