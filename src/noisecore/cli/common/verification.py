"""What ``clean`` and ``review`` share: ``--verified``, ``--group`` and the next command."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import click

from noisecore.cli.common.answers import check_answers
from noisecore.cli.common.command_line import format_command_line
from noisecore.cli.common.inputs import load_input_files
from noisecore.cli.common.options import INPUT_FILE, combine_decorators
from noisecore.cli.common.output import print_table
lazy from noisecore.filters.label_noise import LabelNoiseFilter
lazy from noisecore.io.atomic import check_outputs
lazy from noisecore.loading.dataset import Dataset
lazy from noisecore.loading.row_values import GroupColumn, read_groups
lazy from noisecore.loading.verified_labels import load_verified_labels
lazy from noisecore.report.counts import Counts, format_interval

verification_options = combine_decorators(
    click.option(
        "--verified",
        multiple=True,
        type=INPUT_FILE,
        metavar="SHEET",
        help="Learn from the answers in a sheet of noisecore review. Repeatable.",
    ),
    click.option(
        "--skip-unmatched",
        is_flag=True,
        help="Warn about an answer whose row no longer exists, instead of stopping.",
    ),
    click.option(
        "--group",
        metavar="COLUMN",
        help="Keep rows with equal values in this column, such as replicates, out of each other's "
        "predictions. The column is not a feature, and cannot have missing values.",
    ),
)
"""Adds the parameters ``verified``, ``skip_unmatched`` and ``group``."""


def load_verified_input(
    *,
    verified: Sequence[Path],
    skip_unmatched: bool,
    group: str | None,
    ignore: Sequence[str],
    outputs: Sequence[Path | None],
    report: Path | None = None,
    **input_options: Any,
) -> tuple[Dataset, dict[int, Hashable], GroupColumn | None]:
    """Extend ``load_input_files``: return the verified labels by position, and the groups too."""
    check_outputs([*outputs, report], verified)
    ignore = [*ignore, *filter(None, [group])]
    dataset = load_input_files(**input_options, ignore=ignore, outputs=outputs, report=report)
    groups = read_groups(dataset, group) if group else None
    result = load_verified_labels(dataset, verified)
    check_answers(result, skip_unmatched)
    return dataset, result.labels, groups


def fit_label_noise(
    row_filter: LabelNoiseFilter,
    dataset: Dataset,
    verified_labels: Mapping[int, Hashable],
    groups: GroupColumn | None,
) -> None:
    row_filter.fit(
        dataset.table,
        dataset.labels,
        dataset.sample_weight,
        verified_labels=verified_labels,
        groups=groups.labels.codes if groups else None,
    )


def format_next_command(
    command_name: str, input_options: Mapping[str, Any], *extra_arguments: object
) -> str:
    """Return ``command_name`` with the input, the sheets and the seed of the running command."""
    return format_command_line(command_name, {*input_options, "seed"}, extra_arguments)


def find_unused_path(stem: str, suffix: str, *reserved_paths: Path | None) -> Path:
    """Return the first of ``stem``, ``stem-2``, ... with ``suffix`` that names no file."""
    paths = (Path(f"{stem}{f'-{number}' * (number > 1)}{suffix}") for number in count(1))
    return next(path for path in paths if not path.exists() and path not in reserved_paths)


def print_counts(summary: Counts, names: Sequence[str]) -> None:
    """Print the counts ``names`` by class, the last as a percentage too, and the noise rates."""
    entries = [*summary["classes"].items(), ("all", summary)]
    columns = {name: [entry[name] for _, entry in entries] for name in names}
    columns[" share"] = [f"{entry[names[-1]] / entry['rows']:6.1%}" for _, entry in entries]
    if "noise_rate" in summary:
        review_names = ["to_review", *["verified", "corrected"] * bool(summary["verified"])]
        columns |= {name: [entry[name] for _, entry in entries] for name in review_names}
        columns["noise_rate"] = [f"{entry['noise_rate']:10.1%}" for _, entry in entries]
        columns["90% interval"] = [format_interval(entry) for _, entry in entries]
    labels = [label for label, _ in entries]
    print_table(["class", *columns], list(zip(labels, *columns.values(), strict=True)))
