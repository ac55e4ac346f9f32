"""Helpers for all plots. matplotlib is imported lazily."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

lazy from matplotlib.axes import Axes
lazy from sklearn.utils.validation import check_is_fitted

# The Okabe-Ito palette, which is distinguishable with colour vision deficiency.
BLUE, RED, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
COLORS = (BLUE, RED, GREEN, ORANGE, "#cc79a7", "#56b4e9")
GREY, DARK = "#aab2ba", "#333333"
FIGURE_OPTIONS: dict[str, Any] = {"figsize": (8, 3.6), "layout": "constrained"}
RESIZABLE_FIGURE_LABEL = "noisecore"
"""The label of a figure whose height a plot may change."""

_MAX_LABEL_LENGTH = 40


def prepare_axes(ax: Axes | None, grid: Literal["x", "y", "both"] | None = "y") -> Axes:
    if ax is None:
        try:
            from matplotlib import pyplot
        except ImportError:
            raise ImportError("plots require matplotlib: pip install 'noisecore[report]'") from None
        ax = pyplot.figure(**FIGURE_OPTIONS).subplots()
        ax.figure.set_label(RESIZABLE_FIGURE_LABEL)
    ax.spines[["top", "right"]].set_visible(False)
    if grid:
        ax.grid(axis=grid, color="#e8eaed")
        ax.set_axisbelow(True)
    return ax


def format_label(value: object) -> str:
    """Return ``value`` as one truncated line, with ``$`` escaped to disable mathtext."""
    text = "".join(character if character.isprintable() else " " for character in str(value))
    if len(text) > _MAX_LABEL_LENGTH:
        half_length = _MAX_LABEL_LENGTH // 2
        text = f"{text[: half_length - 1]}…{text[-half_length:]}"
    return text.replace("$", r"\$")


def set_row_labels(
    ax: Axes, names: Iterable[object], margin: float = 1.0, row_height: float = 0.25
) -> None:
    """Label y = 0, 1, ... from the top, and resize the figure if noisecore created it.

    The height is ``margin`` plus ``row_height`` for each label, in inches.
    """
    labels = list(map(format_label, names))
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    resize_figure(ax, margin + row_height * len(labels))


def resize_figure(ax: Axes, height: float, width: float | None = None) -> None:
    """Set the size in inches, if noisecore created the figure."""
    figure: Any = ax.figure
    if figure.get_label() == RESIZABLE_FIGURE_LABEL:
        figure.set_size_inches(width or figure.get_figwidth(), height)


def add_legend(ax: Axes, entries: Mapping[str, Any]) -> None:
    """Add a legend outside the axes, so that it does not overlap the data."""
    labels = list(map(format_label, entries))
    ax.legend(entries.values(), labels, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def add_truncation_title(ax: Axes, shown_count: int, total_count: int, item_name: str) -> None:
    if shown_count < total_count:
        ax.set_title(
            f"{shown_count:,} of {total_count:,} {item_name}", loc="left", fontsize="medium"
        )


def check_plot_input(estimator: object, attribute: str, expected_type: str) -> None:
    if hasattr(estimator, "fit"):
        check_is_fitted(estimator)
    if not hasattr(estimator, attribute):
        raise ValueError(f"this plot requires {expected_type}, got {type(estimator).__name__}")
