import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from sklearn import config_context, get_config
from sklearn.linear_model import LogisticRegression

import noisecore as nc
from noisecore.parallel import map_blocks

X, y = nc.datasets.make_defects(3000, 8, random_state=0)
CALLS = {
    "ReliefF": lambda: nc.ReliefF().fit(X, y).feature_importances_,
    "ParzenRelief": lambda: nc.ParzenRelief().fit(X, y).feature_importances_,
    "TuRF": lambda: nc.TuRF(nc.MultiSURF()).fit(X, y).feature_importances_,
    "Parzen sums": lambda: nc.kernels.parzen_log_density(X, X[:500] + 1, 30),
    "votes": lambda: nc.kernels.vote_matrix(X, y, random_state=0),
    "other learners": lambda: nc.kernels.vote_matrix(
        np.log1p(X), y, [LogisticRegression()], n_folds=2, random_state=0
    ),
    "forest": lambda: nc.ForestClassifier(20, random_state=0).fit(X, y).predict_proba(X),
}


def count_executed_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_cluster_results_are_bit_identical(call, dask_client):
    initial_count = count_executed_tasks(dask_client)
    with nc.use_dask(dask_client):
        actual = call()
    assert count_executed_tasks(dask_client) > initial_count
    assert actual.tobytes() == call().tobytes()


def test_table_is_scattered_once_and_short_blocks_are_batched(dask_client, monkeypatch):
    scattered, scatter = [], dask_client.scatter
    monkeypatch.setattr(
        dask_client, "scatter", lambda x, **options: scattered.append(x) or scatter(x, **options)
    )
    initial_count = count_executed_tasks(dask_client)
    with nc.use_dask(dask_client):
        for _ in range(2):
            assert list(map_blocks(np.take, range(2000), X)) == X.ravel()[:2000].tolist()
    assert len(scattered) == 1
    assert count_executed_tasks(dask_client) - initial_count < 100


def test_errors_propagate_and_single_job_runs_locally(dask_client):
    with nc.use_dask(dask_client):
        with pytest.raises(ValueError, match="invalid literal"):
            list(map_blocks(int, ["1", "x"]))
        assert list(map_blocks(lambda _: os.getpid(), [0], n_jobs=1)) == [os.getpid()]
    with pytest.raises(ValueError, match="client must be"), nc.use_dask("127.0.0.1:1"):
        pass


@pytest.mark.parametrize("killed_count", [1, 2])
def test_killed_workers_do_not_change_results(killed_count, dask_client):
    """With both workers killed, the scattered table is lost too."""

    def compute_scores(table, labels, seed):
        time.sleep(0.1)
        return nc.ReliefF(n_samples=50, random_state=seed).fit(table, labels).feature_importances_

    dask_client.wait_for_workers(2)
    worker_pids = list(dask_client.run(os.getpid).values())[:killed_count]
    with nc.use_dask(dask_client):
        results = map_blocks(compute_scores, range(12), X, y)
        actual = [next(results)]
        for pid in worker_pids:
            os.kill(pid, signal.SIGKILL)
        actual += results
    assert np.array_equal(actual, [compute_scores(X, y, seed) for seed in range(12)])


def test_blocks_run_with_the_configuration_of_the_caller(dask_client):
    def read_setting(_):
        return get_config()["working_memory"]

    with config_context(working_memory=7):
        assert list(map_blocks(read_setting, range(2), n_jobs=2)) == [7, 7]
        with nc.use_dask(dask_client):
            assert list(map_blocks(read_setting, range(2))) == [7, 7]


LOCAL_CLUSTER_SCRIPT = """
import distributed
from noisecore.parallel import count_workers

with distributed.Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
    assert client.submit(count_workers, None).result() == 1
    assert count_workers(None) == count_workers(-1)
"""


def test_a_local_cluster_limits_the_threads_of_its_workers_only():
    environment = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}
    subprocess.run([sys.executable, "-c", LOCAL_CLUSTER_SCRIPT], env=environment, check=True)
