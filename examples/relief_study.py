"""Four comparisons within the Relief family, on generated data with known informative features.

Usage: python examples/relief_study.py [SEEDS]
"""

import sys

import numpy as np
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import davies_bouldin_score

import noisecore as nc

SEEDS = range(int(sys.argv[1]) if len(sys.argv) > 1 else 40)
N_INFORMATIVE = 5


def make_table(n_rows, seed, **options):
    """Return 30 columns, of which the first five are informative."""
    layout = {"n_informative": N_INFORMATIVE, "n_redundant": 0, "flip_y": 0, "shuffle": False}
    return make_classification(n_rows, 30, random_state=seed, **layout, **options)


def compute_recall(selector):
    return np.mean(selector.ranking_[:N_INFORMATIVE] <= N_INFORMATIVE)


def format_mean(values):
    return f"{np.mean(values):.3f} +/- {stats.sem(values):.3f}"


def compare_thresholds():
    print("Senapathi's comparison: threshold, features kept, Davies-Bouldin index (low is good)")
    X, y = make_table(1000, seed=0, class_sep=2)
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    for selector in (nc.ReliefF(), nc.ParzenRelief()):
        weights = selector.fit(X, y).weights_
        for threshold in (0, 0.01, 0.03, 0.1, 0.3):
            kept = X[:, weights >= threshold]
            index = davies_bouldin_score(kept, nc.LeadersSubleaders().fit_predict(kept))
            print(f"  {selector!r:<16} {threshold:<5} {kept.shape[1]:>3} {index:6.2f}")


def compare_on_rare_class():
    print("Fraction of the informative features in the top five, with 2% positives")
    tables = [make_table(2000, seed, weights=[0.98]) for seed in SEEDS]
    for selector in (nc.ReliefF(), nc.MAPRelief()):
        recalls = [compute_recall(selector.fit(*table)) for table in tables]
        print(f"  {selector!r:<16} {format_mean(recalls)}")


def compare_sampling():
    print("Sampling 50 of 2,000 rows: Kendall distance between two samples' rankings; recovery")
    tables = [make_table(2000, seed) for seed in SEEDS]
    for selector in (nc.ReliefF(n_samples=50), nc.MeanVarianceRelief(n_samples=50)):
        pairs = [
            [clone(selector).set_params(random_state=2 * seed + i).fit(*table) for i in (0, 1)]
            for seed, table in enumerate(tables)
        ]
        distances = [(1 - stats.kendalltau(a.ranking_, b.ranking_)[0]) / 2 for a, b in pairs]
        recalls = [(compute_recall(a) + compute_recall(b)) / 2 for a, b in pairs]
        print(f"  {type(selector).__name__:<20} {format_mean(distances)}  {format_mean(recalls)}")


def compute_stir_p_values(X, y, k=10):
    """STIR's t-test of miss against hit differences, for two classes and no ties."""
    neighbors = nc.kernels.nearest_neighbors(X, k, y=y, metric="manhattan", scale=True).indices
    rows = np.arange(len(y))
    misses, hits = (
        np.abs(X[neighbors[rows, c]] - X[:, None]).reshape(-1, X.shape[1]) for c in (1 - y, y)
    )
    return stats.ttest_ind(misses, hits, alternative="greater").pvalue


def compare_calibration():
    print("Fraction of p-values below 0.05 on pure noise (300 rows, 30 columns)")
    by_stir, by_permutation = [], []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(300, 30)), rng.integers(2, size=300)
        by_stir.append(np.mean(compute_stir_p_values(X, y) < 0.05))
        selector = nc.PermutationSelector(random_state=seed).fit(X, y)
        by_permutation.append(np.mean(selector.p_values_ < 0.05))
    print(f"  STIR         {format_mean(by_stir)}\n  permutation  {format_mean(by_permutation)}")


compare_thresholds()
compare_on_rare_class()
compare_sampling()
compare_calibration()
