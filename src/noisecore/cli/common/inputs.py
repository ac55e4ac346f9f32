"""Pass a command's options to the loaders, and log their notes."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from noisecore.cli.common.output import log_note, log_warning, reserve_stdout
lazy from noisecore.audit.extreme_values import ExtremeValue, find_extreme_values
lazy from noisecore.distributed.writing import check_output_directories
lazy from noisecore.io.atomic import check_outputs
lazy from noisecore.io.writing import choose_format
lazy from noisecore.loading.dataset import ColumnOptions, Dataset, load_dataset
lazy from noisecore.loading.directory import DirectoryDataset, load_directory
lazy from noisecore.loading.review_sheet import check_no_answers


def load_input_files(
    files: Sequence[Path],
    *,
    outputs: Sequence[Path | None] = (),
    report: Path | None = None,
    **load_options: Any,
) -> Dataset:
    """Call ``load_dataset``, and validate ``outputs`` and ``report`` before any computation."""
    check_no_answers([*outputs, report])
    check_outputs([*outputs, report], files)
    for path in outputs:
        reserve_stdout(path)
    dataset = load_dataset(files, **load_options)
    for path in filter(None, outputs):
        choose_format(dataset.files, path)
    for note in dataset.notes:
        log_note(note)
    return dataset


def load_input_directory(
    files: Sequence[Path],
    *,
    target: str | None,
    positive: str | None,
    ignore: Sequence[str],
    keep: Sequence[str],
    categorical: Sequence[str],
    jobs: int | None,
    progress: bool,
    report: Path | None,
    outputs: Sequence[Path | None] = (),
    na_values: Sequence[str] = (),
    **_read_options: Any,
) -> DirectoryDataset:
    """The counterpart of ``load_input_files`` for one directory of Parquet files."""
    if report:
        raise ValueError("--report needs the table in memory; pass the files, not their directory")
    (directory,) = files
    check_output_directories(list(filter(None, outputs)), directory)
    options = ColumnOptions(target, positive, ignore, keep, categorical)
    dataset = load_directory(directory, options, jobs, progress, na_values)
    for note in dataset.sample.notes:
        log_note(note)
    for path in dataset.skipped_paths:
        log_warning(f"{path} is not a Parquet file, and is skipped")
    return dataset


def describe_dataset(dataset: Dataset) -> dict[str, Any]:
    """Return the JSON fields that describe a command's input."""
    return {
        "rows": dataset.table.n_rows,
        "unlabelled": len(dataset.unlabelled_rows),
        "target": dataset.target,
        "left_out": {name: asdict(role) for name, role in dataset.excluded_columns.items()},
    }


def describe_directory(dataset: DirectoryDataset) -> dict[str, Any]:
    unlabelled_count = sum(len(fragment.unlabelled_rows) for fragment in dataset.fragments)
    counts = {"rows": dataset.table.n_rows, "unlabelled": unlabelled_count}
    return describe_dataset(dataset.sample) | counts


def get_positive_class_name(dataset: Dataset) -> str | None:
    """Return the element of ``dataset.labels.classes`` that ``--positive`` selects."""
    code = dataset.target_column.positive_code
    return None if code is None else dataset.labels.classes[code]


def log_extreme_values(dataset: Dataset, jobs: int | None) -> list[ExtremeValue]:
    """Log a warning per extreme value, and return them."""
    extreme_values = find_extreme_values(dataset.table, jobs)
    for extreme_value in extreme_values:
        log_warning(extreme_value.describe(dataset.get_location(extreme_value.row)))
    return extreme_values
