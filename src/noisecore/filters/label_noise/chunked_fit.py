"""``LabelNoiseFilter`` on a chunked table: fit on a sample, and score every row on its worker."""

from collections.abc import Hashable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from noisecore.distributed.fingerprints import check_chunk
from noisecore.distributed.runner import DaskRunner, make_task, reduce_tree
from noisecore.distributed.sampling import gather_sample
from noisecore.distributed.table import ChunkedTable
from noisecore.distributed.thresholds import find_min_sort_keys
from noisecore.ensemble.canonical import Hashes
from noisecore.filters.label_noise.calibration import CalibrationInputs
from noisecore.filters.label_noise.cases import make_cases
from noisecore.filters.label_noise.chunk_decisions import COUNT_NAMES, ChunkDecisions, DecisionRule
from noisecore.filters.label_noise.chunk_scores import (
    ChunkCalibrator,
    ChunkScorer,
    ChunkScores,
    Indices,
    KeyIndex,
    apply_table_conflicts,
    decode_labels,
    make_case_keys,
)
from noisecore.filters.label_noise.detection import Detector, Probabilities, fit_detector
from noisecore.filters.label_noise.inputs import UNVERIFIED, check_verified_labels
from noisecore.filters.label_noise.posterior import ClassTotals, ErrorModel, Posterior
from noisecore.filters.label_noise.predictors import OutOfSampleTrainer
from noisecore.filters.label_noise.projection import Projection
from noisecore.filters.label_noise.true_labels import TrueLabelModel
from noisecore.kernels.training import TrainingSet
from noisecore.parallel.arrays import run_locally
from noisecore.parameters import check_integer, draw_seeds
from noisecore.table import Labels

_SAMPLE_SIZE_KEY = "noisecore.sample-rows"
_SAMPLE_VALUES, _MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE = 2**22, 4_000, 200_000
# Every class gets this fraction of an equal part of the sample, and at least this many rows.
_MIN_CLASS_FRACTION, _MIN_CLASS_ROWS = 0.25, 50
# Probabilities are summed as integers, which no chunking changes.
_SUM_SCALE = 2**28


class ChunkedFit:
    """Stores only what is small. The scores stay on the workers."""

    rule: DecisionRule
    posterior: Posterior
    distinct_counts: NDArray[np.intp]
    """Per class; the row count if the class has more distinct rows than were sampled."""
    counts: dict[str, NDArray[np.intp]]
    """The rows of each class, by element of ``COUNT_NAMES``."""

    def __init__(self, table: ChunkedTable, runner: DaskRunner) -> None:
        self.table, self.runner = table, runner
        self.classes, self.class_counts = table.summary.classes, table.summary.counts
        self.verified_codes: dict[int, int] = {}

    def fit_models(
        self, n_trees: int, generator: np.random.Generator, n_jobs: int | None, progress: str | None
    ) -> tuple[Detector, ErrorModel]:
        """Fit on a sample in this process, and score every chunk."""
        table, runner, counts = self.table, self.runner, self.class_counts
        quotas = _compute_quotas(counts, table.summary.schema.n_columns)
        # A copy, so that a table which is sampled in full gets the result of a fit in memory.
        (seed,) = draw_seeds(deepcopy(generator), 1)
        sample, rates = gather_sample(
            table.make_chunk_tasks, table.summary.canonical_order, counts, quotas, seed, runner
        )
        self.distinct_counts = np.where(rates < 1, counts, sample.labels.counts)
        weighted = replace(sample, weights=sample.weights / rates[sample.labels.codes])
        # On a cluster, every worker would cache copies of the sample.
        with run_locally():
            cases = make_cases(weighted, n_jobs, duplicate_counts=sample.weights)
            trainer = OutOfSampleTrainer(cases, generator, n_jobs, progress)
            detector, inputs, probabilities = fit_detector(trainer, n_trees, keep_first_pass=True)

        self.encoder = cases.encoder
        self._case_keys = make_case_keys(cases.table.bins, cases.labels)
        points = KeyIndex(self._case_keys >> len(counts).bit_length())
        scorer = runner.store_value(ChunkScorer(self.encoder, detector, points))
        tasks = [make_task(ChunkScorer.score_chunk, scorer, c) for c in table.make_chunk_tasks()]
        self._chunk_scores = runner.persist(tasks, "Scoring")
        del scorer, tasks
        self._chunk_scores = apply_table_conflicts(
            self._chunk_scores, table.n_rows, len(counts), runner
        )

        identifiability, no_rows = detector.prior_model.identifiability, np.arange(0)
        model = TrueLabelModel(
            cases.labels.take_rows(no_rows),
            probabilities[no_rows],
            no_rows,
            self.encoder.modelled_codes,
            identifiability,
        )
        self.rule = DecisionRule(model, np.zeros(len(counts), np.int64))
        return replace(detector, first_pass=None), ErrorModel(cases, inputs, identifiability, rates)

    def add_verified_labels(self, verified_labels: Mapping[int, Hashable]) -> None:
        updates = check_verified_labels(verified_labels, self.classes, self.table.n_rows)
        items = sorted((self.verified_codes | updates).items())
        self.verified_codes = {row: code for row, code in items if code != UNVERIFIED}

    def calibrate(
        self, projection: Projection, error_model: ErrorModel, n_jobs: int | None
    ) -> None:
        """Calibrate on all verified rows, whether or not they were sampled."""
        design = projection.design.with_bins(projection.design.bins[:0])
        calibrator = ChunkCalibrator(self.encoder, replace(projection, design=design))
        keys, inputs, probabilities = self._gather_verified_rows(calibrator)
        class_count, verified_codes = len(self.classes), self._get_verified_rows()[1]
        labels = Labels(self.classes, decode_labels(keys, class_count))
        is_error = labels.codes != verified_codes
        order = np.lexsort([is_error, keys])
        calibration = error_model.calibrate(inputs.take_rows(order), is_error[order])

        self._chunk_errors: list[Any] = [None] * len(self._chunk_scores)
        if len(keys):
            shared = map(self.runner.store_value, (calibrator, calibration))
            predict = partial(make_task, ChunkCalibrator.predict_errors, *shared)
            tasks = map(predict, self._chunk_scores, self.table.make_chunk_tasks(), strict=True)
            self._chunk_errors = self.runner.persist(list(tasks), "Calibrating")
        verified_model = replace(
            self.rule.model,
            labels=labels,
            probabilities=probabilities,
            case_of_row=np.arange(len(keys)),
        )
        factors = verified_model.fit_confusions(verified_codes).confusion_factors
        self.rule = replace(self.rule, model=replace(self.rule.model, confusion_factors=factors))

        totals = ClassTotals(
            labels.counts.astype(float),
            np.bincount(labels.codes, is_error, class_count).astype(float),
            (self.class_counts - labels.counts).astype(float),
            self.runner.compute_sum(_sum_open_errors, self.make_decisions()) / _SUM_SCALE,
        )
        cases = KeyIndex(self._case_keys).find_positions(keys)
        with run_locally():
            case_values = error_model.predict_cases(calibration, cases[cases >= 0], n_jobs)
        self.posterior = error_model.make_posterior(calibration, *case_values, totals)

    def apply_threshold(self, threshold: float, action: str, max_removed: NDArray[np.intp]) -> None:
        """Set ``rule`` and ``counts``, with the class limit of the full table."""
        review_threshold = self.posterior.review_threshold
        self.rule = replace(
            self.rule, threshold=threshold, review_threshold=review_threshold, action=action
        )
        min_keys = find_min_sort_keys(
            partial(_get_attribute, "candidate_mask"),
            max_removed,
            self.make_decisions(),
            self.runner,
        )
        self.rule = replace(self.rule, min_sort_keys=min_keys)
        counts = self.runner.compute_sum(ChunkDecisions.count_rows, self.make_decisions())
        self.counts = dict(zip(COUNT_NAMES, counts, strict=True))

    def make_decisions(self) -> list[Delayed]:
        """Return new tasks that compute each chunk's ``ChunkDecisions``, which is cheap."""
        inputs = zip(
            self._split_verified_rows(), self._chunk_scores, self._chunk_errors, strict=True
        )
        return [
            make_task(partial(self.rule.decide_rows, rows), *stored) for rows, *stored in inputs
        ]

    def make_arrays(self) -> dict[str, da.Array]:
        """Return the filter's per-row attributes by name."""
        decisions = self.make_decisions()

        def make_array(name: str, dtype: Any = bool, shape: tuple[int, ...] = ()) -> da.Array:
            return self.table.make_array(partial(_get_attribute, name), decisions, dtype, shape)

        masks = "noise_mask", "review_mask", "verified_mask", "corrected_mask"
        arrays = {f"{name}_": make_array(name) for name in masks}
        arrays["spared_mask_"] = make_array("protected_mask")
        arrays["error_probabilities_"] = arrays["noise_scores_"] = make_array("errors", float)
        arrays["suggested_labels_"] = make_array("suggested_labels", self.classes.dtype)
        arrays["_soft_labels"] = make_array("soft_labels", float, self.classes.shape)
        is_removed = arrays["noise_mask_"] & (self.rule.action == "remove")
        return arrays | {"sample_indices_": da.flatnonzero(~is_removed)}

    def select_review_batch(self, cases: Indices, count: int) -> Indices:
        """Return the first unverified row of each of ``cases``, then the most probable errors."""
        select = partial(_select_review_rows, KeyIndex(self._case_keys[cases]), count)
        pairs = zip(self.table.chunk_offsets, self.make_decisions(), strict=True)
        tasks = [make_task(partial(select, offset), decisions) for offset, decisions in pairs]
        (rows,) = self.runner.compute([reduce_tree(partial(_merge_review_rows, count), tasks)])
        return rows[2]

    def _get_verified_rows(self) -> tuple[Indices, NDArray[np.int32]]:
        codes = self.verified_codes
        return np.fromiter(codes, np.intp), np.fromiter(codes.values(), np.int32)

    def _split_verified_rows(self) -> list[tuple[Indices, Any]]:
        """Return each chunk's verified rows, counted from its start, and their verified codes."""
        rows, codes = self._get_verified_rows()
        chunk_codes = np.split(codes, rows.searchsorted(self.table.chunk_offsets[1:]))
        return list(zip(self.table.split_positions(rows), chunk_codes, strict=True))

    def _gather_verified_rows(
        self, calibrator: ChunkCalibrator
    ) -> tuple[Hashes, CalibrationInputs, Probabilities]:
        chunks = self._split_verified_rows(), self._chunk_scores, self.table.make_chunk_tasks()
        shared = self.runner.store_value(calibrator)
        tasks = [
            make_task(partial(_describe_rows, rows), shared, scores, chunk)
            for (rows, _), scores, chunk in zip(*chunks, strict=True)
            if len(rows)
        ]
        if not tasks:
            no_codes, covariates = np.empty(0, np.int32), np.empty((0, 0), np.float32)
            inputs = CalibrationInputs(no_codes, no_codes, np.empty(0), covariates)
            return np.empty(0, np.uint64), inputs, self.rule.model.probabilities
        keys, blocks, probabilities = zip(*self.runner.compute(tasks), strict=True)
        inputs = CalibrationInputs.concatenate(blocks)
        return np.concatenate(keys), inputs, np.concatenate(probabilities)


def _compute_quotas(class_counts: NDArray[np.intp], column_count: int) -> NDArray[np.intp]:
    """Sample the classes in proportion, but the rare ones at a higher rate."""
    default_size = int(np.clip(_SAMPLE_VALUES // column_count, _MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE))
    size = check_integer(_SAMPLE_SIZE_KEY, dask.config.get(_SAMPLE_SIZE_KEY, default_size))
    min_quota = max(_MIN_CLASS_FRACTION * size / len(class_counts), _MIN_CLASS_ROWS)
    return np.ceil(np.maximum(class_counts * (size / class_counts.sum()), min_quota)).astype(
        np.intp
    )


def _get_attribute(name: str, decisions: ChunkDecisions) -> Any:
    return getattr(decisions, name)


def _describe_rows(
    rows: Indices, calibrator: ChunkCalibrator, scores: ChunkScores, chunk: TrainingSet
) -> tuple[Hashes, CalibrationInputs, Probabilities]:
    inputs = calibrator.describe_rows(rows, check_chunk(scores, chunk), chunk)
    return scores.keys[rows], inputs, scores.probabilities[rows]


def _sum_open_errors(decisions: ChunkDecisions) -> NDArray[np.int64]:
    sums = np.zeros(decisions.model.labels.n_classes, dtype=np.int64)
    errors = decisions.errors * ~decisions.verified_mask
    np.add.at(sums, decisions.codes, np.rint(errors * _SUM_SCALE).astype(np.int64))
    return sums


def _select_review_rows(
    cases: KeyIndex, count: int, offset: int, decisions: ChunkDecisions
) -> NDArray[np.int64]:
    rows = np.flatnonzero(~decisions.verified_mask)
    columns = cases.find_positions(decisions.keys[rows]), decisions.sort_keys[rows], offset + rows
    return _merge_review_rows(count, np.array(columns))


def _merge_review_rows(count: int, *batches: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the best ``count`` columns of (case's rank or -1, sort key, position)."""
    rows = np.concatenate(batches, axis=1)
    rows = rows[:, np.lexsort([rows[2], -rows[1]])]
    ranks, first_members = np.unique(rows[0], return_index=True)
    first_members = first_members[ranks >= 0]
    others = np.delete(np.arange(rows.shape[1]), first_members)
    return rows[:, np.r_[first_members, others][:count]]
