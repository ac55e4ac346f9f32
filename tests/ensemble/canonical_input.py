"""Put an array in the order that seeded methods use, so that an oracle breaks ties alike."""

import numpy as np

from noisecore.ensemble.canonical import find_canonical_order
from noisecore.kernels.training import TrainingSet
from noisecore.table import encode_labels, encode_table


def to_canonical_order(X, y, categorical=None):
    """Return ``X``, the class codes and the categorical mask, in canonical order."""
    table, labels = encode_table(X, categorical), encode_labels(y, len(X), min_classes=1)
    order = find_canonical_order(TrainingSet(table, labels, np.ones(len(X))), n_jobs=1)
    codes = np.argsort(order.class_codes)[labels.codes]
    return X[:, order.columns], codes, table.schema.is_categorical[order.columns]
