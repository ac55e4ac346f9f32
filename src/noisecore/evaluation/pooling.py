"""Aggregate the per-split results of a comparison into its cost tables."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import stats

from noisecore.evaluation.anova import Anova, compute_mean_margins
from noisecore.evaluation.comparison import to_frame
from noisecore.evaluation.conclusion import CostStatistics
from noisecore.evaluation.costs import divide_or_nan
from noisecore.evaluation.experiment import Experiment, SplitResult
from noisecore.evaluation.splits import TrainTestSplit


@dataclass(frozen=True, eq=False)
class CostAggregator:
    experiment: Experiment
    splits: list[TrainTestSplit]
    split_results: list[SplitResult]
    filter_names: list[str]
    learner_names: list[str]
    alpha: float

    def build_tables(self) -> dict[str, pl.DataFrame]:
        """Return the fields of ``Comparison`` that follow the paper's protocol."""
        task = self.experiment.task
        summary: list[dict[str, Any]] = []
        anova_rows: list[dict[str, Any]] = []
        contrasts, conclusions = [], []
        for ratio_index, ratio in enumerate(task.cost_ratios):
            costs, key = self._costs[:, :, ratio_index], {"cost_ratio": ratio}
            anova = Anova(costs, self.alpha) if len(self.learner_names) > 1 else None
            statistics = CostStatistics(
                self.filter_names,
                costs,
                self._compute_gain_margins(ratio_index),
                anova.hsd if anova else 0.0,
                dict(zip(task.constant_names, self._constant_costs[:, ratio_index], strict=True)),
            )
            summary += [
                key | row for row in self._build_summary_rows(ratio_index, statistics, anova)
            ]
            conclusions.append(key | statistics.determine_outcome())
            if anova:
                anova_rows += [key | row for row in anova.table()]
                contrasts.append(key | anova.contrast()._asdict() | {"hsd": anova.hsd})
        return {
            "costs": self._build_cost_table(),
            "summary": to_frame(summary),
            "removed": self._build_removal_table(),
            "anova": to_frame(anova_rows),
            "contrasts": to_frame(contrasts),
            "verdicts": to_frame(conclusions),
        }

    @cached_property
    def _test_indices(self) -> NDArray[np.intp]:
        return np.concatenate([split.test for split in self.splits])

    @cached_property
    def _class_totals(self) -> NDArray[Any]:
        """The test weight of each class."""
        test_data, rows = self.experiment.test_data, self._test_indices
        return np.bincount(
            test_data.labels.codes[rows], test_data.weights[rows], test_data.labels.n_classes
        )

    @cached_property
    def _errors(self) -> NDArray[np.float64]:
        return np.sum([result.errors for result in self.split_results], axis=0)

    @cached_property
    def _costs(self) -> NDArray[np.float64]:
        """Shape (n_filters, n_learners, n_cost_ratios)."""
        return self._compute_costs(self._errors)

    @cached_property
    def _auc(self) -> NDArray[np.float64]:
        auc_by_split = np.array([result.auc for result in self.split_results])
        return divide_or_nan(np.nansum(auc_by_split, axis=0), np.isfinite(auc_by_split).sum(axis=0))

    @cached_property
    def _constant_errors(self) -> NDArray[np.float64]:
        return self._class_totals * (1 - np.eye(len(self._class_totals)))

    @cached_property
    def _constant_costs(self) -> NDArray[np.float64]:
        return self._compute_costs(self._constant_errors[:, None])

    def _compute_costs(self, errors: NDArray[np.float64]) -> NDArray[np.float64]:
        total_costs = (errors * self.experiment.task.misclassification_costs).sum(axis=-1)
        return total_costs / self._class_totals.sum()

    def _compute_rates(self, errors: NDArray[np.float64], auc: float) -> dict[str, float]:
        rates = divide_or_nan(errors, self._class_totals)
        positive_code = self.experiment.task.positive_code
        return {
            "type_i": math.nan if positive_code is None else rates[1 - positive_code],
            "type_ii": math.nan if positive_code is None else rates[positive_code],
            "balanced_error": float(np.nanmean(rates)),
            "auc": math.nan if positive_code is None else auc,
        }

    def _compute_gain_margins(self, ratio_index: int) -> NDArray[np.float64]:
        """Return the half-width of each filter's gain interval, from the sampling of test rows.

        The ANOVA omits this variance, because all learners use the same test rows. The intervals
        are paired t intervals with Bonferroni's correction; duplicates count as one observation.
        """
        test_data, rows = self.experiment.test_data, self._test_indices
        weights, duplicate_ids = test_data.weights[rows], self.experiment.data.duplicate_ids[rows]
        class_costs = self.experiment.task.misclassification_costs[ratio_index]
        weighted_costs = weights * class_costs[test_data.labels.codes[rows]]
        error_counts = np.hstack(
            [
                result.error_counts[:, ratio_index % result.error_counts.shape[1]]
                for result in self.split_results
            ]
        )
        observation_weights = np.bincount(duplicate_ids, weights)
        if (n_observations := np.count_nonzero(observation_weights)) < 2:
            return np.full(len(error_counts), math.inf)
        total_weight, n_learners = observation_weights.sum(), len(self.learner_names)
        sums_of_squares = []
        for counts in error_counts:
            row_gains = weighted_costs * (error_counts[0] - counts)
            gains = np.bincount(duplicate_ids, row_gains) / n_learners
            residuals = gains - observation_weights * gains.sum() / total_weight
            sums_of_squares.append(np.sum(residuals**2))
        n_comparisons, df = len(error_counts) - 1, n_observations - 1
        critical_value = stats.t.isf(self.alpha / 2 / n_comparisons, df)
        variances = np.array(sums_of_squares) * n_observations / df
        return critical_value * np.sqrt(variances) / total_weight

    def _build_summary_rows(
        self, ratio_index: int, statistics: CostStatistics, anova: Anova | None
    ) -> list[dict[str, Any]]:
        margins = compute_mean_margins(statistics.costs, self.alpha)
        letters = anova.groups() if anova else [None] * len(self.filter_names)
        rows = [
            {
                "filter": name,
                "kind": "filter" if i else "no filter",
                "cost": statistics.means[i],
                "margin": margins[i],
                "gain": statistics.gains[i],
                "gain_margin": statistics.gain_margins[i],
                "groups": letters[i],
            }
            | self._compute_rates(self._errors[i, :, ratio_index].mean(axis=0), self._auc[i].mean())
            for i, name in enumerate(self.filter_names)
        ]
        pairs = zip(statistics.constant_costs.items(), self._constant_errors, strict=True)
        return rows + [
            {"filter": name, "kind": "constant", "cost": cost, "gain": statistics.means[0] - cost}
            | self._compute_rates(errors, 0.5)
            for (name, cost), errors in pairs
        ]

    def _build_cost_table(self) -> pl.DataFrame:
        training_costs = np.mean([result.training_costs for result in self.split_results], axis=0)
        return to_frame(
            [
                {"cost_ratio": ratio, "filter": name, "learner": learner}
                | {"cost": self._costs[i, j, k]}
                | self._compute_rates(self._errors[i, j, k], self._auc[i, j])
                | {"training_cost": training_costs[i, j, k]}
                for k, ratio in enumerate(self.experiment.task.cost_ratios)
                for i, name in enumerate(self.filter_names)
                for j, learner in enumerate(self.learner_names)
            ]
        )

    def _build_removal_table(self) -> pl.DataFrame:
        labels = self.experiment.data.labels
        row_counts = np.mean(
            [labels.take_rows(split.train).counts for split in self.splits], axis=0
        )
        flagged_counts = np.mean([result.flagged_counts for result in self.split_results], axis=0)
        return to_frame(
            [
                {
                    "filter": name,
                    "label": label,
                    "rows": row_counts[j],
                    "removed": flagged_counts[i, j],
                }
                for i, name in enumerate(self.filter_names)
                for j, label in enumerate(labels.classes.tolist())
            ]
        )
