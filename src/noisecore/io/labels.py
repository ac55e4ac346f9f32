"""Find the target column, and merge the variants of a label."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Sequence

import polars as pl

UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
"""The column names under which pandas and Dask store an index without a name."""

_LABEL_NAME = re.compile(
    r"(?i)class|label|target|(is_?)?(bugs?|buggy|defects?|defective|faults|faulty)"
)


def find_name(query: str, names: Collection[str], kind: str = "column") -> str:
    """Match ``query`` in ``names``, ignoring case and padding; an error suggests the closest."""
    if query in names:
        return query
    matches = [name for name in names if normalize_name(name) == normalize_name(query)]
    if len(matches) == 1:
        return matches[0]
    names_by_key = {normalize_name(name): name for name in names}
    closest = difflib.get_close_matches(normalize_name(query), names_by_key, n=1, cutoff=0.5)
    name_list = ", ".join(map(repr, list(names)[:12])) + (", ..." if len(names) > 12 else "")
    hint = (
        f"did you mean {names_by_key[closest[0]]!r}?" if closest else f"expected one of {name_list}"
    )
    raise ValueError(f"no {kind} {query!r}; {hint}")


def infer_target_column(names: Sequence[str]) -> str:
    """Return the last of ``names`` that matches a label pattern, or else the last name."""
    last_name = next((n for n in reversed(names) if not UNNAMED_INDEX.fullmatch(n)), names[-1])
    return next(filter(_LABEL_NAME.fullmatch, reversed(names)), last_name)


def normalize_name(text: str) -> str:
    """Normalize Unicode, case and white space, and remove a trailing period."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def merge_label_variants(column: pl.Series) -> tuple[pl.Series, list[str]]:
    """Replace each label by its most frequent variant; return the column and a note per change."""
    distinct = column.unique().drop_nulls().cast(pl.String)
    if len(set(map(normalize_name, distinct))) == len(distinct):
        return column, []
    counts = column.drop_nulls().cast(pl.String).alias("label").value_counts()
    canonical_labels: dict[str, str] = {}
    replacements = {}
    for label, _ in sorted(counts.iter_rows(), key=lambda pair: (-pair[1], pair[0])):
        if canonical_labels.setdefault(normalize_name(label), label) != label:
            replacements[label] = canonical_labels[normalize_name(label)]
    notes = [f"read label {old!r} as {new!r}" for old, new in replacements.items()]
    return column.cast(pl.String).replace(replacements).cast(column.dtype), notes
