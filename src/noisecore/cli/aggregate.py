"""``noisecore aggregate``: a consensus ranking, and the distance of every list from it."""

import sys
from dataclasses import fields
from decimal import Decimal
from pathlib import Path
from typing import Any

import click

from noisecore.cli.common.options import INPUT_FILE, read_options, run_options
from noisecore.cli.common.output import log_message, log_note, print_json, print_table
from noisecore.cli.common.report import format_report, report_option
lazy from noisecore.aggregation import Consensus, aggregate_ranks
lazy from noisecore.io.atomic import check_outputs, write_files
lazy from noisecore.io.options import ReadOptions
lazy from noisecore.loading.rankings import RankedLists, RankTableOptions, load_ranked_lists
lazy from noisecore.report.consensus import build_consensus_page
lazy from noisecore.report.page import Page


@click.command()
@click.argument("file", type=INPUT_FILE)
@click.option(
    "--kind",
    type=click.Choice(["ranks", "scores", "orders"]),
    help="The values in a table: ranks (1 is best), scores (highest is best) "
    "or item names, best first. Required for a table.",
)
@click.option(
    "--lists",
    type=click.Choice(["rows", "columns"]),
    help="Whether each row or each column is a list.  "
    "[default: rows, unless only the columns are proper ranks]",
)
@click.option(
    "--names",
    metavar="COLUMN",
    help="The column that names the rows.  [default: an index, or text among numbers]",
)
@click.option("--ignore", multiple=True, metavar="COLUMNS", help="Columns to exclude.")
@click.option(
    "--keep",
    multiple=True,
    metavar="COLUMNS",
    help="Columns to read as data, even if they resemble identifiers.",
)
@click.option(
    "--item-separator",
    metavar="TEXT",
    help="The separator of the items within one field; '' disables splitting.  [default: detected]",
)
@click.option("--zero-based", is_flag=True, help="Rank 0 is the best rank, not 'not ranked'.")
@click.option(
    "--weights",
    metavar="COLUMN|NUMBERS",
    help="A column of list weights, or one number per list, as in 2,1,1.",
)
@read_options
@click.option(
    "-m",
    "--method",
    default="borda",
    show_default=True,
    metavar="NAME",
    help="borda, mc1, mc2, mc3, mc4, random_dictator, best_input, copeland, schulze, footrule, "
    "rra, local_search or kemeny.",
)
@click.option(
    "--absent",
    type=click.Choice(["unknown", "last"]),
    help="How to rank an item that a list omits; 'last' suits top-k lists.  "
    "[default: unknown; last for rra]",
)
@click.option(
    "--item-count",
    type=click.IntRange(1),
    metavar="N",
    help="The total number of items, such as all genes tested, on which rra's p-values depend.",
)
@click.option(
    "--tie-penalty",
    default=0.5,
    show_default=True,
    help="The Kendall distance of a pair that exactly one ranking ties.",
)
@click.option(
    "--ties/--no-ties",
    "allow_ties",
    default=None,
    help="Let kemeny and local_search tie items, or break every tie.",
)
@click.option(
    "--teleport",
    default=0.15,
    show_default=True,
    help="The probability that mc1 to mc4 jump to a random item.",
)
@click.option(
    "--time-limit",
    default=30.0,
    show_default=True,
    help="The timeout of kemeny's solver, in seconds.",
)
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help="Show only the N best items and the N farthest lists.",
)
@report_option
@run_options
def command(
    file: Path,
    top: int | None,
    report: Path | None,
    seed: int,
    jobs: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Combine several rankings into one.

    FILE is a table of ranks, scores or orders, or a PrefLib file (.soc, .soi, .toc, .toi).
    A FILE of - is standard input: a table with --kind, else PrefLib.

    It prints the consensus, the lists from farthest to nearest, and the summed Kendall distance.
    --json has the keys method, absent, cost, lower_bound, optimal, is_unique, items (rank, name,
    score) and lists (name, weight, items, distance, normalized_distance).
    """
    check_outputs([report], [file])
    table_options = RankTableOptions(*map(options.pop, RankTableOptions._fields))
    file_options = ReadOptions(*(options.pop(field.name) for field in fields(ReadOptions)))
    rankings = load_ranked_lists(file, table_options, file_options, options["absent"])
    for note in rankings.notes:
        log_note(note)
    result = aggregate_ranks(
        items=rankings.item_names,
        weights=rankings.weights,
        random_state=seed,
        n_jobs=jobs,
        verbose=sys.stderr.isatty(),
        **options | {rankings.kind: rankings.matrix},
    )
    log_message(
        f"Read {len(rankings.list_names):,} lists ({rankings.layout}) "
        f"of {len(result.items):,} items."
    )
    if (is_empty := result.lengths == 0).any():
        name = rankings.list_names[is_empty.argmax()]
        log_note(f"no item is ranked by {is_empty.sum():,} list(s), such as {name!r}")
    if (result.lengths < len(result.items)).any() and not options["absent"]:
        log_message(f"Some lists lack items, which count as {result.absent} (--absent overrides).")
    if report:
        write_files(format_report(report, _build_page(rankings, result, options["tie_penalty"])))
    # The output for 100,000 lists needs the memory that they occupy.
    rankings = rankings._replace(matrix=None)
    if as_json:
        print_json(_describe_consensus(rankings, result, top))
    else:
        _print_result(_describe_consensus(rankings, result, top))


def _build_page(rankings: RankedLists, result: Consensus, tie_penalty: float) -> Page:
    description = _describe_consensus(rankings, result, None)
    lists = {rankings.kind: rankings.matrix}
    return build_consensus_page(
        description,
        _format_summary(description),
        lists,
        rankings.list_names,
        rankings.weights,
        tie_penalty,
    )


def _describe_consensus(
    rankings: RankedLists, result: Consensus, top: int | None
) -> dict[str, Any]:
    best_items = result.ranks.argsort(kind="stable")[:top]
    farthest_lists = (-result.normalized_distances).argsort(kind="stable")[:top]
    return {
        "method": result.method,
        "absent": result.absent,
        "cost": result.cost,
        "lower_bound": result.lower_bound,
        "optimal": result.optimal,
        "is_unique": result.is_unique,
        "items": [
            {
                "rank": int(result.ranks[item]),
                "name": str(result.items[item]),
                "score": float(result.scores[item]),
            }
            for item in best_items
        ],
        "lists": [
            {
                "name": rankings.list_names[row],
                "weight": float(rankings.weights[row]),
                "items": int(result.lengths[row]),
                "distance": float(result.distances[row]),
                "normalized_distance": float(result.normalized_distances[row]),
            }
            for row in farthest_lists
        ],
    }


def _print_result(description: dict[str, Any]) -> None:
    for key, header in (
        ("items", ["rank", "item", "score"]),
        ("lists", ["list", "weight", "items", "distance", "normalized"]),
    ):
        print_table(
            header,
            [list(map(_round_significant, entry.values())) for entry in description.pop(key)],
        )
        click.echo()
    click.echo(_format_summary(description))


def _format_summary(description: dict[str, Any]) -> str:
    if description["optimal"]:
        status = "proved optimal"
        if description["is_unique"] is False:
            status += "; other orders are equally good"
        elif description["is_unique"] is None and description["method"] == "kemeny":
            status += "; other orders may be equally good"
    elif description["lower_bound"]:
        status = f"not proved optimal; the least is at least {description['lower_bound']:,.12g}"
    else:
        status = "not proved optimal"
    method, cost = description["method"], description["cost"]
    return f"Summed Kendall distance of {method}: {cost:,.12g} ({status})"


def _round_significant(value: Any) -> Any:
    """Fixed decimals would show a small p-value or stationary probability as zero."""
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else Decimal(f"{value:.{6 if value < 1 else 12}g}")
