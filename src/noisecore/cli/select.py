"""``noisecore select``."""

from pathlib import Path
from typing import Any

import click
lazy import numpy as np

from noisecore.cli.common.features import print_features
from noisecore.cli.common.methods import COUNT_OR_FRACTION
from noisecore.cli.common.options import OUTPUT_FILE
from noisecore.cli.common.output import log_message, print_json
from noisecore.cli.common.ranking import rank_files, ranking_options
lazy from noisecore.io.atomic import write_files
lazy from noisecore.io.writing import format_table


@click.command("select")
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="Write the reduced table.")
@click.option(
    "--top",
    type=COUNT_OR_FRACTION,
    help="The features to keep: a count, or a fraction such as 0.25.  [default: set by the method]",
)
@ranking_options
def command(output: Path, as_json: bool, **options: Any) -> None:
    """Write a table with only its best features.

    The target, the columns that are not features and the unlabelled rows are copied to the output.
    """
    dataset, result, report_files = rank_files(**options, outputs=[output])
    selected = [feature for feature in result["features"] if feature["selected"]]
    dropped = {feature["name"] for feature in result["features"] if not feature["selected"]}
    columns = [name for name in dataset.files.columns if name not in dropped]
    rows = np.arange(dataset.files.frame.height)
    write_files({output: format_table(dataset.files, output, rows, columns)} | report_files)
    log_message(f"wrote {len(selected):,} of {len(result['features']):,} features to {output}")
    if as_json:
        print_json(result | {"selected": [feature["name"] for feature in selected]})
    else:
        print_features(selected)
