"""Equalise a classifier's per-class error rates (Type I against Type II errors).

Khoshgoftaar and Rebours state this objective but not their method. Here it has two steps: train
with ``balance_weights``, then apply ``predict_balanced`` to held-out probabilities.
"""

import numpy as np
from numpy.typing import NDArray

from noisecore._core import learners

# Limits the multiplier, so that a class of a few rows does not get the weight of a full class.
_MAX_CLASS_WEIGHT = 20.0


def balance_weights(weights: NDArray[np.float64], codes: NDArray[np.int32]) -> NDArray[np.float64]:
    """Rescale ``weights`` so that all classes have the same total weight."""
    totals = np.bincount(codes, weights)
    target_total = totals.sum() / np.count_nonzero(totals)
    return weights * (target_total / np.maximum(totals, target_total / _MAX_CLASS_WEIGHT))[codes]


def predict_balanced(
    probabilities: NDArray[np.float64], codes: NDArray[np.int32], weights: NDArray[np.float64]
) -> NDArray[np.int32]:
    """Return the argmax classes, after scaling the probabilities to equalise the error rates.

    For two classes, the threshold minimises the larger of the two rates; ties go to the smaller sum
    of rates, then to the lower rate of the minority class. With more classes, coordinate descent
    applies the same rule to one class at a time: the maximum rate first, then the sum.
    """
    return learners.predict_balanced(probabilities, codes, weights)


def fit_class_factors(
    probabilities: NDArray[np.float64], codes: NDArray[np.int32], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the per-class multipliers of ``predict_balanced``, for use in ``scale_classes``."""
    return learners.fit_class_factors(probabilities, codes, weights)


def scale_classes(
    probabilities: NDArray[np.float64], factors: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return probabilities whose argmax is the balanced prediction."""
    scores = (probabilities + learners.probability_floor) * factors
    return scores / scores.sum(axis=1, keepdims=True)
