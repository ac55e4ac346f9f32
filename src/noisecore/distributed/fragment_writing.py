"""Write the output files of one Parquet fragment, with the fragment's own columns and types."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from noisecore.distributed.parquet import ParquetFragment
from noisecore.distributed.writing import write_table
from noisecore.io.arrow import append_column, take_rows

UNCHANGED = -1
_WEIGHT_DECIMALS = 6


class OutputRows(NamedTuple):
    positions: NDArray[np.intp]
    """Among the fragment's labelled rows, ascending."""
    new_codes: NDArray[np.integer]
    """The class of a relabelled row, else ``UNCHANGED``."""
    weights: NDArray[np.float64] | None = None


@dataclass(frozen=True, eq=False)
class TargetValues:
    name: str
    values: list[Any]
    """For each class, the value that a relabelled row gets."""


class FragmentWriter:
    def __init__(self, fragment: ParquetFragment) -> None:
        self._fragment, self._stored = fragment, fragment.read_stored()
        self._labelled_rows = fragment.get_labelled_rows(len(self._stored))
        self._options = fragment.read_write_options()

    def write_output(self, directory: Path, output: OutputRows, target: TargetValues) -> None:
        """Write the rows of ``output`` and the unlabelled rows, in the fragment's order."""
        fragment, unlabelled = self._fragment, self._fragment.unlabelled_rows
        rows = np.r_[self._labelled_rows[output.positions], unlabelled]
        order = rows.argsort(stable=True)
        new_codes = np.r_[output.new_codes, np.full(len(unlabelled), UNCHANGED)][order]
        table = take_rows(self._stored, rows[order])
        if output.weights is not None:
            weights = np.r_[output.weights.round(_WEIGHT_DECIMALS), np.ones(len(unlabelled))]
            table = self._append_columns(table, {"weight": pa.array(weights[order])})
        if target.name not in fragment.keys:
            table = _replace_labels(table, target, new_codes)
            write_table(table, directory / fragment.name, **self._options)
            return
        for code, name in name_output_files(fragment, target, np.unique(new_codes)).items():
            part = take_rows(table, np.flatnonzero(new_codes == code))
            write_table(part, directory / name, **self._options)

    def write_annotated(
        self, directory: Path, positions: NDArray[np.intp], annotations: Mapping[str, pa.Array]
    ) -> None:
        """Write the labelled rows at ``positions``, with their source and ``annotations``."""
        rows = self._labelled_rows[positions]
        source = pa.array(map(self._fragment.get_location, rows.tolist()), pa.string())
        table = self._append_columns(
            take_rows(self._stored, rows), {"source": source, **annotations}
        )
        write_table(table, directory / self._fragment.name, **self._options)

    def _append_columns(self, table: pa.Table, columns: Mapping[str, pa.Array]) -> pa.Table:
        for name, values in columns.items():
            while name in table.column_names or name in self._fragment.keys:
                name = f"noise_{name}"
            table = append_column(table, name, values)
        return table


def name_output_files(
    fragment: ParquetFragment, target: TargetValues, new_codes: Iterable[int]
) -> dict[int, Path]:
    """Return the file for each of ``new_codes``, where a subdirectory's name holds the label."""
    names, parts = {UNCHANGED: fragment.name}, list(fragment.name.parts)
    for depth, part in enumerate(parts[:-1]):
        key, separator, value = part.partition("=")
        if separator and unquote(key) == target.name:
            for code in set(new_codes) - {UNCHANGED}:
                new_part = f"{key}={quote(str(target.values[code]), safe='')}"
                name = Path(*parts[:depth], new_part, *parts[depth + 1 :])
                names[code] = name.with_stem(f"{name.stem}.from-{value}")
    return names


def _replace_labels(
    table: pa.Table, target: TargetValues, new_codes: NDArray[np.integer]
) -> pa.Table:
    if not len(rows := np.flatnonzero(new_codes != UNCHANGED)):
        return table
    field, column = table.field(target.name), table[target.name]
    values = pa.array([target.values[code] for code in new_codes[rows]])
    is_dictionary = pa.types.is_dictionary(field.type)
    value_type = field.type.value_type if is_dictionary else field.type
    extended = pa.chunked_array([*column.cast(value_type).chunks, values.cast(value_type)])
    sources = np.arange(len(table))
    sources[rows] = len(table) + np.arange(len(rows))
    labels = take_rows(pa.table({"label": extended}), sources)["label"].combine_chunks()
    if is_dictionary:
        labels = _encode_dictionary(labels, column)
    return table.set_column(table.schema.get_field_index(target.name), field, labels)


def _encode_dictionary(labels: pa.Array, original: pa.ChunkedArray) -> pa.Array:
    """Keep the order of the original categories, which pandas reads as theirs."""
    categories = pa.concat_arrays([*(c.dictionary for c in original.chunks), labels]).unique()
    categories = categories.drop_null()
    indices = pc.index_in(labels, categories).cast(original.type.index_type)
    return pa.DictionaryArray.from_arrays(indices, categories, ordered=original.type.ordered)
