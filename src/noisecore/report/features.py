"""The page of ``rank`` and ``select``."""

from typing import Any

from noisecore import plot
from noisecore.plot.features import validation_curve
from noisecore.report.page import Page
lazy from noisecore.base.selector import Selector

_DEFINITIONS = {
    "frequency": "The percentage of the validation folds that select the feature.",
    "redundant": "Dropped: the selected features, mostly the one named, hold its information.",
    "weak": "Dropped: related to the target and not redundant, but below the cut-off.",
    "uninformative": "Dropped: no significant relation to the target was found.",
}


def build_features_page(selector: Selector, result: dict[str, Any], is_selection: bool) -> Page:
    """Build the page from the fitted ``selector`` and the command's JSON ``result``."""
    features = result["features"]
    summary_fields = {"Rows": result["rows"], "Features": len(features)}
    if is_selection:
        summary_fields["Selected"] = sum(feature["selected"] for feature in features)
    summary_fields |= {"Target": result["target"], "Method": result["method"]}
    page = Page("Selected features" if is_selection else "Feature ranking", summary_fields)
    page.add_section("Scores")
    description = "The scores of the best features"
    page.add_plot(description, plot.feature_scores, selector, mark_selected=is_selection)

    if "validation" in result:
        _add_validation(page, selector, result["validation"])

    extra_columns = {}
    if hasattr(selector, "shadow_history_"):
        page.add_section(
            "Boruta's rounds",
            "A feature is confirmed if its importance repeatedly exceeds that of the shadow "
            "features. A thick line is its running mean importance.",
        )
        page.add_plot("Each feature's importance by round", plot.boruta_history, selector)
        extra_columns = {"decision": selector.decisions_.tolist(), "hits": selector.hits_.tolist()}
    if hasattr(selector, "ranker_ranks_"):
        page.add_section("Agreement between the rankings")
        page.add_plot("The distances between the rankings", plot.rank_agreement, selector)
        names = [f"rank by {name}" for name in [*selector.ranker_names_, *selector.aggregations]]
        ranks = [*selector.ranker_ranks_.tolist(), *selector.aggregation_ranks_.tolist()]
        extra_columns = dict(zip(names, ranks, strict=True))

    hidden_keys = set() if is_selection and "validation" not in result else {"selected"}
    if not any(feature.get("standard_error") for feature in features):
        hidden_keys.add("standard_error")
    index_by_name = {name: index for index, name in enumerate(selector.schema_.names)}
    records = [
        {"rank": feature["rank"]}
        | {key: value for key, value in feature.items() if key not in hidden_keys}
        | {key: values[index_by_name[feature["name"]]] for key, values in extra_columns.items()}
        for feature in features
    ]
    page.add_section("Features, best first")
    if "validation" in result:
        page.add_definitions(_DEFINITIONS.items())
    page.add_records(records, score=".6f", standard_error=".6f", frequency=".0%")
    return page


def _add_validation(page: Page, selector: Selector, validation: dict[str, Any]) -> None:
    page.add_section(
        "Validation",
        f"{validation['rows']:,} rows were split into folds. In each, the features were ranked on "
        "the training rows, and a boosted model with the best was scored on the held-out rows. "
        f"The ranker is {validation['ranker']}.",
    )
    page.add_plot("The held-out score by number of features", validation_curve, selector)
    if pairs := [" and ".join(pair) for pair in validation["interactions"]]:
        page.add_text(f"Pairs that explain more together than apart: {'; '.join(pairs)}.")
