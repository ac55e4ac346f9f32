"""Plots of feature scores and rankings."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes

import noisecore
from noisecore.docstrings import fill_docstring
from noisecore.parameters import check_flag, check_integer
from noisecore.plot.canvas import (
    BLUE,
    DARK,
    GREY,
    ORANGE,
    add_legend,
    add_truncation_title,
    check_plot_input,
    format_label,
    prepare_axes,
    set_row_labels,
)
from noisecore.typing import FrameLike
lazy from noisecore import AutoSelector, Boruta, HybridRankSelector
lazy from noisecore.base.selector import Selector

_SHADOW_LABEL = "shadow threshold"
_LINE_COLORS = {"confirmed": BLUE, "tentative": ORANGE, "rejected": GREY, _SHADOW_LABEL: DARK}
_MAX_ANNOTATED_LISTS = 12
_MAX_LABELS_PER_AXIS = 16


@fill_docstring
def feature_scores(
    selector: Selector, *, top: int = 30, mark_selected: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw a bar for the score of each of a selector's best features.

    Standard errors, if the selector has them, are drawn as error bars.

    Parameters
    ----------
    selector : feature selector
        Any fitted selector of noisecore.
    top : int
        The maximum number of features to draw.
    mark_selected : bool
        Whether to draw the features that are not selected in grey.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(200, 4, random_state=0)
    >>> ax = nc.plot.feature_scores(nc.ReliefF(2).fit(X, y), top=3)
    >>> len(ax.patches)
    3
    """
    check_plot_input(selector, "ranking_", "a feature selector")
    top_columns = selector.ranking_.argsort(stable=True)[: check_integer("top", top)]
    is_grey = ~selector.support_[top_columns] & check_flag("mark_selected", mark_selected)
    scores = selector.feature_importances_[top_columns]
    is_finite = np.isfinite(scores)
    errors = getattr(selector, "standard_errors_", np.zeros(0))
    ax = prepare_axes(ax, "x")
    bars = ax.barh(
        range(len(top_columns)),
        np.where(is_finite, scores, 0),
        height=0.7,
        color=[BLUE if is_highlighted else GREY for is_highlighted in ~is_grey],
        xerr=errors[top_columns] if errors.any() else None,
    )
    for position in np.flatnonzero(~is_finite):
        ax.text(0, float(position), f" {scores[position]}", va="center")
    set_row_labels(ax, [selector.schema_.names[column] for column in top_columns])
    ax.set_xlabel("Score, with its standard error" if errors.any() else "Score")
    add_truncation_title(ax, len(top_columns), len(selector.ranking_), "features")
    if is_grey.any():
        entries = {} if is_grey.all() else {"selected": bars[is_grey.argmin()]}
        add_legend(ax, entries | {"not selected": bars[is_grey.argmax()]})
    return ax


@fill_docstring
def validation_curve(selector: AutoSelector, *, ax: Axes | None = None) -> Axes:
    """Draw an ``AutoSelector``'s held-out score against the number of features.

    The band is one standard error wide on each side, and the dashed line is the selected number.

    Parameters
    ----------
    selector : AutoSelector
        The fitted selector.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(200, 4, random_state=0)
    >>> nc.plot.validation_curve(nc.AutoSelector(random_state=0).fit(X, y)).get_xlabel()
    'Number of features'
    """
    check_plot_input(selector, "validation_errors_", "AutoSelector")
    sizes, scores = selector.subset_sizes_, selector.validation_scores_
    errors = selector.validation_errors_
    ax = prepare_axes(ax)
    band = ax.fill_between(sizes, scores - errors, scores + errors, color=BLUE, alpha=0.15, lw=0)
    (line,) = ax.plot(sizes, scores, "o-", color=BLUE, markersize=4)
    count = int(selector.support_.sum())
    marker = ax.axvline(count, color=DARK, linestyle="--")
    ax.set(xlabel="Number of features", ylabel="Fraction of the held-out loss removed")
    ax.locator_params(axis="x", integer=True)
    add_legend(ax, {"score": line, "standard error": band, f"{count:,} selected": marker})
    return ax


@fill_docstring
def boruta_history(boruta: Boruta, *, top: int = 60, ax: Axes | None = None) -> Axes:
    """Draw the importance of ``Boruta``'s best features by round, against the shadow threshold.

    A thin line shows the importance in each round, and a thick line its running mean. Both end when
    the feature is rejected. The other features are labelled unless their labels would overlap.

    Parameters
    ----------
    boruta : Boruta
        The fitted selector.
    top : int
        The maximum number of features to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(200, 4, random_state=0)
    >>> boruta = nc.Boruta(max_iter=10, random_state=0).fit(X, y)
    >>> nc.plot.boruta_history(boruta).get_xlabel()
    'Round'
    """
    check_plot_input(boruta, "shadow_history_", "Boruta")
    top_columns = boruta.ranking_.argsort(stable=True)[: check_integer("top", top)]
    history, entries = boruta.importance_history_, {}
    rounds = np.arange(1, len(history) + 1)
    ax = prepare_axes(ax)
    lines = [(str(boruta.decisions_[column]), history[:, column]) for column in top_columns]
    for category, values in [*lines, (_SHADOW_LABEL, boruta.shadow_history_)]:
        color, line_style = _LINE_COLORS[category], "--" if category == _SHADOW_LABEL else "-"
        ax.plot(rounds, values, color=color, linewidth=0.6, alpha=0.15, zorder=1)
        (entries[category],) = ax.plot(rounds, values.cumsum() / rounds, line_style, color=color)

    min_spacing = np.ptp(ax.get_ylim()) / _MAX_LABELS_PER_AXIS
    label_heights: list[float] = []
    for column in top_columns[~boruta.rejected_[top_columns]]:
        height = boruta.feature_importances_[column]
        if all(abs(height - other) >= min_spacing for other in label_heights):
            label_heights.append(height)
            name = format_label(boruta.schema_.names[column])
            ax.annotate(
                name, (len(rounds), height), (4, 0), textcoords="offset points", va="center"
            )
    ax.set(xlabel="Round", ylabel="Importance", xlim=(1, max(2, len(rounds))))
    ax.locator_params(axis="x", integer=True)
    ax.legend(
        entries.values(), entries, loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False
    )
    if len(top_columns) < history.shape[1]:
        ax.set_ylabel(f"Importance ({len(top_columns):,} of {history.shape[1]:,} features)")
    return ax


@fill_docstring
def rank_agreement(
    ranks: ArrayLike | FrameLike | HybridRankSelector | None = None,
    *,
    names: Sequence[object] | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw a heat map of the percentage of item pairs that each two lists order differently.

    Parameters
    ----------
    ranks : array or DataFrame of shape (n_lists, n_items), HybridRankSelector or None
        The ranks, as for ``kendall_distance_matrix``. For a fitted ``HybridRankSelector``, the
        lists are its rankers, its aggregations and its consensus.
    names : sequence of shape (n_lists,) or None
        The names of the lists. ``None`` numbers them, or takes them from the selector.
    **options : dict
        Arguments for ``kendall_distance_matrix``, such as ``scores=`` or ``orders=`` instead of
        ``ranks``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import noisecore as nc
    >>> ax = nc.plot.rank_agreement([[1, 2, 3], [2, 1, 3]], names=["first", "second"])
    >>> [text.get_text() for text in ax.texts]
    ['0', '33', '33', '0']
    """
    if hasattr(ranks, "fit"):
        check_plot_input(ranks, "ranker_ranks_", "HybridRankSelector or a table of ranks")
        hybrid = cast("HybridRankSelector", ranks)
        if names is None:
            names = [*hybrid.ranker_names_, *hybrid.aggregations, "consensus"]
        ranks = np.vstack([hybrid.ranker_ranks_, hybrid.aggregation_ranks_, hybrid.ranking_])
    distances = 100 * noisecore.kendall_distance_matrix(
        cast("ArrayLike | None", ranks), normalize=True, **options
    )
    if names is None:
        names = [f"list {index + 1}" for index in range(len(distances))]
    if len(names) != len(distances):
        raise ValueError(f"names has {len(names)} entries, but there are {len(distances)} lists")
    ax = prepare_axes(ax, grid=None)
    positions, max_distance = np.arange(len(names)), max(distances.max(), 1)
    mesh = ax.pcolormesh(positions, positions, distances, cmap="Blues", vmin=0, vmax=max_distance)
    ax.figure.colorbar(mesh, ax=ax, label="Pairs in a different order (%)")
    set_row_labels(ax, names, margin=2.6, row_height=0.22)
    ax.set_xticks(
        positions, map(format_label, names), rotation=40, ha="right", rotation_mode="anchor"
    )
    if len(names) <= _MAX_ANNOTATED_LISTS:
        for (row, column), distance in np.ndenumerate(distances):
            color = "white" if distance > 0.6 * max_distance else DARK
            ax.text(column, row, f"{distance:.0f}", ha="center", va="center", color=color)
    return ax
