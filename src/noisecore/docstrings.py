"""Complete a numpydoc docstring with the parameters that many public names have in common."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable
from typing import Any

SHARED_PARAMETERS = {
    "X": """array-like or DataFrame of shape (n_samples, n_features)
    The features: a NumPy array, or a pandas, polars or Arrow table. Text is categorical, and NaN
    is a missing value.""",
    "y": """array-like of shape (n_samples,)
    The class labels, of any type. They align with ``X`` by position.""",
    "sample_weight": """array-like of shape (n_samples,) or None
    A non-negative weight for each row.""",
    "max_class_fraction": """float or mapping
    The largest fraction of a class that may be flagged: one for all classes, or one by label.""",
    "min_class_size": """int
    No row is flagged in a class with fewer distinct rows.""",
    "categorical_features": """"from_dtype", "all", array-like or None
    The categorical columns, besides those of a text or categorical dtype: a mask, positions or
    names.""",
    "n_jobs": """int or None
    The number of threads. ``None`` uses every core that the process may use.""",
    "random_state": """int, Generator, RandomState or None
    The seed. An integer gives the same result for any number of threads.""",
    "verbose": """bool
    Whether to show progress on standard error.""",
    # Reading files
    "target": """str or None
    The label column. ``None`` is the one that a KEEL or Orange file declares, else the last one
    named like a label (``class``, ``label``, ``target``, ``bug`` and so on), else the last.""",
    "decimal": """{".", ","} or None
    The decimal mark of every column. ``None`` detects it.""",
    "header": """bool or None
    Whether the first row names the columns. ``None`` detects it. Without names, the columns are
    ``column_1``, ``column_2`` and so on.""",
    "sheet": """str or None
    The sheet of a workbook. ``None`` is the first visible one with at least a tenth of the cells of
    the largest.""",
    "encoding": """str or None
    Any Python codec. ``None`` is UTF-8, UTF-16 with a byte-order mark or, with a warning,
    Windows-1252.""",
    "na_values": """str, number or list of them
    Further values that mean "missing" in any column and format, such as ``-999``. With ``""``,
    tokens such as ``NA`` and ``?`` are values in a text column.""",
    "skip_rows": """int, str or None
    The number of leading lines to skip, or line numbers from 1, such as ``"2-3"`` or ``"2,5"``.""",
    "quote_char": """str or None
    The quote character of delimited text, such as ``"'"`` for Weka's CSV. ``None`` is the double
    quote, and ``""`` turns quoting off.""",
    "comment": """str or None
    The prefix of the lines to skip; ``""`` skips none. ``None`` skips a ``#`` line that precedes
    the header or does not fit the columns.""",
    # The partitioning filters and their vote matrix
    "learners": """list, dict or None
    scikit-learn classifiers, or the names ``"c45"``, ``"one_r"``, ``"stump"``, ``"ripper"`` and
    ``"neighbors"``. ``None`` is those five. The keys of a dict name the learners. A classifier gets
    the input's columns and, if it accepts them, weights.""",
    "n_partitions": """int
    The number of stratified partitions to train on. Duplicates stay in one partition.""",
    "n_folds": """int or None
    The number of folds by which a model classifies its own partition. With ``None``, it classifies
    the rows that it was trained on.""",
    "balance": """bool
    Whether to tune each model to similar error rates on all classes. Without it, nearly all
    misclassified rows are of the minority class.""",
    # Neighbour searches
    "queries": """array-like or DataFrame of shape (n_queries, n_features), or None
    The rows whose neighbours to find. ``None`` is the rows of ``X``, and a row is then not its own
    neighbour.""",
    "metric": """{"euclidean", "manhattan", "cosine"}
    Cosine distance is 1 minus the cosine similarity. It needs complete numeric rows that are not
    all zero. With ``scale`` or ``feature_weights``, it copies ``X`` to float64.""",
    "scale": """bool
    Whether each numeric column is divided by its range in ``X``.""",
    "feature_weights": """array-like of shape (n_features,) or None
    Non-negative factors for the columns, applied after ``scale``.""",
    # Measures and their scorers
    "y_true": """array-like of shape (n_samples,)
    The true labels.""",
    "y_pred": """array-like of shape (n_samples,)
    The predicted labels. They align with ``y_true`` by position.""",
    "y_score": """array-like of shape (n_samples,)
    The inspection order: rows with higher scores come first. For a model, this is usually the
    predicted probability divided by the effort.""",
    "effort": """array-like of shape (n_samples,)
    The non-negative cost of inspecting each row, such as its number of changed lines.""",
    "pos_label": """label or None
    The positive class; all others are negative. ``None`` infers it from conventional labels, such
    as 0 and 1, False and True, "N" and "Y", or "clean" and "buggy". Other labels require it,
    because the minority class can differ between folds.""",
    "cost_i": """float
    The cost of a Type I error (a false positive).""",
    "cost_ii": """float
    The cost of a Type II error (a false negative).""",
    "cost_ratio": """float
    The cost of a false negative divided by the cost of a false positive.""",
    "prior": """float or None
    The fraction of positive rows in deployment. ``None`` is their fraction in the true labels.""",
    # Rankings
    "ranks": """array or DataFrame of shape (n_lists, n_items), sequence of mappings, or None
    The rank of each item in each list; the lowest is best, and equal values are tied. Only the
    order within a list matters. The array may be a SciPy sparse array, and the mappings dicts or
    pandas Series. NaN, ``None``, a missing key or an unstored value marks an absent item.
    Infinite values are rejected.""",
    "scores": """array or DataFrame of shape (n_lists, n_items), sequence of mappings, or None
    Like ``ranks``, but the highest value is best.""",
    "orders": """sequence of sequences, array, DataFrame or None
    The item names of each list, best first. A nested set, list or tuple is a group of tied items.
    An array or DataFrame may be padded with ``None``, NaN or empty strings.""",
    "absent": """{"unknown", "last"}
    Whether to compare only the items that are in both lists, or to tie the items that a list omits
    for last, as suits top-k lists.""",
    "tie_penalty": """float in [0, 1]
    The Kendall distance of a pair that exactly one of two rankings ties (Fagin's p). Below 0.5 the
    distance is not a metric.""",
    # Plots
    "ax": """matplotlib.axes.Axes or None
    The axes to draw on. ``None`` creates a figure.""",
}

_SECTION = re.compile(r"^(?=[A-Z][\w ]+\n-{3,}$)", re.MULTILINE)
_ENTRY = re.compile(r"^\*{0,2}(\w+(?:, \w+)*) : (.*(?:\n(?: .*|(?=\n )))*)", re.MULTILINE)


def fill_docstring[T: Callable[..., Any]](target: T) -> T:
    """List the parameters of a function or class in signature order, each with its default.

    One that the docstring omits comes from a base class's, or else from ``SHARED_PARAMETERS``.
    A class also lists the attributes of its bases.
    """
    if not target.__doc__:
        return target
    parameters, attributes = dict(SHARED_PARAMETERS), dict[str, str]()
    for source in reversed(getattr(target, "__mro__", [target])):
        if source is target or source.__module__.startswith("noisecore."):
            parameters |= parse_section(source.__doc__ or "", "Parameters")
            attributes |= parse_section(source.__doc__ or "", "Attributes")
    summary, *sections = _SECTION.split(inspect.cleandoc(target.__doc__))
    filled = {"Parameters": _describe_signature(target, parameters), "Attributes": attributes}
    target.__doc__ = "".join(
        [
            f"{summary.rstrip()}\n\n",
            *(_format_section(title, entries) for title, entries in filled.items() if entries),
            *(section for section in sections if section.partition("\n")[0] not in filled),
        ]
    )
    return target


def parse_section(docstring: str, title: str) -> dict[str, str]:
    """Map each name in a section to its type line and its indented description."""
    sections = _SECTION.split(inspect.cleandoc(docstring))
    text = "".join(section for section in sections if section.startswith(f"{title}\n-"))
    return {name: entry for names, entry in _ENTRY.findall(text) for name in names.split(", ")}


def _describe_signature(target: Callable[..., Any], entries: dict[str, str]) -> dict[str, str]:
    # Evaluating the annotations would trigger their lazy imports.
    signature = inspect.signature(target, annotation_format=Format.STRING)
    described = {}
    for name, parameter in signature.parameters.items():
        if name in entries:
            kind, _, description = entries[name].partition("\n")
            kind = kind.partition(", default=")[0]
            if parameter.default is not parameter.empty:
                kind += f", default={parameter.default!r}"
            stars = "**" if parameter.kind is parameter.VAR_KEYWORD else ""
            described[stars + name] = f"{kind}\n{description}"
    return described


def _format_section(title: str, entries: dict[str, str]) -> str:
    body = "".join(f"{name} : {entry}\n" for name, entry in entries.items())
    return f"{title}\n{'-' * len(title)}\n{body}\n"
