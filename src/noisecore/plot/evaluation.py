"""Plots of filter comparisons and workflow evaluations."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from noisecore.docstrings import fill_docstring
from noisecore.parameters import check_integer
from noisecore.plot.canvas import (
    BLUE,
    COLORS,
    DARK,
    GREY,
    RED,
    add_legend,
    add_truncation_title,
    check_plot_input,
    format_label,
    prepare_axes,
    resize_figure,
    set_row_labels,
)
lazy from noisecore.evaluation.comparison import Comparison
lazy from noisecore.workflows.recommender import RecommenderEvaluation
lazy from noisecore.workflows.search import Recommendation

_PANELS_PER_ROW = 3
_OUTCOME_STYLES = {"gain": (BLUE, ">"), "harm": (RED, "<"), "not shown": ("#6e7781", "o")}


@fill_docstring
def treatment_effects(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Draw the gain of each treatment with its interval, in one panel for each measure.

    Parameters
    ----------
    comparison : Comparison
        The result of ``compare_filters``.

    Returns
    -------
    matplotlib.axes.Axes
        The panels are its ``child_axes``.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(200, 4, random_state=0)
    >>> comparison = nc.compare_filters(X, y, nc.ReliefF(2), "c45", cost_ratios=5, cv=2)
    >>> len(nc.plot.treatment_effects(comparison).child_axes)
    2
    """
    check_plot_input(comparison, "effects", "the result of compare_filters")
    measures = comparison.measures.select("measure", "title").rows()
    column_count = min(_PANELS_PER_ROW, len(measures))
    row_count = -(-len(measures) // column_count)
    plot_height = 0.1 + 0.28 * comparison.effects["treatment"].n_unique()
    panel_height = plot_height + 0.8
    ax, entries = prepare_axes(ax, None), dict[str, Any]()
    ax.set_axis_off()
    for index, (measure, title) in enumerate(measures):
        row, column = divmod(index, column_count)
        bottom = (row_count - row - 1 + 0.45 / panel_height) / row_count
        size = 0.92 / column_count, plot_height / panel_height / row_count
        panel = prepare_axes(ax.inset_axes((column / column_count, bottom, *size)), "x")
        effects = comparison.effects.filter(measure=measure).to_dicts()
        entries |= _draw_intervals(panel, effects)
        set_row_labels(panel, [effect["treatment"] if column == 0 else "" for effect in effects])
        panel.set_title(format_label(title), loc="left", fontsize="medium", fontweight="bold")
        panel.set_xlabel("← worse | better →", fontsize="small", labelpad=1)
    resize_figure(ax, 0.2 + row_count * panel_height, 11)
    add_legend(ax, {name: entries[name] for name in _OUTCOME_STYLES if name in entries})
    return ax


def _draw_intervals(ax: Axes, effects: list[dict[str, Any]]) -> dict[str, Any]:
    """Draw rows of ``Comparison.effects``, and return the legend's entries."""
    values = np.array([[row[key] for key in ("low", "gain", "high")] for row in effects], float)
    limit = 1.1 * np.abs(values[np.isfinite(values)]).max(initial=0) or 0.01
    ax.axvline(0, color=DARK, linewidth=1)
    entries = {}
    for position, (low, gain, high) in enumerate(values.clip(-limit, limit)):
        outcome = effects[position]["outcome"]
        color, marker = _OUTCOME_STYLES[outcome]
        ax.plot([low, high], [position] * 2, color=color, linewidth=2)
        (entries[outcome],) = ax.plot(gain, position, marker, color=color, markersize=7)
    ax.set_xlim(-limit, limit)
    ax.locator_params(axis="x", nbins=4)
    return entries


@fill_docstring
def cost_against_filter(
    comparison: Comparison, cost_ratio: float | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the test cost of each filter and learner, beside no filter and constant classifiers.

    Parameters
    ----------
    comparison : Comparison
        The result of ``compare_filters``.
    cost_ratio : float or None
        One of the compared cost ratios. ``None`` is the lowest.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(200, 4, random_state=0)
    >>> comparison = nc.compare_filters(X, y, nc.NeighborFilter(), "c45", cost_ratios=5, cv=2)
    >>> nc.plot.cost_against_filter(comparison).get_xlabel()
    'NECM at cost ratio 5 on the test rows (lower is better)'
    """
    check_plot_input(comparison, "verdicts", "the result of compare_filters")
    ratios = comparison.summary["cost_ratio"].unique(maintain_order=True).to_list()
    ratio = ratios[0] if cost_ratio is None else cost_ratio
    if ratio not in ratios:
        raise ValueError(f"cost_ratio must be one of {ratios}, got {cost_ratio!r}")
    summary, costs = (
        table.filter(cost_ratio=ratio) for table in (comparison.summary, comparison.costs)
    )
    names = summary["filter"].to_list()
    ax = prepare_axes(ax, "x")
    positions = list(map(names.index, costs["filter"]))
    learner_markers = ax.scatter(costs["cost"], positions, s=18, color=GREY)
    margins = summary["margin"].fill_null(0)
    mean_markers = ax.errorbar(
        summary["cost"], range(len(names)), xerr=margins, fmt="o", color=BLUE
    )
    unfiltered_line = ax.axvline(summary["cost"][0], color=DARK, linestyle=":")
    set_row_labels(ax, names, row_height=0.3)
    has_positive = comparison.pos_label is not None
    cost_label = f"NECM at cost ratio {ratio:g}" if has_positive else "Error rate"
    ax.set_xlabel(f"{cost_label} on the test rows (lower is better)")
    mean_label = f"mean, {1 - comparison.alpha:.0%} interval" if margins.sum() else "mean"
    add_legend(
        ax, {mean_label: mean_markers, "one learner": learner_markers, names[0]: unfiltered_line}
    )
    return ax


@fill_docstring
def loss_curves(
    evaluations: RecommenderEvaluation | Mapping[str, RecommenderEvaluation],
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the accuracy loss of a workflow ranking against time, averaged over the data sets.

    Parameters
    ----------
    evaluations : RecommenderEvaluation or dict
        The result of ``WorkflowRecommender.evaluate``, or a dict of names and such results.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import noisecore as nc
    >>> datasets = {name: nc.datasets.make_defects(100, 4) for name in ("a", "b")}
    >>> results = nc.run_workflows(datasets, "runs.csv", methods=["kdn"], classifiers=["c45"])
    >>> ax = nc.plot.loss_curves(nc.WorkflowRecommender().evaluate(results))
    >>> ax.get_xscale()
    'log'
    """
    named_evaluations = evaluations if isinstance(evaluations, Mapping) else {"": evaluations}
    for evaluation in named_evaluations.values():
        check_plot_input(evaluation, "curves", "the result of WorkflowRecommender.evaluate")
    if not named_evaluations:
        raise ValueError("evaluations is empty")
    times = np.unique(
        np.concatenate(
            [
                curve.seconds[1:]
                for evaluation in named_evaluations.values()
                for curve in evaluation.curves
            ]
        )
    )
    times = np.append(times[0] / 2, times)
    ax, entries = prepare_axes(ax), {}
    for (name, evaluation), color in zip(named_evaluations.items(), cycle(COLORS)):
        losses = [
            curve.losses[curve.seconds.searchsorted(times, "right") - 1]
            for curve in evaluation.curves
        ]
        (entries[name],) = ax.step(times, 100 * np.mean(losses, axis=0), where="post", color=color)
    ax.set(xlabel="Seconds (logarithmic)", ylabel="Mean loss (points of accuracy)", xscale="log")
    ax.set_ylim(bottom=0)
    if named_evaluations is evaluations:
        add_legend(ax, entries)
    return ax


@fill_docstring
def workflow_scores(
    recommendation: Recommendation, *, top: int = 20, ax: Axes | None = None
) -> Axes:
    """Draw the validation scores of the best workflows that ``recommend`` evaluated.

    Parameters
    ----------
    recommendation : Recommendation
        The result of ``WorkflowRecommender.recommend``.
    top : int
        The maximum number of workflows to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(200, 4, random_state=0)
    >>> recommendation = nc.WorkflowRecommender.load().recommend(X, y, budget=0.05)
    >>> nc.plot.workflow_scores(recommendation, top=5).get_xlabel()
    'Validation accuracy'
    """
    check_plot_input(recommendation, "tried", "the result of WorkflowRecommender.recommend")
    scores = recommendation.tried
    top = check_integer("top", top)
    best_workflows = sorted(scores, key=scores.__getitem__, reverse=True)[:top]
    ax, entries = prepare_axes(ax, "both"), {}
    for position, workflow in enumerate(best_workflows):
        name = "elimination" if workflow.has_elimination else "no elimination"
        color = BLUE if workflow.has_elimination else DARK
        (entries[name],) = ax.plot(scores[workflow], position, "o", color=color)
    set_row_labels(ax, best_workflows)
    ax.set_xlabel(f"Validation {recommendation.metric.replace('_', ' ')}")
    add_truncation_title(ax, len(best_workflows), len(scores), "workflows")
    add_legend(ax, entries)
    return ax
