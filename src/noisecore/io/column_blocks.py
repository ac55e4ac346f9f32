"""Parse a wide delimited text in blocks of columns.

polars splits the rows into chunks, and each column of each chunk takes about 1 KB: far more than
its values in a wide table. The chunks of a block are merged before the next block is parsed.
"""

import io
from collections.abc import Callable, Collection, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.io.dialect import Dialect
from noisecore.parallel import split_range

BLOCK_WIDTH = 2000


def read_column_blocks(
    data: bytes, first_line: int, dialect: Dialect, keys: list[str], options: dict[str, Any]
) -> pl.DataFrame | None:
    """Return ``pl.read_csv(**options)`` of the lines from ``first_line``, with ``keys`` as header.

    Return None if a line is not one complete record.
    """
    blocks = split_range(len(keys), BLOCK_WIDTH)
    offsets = _find_block_offsets(data, first_line, dialect, blocks)
    if offsets is None:
        return None
    view, frames = memoryview(data), []
    requested_keys = set(options.get("columns") or keys)
    for index, block in enumerate(blocks):
        if requested_keys.isdisjoint(keys[block]):
            continue
        bounds = offsets[:, index : index + 2].tolist()
        lines = [view[start : stop - 1] for start, stop in bounds]
        header = dialect.separator.join(keys[block]).encode()
        block_options = _select_options(options, keys[block], requested_keys)
        frames.append(pl.read_csv(b"\n".join([header, *lines, b""]), **block_options).rechunk())
    return frames[0].hstack([column for frame in frames[1:] for column in frame.get_columns()])


def infer_wide_dtypes(
    rows: Sequence[Sequence[str]],
    column_count: int,
    infer_dtypes: Callable[[Sequence[Sequence[str]]], list[pl.DataType]],
) -> list[pl.DataType]:
    """Return ``infer_dtypes(rows)``, from one column of each pattern of field types."""
    fields = pl.DataFrame(
        pl.Series(str(index), row, pl.String).extend_constant("", column_count - len(row))
        for index, row in enumerate(rows)
    )
    patterns = fields.select(
        pl.when(pl.all().str.contains(r"^-?[0-9]{1,9}$"))
        .then(pl.lit("1"))
        .when(pl.all().str.contains(r"^-?[0-9]+\.[0-9]+$"))
        .then(pl.lit("0.5"))
        .otherwise(pl.all())
        .name.keep()
    )
    first_positions = patterns.with_row_index().select(pl.min("index").over(patterns.columns))
    positions, pattern_ids = np.unique(first_positions.to_series(), return_inverse=True)
    # A second column keeps a row with an empty field from becoming an empty line.
    dtypes = infer_dtypes([column.to_list() for column in patterns[np.append(positions, 0)]])
    return list(map(dtypes.__getitem__, pattern_ids.tolist()))


def _find_block_offsets(
    data: bytes, first_line: int, dialect: Dialect, blocks: list[slice]
) -> NDArray[np.intp] | None:
    """Return lines x (blocks + 1): the offset of each block's first field, and of the next line."""
    stream, quote, offsets = io.BytesIO(data), dialect.quote.encode(), []
    separator_indices = np.array([block.stop - 1 for block in blocks[:-1]])
    for line in islice(stream, first_line, None):
        characters = np.frombuffer(line, np.uint8)
        separators = np.flatnonzero(characters == ord(dialect.separator))
        if len(separators) != blocks[-1].stop - 1:
            return None
        if quote and quote in line:
            # Each pair of quotes must lie within one field.
            field_indices = separators.searchsorted(np.flatnonzero(characters == ord(quote)))
            if not np.array_equal(field_indices[::2], field_indices[1::2]):
                return None
        line_offsets = np.concatenate([[0], separators[separator_indices] + 1, [len(line)]])
        offsets.append(line_offsets + stream.seek(0, io.SEEK_CUR) - len(line))
    return np.array(offsets) if offsets else None


def _select_options(
    options: dict[str, Any], keys: list[str], requested_keys: Collection[str]
) -> dict[str, Any]:
    """Restrict the per-column ``options`` to ``keys``."""
    selected = dict(options)
    if "schema" in options:
        selected["schema"] = {key: options["schema"][key] for key in keys}
    if "columns" in options:
        selected["columns"] = [key for key in keys if key in requested_keys]
    return selected
