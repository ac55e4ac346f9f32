"""``noisecore audit``."""

from pathlib import Path
from typing import Any

import click
lazy import numpy as np

from noisecore.cli.common.inputs import (
    describe_dataset,
    load_input_files,
)
from noisecore.cli.common.options import OUTPUT_FILE, run_options, table_options
from noisecore.cli.common.output import (
    log_message,
    print_json,
    print_table,
)
from noisecore.cli.common.report import format_report, report_option
lazy from noisecore.audit.checks import audit_features
lazy from noisecore.io.atomic import write_files
lazy from noisecore.io.writing import format_table
lazy from noisecore.report.audit import build_audit_page


@click.command("audit")
@table_options
@click.option(
    "--drop-inconsistent",
    is_flag=True,
    help="Drop every row of a group of identical rows that has several labels.",
)
@click.option(
    "--drop-duplicates", is_flag=True, help="Drop rows that repeat an earlier one, label included."
)
@click.option("-o", "--output", type=OUTPUT_FILE, help="Write the rows that are not dropped.")
@report_option
@run_options
def command(
    drop_inconsistent: bool,
    drop_duplicates: bool,
    output: Path | None,
    report: Path | None,
    seed: int,
    jobs: int | None,
    as_json: bool,
    **input_options: Any,
) -> None:
    """Report duplicates, conflicting labels, missing values, leaks and extreme values."""
    if bool(output) != (drop_inconsistent or drop_duplicates):
        raise ValueError(
            "-o requires --drop-inconsistent or --drop-duplicates, and they require -o"
        )
    dataset = load_input_files(
        **input_options, outputs=[output], report=report, min_classes=1, numeric_target="auto"
    )
    audit = audit_features(
        dataset.table, dataset.target_column.encoded, dataset.excluded_columns, jobs
    )
    result = describe_dataset(dataset) | audit.to_dict()
    report_files = format_report(report, build_audit_page(audit, dataset)) if report else {}
    if output:
        is_dropped = (
            audit.conflict_mask & drop_inconsistent | audit.duplicate_mask & drop_duplicates
        )
        rows = dataset.get_output_rows(np.flatnonzero(~is_dropped))
        write_files({output: format_table(dataset.files, output, rows)} | report_files)
        result |= {"kept": int((~is_dropped).sum()), "removed": int(is_dropped.sum())}
        log_message(f"wrote {len(rows):,} of {dataset.files.frame.height:,} rows to {output}")
    else:
        write_files(report_files)
    if as_json:
        print_json(result)
    else:
        print_table(["check", "finding"], audit.summarize(dataset.get_location))
