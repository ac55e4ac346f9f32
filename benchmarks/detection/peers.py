"""cleanlab, on the five-fold probabilities of scikit-learn models."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def compute_normal_scores(X):
    return ndtri(rankdata(X, axis=0) / (len(X) + 1))


MODELS = {
    # The strongest on real noise: a forest, and a regularised linear model on normal scores.
    "ensemble": VotingClassifier(
        [
            ("forest", RandomForestClassifier(min_samples_leaf=3, random_state=0)),
            ("linear", LogisticRegression(C=0.03, max_iter=300)),
        ],
        voting="soft",
    ),
    "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=300)),
    "boosting": HistGradientBoostingClassifier(random_state=0),
    "forest": RandomForestClassifier(random_state=0),
}


def run_cleanlab(model, X, y, seed=0):
    """Return noise scores (higher is more likely mislabelled) and flags.

    ``model`` is a key of ``MODELS`` or a classifier.
    """
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    y = np.unique(y, return_inverse=True)[1]
    X = compute_normal_scores(X) if model == "ensemble" else X
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    probabilities = cross_val_predict(
        MODELS.get(model, model), X, y, cv=folds, method="predict_proba"
    )
    flags = find_label_issues(y, probabilities, n_jobs=1)
    return 1 - get_label_quality_scores(y, probabilities), flags
