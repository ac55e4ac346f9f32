"""The page of ``aggregate``."""

from typing import Any

from numpy.typing import NDArray

from noisecore import plot
from noisecore.report.page import Page

_MAX_PLOTTED_LISTS = 25


def build_consensus_page(
    result: dict[str, Any],
    conclusion: str,
    lists: dict[str, NDArray[Any]],
    names: list[str],
    weights: NDArray[Any],
    tie_penalty: float,
) -> Page:
    """Build the page from the command's JSON ``result``.

    ``lists`` maps the input kind (such as "ranks") to the array of lists.
    """
    summary_fields = {
        "Lists": len(names),
        "Items": len(result["items"]),
        "Method": result["method"],
    }
    page = Page("Combined ranking", summary_fields)
    page.add_section("Items, best first", f"{conclusion}.")
    page.add_records(result["items"])
    if len(names) > 1:
        plotted_rows = sorted((-weights).argsort(stable=True)[:_MAX_PLOTTED_LISTS])
        truncation_note = (
            f"The {len(plotted_rows)} lists with the highest weights; ties keep input order."
        )
        page.add_section(
            "Agreement between the lists", truncation_note * (len(plotted_rows) < len(names))
        )
        page.add_plot(
            "The pairwise distances between the lists",
            plot.rank_agreement,
            **{kind: values[plotted_rows] for kind, values in lists.items()},
            names=[names[row] for row in plotted_rows],
            absent=result["absent"],
            tie_penalty=tie_penalty,
        )
    page.add_section("Lists, farthest from the result first")
    page.add_records(result["lists"], normalized_distance=".1%", distance=",.12g")
    return page
