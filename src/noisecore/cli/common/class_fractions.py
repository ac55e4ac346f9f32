"""``--max-class-fraction``."""

import re
from collections.abc import Sequence

import click
lazy from sklearn.base import BaseEstimator

lazy from noisecore.io.labels import find_name
lazy from noisecore.parameters import check_number

# A label may contain "=" or ",", as in "bugs>=1=0.2".
_ITEM = re.compile(r"(?:(.+?)=)??\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*(?:,(?=.*=)|$)")

class_fractions_option = click.option(
    "--max-class-fraction",
    multiple=True,
    metavar="[LABEL=]FRACTION",
    help="The maximum fraction flagged in each class, or in one. Repeatable.  [default: 0.5]",
)


def parse_class_fractions(values: Sequence[str]) -> dict[str | None, float]:
    """Return the fraction by label; under ``None``, that of the other classes."""
    fractions: dict[str | None, float] = {}
    for value in values:
        matches = list(_ITEM.finditer(value))
        try:
            items = [(match[1], float(match[2])) for match in matches]
        except ValueError:
            items = []
        if not items or "".join(match[0] for match in matches) != value:
            raise ValueError(
                f"--max-class-fraction needs FRACTION or LABEL=FRACTION, got {value!r}"
            )
        for label, fraction in items:
            if label in fractions:
                raise ValueError(f"--max-class-fraction is set twice for {label or 'every class'}")
            fractions[label] = check_number("--max-class-fraction", fraction, 0, 1)
    return fractions


def set_class_fractions(
    row_filter: BaseEstimator, fractions: dict[str | None, float], class_names: Sequence[str]
) -> None:
    """Resolve the labels of ``fractions``, which needs the loaded table."""
    if named := {label: value for label, value in fractions.items() if label is not None}:
        resolved = dict.fromkeys(class_names, fractions[None]) if None in fractions else {}
        for label, fraction in named.items():
            resolved[find_name(label, class_names, "--max-class-fraction label")] = fraction
        row_filter.set_params(max_class_fraction=resolved)
