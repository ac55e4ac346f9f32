"""Measure whether treating the training rows improves the models on the test rows."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from numbers import Integral
from typing import Any, Literal

from sklearn.base import BaseEstimator

from noisecore.base import TableEstimator
from noisecore.docstrings import fill_docstring
from noisecore.ensemble.adapter import attach_frame
from noisecore.ensemble.learners import resolve_learners
from noisecore.ensemble.weights import accepts_weights
from noisecore.evaluation.balanced import is_default_categorical
from noisecore.evaluation.comparison import Comparison
from noisecore.evaluation.costs import encode_named_labels
from noisecore.evaluation.deployed import DEPLOYED_LEARNERS
from noisecore.evaluation.effect_tables import EffectAggregator
from noisecore.evaluation.effort import EffortColumns, Floats, encode_effort, sum_columns
from noisecore.evaluation.experiment import Experiment
from noisecore.evaluation.measures import Scoring, build_measures, check_measures
from noisecore.evaluation.pooling import CostAggregator
from noisecore.evaluation.preparation import correct_labels
from noisecore.evaluation.splits import CrossValidation, make_splits
from noisecore.evaluation.summary import select_best_treatment
from noisecore.evaluation.task import PAPER_COST_RATIOS, build_task
from noisecore.evaluation.times import Gap, encode_timeline
from noisecore.evaluation.treatments import (
    NO_FILTER,
    Levels,
    Treatment,
    Treatments,
    expand_treatments,
)
from noisecore.filters.label_noise.inputs import encode_verified_labels
from noisecore.kernels.training import TrainingSet
from noisecore.parallel import count_workers
from noisecore.parameters import check_integer, check_number, make_generator
from noisecore.table import Labels, encode_labels, encode_table, encode_weights
from noisecore.table.categories import find_category_codes
from noisecore.typing import CategoricalFeatures, ColumnLike, RandomStateLike, TableLike, TargetLike

PAPER_LEARNERS = ("c45", "one_r", "ripper", "neighbors")

type LearnerLike = str | BaseEstimator


@fill_docstring
def compare_filters(
    X: TableLike,
    y: TargetLike,
    filters: Treatments | None = None,
    learners: LearnerLike | Sequence[LearnerLike] | dict[str, LearnerLike] | None = None,
    *,
    levels: Levels | None = None,
    scoring: Scoring | None = None,
    effort: ColumnLike | EffortColumns | None = None,
    cost_ratios: float | Iterable[float] | None = None,
    pos_label: Hashable | None = None,
    decision: Literal["auto", "balanced", "bayes", "cheapest", "likeliest"] = "auto",
    cv: CrossValidation | None = None,
    test_size: float | None = None,
    groups: ColumnLike | None = None,
    time: ColumnLike | None = None,
    gap: Gap | None = None,
    true_labels: TargetLike | None = None,
    verified_labels: Mapping[int, Hashable] | None = None,
    sample_weight: ColumnLike | None = None,
    n_folds: int = 5,
    alpha: float = 0.1,
    categorical_features: CategoricalFeatures = "from_dtype",
    random_state: RandomStateLike = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Comparison:
    """Train every learner with and without every treatment, and compare them on test rows.

    Treatments and learners are fitted on training rows only. A training row that duplicates a test
    row is excluded from that split. No filter and the untrained baselines are always included.

    Parameters
    ----------
    filters : treatment, list, dict of names and treatments, or None
        A treatment is a row filter, an under-sampler of imbalanced-learn, a selector or, inside a
        list or dict, a (filter, selector) pair. ``None`` is ``LabelNoiseFilter`` with removal and
        with soft labels, ``MultiplePartitioningFilter`` at 23, 20, 17 and 13, and ``AutoSelector``.
    learners : str, classifier, list, dict or None
        Any classifiers, the names that ``MultiplePartitioningFilter`` accepts, ``"forest"``,
        ``"boosting"`` (scikit-learn's) or ``"logistic"`` (on log-scaled columns). ``None`` is C4.5,
        OneR, RIPPER and neighbours. Soft labels require learners that accept ``sample_weight``.
    levels : list, dict of treatment names and lists, or None
        Values of ``level``, ``contamination`` or ``action``, or the iterations of an iterative
        filter, all from one fit. In a dict, also a selector's ``n_features_to_select``.
    scoring : scorer, str, list, dict of names and scorers, or None
        scikit-learn's scorers, which replace the AUC. For a name such as ``"f1"``, the positive
        class is 1; a scorer object gets the original labels.
    effort : array-like of shape (n_samples,), column name or position, list of them, or None
        The cost of inspecting each row; columns of ``X`` are summed, and remain features. Adds the
        measures ``recall_at_effort`` (at 20%), ``popt`` and ``initial_false_alarms``.
    cost_ratios : float, list or None
        The cost of a false negative divided by that of a false positive. ``None`` is the break-even
        ratio, at which both constant classifiers cost the same and, without ``scoring`` or
        ``effort``, also 10, 20, 30 and 50.
    pos_label : label or None
        The positive class. With two classes, ``None`` infers it from the labels (1, True, "Y",
        "buggy"), or else selects the minority class. With more classes, ``None`` means no positive
        class, and the cost is the error rate. Filters see all classes in either case.
    decision : {"auto", "balanced", "bayes", "cheapest", "likeliest"}
        The rule that turns probabilities into predictions.

        - ``"bayes"``: positive above a probability of 1 / (1 + cost ratio).
        - ``"balanced"``: equal per-class error rates, as in Khoshgoftaar and Rebours.
        - ``"cheapest"``: the threshold of minimum cross-validated cost at each ratio.
        - ``"likeliest"``: the most probable class.
        - ``"auto"``: ``"likeliest"`` without a positive class; ``"bayes"`` with ``scoring``,
          ``effort``, ``"boosting"`` or ``"logistic"``; else ``"balanced"``.

        ``"balanced"`` and ``"cheapest"`` train with equal class weights. A scorer's ``predict``
        returns the most probable class, except under ``"balanced"``.
    cv : int, splitter, list of (train, test) indices, or None
        ``None`` is 5 stratified folds, or with ``time`` 5 consecutive test periods.
    test_size : float or None
        Instead of ``cv``: one hold-out split that tests on this fraction of the rows.
    groups : array-like of shape (n_samples,) or None
        Rows with the same value, such as a project, are never split between training and test.
        With at most ``cv`` groups, each is left out in turn.
    time : array-like of shape (n_samples,) or None
        Dates or numbers. Every training row is earlier than every test row of its split. A test
        period is skipped if the earlier rows have fewer than two classes.
    gap : float, timedelta or None
        Also exclude the training rows within this time of the test rows, whose labels would not
        be known yet. A number is in days for dates, else in the unit of ``time``.
    true_labels : array-like of shape (n_samples,) or None
        More reliable labels to score against. Nothing is trained on them.
    verified_labels : mapping of row positions to labels, or None
        They replace ``y`` on the side of each split where their rows lie, also for no filter.
        ``LabelNoiseFilter`` also learns from those in the training rows.
    sample_weight : array-like of shape (n_samples,) or None
        Row weights for filtering, training and scoring.
    n_folds : int
        The number of inner folds, within the treated training rows, that select a threshold.
    alpha : float
        The significance level. It holds for all rows of ``effects`` together.
    random_state : int, Generator, RandomState or None
        The seed of the splits, and of each filter or learner that has none.

    Returns
    -------
    Comparison
        ``verdict`` states the conclusion, ``best`` names the treatment to apply, and ``effects``
        has each gain with its interval. :class:`~noisecore.evaluation.comparison.Comparison`
        describes the other fields.

    References
    ----------
    The intervals are our own formulation of the corrected t interval in: Nadeau and Bengio (2003).
    Inference for the generalization error. Machine Learning 52(3).

    The cost tables follow Khoshgoftaar and Rebours (2007). Improving software quality prediction
    by noise filtering techniques. Journal of Computer Science and Technology 22(3).

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(300, 4, random_state=0)
    >>> result = nc.compare_filters(X, y, nc.ReliefF(2), "c45", effort=0, cv=2, random_state=0)
    >>> result.measures["measure"].to_list()[:3]
    ['recall_at_20', 'popt', 'initial_false_alarms']
    """
    count_workers(n_jobs)
    alpha = check_number("alpha", alpha, 0, 1, brackets="()")
    n_folds = check_integer("n_folds", n_folds, low=2)
    table = attach_frame(encode_table(X, categorical_features), X)
    labels = encode_labels(y, table.n_rows)
    data = TrainingSet(table, labels, encode_weights(sample_weight, table.n_rows))
    named_learners, has_probabilistic_name = _name_learners(learners)
    unweighted_names = [name for name, item in named_learners.items() if not _accepts_weights(item)]
    treatments = expand_treatments(filters, levels, allows_weights=not unweighted_names)
    _check_weights_are_accepted(treatments, unweighted_names)
    _check_no_declared_categorical([*chain(*treatments.values()), *named_learners.values()])

    has_custom_measure = scoring is not None or effort is not None
    task = build_task(
        data,
        pos_label,
        cost_ratios,
        decision,
        auto_decision="bayes" if has_custom_measure or has_probabilistic_name else "balanced",
        default_ratios=() if has_custom_measure else PAPER_COST_RATIOS,
    )
    verified_codes = encode_verified_labels(
        {} if verified_labels is None else verified_labels, labels, None
    )
    test_data = task.map_labels(
        correct_labels(data, verified_codes)
        if true_labels is None
        else TrainingSet(table, _encode_true_labels(true_labels, labels), data.weights)
    )
    measures = build_measures(task, scoring, effort is not None)
    check_measures(measures, test_data, task)
    treatments = {NO_FILTER: Treatment()} | treatments
    experiment = Experiment(
        data,
        verified_codes,
        test_data,
        _resolve_effort(effort, X, table.n_rows),
        task,
        measures,
        list(treatments.values()),
        named_learners,
        n_folds,
        n_jobs,
    )
    generator, timeline = make_generator(random_state), encode_timeline(time, gap, table.n_rows)
    splits = make_splits(data, cv, test_size, groups, timeline, generator)
    results = experiment.run(splits, generator, "Comparing" if verbose else None)

    arguments = experiment, splits, results, list(treatments), list(named_learners), alpha
    tables = EffectAggregator(*arguments).build_tables(timeline)
    best = select_best_treatment(tables["effects"])
    return Comparison(
        **tables,
        **CostAggregator(*arguments).build_tables(),
        best=best,
        command=None if best is None else treatments[best].format_code(),
        pos_label=None if task.positive_code is None else task.classes.tolist()[task.positive_code],
        decision=task.decision,
        alpha=alpha,
        n_splits=len(splits),
        n_twins=sum(split.duplicate_count for split in splits),
    )


def _name_learners(learners: Any) -> tuple[dict[str, LearnerLike], bool]:
    """Return the learners by name, and whether "boosting" or "logistic" is among them."""
    learners = PAPER_LEARNERS if learners is None else learners
    learners = learners if isinstance(learners, list | tuple | dict) else [learners]
    items = list(learners.values() if isinstance(learners, dict) else learners)
    resolved = [
        DEPLOYED_LEARNERS[item]() if isinstance(item, str) and item in DEPLOYED_LEARNERS else item
        for item in items
    ]
    default_names = list(resolve_learners(resolved, 1))
    names = (
        map(str, learners)
        if isinstance(learners, dict)
        else (
            item if isinstance(item, str) and items.count(item) == 1 else name
            for item, name in zip(items, default_names, strict=True)
        )
    )
    return dict(zip(names, resolved, strict=True)), "boosting" in items or "logistic" in items


def _accepts_weights(estimator: Any) -> bool:
    return isinstance(estimator, str) or accepts_weights(estimator)


def _check_weights_are_accepted(
    treatments: dict[str, Treatment], unweighted_names: list[str]
) -> None:
    for name, treatment in treatments.items():
        names = list(unweighted_names)
        if treatment.selector is not None and not _accepts_weights(treatment.selector):
            names.append(type(treatment.selector).__name__)
        if treatment.is_weighting and names:
            raise ValueError(f"{name!r} weights the rows, but {names[0]} takes no sample_weight")


def _resolve_effort(effort: Any, X: TableLike, row_count: int) -> Floats | None:
    if effort is None:
        return None
    is_short_list = isinstance(effort, list | tuple) and len(effort) < row_count
    keys = effort if is_short_list else [effort]
    if keys and all(isinstance(key, str | Integral) for key in keys):
        return sum_columns(X, keys)
    return encode_effort(effort, row_count)


def _check_no_declared_categorical(estimators: list[Any]) -> None:
    """Reject an estimator's ``categorical_features``: the table is encoded only once."""
    for estimator in estimators:
        if isinstance(estimator, TableEstimator) and not is_default_categorical(
            estimator._get_categorical_features()
        ):
            raise ValueError(
                f"pass categorical_features to compare_filters, not to {type(estimator).__name__}"
            )


def _encode_true_labels(true_labels: TargetLike, labels: Labels) -> Labels:
    encoded_labels = encode_named_labels("true_labels", true_labels, len(labels.codes))
    codes = find_category_codes(encoded_labels.classes, labels.classes)
    if (codes < 0).any():
        unknown_label = encoded_labels.classes[codes < 0].tolist()[0]
        raise ValueError(f"true_labels contains {unknown_label!r}, which is not a class of y")
    return Labels(labels.classes, codes[encoded_labels.codes])
