"""Agreement with Weka's stored predictions: trained on the even rows, applied to the odd ones."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import noisecore as nc
from tests.shared_data import load_arff

DATASET_NAMES = [
    "CM1", "KC1", "PC1", "anneal", "autos", "breast-cancer", "credit-g", "diabetes", "glass",
    "hepatitis", "ionosphere", "iris", "labor", "segment-challenge", "sonar", "soybean", "vote",
]  # fmt: skip
DATA_DIRECTORIES = ("defect/nasa-original", "uci/weka", "uci/small")
LEARNERS = {
    "J48": nc.C45Classifier(),
    "OneR": nc.OneRClassifier(),
    "IBk": nc.NeighborsClassifier(),
    "LWL": nc.WeightedStumpClassifier(),
}
# The number of predictions that may differ from Weka's. All other pairs must agree on every row.
MAX_MISMATCHES = {("J48", "anneal"): 1, ("J48", "glass"): 5, ("OneR", "autos"): 1}


@cache
def load_weka_dataset(shared, name):
    """Return X, the class codes, and a frame of Weka's predicted codes for the odd rows."""
    paths = [f"{directory}/{name}.arff" for directory in DATA_DIRECTORIES]
    X, y = load_arff(next(path for path in paths if (shared / "data" / path).exists()))
    weka = pl.read_csv(shared / f"reference/weka/{name}.predictions.csv", infer_schema=False)
    # Codes, because Weka breaks ties by the declared order of the classes.
    codes = weka.drop("row").select(pl.all().cast(y.dtype).to_physical())
    return X, y.to_physical().to_numpy(), codes


@cache
def compute_ripper_accuracy_difference(shared, name):
    """Return RIPPER's mean accuracy over ten seeds, minus JRip's accuracy."""
    X, y, weka = load_weka_dataset(shared, name)
    accuracies = [
        nc.RipperClassifier(random_state=seed).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for seed in range(10)
    ]
    return np.mean(accuracies) - (weka["JRip"] == weka["label"]).mean()


@pytest.mark.parametrize("dataset_name", DATASET_NAMES)
@pytest.mark.parametrize("learner_name", LEARNERS)
def test_predictions_match_weka(shared, learner_name, dataset_name):
    X, y, weka = load_weka_dataset(shared, dataset_name)
    predicted = LEARNERS[learner_name].fit(X[::2], y[::2]).predict(X[1::2])
    mismatch_count = np.count_nonzero(predicted != weka[learner_name].to_numpy())
    assert mismatch_count <= MAX_MISMATCHES.get((learner_name, dataset_name), 0)


@pytest.mark.parametrize("dataset_name", DATASET_NAMES)
def test_ripper_is_at_most_two_points_below_jrip(shared, dataset_name):
    assert compute_ripper_accuracy_difference(shared, dataset_name) >= -0.02


def test_ripper_mean_accuracy_matches_jrip(shared):
    differences = [compute_ripper_accuracy_difference(shared, name) for name in DATASET_NAMES]
    assert 0 <= np.mean(differences) <= 0.015
