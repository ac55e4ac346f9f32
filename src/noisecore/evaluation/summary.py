"""Select the best treatment, and summarize the effects in sentences."""

from typing import Any

import polars as pl

from noisecore.evaluation.conclusion import GAIN, HARM, POSSIBLE_HARM_REASON, UNCHANGED_REASON


def select_best_treatment(effects: pl.DataFrame) -> str | None:
    """Return the treatment without harm that gains on the earliest measure, and most on it."""
    harmful_names = effects.filter(outcome=HARM)["treatment"].to_list()
    gains = effects.filter(~pl.col("treatment").is_in(harmful_names), outcome=GAIN)
    if gains.is_empty():
        return None
    first_gains = gains.filter(measure=gains["measure"][0])
    return first_gains.sort("gain", descending=True, maintain_order=True)["treatment"][0]


def describe_effects(
    effects: pl.DataFrame, baselines: pl.DataFrame, measures: pl.DataFrame
) -> list[str]:
    """Return one sentence per harmful treatment, then per useful one, then the caveats."""
    effects = effects.join(measures, "measure", maintain_order="left")
    sentences = []
    for template, rows in [
        ("Harm: {} worsens {}.", effects.filter(outcome=HARM)),
        ("Possible harm: {} may worsen {}.", effects.filter(reason=POSSIBLE_HARM_REASON)),
        ("Gain: {} improves {}.", effects.filter(outcome=GAIN)),
    ]:
        for (name,), group in rows.group_by("treatment", maintain_order=True):
            changes = _join_phrases([_format_change(row) for row in group.to_dicts()])
            sentences.append(template.format(name, changes))
    groups = effects.group_by("treatment", maintain_order=True).agg(
        is_named=(
            pl.col("outcome").is_in([GAIN, HARM]) | pl.col("reason").eq(POSSIBLE_HARM_REASON)
        ).any(),
        is_unchanged=pl.col("reason").eq(UNCHANGED_REASON).all(),
    )
    if names := groups.filter(is_named=False, is_unchanged=False)["treatment"].to_list():
        sentences.append(f"Not shown: neither gain nor harm from {_join_phrases(names)}.")
    if names := groups.filter(is_unchanged=True)["treatment"].to_list():
        sentences.append(f"No effect: the table is left unchanged by {_join_phrases(names)}.")
    return sentences + _format_baseline_warnings(effects, baselines)


def format_recommendation(best: str | None) -> str:
    if best is None:
        return "No treatment is shown to help without harm, so train on the table as it is."
    return f"The best treatment is {best}. Apply it with:"


def _format_baseline_warnings(effects: pl.DataFrame, baselines: pl.DataFrame) -> list[str]:
    sign = 1 - 2 * pl.col("is_lower_better").cast(pl.Float64)
    models = effects.group_by("measure", "title", "is_lower_better", maintain_order=True).agg(
        best_score=pl.max_horizontal(sign * pl.col("score"), sign * pl.col("untreated")).max()
    )
    unbeaten = (
        baselines.join(models, "measure", maintain_order="left")
        .filter(sign * pl.col("score") >= pl.col("best_score"))
        .group_by("baseline", maintain_order=True)
        .agg("title")
    )
    return [
        f"Baseline: with or without a treatment, the models do not beat the untrained rule "
        f"'{name}' on {_join_phrases(titles)}."
        for name, titles in unbeaten.rows()
    ]


def _format_change(row: dict[str, Any]) -> str:
    return f"{row['title']} (from {row['untreated']:.3f} to {row['score']:.3f})"


def _join_phrases(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
