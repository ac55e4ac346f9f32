"""The counts of a fitted filter by class and by group, which commands print and pages show."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.table import Labels
lazy from noisecore.filters.base import RowFilter

type Counts = dict[str, Any]


def count_rows(row_filter: RowFilter, labels: Labels) -> dict[Any, Counts]:
    """For each value of ``labels``, count its rows and those in each of the filter's masks."""
    masks: dict[str, NDArray[np.bool_] | slice] = {"rows": slice(None)}
    masks["flagged"] = is_flagged = row_filter.noise_mask_
    if hasattr(row_filter, "review_mask_"):
        masks["to_review"] = row_filter.review_mask_ & ~is_flagged
        masks["verified"] = row_filter.verified_mask_
        masks["corrected"] = row_filter.corrected_mask_
    counts = np.column_stack(
        [np.bincount(labels.codes[mask], minlength=labels.n_classes) for mask in masks.values()]
    )
    return {
        label: dict(zip(masks, values, strict=True))
        for label, values in zip(labels.classes.tolist(), counts.tolist(), strict=True)
    }


def summarize_classes(row_filter: RowFilter, labels: Labels) -> Counts:
    """Return the total counts, and under ``classes`` those of each class with its noise rate."""
    classes = count_rows(row_filter, labels)
    summary = sum_counts(classes)
    if hasattr(row_filter, "noise_rates_"):
        rates, intervals = row_filter.noise_rates_, row_filter.noise_rate_intervals_
        for counts, rate, interval in zip(classes.values(), rates, intervals, strict=True):
            counts |= {"noise_rate": float(rate), "noise_rate_interval": interval.tolist()}
        summary["noise_rate"] = float(np.average(rates, weights=labels.counts))
    return summary | {"classes": classes}


def sum_counts(counts_by_label: dict[Any, Counts]) -> Counts:
    entries = list(counts_by_label.values())
    return {name: sum(entry[name] for entry in entries) for name in entries[0]}


def format_interval(counts: Counts) -> str:
    bounds = counts.get("noise_rate_interval", ())
    return " to ".join(f"{bound:.1%}" for bound in bounds)
