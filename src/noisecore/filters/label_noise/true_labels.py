"""Estimate each row's true class: one suggestion, or a probability for every class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from noisecore.filters.label_noise.inputs import UNVERIFIED
from noisecore.filters.label_noise.noise_model import Floats
from noisecore.table import Labels

# Where errors are not identifiable, the fraction of a soft label that depends on the row's label.
# The remainder is the prediction from the features, which regularises the learner.
_MIN_LABEL_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class TrueLabelModel:
    labels: Labels
    probabilities: NDArray[np.float32]
    """Cases x modelled classes, from the features alone."""
    case_of_row: NDArray[np.intp]
    modelled_codes: NDArray[np.intp]
    identifiability: float
    confusion_factors: Floats | None = None
    """Classes x modelled classes: multiplies the probability of each correction of a label."""

    def fit_confusions(self, verified_codes: NDArray[np.int32]) -> Self:
        """Scale each confusion by its observed over its expected count in the corrected rows."""
        codes, prior = self.labels.codes, replace(self, confusion_factors=None)
        corrected = np.flatnonzero((verified_codes != UNVERIFIED) & (verified_codes != codes))
        if len(self.modelled_codes) == 2 or not len(corrected):
            return prior
        observed, expected = np.ones((2, self.labels.n_classes, len(self.modelled_codes)))
        np.add.at(
            observed, codes[corrected], verified_codes[corrected, None] == self.modelled_codes
        )
        np.add.at(expected, codes[corrected], prior._predict_others(corrected))
        return replace(self, confusion_factors=observed / expected)

    def suggest_codes(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the most probable class of each of ``rows``, other than its label."""
        return self.modelled_codes[self._predict_others(rows).argmax(axis=1)]

    def compute_soft_labels(self, errors: Floats, verified_codes: NDArray[np.int32]) -> Floats:
        """Return rows x classes. A verified row has its verified label alone."""
        rows, codes = np.arange(len(errors)), self.labels.codes
        # The predictors do not know a class that is not modelled, so its rows keep their label.
        is_modelled = np.isin(codes, self.modelled_codes)
        label_weight = _MIN_LABEL_WEIGHT + (1 - _MIN_LABEL_WEIGHT) * self.identifiability
        soft = np.zeros((len(rows), self.labels.n_classes))
        soft[:, self.modelled_codes] = (1 - label_weight) * self.probabilities[self.case_of_row]
        others = self._predict_others(rows)
        soft[:, self.modelled_codes] += label_weight * errors[:, None] * others
        soft[rows, codes] += label_weight * (1 - errors)

        fixed = np.flatnonzero((verified_codes != UNVERIFIED) | ~is_modelled)
        soft[fixed] = 0
        soft[fixed, np.where(verified_codes == UNVERIFIED, codes, verified_codes)[fixed]] = 1
        return soft / soft.sum(axis=1, keepdims=True)

    def _predict_others(self, rows: NDArray[np.intp]) -> Floats:
        """Return rows x modelled classes: the true class, given that the label is wrong."""
        codes = self.labels.codes[rows]
        others = self.probabilities[self.case_of_row[rows]].astype(float)
        if self.confusion_factors is not None:
            others *= self.confusion_factors[codes]
        others *= codes[:, None] != self.modelled_codes
        return others / np.einsum("ik->i", others)[:, None]
