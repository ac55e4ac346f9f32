"""A3R scores, average ranks, portfolio reduction and loss curves."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.stats import rankdata

from noisecore.parameters import check_flag, check_number
from noisecore.typing import FrameLike
from noisecore.workflows.portfolio import NO_METHOD, Workflow
from noisecore.workflows.results import KEY, read_results

_REQUIRED_COLUMNS = ("dataset", "classifier", "method", "share", "accuracy", "seconds")
_MIN_SECONDS = 1e-6

type ResultsLike = str | os.PathLike[str] | FrameLike


class LossCurve(NamedTuple):
    """``losses[i]`` is the maximum accuracy minus the best one obtained by time ``seconds[i]``.

    It starts at time 0 with the loss of the data set's worst workflow.
    """

    seconds: NDArray[np.float64]
    losses: NDArray[np.float64]

    def compute_mean_interval_loss(self, start: float, stop: float, log_time: bool = True) -> float:
        """Return the mean loss from ``start`` to ``stop`` seconds, on a log or linear time axis."""
        start = check_number(
            "start", start, brackets="(]" if check_flag("log_time", log_time) else "[]"
        )
        stop = check_number("stop", stop, start, brackets="(]")
        edges = np.clip(np.append(self.seconds, stop), start, stop)
        widths = np.diff(np.log(edges) if log_time else edges)
        return float(np.average(self.losses, weights=widths))


@dataclass(frozen=True, eq=False)
class PerformanceMatrix:
    """Accuracy and time over all folds, as arrays of shape (n_datasets, n_workflows)."""

    datasets: list[str]
    workflows: list[Workflow]
    accuracy: NDArray[np.float64]
    """Minus infinity where a workflow failed, or was not run, in any fold."""
    seconds: NDArray[np.float64]

    @classmethod
    def from_results(cls, results: ResultsLike) -> PerformanceMatrix:
        frame = _to_frame(results)
        totals = (
            frame.group_by("dataset", *Workflow._fields)
            .agg(
                accuracy=pl.col("accuracy").dot("tested") / pl.col("tested").sum(),
                seconds=pl.col("seconds").sum(),
                success_count=pl.col("accuracy").count(),
                fold_count=pl.len(),
            )
            .with_columns(
                is_complete=pl.col("success_count") == pl.col("fold_count").max().over("dataset")
            )
        )
        datasets, rows = np.unique(totals["dataset"].to_numpy(), return_inverse=True)
        row_workflows = [Workflow(*row) for row in totals.select(Workflow._fields).iter_rows()]
        # Sort by removal fraction, so that ties favor the workflow that removes fewer rows.
        workflows = sorted(set(row_workflows), key=lambda workflow: (workflow.share, workflow))
        column_by_workflow = {workflow: column for column, workflow in enumerate(workflows)}
        indices = rows, [column_by_workflow[workflow] for workflow in row_workflows]
        accuracy = np.full((len(datasets), len(workflows)), -np.inf)
        seconds = np.zeros(accuracy.shape)
        # Rounding ties equal counts of correct rows, regardless of their split among folds.
        accuracy[indices] = np.where(totals["is_complete"], totals["accuracy"].round(12), -np.inf)
        seconds[indices] = totals["seconds"].round(9)
        for name in datasets[np.isinf(accuracy).all(axis=1)]:
            raise ValueError(f"no workflow has a result in every fold of data set {name!r}")
        return cls(datasets.tolist(), workflows, accuracy, seconds)

    @property
    def methods(self) -> NDArray[np.str_]:
        return np.array([workflow.method for workflow in self.workflows])

    def drop_dataset(self, dataset_index: int) -> PerformanceMatrix:
        return PerformanceMatrix(
            self.datasets[:dataset_index] + self.datasets[dataset_index + 1 :],
            self.workflows,
            np.delete(self.accuracy, dataset_index, axis=0),
            np.delete(self.seconds, dataset_index, axis=0),
        )

    def compute_a3r(self, power: float) -> NDArray[np.float64]:
        """Return ``accuracy / seconds**power``; a reference workflow would not change the order."""
        return self.accuracy / np.maximum(self.seconds, _MIN_SECONDS) ** power

    def compute_mean_ranks(self, columns: NDArray[np.intp], power: float) -> NDArray[np.float64]:
        return rankdata(-self.compute_a3r(power)[:, columns], axis=1).mean(axis=0)

    def find_competitive(
        self, columns: NDArray[np.intp], power: float, top: float
    ) -> NDArray[np.intp]:
        """Return the ``columns`` in the ``top`` fraction, by A3R or accuracy, on any data set.

        Ties are broken by time.
        """
        top_count, selected_mask = (
            max(1, round(top * len(columns))),
            np.zeros(len(columns), dtype=bool),
        )
        for scores in (self.compute_a3r(power)[:, columns], self.accuracy[:, columns]):
            top_indices = np.lexsort((self.seconds[:, columns], -scores), axis=1)[:, :top_count]
            selected_mask[
                top_indices[np.isfinite(np.take_along_axis(scores, top_indices, axis=1))]
            ] = True
        return columns[selected_mask]

    def compute_method_frequencies(self, columns: NDArray[np.intp]) -> dict[str, float]:
        """Return each method's fraction of the workflows in ``columns``, in descending order."""
        names, counts = np.unique(self.methods[columns], return_counts=True)
        order = np.argsort(-counts, stable=True)
        return dict(
            zip(names[order].tolist(), (counts[order] / len(columns)).tolist(), strict=True)
        )

    def select_by_methods(self, columns: NDArray[np.intp], methods: list[str]) -> NDArray[np.intp]:
        """Return the ``columns`` whose workflow uses one of ``methods`` or no elimination."""
        return columns[np.isin(self.methods[columns], [NO_METHOD, *methods])]

    def compute_loss_curve(self, dataset_index: int, columns: NDArray[np.intp]) -> LossCurve:
        accuracy = self.accuracy[dataset_index]
        accuracies = np.append(accuracy[np.isfinite(accuracy)].min(), accuracy[columns])
        return LossCurve(
            np.append(0, self.seconds[dataset_index, columns]).cumsum(),
            accuracy.max() - np.maximum.accumulate(accuracies),
        )


def _to_frame(results: ResultsLike) -> pl.DataFrame:
    if isinstance(results, str | os.PathLike):
        results = read_results(Path(results))
    input_frame = nw.from_native(results, eager_only=True, pass_through=True)
    if not isinstance(input_frame, nw.DataFrame):
        raise ValueError(f"results must be a path or a frame, got {type(results).__name__}")
    if missing_columns := [name for name in _REQUIRED_COLUMNS if name not in input_frame.columns]:
        raise ValueError(f"results has no column {missing_columns[0]!r}")
    if not len(input_frame):
        raise ValueError("results has no rows")
    columns = {
        "fold": pl.repeat(0, len(input_frame), eager=True),
        "tested": np.ones(len(input_frame)),
    }
    for name in {*_REQUIRED_COLUMNS, *columns} & set(input_frame.columns):
        if name in ("dataset", "classifier", "method", "fold"):
            if input_frame[name].is_null().any():
                raise ValueError(f"column {name!r} of results has a missing value")
            columns[name] = pl.Series(input_frame[name].cast(nw.String).to_list())
            continue
        values = columns[name] = input_frame[name].cast(nw.Float64).to_numpy()
        observed_values = values[~np.isnan(values)] if name == "accuracy" else values
        if not (np.isfinite(observed_values) & (observed_values >= 0)).all():
            raise ValueError(f"column {name!r} of results must contain finite numbers >= 0")
    frame = pl.DataFrame(columns, nan_to_null=True)
    if frame.select(KEY).is_duplicated().any():
        raise ValueError("results has several rows for one data set, fold and workflow")
    return frame
