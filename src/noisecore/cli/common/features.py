"""A fitted selector's results, as JSON fields and as a printed table."""

import math
from operator import itemgetter
from typing import Any

lazy from sklearn.base import BaseEstimator

from noisecore.cli.common.output import print_columns

_OPTIONAL_COLUMNS = ("standard_error", "p_value", "q_value")


def list_features(selector: BaseEstimator) -> list[dict[str, Any]]:
    """Return one record per feature, best first."""
    names = selector.schema_.names
    scores = selector.feature_importances_.tolist()
    columns = {
        "name": names,
        "score": [score if math.isfinite(score) else None for score in scores],
        "rank": selector.ranking_.tolist(),
        "selected": selector.get_support().tolist(),
    }
    for key in _OPTIONAL_COLUMNS:
        if hasattr(selector, f"{key}s_"):
            columns[key] = getattr(selector, f"{key}s_").tolist()
    if hasattr(selector, "redundant_with_"):
        columns["frequency"] = selector.selection_frequencies_.tolist()
        columns["decision"] = selector.decisions_.tolist()
        columns["redundant_with"] = [
            None if index < 0 else names[index] for index in selector.redundant_with_.tolist()
        ]
    features = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return sorted(features, key=itemgetter("rank"))


def describe_validation(selector: BaseEstimator) -> dict[str, Any]:
    """Return the JSON field of a fitted ``AutoSelector``."""
    points = zip(
        selector.subset_sizes_.tolist(),
        selector.validation_scores_.tolist(),
        selector.validation_errors_.tolist(),
        strict=True,
    )
    names = selector.schema_.names
    return {
        "rows": selector.n_samples_used_,
        "ranker": selector.ranker_,
        "ranker_scores": selector.ranker_scores_,
        "selected_count": int(selector.support_.sum()),
        "curve": [
            {"size": size, "score": score, "standard_error": error} for size, score, error in points
        ],
        "interactions": [[names[first], names[second]] for first, second in selector.interactions_],
    }


def print_features(features: list[dict[str, Any]]) -> None:
    values = {key: list(map(itemgetter(key), features)) for key in features[0]}
    keys = [
        "rank",
        "name",
        "score",
        *(key for key in _OPTIONAL_COLUMNS if any(values.get(key, ()))),
    ]
    if "decision" in values:
        keys += ["frequency", "decision"]
        values["frequency"] = list(map("{:4.0%}".format, values["frequency"]))
        values["decision"] = [
            decision if partner is None else f"{decision} with {partner}"
            for decision, partner in zip(values["decision"], values["redundant_with"], strict=True)
        ]
    print_columns(keys, [values[key] for key in keys])
