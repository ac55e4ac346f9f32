"""What ``clean`` and ``review`` share for a directory: load it, fit the filter, count the rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from noisecore.cli.common.answers import check_answers
from noisecore.cli.common.class_fractions import set_class_fractions
from noisecore.cli.common.inputs import describe_directory, load_input_directory
from noisecore.cli.common.scheduler import reject_group
from noisecore.distributed.runner import DaskRunner
from noisecore.filters.directory import DirectoryFit
from noisecore.loading.directory import DirectoryDataset
from noisecore.loading.directory_rows import load_directory_answers
from noisecore.report.counts import Counts, sum_counts


def fit_directory(
    row_filter: Any,
    fractions: dict[str | None, float],
    *,
    verified: Sequence[Path],
    skip_unmatched: bool,
    group: str | None,
    **input_options: Any,
) -> tuple[DirectoryDataset, DirectoryFit]:
    reject_group(group)
    jobs, progress = row_filter.n_jobs, row_filter.verbose
    dataset = load_input_directory(**input_options, jobs=jobs, progress=progress)
    class_names = dataset.classes.tolist()
    set_class_fractions(row_filter, fractions, class_names)
    answers = load_directory_answers(dataset, verified, DaskRunner(jobs, progress))
    check_answers(answers, skip_unmatched)
    codes = {position: class_names.index(label) for position, label in answers.labels.items()}
    return dataset, DirectoryFit(row_filter, dataset.table, dataset.classes, codes)


def summarize_directory(dataset: DirectoryDataset, fit: DirectoryFit) -> Counts:
    """Return the fields of ``summarize_classes`` and ``describe_dataset``."""
    classes: dict[str, Counts] = {
        label: {name: int(counts[code]) for name, counts in fit.counts.items()}
        for code, label in enumerate(dataset.classes)
    }
    summary = sum_counts(classes)
    if hasattr(fit.row_filter, "noise_rates_"):
        rates, intervals = fit.row_filter.noise_rates_, fit.row_filter.noise_rate_intervals_
        for counts, rate, interval in zip(classes.values(), rates, intervals, strict=True):
            counts |= {"noise_rate": float(rate), "noise_rate_interval": interval.tolist()}
        summary["noise_rate"] = float(np.average(rates, weights=fit.counts["rows"]))
    return summary | {"classes": classes} | describe_directory(dataset)
