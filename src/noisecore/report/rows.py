"""Input rows with their file locations."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from noisecore.io.reading import TableFiles
from noisecore.report.page import ReportTable

MAX_COLUMNS = 20


def format_row_locations(files: TableFiles, rows: ArrayLike) -> list[str]:
    """Return each row's location, omitting a file name or directory common to all files."""
    locations = files.get_locations(np.asarray(rows, dtype=np.intp))
    directories = {path.parent for path in files.paths}
    if len(files.paths) == 1:
        common_prefix = f"{files.paths[0]}, "
    else:
        first_path = files.paths[0]
        common_prefix = (
            str(first_path).removesuffix(first_path.name) if len(directories) == 1 else ""
        )
    return [location.removeprefix(common_prefix) for location in locations]


def build_row_table(files: TableFiles, rows: Sequence[int], columns: Sequence[str]) -> ReportTable:
    """Tabulate the location of each row and its values in the first ``MAX_COLUMNS`` ``columns``."""
    columns = list(dict.fromkeys(columns))[:MAX_COLUMNS]
    row_values = (
        files.frame[list(rows), columns].with_columns(pl.col(pl.Boolean).cast(pl.String)).rows()
    )
    table_rows = [
        [location, *values]
        for location, values in zip(format_row_locations(files, rows), row_values, strict=True)
    ]
    return ReportTable(["where", *columns], table_rows, dict.fromkeys(columns, ".12g"))
