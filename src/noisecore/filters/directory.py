"""Filter a Parquet dataset out of core, and write the output and the flagged rows."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import clone

from noisecore.distributed.fragment_writing import (
    UNCHANGED,
    FragmentWriter,
    OutputRows,
    TargetValues,
    name_output_files,
)
from noisecore.distributed.parquet import ParquetFragment
from noisecore.distributed.results import ChunkDecoder, DistributedResult
from noisecore.distributed.runner import DaskRunner, make_task
from noisecore.distributed.table import ChunkedTable
from noisecore.distributed.writing import stage_directories
from noisecore.filters.class_limit import resolve_class_fractions
from noisecore.filters.label_noise import LabelNoiseFilter
from noisecore.filters.label_noise.chunk_decisions import DecisionRule

_LABEL_COLUMNS = "label", "suggested_label"


class DirectoryFit:
    """Fits a clone of ``row_filter`` on ``table``, whose labels are indices into ``classes``.

    ``verified_codes`` maps row positions to such indices.
    """

    counts: dict[str, NDArray[np.intp]]
    """The rows of each class: all, the flagged and, for ``LabelNoiseFilter``, its other masks."""
    protected_count: int
    """The number of candidates that the class limit keeps."""

    def __init__(
        self,
        row_filter: Any,
        table: ChunkedTable,
        classes: NDArray[Any],
        verified_codes: Mapping[int, int],
    ) -> None:
        fractions = resolve_class_fractions(row_filter.max_class_fraction, classes)
        row_filter = clone(row_filter).set_params(max_class_fraction=dict(enumerate(fractions)))
        self.row_filter, self.classes = row_filter, classes
        self.counts = {"rows": table.summary.counts}
        if isinstance(row_filter, LabelNoiseFilter):
            fitted = self.row_filter.fit(table, None, verified_labels=verified_codes)
            self.counts |= fitted._chunked.counts
            self.protected_count = int(self.counts.pop("protected").sum())
        else:
            vote = row_filter.fit(table, None)._vote
            self.counts["flagged"], self.protected_count = vote.removed_counts, vote.protected_count
        self._result: DistributedResult = row_filter._get_result()
        self._runner = DaskRunner(row_filter.n_jobs, row_filter.verbose)

    @property
    def lists_review_rows(self) -> bool:
        """Whether the flagged output holds the rows to review, because no row is flagged."""
        return not self.counts["flagged"].any() and bool(np.any(self.counts.get("to_review")))

    def explain_rows(self, positions: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        """Return the columns of ``explain``, in the order of ``positions``."""
        columns = self._result.compute_explanation(positions, self._runner)
        return columns | {name: self.classes[columns[name]] for name in _LABEL_COLUMNS}

    def write_directories(
        self,
        fragments: Sequence[ParquetFragment],
        target: TargetValues,
        output_directory: Path | None,
        flagged_directory: Path | None,
    ) -> None:
        """Write one file for each of ``fragments``, the table's chunks, to each directory."""
        decoder, names = self._result.decoder, [fragment.name for fragment in fragments]
        name_lists = {}
        if output_directory:
            is_label_in_path = any(target.name in fragment.keys for fragment in fragments)
            name_lists[output_directory] = (
                self._list_files(fragments, target) if is_label_in_path else names
            )
        if flagged_directory:
            name_lists[flagged_directory] = names
        if not name_lists:
            return
        with stage_directories(list(name_lists), list(name_lists.values())) as staged:
            write = partial(
                _write_fragment,
                staged[0] if output_directory else None,
                staged[-1] if flagged_directory else None,
                decoder,
                self.classes,
                target,
                self.lists_review_rows,
            )
            pairs = zip(fragments, self._result.chunk_results, strict=True)
            tasks = [make_task(partial(write, fragment), result) for fragment, result in pairs]
            self._runner.persist(tasks, "Writing")

    def _list_files(self, fragments: Sequence[ParquetFragment], target: TargetValues) -> list[Path]:
        find_codes = partial(_find_new_codes, self._result.decoder)
        code_lists = self._runner.compute(
            [make_task(find_codes, r) for r in self._result.chunk_results]
        )
        return [
            name
            for fragment, codes in zip(fragments, code_lists, strict=True)
            for name in name_output_files(
                fragment, target, codes if target.name in fragment.keys else ()
            ).values()
        ]


def _select_output_rows(decoder: ChunkDecoder, result: Any) -> OutputRows:
    if not isinstance(decoder, DecisionRule):
        positions = np.flatnonzero(~decoder.get_noise_mask(result))
        return OutputRows(positions, np.full(len(positions), UNCHANGED))
    positions, codes, weights = decoder.make_resampling(result)
    return OutputRows(
        positions, np.where(codes == result.codes[positions], UNCHANGED, codes), weights
    )


def _find_new_codes(decoder: ChunkDecoder, result: Any) -> list[int]:
    return np.unique(_select_output_rows(decoder, result).new_codes).tolist()


def _write_fragment(
    output_directory: Path | None,
    flagged_directory: Path | None,
    decoder: ChunkDecoder,
    classes: NDArray[Any],
    target: TargetValues,
    lists_review_rows: bool,
    fragment: ParquetFragment,
    result: Any,
) -> None:
    writer = FragmentWriter(fragment)
    if output_directory:
        writer.write_output(output_directory, _select_output_rows(decoder, result), target)
    if not flagged_directory:
        return
    review_rows = np.flatnonzero(result.review_mask) if lists_review_rows else None
    positions, columns = decoder.explain_rows(result, review_rows)
    annotations = {}
    if isinstance(decoder, DecisionRule):
        status = pa.scalar("to_review" if lists_review_rows else "flagged")
        annotations["status"] = pa.repeat(status, len(positions))
    for name, values in columns.items():
        is_label = name in _LABEL_COLUMNS
        annotations[name] = pa.array(classes[values], pa.string()) if is_label else pa.array(values)
    writer.write_annotated(flagged_directory, positions, annotations)
