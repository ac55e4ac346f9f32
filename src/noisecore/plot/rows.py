"""Plots of a fitted row filter."""

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes
lazy from matplotlib.patches import StepPatch

from noisecore.docstrings import fill_docstring
from noisecore.plot.canvas import (
    COLORS,
    DARK,
    GREEN,
    GREY,
    RED,
    add_legend,
    add_truncation_title,
    check_plot_input,
    prepare_axes,
)
from noisecore.table import encode_labels
from noisecore.typing import TargetLike
lazy from noisecore.filters.base import RowFilter

_BIN_COUNT = 50


@fill_docstring
def noise_scores(filter: RowFilter, *, ax: Axes | None = None) -> Axes:
    """Draw histograms of a filter's scores for the unflagged, flagged and review rows.

    Parameters
    ----------
    filter : row filter
        Any fitted filter of noisecore.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(200, 4, random_state=0)
    >>> nc.plot.noise_scores(nc.NeighborFilter().fit(X, y)).get_xlabel()
    'Score (higher is more likely noise)'
    """
    check_plot_input(filter, "noise_scores_", "a row filter")
    ax = prepare_axes(ax)
    scores, is_flagged = filter.noise_scores_, filter.noise_mask_
    distinct_scores = np.unique(scores[np.isfinite(scores)])
    if 1 < len(distinct_scores) <= _BIN_COUNT:
        # Vote fractions are discrete; any other bin width would cause aliasing.
        span = distinct_scores[-1] - distinct_scores[0]
        n_steps = round(span / max(np.diff(distinct_scores).min(), span / _BIN_COUNT))
        edges = distinct_scores[0] + (np.arange(n_steps + 2) - 0.5) * span / n_steps
    else:
        edges = np.histogram_bin_edges(distinct_scores, _BIN_COUNT)
    scores = scores.clip(edges[0], edges[-1])

    def draw_histogram(mask: NDArray[np.bool_], color: str, alpha: float) -> StepPatch:
        counts = np.histogram(scores[mask], edges)[0]
        return ax.stairs(counts, edges, fill=True, color=color, alpha=alpha)

    entries = {
        "not flagged": draw_histogram(~is_flagged, GREY, 1),
        "flagged": draw_histogram(is_flagged, RED, 0.7),
    }
    if (is_listed := getattr(filter, "review_mask_", False) & ~is_flagged).any():
        entries["to review"] = draw_histogram(is_listed, COLORS[0], 0.5)
    if np.any(is_corrected := getattr(filter, "corrected_mask_", np.zeros(0, dtype=bool))):
        entries["corrected"] = draw_histogram(is_corrected, GREEN, 1)
    ax.set(xlabel="Score (higher is more likely noise)", ylabel="Rows (logarithmic)", yscale="log")
    ax.set_ylim(bottom=0.7)
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.tick_params(axis="y", which="minor", left=False, labelleft=False)
    add_legend(ax, entries)
    return ax


@fill_docstring
def votes_against_level(
    filter: RowFilter, y: TargetLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the percentage of rows with at least each level of votes, before the class limit.

    Parameters
    ----------
    filter : MultiplePartitioningFilter, EnsembleFilter or ClassificationFilter
        The fitted filter.
    y : array-like of shape (n_samples,) or None
        The labels that it was fitted on. With them, each of the six largest classes gets a line.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(200, 4, random_state=0)
    >>> row_filter = nc.MultiplePartitioningFilter(random_state=0).fit(X, y)
    >>> nc.plot.votes_against_level(row_filter, y).get_xlabel()
    'Level (votes out of 25)'
    """
    check_plot_input(filter, "level_", "a filter that has a level of votes")
    votes, n_models = filter.votes_.sum(axis=(1, 2)), filter.votes_[0].size
    lines = [("all rows", votes, DARK)]
    ax = prepare_axes(ax)
    if y is not None:
        labels = encode_labels(y, len(votes))
        codes_by_size = (-labels.counts).argsort(stable=True)
        for code, color in zip(codes_by_size, COLORS, strict=False):
            lines.append((f"class {labels.classes[code]}", votes[labels.codes == code], color))
        add_truncation_title(ax, len(lines) - 1, labels.n_classes, "classes")
    levels, entries = np.arange(1, n_models + 1), {}
    for name, line_votes, color in lines:
        cumulative_counts = np.bincount(line_votes, minlength=n_models + 1)[::-1].cumsum()[::-1]
        (entries[name],) = ax.plot(
            levels, 100 * cumulative_counts[1:] / len(line_votes), ".-", color=color
        )
    entries[f"level {filter.level_}"] = ax.axvline(filter.level_, color=DARK, linestyle=":")
    ax.set(xlabel=f"Level (votes out of {n_models})", ylabel="Rows at or above the level (%)")
    ax.set_ylim(bottom=0)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    add_legend(ax, entries)
    return ax
