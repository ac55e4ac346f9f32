"""Decide the rows of one chunk from their scores, and decode the filter's outputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from noisecore.ensemble.canonical import Hashes
from noisecore.filters.label_noise.actions import ACTIONS, Resampling
from noisecore.filters.label_noise.chunk_scores import ChunkScores, Indices, decode_labels
from noisecore.filters.label_noise.decisions import Mask, RowDecisions
from noisecore.filters.label_noise.inputs import UNVERIFIED
from noisecore.filters.label_noise.noise_model import Floats
from noisecore.filters.label_noise.true_labels import TrueLabelModel
from noisecore.kernels.training import TrainingSet
from noisecore.table import Labels

_TIE_BITS = 20


@dataclass(frozen=True, eq=False)
class ChunkDecisions(RowDecisions):
    fingerprint: int
    keys: Hashes
    min_sort_keys: NDArray[np.int64]
    """For each class, the lowest of ``sort_keys`` that the class limit lets be flagged."""

    @property
    def codes(self) -> NDArray[np.int32]:
        return self.model.labels.codes

    @cached_property
    def sort_keys(self) -> NDArray[np.int64]:
        """The bits of the error probability, the lowest replaced by a hash that breaks ties."""
        tie_breakers = (self.keys >> 64 - _TIE_BITS).astype(np.int64)
        return self.errors.view(np.int64) >> _TIE_BITS << _TIE_BITS | tie_breakers

    @cached_property
    def noise_mask(self) -> Mask:
        return self.candidate_mask & (self.sort_keys >= self.min_sort_keys[self.codes])

    @property
    def protected_mask(self) -> Mask:
        return self.candidate_mask & ~self.noise_mask

    @property
    def suggested_labels(self) -> NDArray[Any]:
        return self.model.labels.classes[self.suggested_codes]

    def count_rows(self) -> NDArray[np.intp]:
        """Return ``COUNT_NAMES`` x classes."""
        masks = [
            self.noise_mask,
            self.review_mask & ~self.noise_mask,
            self.verified_mask,
            self.corrected_mask,
            self.protected_mask,
        ]
        class_count = self.model.labels.n_classes
        return np.array([np.bincount(self.codes[mask], minlength=class_count) for mask in masks])


COUNT_NAMES = "flagged", "to_review", "verified", "corrected", "protected"


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """The table-wide values that decide a row, and the ``ChunkDecoder`` of ``ChunkDecisions``."""

    model: TrueLabelModel
    """Has no rows."""
    min_sort_keys: NDArray[np.int64]
    threshold: float = 1.0
    review_threshold: float = 1.0
    action: str = "remove"

    def decide_rows(
        self, verified: tuple[Indices, Indices], scores: ChunkScores, errors: Floats | None = None
    ) -> ChunkDecisions:
        """``verified`` has rows of the chunk and their codes. ``errors`` replaces the prior."""
        classes, (rows, verified_row_codes) = self.model.labels.classes, verified
        codes = decode_labels(scores.keys, len(classes))
        verified_codes = np.full(len(codes), UNVERIFIED, np.int32)
        verified_codes[rows] = verified_row_codes
        errors = expit(scores.log_odds) if errors is None else errors.copy()
        errors[rows] = verified_row_codes != codes[rows]
        model = replace(
            self.model,
            labels=Labels(classes, codes),
            probabilities=scores.probabilities,
            case_of_row=np.arange(len(codes)),
        )
        return ChunkDecisions(
            model,
            errors,
            verified_codes,
            self.threshold,
            self.review_threshold,
            scores.fingerprint,
            scores.keys,
            self.min_sort_keys,
        )

    def make_empty_result(self, empty_chunk: TrainingSet) -> ChunkDecisions:
        scores = ChunkScores.allocate(empty_chunk, len(self.model.modelled_codes))
        return self.decide_rows((np.arange(0), np.arange(0)), scores)

    def get_noise_mask(self, decisions: ChunkDecisions) -> Mask:
        return decisions.noise_mask

    def make_resampling(self, decisions: ChunkDecisions) -> Resampling:
        return decisions.make_resampling(self.action, decisions.noise_mask)

    def explain_rows(
        self, decisions: ChunkDecisions, rows: Indices | None = None
    ) -> tuple[Indices, dict[str, NDArray[Any]]]:
        rows = np.flatnonzero(decisions.noise_mask) if rows is None else rows
        rows = rows[np.argsort(-decisions.sort_keys[rows], stable=True)]
        classes = self.model.labels.classes
        return rows, {
            "score": decisions.errors[rows],
            "label": classes[decisions.codes[rows]],
            "suggested_label": classes[decisions.suggested_codes[rows]],
            ACTIONS[self.action]: decisions.noise_mask[rows],
            "error_probability": decisions.errors[rows],
        }
