"""Kendall distances, MC4 and Kemeny local search against SciPy, pyflagr and corankco."""

import os
import subprocess
import sys
import time
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import kendalltau

import noisecore as nc
from noisecore.io.preflib import read_preflib
from tests.shared_data import SHARED


def make_permutations(n_lists, n_items, noise=np.inf):
    """Return ranks of a latent order plus ``noise``; the default gives independent lists."""
    generator = np.random.default_rng(0)
    keys = generator.normal(size=n_items) / noise + generator.normal(size=(n_lists, n_items))
    return keys.argsort(axis=1).argsort(axis=1) + 1


def run_bioconsert(ranks, weights):
    """Return corankco's consensus as ranks, and the seconds that its warm search took."""
    corankco = pytest.importorskip("corankco")
    # noisecore's cost: 1 for a discordant pair, 0.5 for a pair tied in exactly one list.
    scheme = corankco.ScoringScheme([[0, 1, 0.5, 0, 0, 0], [0.5, 0.5, 0, 0, 0, 0]])
    for table in (make_permutations(3, 5), ranks.repeat(weights, axis=0)):
        dataset = corankco.Dataset.from_raw_list(
            [[set(np.flatnonzero(row == r).tolist()) for r in np.unique(row)] for row in table]
        )
        start = time.perf_counter()
        consensus = corankco.BioConsert().compute_consensus_rankings(dataset, scheme, True)
        seconds = time.perf_counter() - start
    consensus_ranks = np.empty(ranks.shape[1])
    for position, group in enumerate(consensus.consensus_rankings[0]):
        consensus_ranks[[element.value for element in group]] = position
    return consensus_ranks, seconds


def compute_cost(consensus, ranks, weights):
    return np.dot(weights, [nc.kendall_distance(consensus, row) for row in ranks])


def test_kendall_distance(compare_speed):
    a, b = make_permutations(2, 1_000_000)
    distance = compare_speed(
        "Kendall distance, 1,000,000 items",
        lambda: nc.kendall_distance(a, b, normalize=True),
        "scipy",
        lambda: kendalltau(a, b),
        4,
    )
    assert 1 - 2 * distance == pytest.approx(kendalltau(a, b).statistic)


def test_kendall_matrix(compare_speed):
    ranks = make_permutations(100, 1000)
    matrix = compare_speed(
        "Kendall matrix, 100 x 1,000",
        lambda: nc.kendall_distance_matrix(ranks, normalize=True),
        "scipy",
        lambda: [kendalltau(a, b) for a, b in combinations(ranks, 2)],
        30,
    )
    assert 1 - 2 * matrix[3, 97] == pytest.approx(kendalltau(ranks[3], ranks[97]).statistic)


def prepare_flagr_mc4(ranks, path):
    """Write the lists as pyflagr reads them, and return a function that gives its order."""
    chains = pytest.importorskip("pyflagr.MarkovChains")
    path.write_text(
        "".join(
            f"q,v{voter},{item},{row[item]},{len(row) - row[item]},lists\n"
            for voter, row in enumerate(ranks)
            for item in row.argsort()
        )
    )
    return lambda: chains.MC4(eval_pts=10).aggregate(str(path))[0]["ItemID"].to_numpy()


def test_mc4_agrees_with_pyflagr(tmp_path):
    ranks = make_permutations(11, 300, noise=1)
    peer_result = prepare_flagr_mc4(ranks, tmp_path / "lists.csv")()
    assert nc.aggregate_ranks(ranks=ranks, method="mc4").order.tolist() == peer_result.tolist()


@pytest.mark.parametrize(("label", "noise"), [("unrelated", np.inf), ("related", 1)])
def test_mc4(compare_speed, tmp_path, label, noise):
    """pyflagr keeps only about the first 1,000 items of each list, so it does less work here."""
    ranks = make_permutations(11, 5000, noise)
    result = compare_speed(
        f"MC4, 11 x 5,000, {label}",
        lambda: nc.aggregate_ranks(ranks=ranks, method="mc4"),
        "pyflagr",
        prepare_flagr_mc4(ranks, tmp_path / "lists.csv"),
        10,
    )
    assert result.scores.sum() == pytest.approx(1)


@pytest.mark.parametrize(("label", "noise"), [("unrelated", np.inf), ("related", 1)])
def test_local_search(compare_speed, label, noise):
    ranks, weights = make_permutations(11, 1000, noise), np.ones(11, int)
    peer_result, seconds = run_bioconsert(ranks, weights)
    result = compare_speed(
        f"Kemeny local search, 11 x 1,000, {label}",
        lambda: nc.aggregate_ranks(ranks=ranks, method="local_search"),
        "corankco",
        seconds,
        20,
    )
    assert result.cost <= compute_cost(peer_result, ranks, weights)


@pytest.mark.parametrize(
    "path", sorted(SHARED.glob("data/ranks/*.?oc")), ids=lambda path: path.name
)
def test_local_search_costs_no_more_than_bioconsert(path):
    """BioConsert may tie items. Compare with its ties allowed, and with them broken."""
    ranks, weights, _ = read_preflib(path)
    tied, _ = run_bioconsert(ranks, weights)
    for allow_ties, peer_result in [(True, tied), (False, tied.argsort(kind="stable").argsort())]:
        result = nc.aggregate_ranks(
            ranks=ranks, weights=weights, method="local_search", allow_ties=allow_ties
        )
        assert result.cost <= compute_cost(peer_result, ranks, weights)


def measure_peak_bytes(statement):
    """Return the peak resident memory of a new process, with its imports."""
    script = (
        "import atexit, numpy as np, noisecore as nc;"
        "read_peak = lambda: open('/proc/self/status').read().split('VmHWM:')[1].split()[0];"
        f"atexit.register(lambda: print(read_peak())); {statement}"
    )
    return 1024 * int(subprocess.check_output([sys.executable, "-c", script]).split()[-1])


def test_mc4_of_50000_items_fits_in_a_gigabyte():
    scores = "np.random.default_rng(0).random((11, 50_000))"
    assert measure_peak_bytes(f"nc.aggregate_ranks(scores={scores}, method='mc4')") < 1e9


@pytest.fixture(scope="module")
def top_lists(tmp_path_factory):
    """A directory with 100,000 top-10 lists over 100,000 items, in three formats."""
    directory, count = tmp_path_factory.mktemp("top_lists"), 100_000
    steps = np.random.default_rng(0).integers(1, count // 10, (count, 10))
    orders = (np.arange(count)[:, None] + steps.cumsum(axis=1)) % count + 1
    np.save(directory / "lists.npy", orders)
    header = ",".join(f"rank{position}" for position in range(1, 11))
    np.savetxt(directory / "lists.csv", orders, "item%d", ",", header=header, comments="")
    names = "\n".join(f"ALTERNATIVE NAME {item}: item{item}" for item in range(1, count + 1))
    np.savetxt(directory / "lists.soi", orders, "1: " + ",".join(["%d"] * 10), header=names)
    return directory


@pytest.mark.parametrize("source", ["lists.npy", "lists.csv", "lists.soi"])
@pytest.mark.parametrize("method", ["borda", "mc1", "mc2", "mc3"])
def test_top_lists_fit_in_500_megabytes(top_lists, method, source):
    path = str(top_lists / source)
    statement = f"nc.aggregate_ranks(orders=np.load({path!r}), method={method!r}, absent='last')"
    if source != "lists.npy":
        arguments = ["aggregate", path, "-m", method, "--absent", "last", "--json"]
        arguments += ["--kind", "orders"] * (source == "lists.csv")
        statement = f"from noisecore.cli import main; main({arguments})"
    peak_bytes = measure_peak_bytes(statement)
    print(f"{method}, {source}: {peak_bytes / 1e6:.0f} MB")
    assert peak_bytes < 500e6


@pytest.mark.parametrize("method", ["mc4", "kemeny"])
def test_the_first_call_compiles_within_five_seconds(tmp_path, method):
    script = (
        "import time, numpy as np; from noisecore import aggregate_ranks;"
        "scores = np.random.default_rng(0).random((5, 20)); start = time.perf_counter();"
        f"aggregate_ranks(scores=scores, method={method!r}); print(time.perf_counter() - start)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert float(subprocess.check_output([sys.executable, "-c", script], env=environment)) < 5
