"""The result of ``compare_filters``."""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import Any

import polars as pl

from noisecore.display import format_paragraphs, format_records
from noisecore.evaluation.conclusion import GAIN, HARM, NO_GAIN
from noisecore.evaluation.summary import describe_effects, format_recommendation
lazy from noisecore.report.comparison import render_comparison


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of ``compare_filters``: polars frames, and their conclusion.

    Costs and error rates are pooled over all test rows, and other scores are means over the splits.
    An inapplicable metric is null.

    Attributes
    ----------
    effects : DataFrame
        For each ``measure`` and ``treatment``: its ``score`` and the ``untreated`` one, averaged
        over the learners; the ``gain``, positive if the treatment is better, with its interval
        from ``low`` to ``high``; the ``outcome`` ("gain", "harm" or "not shown") and the
        ``reason``.
    scores : DataFrame
        The ``score`` for each ``measure``, ``treatment`` and ``learner``.
    baselines : DataFrame
        The ``score`` for each ``measure`` and untrained ``baseline``.
    measures : DataFrame
        For each ``measure``: its ``title``, ``definition`` and ``is_lower_better``.
    selected : DataFrame
        For each ``treatment`` with a selector and each ``feature``: the ``fraction`` of the splits
        that select it.
    splits : DataFrame
        ``train_rows`` and ``test_rows``; with ``time``, also ``train_end``, ``test_start`` and
        ``test_end``.
    best, command : str or None
        The treatment to apply, which gains on some measure and harms none, and code that does so.
    costs : DataFrame
        For each ``cost_ratio``, ``filter`` and ``learner``: the ``cost`` (NECM) over all test
        rows, ``type_i``, ``type_ii``, ``balanced_error`` and ``auc``. ``training_cost`` is scored
        on the rows that the filter kept, so any removal biases it downward.
    summary : DataFrame
        The same averaged over the learners, and for the constant classifiers; ``kind`` says which.
        ``margin`` is the half-width of the t interval over the learners. ``gain`` is the cost
        reduction relative to no filter, and ``gain_margin`` the half-width of its paired t interval
        over the test rows, corrected for the number of filters. Filters with a common letter in
        ``groups`` do not differ by Tukey's test.
    removed : DataFrame
        For each ``filter`` and ``label``: the training ``rows``, and how many were ``removed``
        (or relabelled, or down-weighted), averaged over the splits.
    anova : DataFrame
        For each ``cost_ratio``: the rows of ``Anova.table``. It is empty if there is one learner.
    contrasts : DataFrame
        For each ``cost_ratio``: the ``estimate``, ``lsd`` and ``p_value`` of no filter minus the
        mean of the filters, and Tukey's ``hsd``. It is empty if there is one learner.
    verdicts : DataFrame
        Khoshgoftaar and Rebours' test for each ``cost_ratio``: the ``outcome``, the best ``filter``
        and the ``reason``. A gain must exceed ``hsd`` and ``gain_margin``, and some learner must
        cost less than every constant classifier. Harm means that every filter is worse.
    pos_label : label or None
        The positive class.
    decision : str
        The decision rule, with ``"auto"`` resolved.
    alpha : float
        The significance level.
    n_splits : int
        The number of train/test splits.
    n_twins : int
        The number of training rows excluded as duplicates of test rows, summed over the splits.
    """

    effects: pl.DataFrame
    scores: pl.DataFrame
    baselines: pl.DataFrame
    measures: pl.DataFrame
    selected: pl.DataFrame
    splits: pl.DataFrame
    best: str | None
    command: str | None
    costs: pl.DataFrame
    summary: pl.DataFrame
    removed: pl.DataFrame
    anova: pl.DataFrame
    contrasts: pl.DataFrame
    verdicts: pl.DataFrame
    pos_label: Hashable | None
    decision: str
    alpha: float
    n_splits: int
    n_twins: int

    @property
    def outcome(self) -> str:
        """``"gain"`` if there is a ``best`` treatment, else ``"harm"`` or ``"no gain"``."""
        if self.best is not None:
            return GAIN
        return HARM if HARM in self.effects["outcome"] else NO_GAIN

    @property
    def effect_sentences(self) -> list[str]:
        """Sentences on every harm, then on every gain, then on the other treatments."""
        return describe_effects(self.effects, self.baselines, self.measures)

    @property
    def verdict(self) -> str:
        """The lines of ``effect_sentences``, the recommendation and its ``command``."""
        lines = [*self.effect_sentences, format_recommendation(self.best), self.command]
        return "\n".join(filter(None, lines))

    @property
    def conclusions(self) -> list[str]:
        """Each row of ``verdicts`` as a sentence."""
        template = "At {cost_ratio:g}, {outcome}: {reason}."
        return [template.format(**row) for row in self.verdicts.to_dicts()]

    def to_dict(self) -> dict[str, Any]:
        """Return all results as JSON-serializable values."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        if isinstance(self.pos_label, bytes):
            values["pos_label"] = self.pos_label.decode()
        return {"outcome": self.outcome, "verdict": self.verdict} | {
            name: to_records(value) if isinstance(value, pl.DataFrame) else value
            for name, value in values.items()
        }

    def tabulate_measure(self, measure: str) -> pl.DataFrame:
        """Return the rows of no filter, the treatments and the baselines for one ``measure``."""
        effects = self.effects.filter(measure=measure)
        if effects.is_empty():
            names = self.measures["measure"].to_list()
            raise ValueError(f"measure must be one of {names}, got {measure!r}")
        parts = [
            effects[:1].select(treatment=pl.lit(self.scores["treatment"][0]), score="untreated"),
            effects.drop("measure", "untreated"),
            self.baselines.filter(measure=measure).select(
                treatment="baseline", score="score", reason=pl.lit("untrained baseline")
            ),
        ]
        return pl.concat(parts, how="diagonal_relaxed")

    def to_html(self) -> str:
        """Return the self-contained page of ``--report``. It requires the ``report`` extra."""
        return render_comparison(self)

    def _repr_html_(self) -> str:
        tables = (
            format_records(
                f"{measure['title']}: {measure['definition']}",
                self.tabulate_measure(measure["measure"]).to_dicts(),
            )
            for measure in self.measures.to_dicts()
        )
        return format_paragraphs(*self.verdict.splitlines()) + "".join(tables)

    def __repr__(self) -> str:
        tables = (
            self.tabulate_measure(name).with_columns(measure=pl.lit(name))
            for name in self.measures["measure"]
        )
        scores = pl.concat(tables, how="diagonal_relaxed").pivot(
            "measure", index="treatment", values="score", aggregate_function="first"
        )
        with pl.Config(
            tbl_formatting="NOTHING",
            tbl_hide_column_data_types=True,
            tbl_hide_dataframe_shape=True,
            tbl_rows=-1,
            tbl_cols=-1,
            tbl_width_chars=-1,
            fmt_str_lengths=100,
            float_precision=3,
        ):
            lines = [str(scores)]
        if self.pos_label is not None:
            lines.append(f"The positive class is {self.pos_label!r}.")
        return "\n".join([*lines, self.verdict])


def to_frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None, strict=False).fill_nan(None)


def to_records(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """Return JSON-serializable rows. Infinity (F with a zero error term) becomes ``None``."""
    float_columns = pl.col(pl.Float64)
    finite_values = pl.when(float_columns.is_finite()).then(float_columns)
    return frame.with_columns(finite_values, pl.col(pl.Binary).cast(pl.String)).to_dicts()
