"""Aggregate the per-split scores of a comparison into its tables by measure."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from noisecore.evaluation.comparison import to_frame
from noisecore.evaluation.conclusion import UNCHANGED_REASON
from noisecore.evaluation.effects import SplitDesign, estimate_effect
from noisecore.evaluation.experiment import Experiment, SplitResult
from noisecore.evaluation.measures import Measure
from noisecore.evaluation.splits import TrainTestSplit
from noisecore.evaluation.times import Timeline


@dataclass(frozen=True, eq=False)
class EffectAggregator:
    experiment: Experiment
    splits: list[TrainTestSplit]
    split_results: list[SplitResult]
    treatment_names: list[str]
    learner_names: list[str]
    alpha: float

    def build_tables(self, timeline: Timeline | None) -> dict[str, pl.DataFrame]:
        """Return the fields of ``Comparison`` that are not specific to costs."""
        measures, results = self.experiment.measures, self.split_results
        is_changed = np.any([result.is_changed for result in results], axis=0)
        comparison_count = max(1, int(is_changed.sum()) * len(measures))
        effects, scores, baselines = [], [], []
        for index, measure in enumerate(measures):
            design, key = self._make_design(measure), {"measure": measure.name}
            # Splits x treatments x learners x subsets.
            values = np.array([result.scores[:, :, index] for result in results])
            means = values.mean(axis=2)
            baseline_values = {
                name: np.array([result.baseline_scores[index][name] for result in results])
                for name in results[0].baseline_scores[index]
            }
            for i, name in enumerate(self.treatment_names):
                row = key | {"treatment": name}
                learner_scores = design.compute_mean(values[:, i, :, 0]).tolist()
                pairs = zip(self.learner_names, learner_scores, strict=True)
                scores += [row | {"learner": learner, "score": score} for learner, score in pairs]
                if i:
                    arguments = means[:, i], means[:, 0], baseline_values, self.alpha
                    row |= estimate_effect(measure, design, *arguments, comparison_count)
                    effects.append(row if is_changed[i] else row | {"reason": UNCHANGED_REASON})
            baselines += [
                key | {"baseline": name, "score": float(design.compute_mean(subset_scores[:, 0]))}
                for name, subset_scores in baseline_values.items()
            ]
        return {
            "effects": to_frame(effects),
            "scores": to_frame(scores),
            "baselines": to_frame(baselines),
            "measures": to_frame(list(map(_describe_measure, measures))),
            "selected": self._build_selection_table(),
            "splits": to_frame([_describe_split(split, timeline) for split in self.splits]),
        }

    def _make_design(self, measure: Measure) -> SplitDesign:
        weights = self.experiment.data.weights
        return SplitDesign(
            np.array([weights[s.test].sum() if measure.is_pooled else 1.0 for s in self.splits]),
            np.array([len(split.test) / len(split.train) for split in self.splits]),
            np.array([split.unit_ids.max() + 1 for split in self.splits]),
        )

    def _build_selection_table(self) -> pl.DataFrame:
        fractions = np.mean([result.column_masks for result in self.split_results], axis=0)
        names = self.experiment.data.table.schema.names
        rows = [
            (self.treatment_names[i], name, fraction)
            for i, treatment in enumerate(self.experiment.treatments)
            if treatment.selector is not None
            for name, fraction in zip(names, fractions[i].tolist(), strict=True)
        ]
        schema = {"treatment": pl.String, "feature": pl.String, "fraction": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")


def _describe_measure(measure: Measure) -> dict[str, Any]:
    return {
        "measure": measure.name,
        "title": measure.title,
        "definition": measure.definition,
        "is_lower_better": measure.is_lower_better,
    }


def _describe_split(split: TrainTestSplit, timeline: Timeline | None) -> dict[str, Any]:
    row: dict[str, Any] = {"train_rows": len(split.train), "test_rows": len(split.test)}
    if timeline is not None:
        test_times = timeline.values[split.test]
        row["train_end"] = timeline.format_time(timeline.values[split.train].max())
        row["test_start"] = timeline.format_time(test_times.min())
        row["test_end"] = timeline.format_time(test_times.max())
    return row
