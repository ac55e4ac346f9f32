"""Measure detection, the gain from verified labels, and the gain from soft labels."""

import copy

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score, f1_score, precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split

import noisecore as nc

BATCH_SIZE, BATCH_COUNT = 20, 5
MIN_CLASS_ROWS = 25


def measure_detection(error_mask, scores, flags):
    if not error_mask.any():
        return {"flagged": flags.mean()}
    return {
        "average precision": average_precision_score(error_mask, scores),
        "F1": f1_score(error_mask, flags),
        "precision": precision_score(error_mask, flags, zero_division=0),
        "flagged": flags.mean(),
    }


def measure_review(task, peer_scores, peer_flags, seed):
    """Verify 100 rows with the true labels, and score the result on the other rows."""
    errors, row_count = task.error_mask, BATCH_SIZE * BATCH_COUNT
    if len(errors) < 3 * row_count:
        return None
    fitted = nc.LabelNoiseFilter(random_state=seed).fit(task.X, task.observed_labels)
    calibrated, greedy = (_review(fitted, task, name) for name in ("calibrate", "greedy"))
    is_open, flags = ~calibrated.verified_mask_, calibrated.noise_mask_
    rates = np.bincount(task.observed_labels, errors) / np.bincount(task.observed_labels)
    lower, upper = calibrated.noise_rate_intervals_.T
    return {
        "F1": f1_score(errors[is_open], calibrated.review_mask_[is_open]),
        "peer F1": f1_score(errors[is_open], peer_flags[is_open]),
        "rate error": abs(calibrated.error_probabilities_.mean() - errors.mean()),
        "coverage": ((lower <= rates) & (rates <= upper)).mean(),
        "width": (upper - lower).mean(),
        "net removed": (2 * errors[flags] - 1).sum() / errors.sum(),
        "greedy errors": float(greedy.corrected_mask_.sum()),
        "peer errors": float(errors[np.argsort(-peer_scores)[:row_count]].sum()),
    }


def measure_soft_labels(task, seed):
    """Return the AUC on true labels of a boosted model: as it is, tuned, and on soft labels."""
    X, y = task.matrix, task.observed_labels
    if (
        y.max() > 1
        or min(np.bincount(y).min(), np.bincount(task.true_labels).min()) < MIN_CLASS_ROWS
    ):
        return None
    train, test = train_test_split(np.arange(len(y)), test_size=0.4, stratify=y, random_state=seed)
    booster = HistGradientBoostingClassifier(max_iter=60, early_stopping=False, random_state=seed)
    grid = {"max_depth": [1, 2, 4], "learning_rate": [0.03, 0.1]}
    models = {
        "uncleaned": booster,
        "tuned": GridSearchCV(booster, grid, scoring="roc_auc", cv=3),
        "soft": nc.CleanedClassifier(nc.LabelNoiseFilter("soft", random_state=seed), booster),
    }
    return {
        name: roc_auc_score(
            task.true_labels[test], model.fit(X[train], y[train]).predict_proba(X[test])[:, 1]
        )
        for name, model in models.items()
    }


def _review(fitted, task, strategy):
    fitted = copy.deepcopy(fitted)
    for _ in range(BATCH_COUNT):
        batch = fitted.select_review_batch(BATCH_SIZE, strategy)
        fitted.update_verified_labels(dict(zip(batch, task.true_labels[batch], strict=True)))
    return fitted
