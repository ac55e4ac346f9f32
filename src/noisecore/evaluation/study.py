"""The study of Khoshgoftaar and Rebours (2007): its Tables 1 to 9, over several seeds."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.audit.checks import audit_features
from noisecore.evaluation.anova import Anova, compute_mean_margins
from noisecore.evaluation.compare import compare_filters
from noisecore.evaluation.comparison import Comparison, to_frame
from noisecore.evaluation.task import PAPER_COST_RATIOS
from noisecore.evaluation.treatments import NO_FILTER
from noisecore.filters import IterativePartitioningFilter, MultiplePartitioningFilter
from noisecore.parallel import track_progress
from noisecore.table import Labels, Table
from noisecore.typing import TableLike, TargetLike

LEVELS = {
    "mpf": (23, 20, 17, 13),
    "mpfcv": (23, 20, 17, 13),
    "ipfcons": (1, 2, 3, 4, 5, 8),
    "ipfmaj": (1, 2, 3, 4, 5),
}
_FAMILIES = {
    family: [NO_FILTER, *(f"{family}-{level}" for level in levels)]
    for family, levels in LEVELS.items()
}
_ALPHA = 0.1
_ANOVA_RATIO = 20
# The two editions of NASA's tables name their columns differently: MDP's, then PROMISE's.
_OPERATOR_COLUMNS = ("NUM_OPERATORS", "total_Op")
_DERIVED_PREFIX, _DERIVED_METRICS = "HALSTEAD_", set("nvldiebt")


def prepare_nasa_table(
    table: Table, labels: Labels, n_jobs: int | None
) -> tuple[Table, NDArray[np.intp]]:
    """Return a NASA table's base metrics, and the indices of its complete, non-conflicting rows."""
    names = table.schema.names
    operator_column = next((names.index(name) for name in _OPERATOR_COLUMNS if name in names), None)
    if operator_column is None:
        raise ValueError(
            f"the study requires one of NASA's defect tables, with a column "
            f"{' or '.join(_OPERATOR_COLUMNS)}; 'noisecore compare' takes any table"
        )
    base_metrics = table.take_columns(
        [not name.startswith(_DERIVED_PREFIX) and name not in _DERIVED_METRICS for name in names]
    )
    # A module without operators was not measured.
    rows = np.flatnonzero(
        (table.values[:, operator_column] != 0) & ~np.isnan(base_metrics.values).any(axis=1)
    )
    if not len(rows):
        raise ValueError(
            "every module has a missing metric or no operator; --ignore drops a column"
        )
    audit = audit_features(base_metrics.take_rows(rows), labels.take_rows(rows), {}, n_jobs)
    return base_metrics, rows[~audit.conflict_mask]


def run_study(
    X: TableLike, y: TargetLike, seeds: Sequence[int], verbose: bool = False, **options: Any
) -> list[Comparison]:
    """Compare the paper's 19 filters and four learners on a 50% hold-out split for each seed."""
    filters = {
        "mpf": MultiplePartitioningFilter(max_class_fraction=1),
        "mpfcv": MultiplePartitioningFilter(cv_constraint=True, max_class_fraction=1),
        "ipfcons": IterativePartitioningFilter(scheme="consensus", max_class_fraction=1),
        "ipfmaj": IterativePartitioningFilter(scheme="majority", max_class_fraction=1),
    }
    options |= {"levels": LEVELS, "cost_ratios": PAPER_COST_RATIOS, "test_size": 0.5, "n_folds": 10}
    return [
        compare_filters(X, y, filters, alpha=_ALPHA, random_state=seed, **options)
        for seed in track_progress(seeds, len(seeds), "Study" if verbose else None)
    ]


def build_study_tables(runs: list[Comparison]) -> dict[str, pl.DataFrame]:
    """Return the paper's tables by number, plus "constants" and "rates", averaged over ``runs``."""
    costs = pl.concat(run.costs for run in runs)
    anovas = [
        (family, ratio, Anova(_build_response_matrix(costs, "cost", ratio, names), _ALPHA))
        for family, names in _FAMILIES.items()
        for ratio in PAPER_COST_RATIOS
    ]
    contrasts = to_frame(
        [
            {"filter": family, "cost_ratio": float(ratio)}
            | anova.contrast()._asdict()
            | _count_significant(runs, ratio, _FAMILIES[family])
            for family, ratio, anova in anovas
        ]
    )
    constants = pl.concat(run.summary for run in runs).filter(kind="constant")
    return {
        "1": _build_removal_table(runs),
        "2": to_frame(list(_iter_mean_costs(costs, "training_cost"))),
        "3": to_frame(list(_iter_mean_costs(costs, "cost"))),
        "4": _build_anova_table(costs, "training_cost"),
        "5": _build_anova_table(costs, "cost"),
        "6": contrasts.select("filter", "cost_ratio", "estimate"),
        "7": contrasts.drop("estimate", "lsd"),
        "8": _build_tukey_table(anovas, "mpf"),
        "9": _build_tukey_table(anovas, "ipfcons"),
        "constants": _average_by(constants, ["filter", "cost_ratio"], "cost"),
        "rates": _average_by(costs, ["filter"], "type_i", "type_ii", "balanced_error", "auc"),
    }


def _average_by(frame: pl.DataFrame, keys: list[str], *columns: str) -> pl.DataFrame:
    return frame.group_by(keys, maintain_order=True).agg(pl.mean(*columns))


def _build_response_matrix(
    costs: pl.DataFrame, response: str, ratio: float, names: list[str]
) -> NDArray[Any]:
    """Return the mean ``response`` at ``ratio``, with shape (n_filters, n_learners)."""
    selected_costs = costs.filter(pl.col("filter").is_in(names), cost_ratio=ratio)
    means = _average_by(selected_costs, ["filter", "learner"], response)
    return means[response].to_numpy().reshape(len(names), -1)


def _build_removal_table(runs: list[Comparison]) -> pl.DataFrame:
    removed = pl.concat(run.removed.with_columns(run=index) for index, run in enumerate(runs))
    count, is_faulty = pl.col("removed"), pl.col("label").eq(runs[0].pos_label)
    by_run = (
        removed.filter(pl.col("filter") != NO_FILTER)
        .group_by("filter", "run", maintain_order=True)
        .agg(nfp=count.filter(~is_faulty).sum(), fp=count.filter(is_faulty).sum(), all=count.sum())
    )
    return by_run.group_by("filter", maintain_order=True).agg(
        pl.mean("nfp", "fp"),
        total=pl.col("all").mean(),
        fp_share=(pl.sum("fp") / pl.sum("all")).fill_nan(None),
        least=pl.col("all").min(),
        most=pl.col("all").max(),
    )


def _iter_mean_costs(costs: pl.DataFrame, response: str) -> Iterator[dict[str, Any]]:
    names = costs["filter"].unique(maintain_order=True).to_list()
    for ratio in PAPER_COST_RATIOS:
        responses = _build_response_matrix(costs, response, ratio, names)
        for name, cost, margin in zip(
            names, responses.mean(axis=1), compute_mean_margins(responses, _ALPHA), strict=True
        ):
            yield {"filter": name, "cost_ratio": float(ratio), "cost": cost, "margin": margin}


def _build_anova_table(costs: pl.DataFrame, response: str) -> pl.DataFrame:
    return to_frame(
        [
            {"filter": family} | row
            for family, names in _FAMILIES.items()
            for row in Anova(
                _build_response_matrix(costs, response, _ANOVA_RATIO, names), _ALPHA
            ).table()
        ]
    )


def _count_significant(runs: list[Comparison], ratio: float, names: list[str]) -> dict[str, int]:
    """Count the runs whose contrast is individually significant; the paper reports a single run."""
    contrasts = [
        Anova(_build_response_matrix(run.costs, "cost", ratio, names), _ALPHA).contrast()
        for run in runs
    ]
    significant_estimates = [
        contrast.estimate for contrast in contrasts if contrast.p_value < _ALPHA
    ]
    gain_count = sum(estimate > 0 for estimate in significant_estimates)
    return {"seeds_better": gain_count, "seeds_worse": len(significant_estimates) - gain_count}


def _build_tukey_table(anovas: list[tuple[str, int, Anova]], requested_family: str) -> pl.DataFrame:
    return to_frame(
        [
            {"filter": name, "cost_ratio": float(ratio), "groups": letters}
            for family, ratio, anova in anovas
            if family == requested_family
            for name, letters in zip(_FAMILIES[family], anova.groups(), strict=True)
        ]
    )
