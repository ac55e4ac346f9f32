"""What follows from the error probabilities, for a table in memory or for one chunk."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from noisecore.filters.label_noise.actions import Resampling, expand_soft_labels
from noisecore.filters.label_noise.inputs import UNVERIFIED
from noisecore.filters.label_noise.noise_model import Floats
from noisecore.filters.label_noise.true_labels import TrueLabelModel

type Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class RowDecisions:
    """Each property is the fitted attribute of the same name, before the class limit."""

    model: TrueLabelModel
    errors: Floats
    """0 or 1 for a verified row."""
    verified_codes: NDArray[np.int32]
    threshold: float
    review_threshold: float

    @cached_property
    def verified_mask(self) -> Mask:
        return self.verified_codes != UNVERIFIED

    @cached_property
    def corrected_mask(self) -> Mask:
        return self.verified_mask & (self.verified_codes != self.model.labels.codes)

    @cached_property
    def candidate_mask(self) -> Mask:
        return (self.errors > self.threshold) & ~self.verified_mask

    @cached_property
    def review_mask(self) -> Mask:
        labels = self.model.labels
        is_unmodelled = np.isin(np.arange(labels.n_classes), self.model.modelled_codes, invert=True)
        is_listed = (self.errors >= self.review_threshold) | is_unmodelled[labels.codes]
        return (is_listed & ~self.verified_mask) | self.candidate_mask

    @cached_property
    def suggested_codes(self) -> NDArray[np.int32]:
        codes = np.where(self.verified_mask, self.verified_codes, self.model.labels.codes)
        rows = np.flatnonzero(self.review_mask)
        codes[rows] = self.model.suggest_codes(rows)
        return codes

    @property
    def soft_labels(self) -> Floats:
        return self.model.compute_soft_labels(self.errors, self.verified_codes)

    def make_resampling(self, action: str, noise_mask: Mask) -> Resampling:
        if action == "soft":
            return expand_soft_labels(self.soft_labels)
        is_relabelled = self.corrected_mask | (noise_mask & (action == "relabel"))
        codes = np.where(is_relabelled, self.suggested_codes, self.model.labels.codes)
        indices = np.flatnonzero(~(noise_mask & (action == "remove")))
        factors = 1 - self.errors * noise_mask if action == "weight" else None
        return Resampling(indices, codes[indices], factors)
