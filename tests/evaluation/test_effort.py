import itertools
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from noisecore.evaluation.effort import (
    InspectionOrder,
    compute_densities,
    effort_scorer,
    initial_false_alarms,
    popt,
    recall_at_effort,
)


def compute_curve_area(y, effort, order):
    efforts, recalls = (np.append(0, np.cumsum(v[list(order)])) / v.sum() for v in (effort, y))
    return np.trapezoid(recalls, efforts)


def test_values_without_ties():
    y, scores, effort = [0, 1, 0, 1], [4, 3, 2, 1], [10, 10, 50, 30]
    assert recall_at_effort(y, scores, effort) == 0.5
    assert recall_at_effort(y, scores, effort, 0.19) == 0
    assert recall_at_effort(y, scores, effort, 1) == 1
    # Areas: 0.025 + 0.25 + 0.225 here, 0.025 + 0.225 + 0.6 at best, and 0.15 at worst.
    assert popt(y, scores, effort) == pytest.approx((0.5 - 0.15) / (0.85 - 0.15))
    assert initial_false_alarms(y, scores) == 1


def test_values_with_ties_and_zero_effort():
    y, scores, effort = [0, 1, 1, 0, 0, 1], [9, 5, 5, 5, 5, 1], [0, 10, 10, 10, 10, 60]
    # 20 of 100 units cover two of the four tied rows, which is one of the three positives.
    assert recall_at_effort(y, scores, effort) == pytest.approx(1 / 3)
    assert recall_at_effort(y, scores, effort, 0.15) == pytest.approx(1 / 6)
    # Areas: 0.4 * 1/3 + 0.6 * 5/6 here, and 0.2 * 1/3 + 0.6 * 5/6 + 0.2 at best.
    assert popt(y, scores, effort) == pytest.approx((19 / 30 - 7 / 30) / (23 / 30 - 7 / 30))
    assert initial_false_alarms(y, scores) == pytest.approx(1 + 2 / 3)
    assert recall_at_effort([1, 1, 0], [3, 2, 1], [0, 5, 5], 0) == 0.5
    assert popt([1, 0], [2, 1], [0, 5]) == 1 and popt([1, 0], [1, 2], [0, 5]) == 0


@pytest.mark.parametrize("seed", range(8))
def test_ties_equal_the_mean_over_all_orders(seed):
    rng = np.random.default_rng(seed)
    y, scores = rng.permutation([0, 0, 0, 1, 1]), rng.integers(2, size=5)
    effort = rng.permutation([0, 1, 3, 3, 8.0])
    orders = list(itertools.permutations(range(5)))
    consistent = [order for order in orders if (np.diff(scores[list(order)]) <= 0).all()]
    areas = [compute_curve_area(y, effort, order) for order in orders]
    mean_area = np.mean([compute_curve_area(y, effort, order) for order in consistent])
    assert popt(y, scores, effort) == pytest.approx((mean_area - min(areas)) / np.ptp(areas))
    false_alarms = [y[list(order)].argmax() for order in consistent]
    assert initial_false_alarms(y, scores) == pytest.approx(np.mean(false_alarms))
    recalls = [y[list(order[:2])].sum() / 2 for order in consistent]
    assert recall_at_effort(y, scores, np.ones(5), 0.5) == pytest.approx(np.mean(recalls))
    weights = rng.integers(1, 4, size=5)
    assert popt(y, scores, effort, sample_weight=weights) == pytest.approx(
        popt(*(np.repeat(values, weights) for values in (y, scores, effort)))
    )
    assert InspectionOrder(y == 1, scores, effort).compute_auc(weights) == pytest.approx(
        roc_auc_score(y, scores, sample_weight=weights)
    )


def test_undefined_values_are_nan():
    assert math.isnan(recall_at_effort([0, 0], [1, 2], [1, 1]))
    assert math.isnan(recall_at_effort([0, 1], [1, 2], [0, 0]))
    assert math.isnan(popt([1, 1], [1, 2], [1, 1]))
    assert math.isnan(initial_false_alarms([0, 0], [1, 2]))


def test_rows_of_zero_effort_come_first_by_probability():
    densities = compute_densities(np.array([0.9, 0, 0.2, 0.5]), np.array([1e-3, 0, 0, 10]))
    assert np.argsort(-densities).tolist() == [2, 1, 0, 3]


def test_scorers_rank_by_probability_per_effort():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.exponential(size=(200, 3)), columns=["la", "ld", "age"])
    y = np.where(X["age"] + rng.normal(size=200) > 1.5, "buggy", "clean")
    model, effort = LogisticRegression().fit(X, y), X["la"] + X["ld"]
    densities = model.predict_proba(X)[:, 0] / effort
    for measure, expected in [
        ("recall", recall_at_effort(y, densities, effort, 0.3)),
        ("popt", popt(y, densities, effort)),
        ("initial_false_alarms", -initial_false_alarms(y, densities)),
    ]:
        assert effort_scorer(measure, ["la", "ld"], fraction=0.3)(model, X, y) == expected
    assert (cross_val_score(model, X.to_numpy(), y, scoring=effort_scorer("popt", 0)) > 0.5).all()
    with pytest.raises(ValueError, match="'lines', which is not a column"):
        effort_scorer("popt", "lines")(model, X, y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [1, 2], [1, -1]), "effort must be finite and at least 0, but is -1.0 in row 1"),
        (([0, 1], [1, None], [1, 1]), "y_score is missing"),
        (([0, 1], [1, 2], [1]), "effort must have shape"),
        ((["a", "b"], [1, 2], [1, 1]), "pos_label is required"),
    ],
)
def test_invalid_input_raises(arguments, message):
    with pytest.raises(ValueError, match=message):
        popt(*arguments)
