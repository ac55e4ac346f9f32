"""Data in which the default filter can identify the wrong labels."""

import numpy as np


def make_separable_data(row_count=300, feature_count=3):
    """Return two separate clusters, in which about a tenth of the labels are flipped."""
    generator = np.random.default_rng(0)
    true_labels = (generator.random(row_count) < 0.4).astype(int)
    X = generator.normal(10 + 5 * true_labels[:, None], size=(row_count, feature_count))
    return X, true_labels ^ (generator.random(row_count) < 0.1)
