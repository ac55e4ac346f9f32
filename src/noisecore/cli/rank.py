"""``noisecore rank``."""

from typing import Any

import click

from noisecore.cli.common.features import print_features
from noisecore.cli.common.output import print_json
from noisecore.cli.common.ranking import rank_directory, rank_files, ranking_options
from noisecore.cli.common.scheduler import is_directory_input
lazy from noisecore.io.atomic import write_files


@click.command("rank")
@ranking_options
@click.option(
    "--top", "max_features", type=click.IntRange(1), metavar="N", help="Show only the best N."
)
def command(max_features: int | None, as_json: bool, **options: Any) -> None:
    """Rank the features of a table, best first.

    A directory of Parquet files is read in chunks.
    """
    if is_directory_input(options["files"]):
        result = rank_directory(**options)
    else:
        _, result, report_files = rank_files(**options, rank_all=True)
        write_files(report_files)
    result["features"] = result["features"][:max_features]
    for feature in result["features"]:
        del feature["selected"]
    if as_json:
        print_json(result)
    else:
        print_features(result["features"])
