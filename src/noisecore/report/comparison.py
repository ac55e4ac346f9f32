"""The page of ``compare``."""

from collections.abc import Mapping
from importlib.util import find_spec

import polars as pl

from noisecore.evaluation.comparison import Comparison
from noisecore.evaluation.conclusion import HARM
from noisecore.evaluation.summary import format_recommendation
from noisecore.plot.evaluation import treatment_effects
from noisecore.report.page import Page

_LEARNER_TERMS = {
    "boosting": "gradient boosting",
    "forest": "a random forest",
    "logistic": "logistic regression",
}
_TREATMENT_TERMS = {
    "label-noise": "Removes the rows whose label is evidently wrong.",
    "label-noise-remove": "Removes the rows whose label is evidently wrong.",
    "label-noise-relabel": "Corrects the labels that are evidently wrong.",
    "label-noise-weight": "Gives less weight to the rows whose label is evidently wrong.",
    "label-noise-soft": "Keeps every row, and blends its label with what other rows suggest.",
    "auto": "Keeps only the columns that help to predict.",
}
_OUTCOME_TERMS = [
    ("gain", "Better than no filter and than the untrained rules, beyond chance."),
    ("harm", "Worse than no filter, beyond chance."),
    ("not shown", "These rows cannot settle it. There may still be a small effect either way."),
]
_BASELINE_TERMS = {
    "smallest first": "'Smallest first' and 'largest first' inspect the rows by effort alone.",
    "random order": "'Random order' rates all rows alike.",
}


def build_comparison_page(comparison: Comparison, fields: Mapping[str, object]) -> Page:
    learners = comparison.scores["learner"].unique(maintain_order=True).to_list()
    positive = None if comparison.pos_label is None else str(comparison.pos_label)
    fields = {**fields, "Positive class": positive, "Tests": comparison.n_splits}
    page = Page("Does cleaning help?", {name: value for name, value in fields.items() if value})
    page.set_answer(
        [
            _format_headline(comparison),
            *comparison.effect_sentences,
            format_recommendation(comparison.best),
        ],
        comparison.command,
    )
    page.add_section(
        "The effect of each treatment",
        "A treatment is a way to prepare the table before training; 'no filter' is the table as "
        "it is. Each dot is how much better (right) or worse (left) the models are with the "
        "treatment, on rows that they have not seen. Each line is the range in which the true "
        f"effect lies; all ranges hold together with {1 - comparison.alpha:.0%} confidence.",
    )
    page.add_plot("The gain of each treatment on each measure", treatment_effects, comparison)
    terms = [*_describe_treatments(comparison), *comparison.measures["title", "definition"].rows()]
    if positive is not None:
        terms.append(("positive row", f"A row with the label {positive}."))
    if "popt" in comparison.measures["measure"]:
        terms.append(("effort", "The work of inspecting a row, such as its number of lines."))
    page.add_definitions([*_OUTCOME_TERMS, *terms])
    for measure in comparison.measures.to_dicts():
        _add_measure(page, comparison, measure)
    page.add_section(
        "How it was tested",
        f"The models are {', '.join(_LEARNER_TERMS.get(name, name) for name in learners)}. "
        "Treatments and models saw only the training rows of each test, and the test rows were "
        "never treated."
        + " Every training row is earlier than the test rows."
        * ("test_end" in comparison.splits),
    )
    page.add_records(
        comparison.splits.rename(lambda name: name.replace("_", " ")).to_dicts(),
    )
    page.add_section("Each model's score")
    titled_scores = comparison.scores.join(comparison.measures, "measure", maintain_order="left")
    for (learner,), scores in titled_scores.group_by("learner", maintain_order=True):
        page.add_text(f"{learner}:")
        table = scores.pivot("title", index="treatment", values="score", aggregate_function="first")
        page.add_records(table.to_dicts(), **dict.fromkeys(table.columns, ".3f"))
    return page


def render_comparison(comparison: Comparison) -> str:
    if not all(map(find_spec, ("matplotlib", "jinja2"))):
        raise ImportError("to_html requires an extra: pip install 'noisecore[report]'")
    page = build_comparison_page(comparison, {})
    return page.render([], [], "compare_filters").decode()


def _format_headline(comparison: Comparison) -> str:
    total_count = comparison.effects["treatment"].n_unique()
    harm_count = comparison.effects.filter(outcome=HARM)["treatment"].n_unique()
    harm = f"{harm_count} of {total_count} treatments did harm. " * bool(harm_count)
    if comparison.best is None:
        return f"{harm}No treatment is shown to help."
    return f"{harm}The treatment {comparison.best} helps."


def _add_measure(page: Page, comparison: Comparison, measure: dict[str, str]) -> None:
    title, name = measure["title"], measure["measure"]
    baselines = comparison.baselines.filter(measure=name)["baseline"]
    page.add_section(
        title[0].upper() + title[1:],
        f"{measure['definition']} {'Lower' if measure['is_lower_better'] else 'Higher'} is better. "
        + _BASELINE_TERMS.get(baselines[0], "An 'always' rule predicts one class for every row."),
    )
    headers = {"gain": "improvement", "low": "at least", "high": "at most"}
    table = comparison.tabulate_measure(name).rename(headers)
    page.add_records(table.to_dicts(), score=".3f", **dict.fromkeys(headers.values(), "+.3f"))


def _describe_treatments(comparison: Comparison) -> list[tuple[str, str]]:
    flagged = comparison.removed.group_by("filter", maintain_order=True).agg(
        pl.sum("removed") / pl.sum("rows")
    )
    definitions = []
    for name, fraction in flagged.rows()[1:]:
        sentences = [_TREATMENT_TERMS.get(name, "")]
        if name.startswith(("multiple-partitioning", "iterative-partitioning", "ensemble")):
            sentences.append("Removes the rows whose label most of several models contradict.")
        selected = comparison.selected.filter(treatment=name)["fraction"]
        if fraction or (selected.is_empty() and not name.endswith("soft")):
            sentences.append(f"It flagged {fraction:.1%} of the training rows.")
        if len(selected):
            sentences.append(
                f"It kept {selected.sum():.1f} of {len(selected):,} columns on average."
            )
        definitions.append((name, " ".join(filter(None, sentences))))
    return definitions
