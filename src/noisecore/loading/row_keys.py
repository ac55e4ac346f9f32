"""Keys that find a row by its values, after its table was sorted, extended or saved again.

A key is ``k<digest>-<digest>-<digest>-<label>``, which no spreadsheet reads as a number or a date.
The digests cover every column but the target, and are tried in order. The first is exact. The
second rounds fractions, of which a spreadsheet saves fewer digits. The third also omits row
counters, which sorting may renumber. If other rows have the same digest, ``.<index>.<count>``
follows it: the row's index among those that also have its label.

Sheets store keys, so any change to a digest requires a new format version.
"""

import hashlib
import re
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from noisecore.io.labels import normalize_name
from noisecore.io.source import Rows
from noisecore.loading.dataset import Dataset
from noisecore.loading.row_values import convert_to_text
from noisecore.parallel import split_range

type Digests = NDArray[np.uint64]

_DIGEST_BITS = 48
_LOCATOR = r"([0-9a-f]{12})(?:\.(\d+)\.([1-9]\d*))?"
KEY_PATTERN = re.compile(rf"k{_LOCATOR}-{_LOCATOR}-{_LOCATOR}-([0-9a-f]{{4}})")

# Leaves 12 bits of the significand, so that saving nine digits rarely crosses a rounding boundary.
_DROPPED_BITS = 40
# A float64 cannot hold every integer of more digits, so those are digested as text.
_MAX_INTEGER_DIGITS = 15
_VALUES_PER_BLOCK = 2**17
_BLOCK_DTYPES = {
    pl.String,
    pl.Boolean,
    pl.Float64,
    pl.Float32,
    pl.Int64,
    pl.Int32,
    pl.Int16,
    pl.Int8,
    pl.UInt8,
}


class _Locator(NamedTuple):
    digest: int
    copy_index: int
    copy_count: int
    is_unique: bool


class RowKeys:
    """The keys of the labelled rows of ``dataset``, computed from ``columns``."""

    def __init__(self, dataset: Dataset, columns: Sequence[str]) -> None:
        frame, rows = dataset.files.frame, dataset.row_indices
        digests = np.zeros((3, frame.height), dtype=np.uint64)
        names = [name for name in columns if name != dataset.target]
        for name in (
            _add_block_digests(frame[:, names], digests) if len(names) > frame.height else names
        ):
            if not frame[name].dtype.is_nested():
                exact, rounded = _digest_column(frame[name])
                digests[0] += exact
                digests[1 if _is_row_counter(frame[name]) else 2] += rounded
        digests[1] += digests[2]
        self._digests = digests[:, rows] >> np.uint64(64 - _DIGEST_BITS)
        self._orders = self._digests.argsort(stable=True)
        self._sorted_digests = np.take_along_axis(self._digests, self._orders, axis=1)
        self._label_digests = _digest_column(frame[dataset.target])[0][rows].astype(np.uint16)
        self._codes = dataset.labels.codes

    def format_key(self, position: int) -> str:
        label_digest, parts = self._label_digests[position], []
        for level, digest in enumerate(self._digests[:, position].tolist()):
            matches = self._find_matches(level, digest)
            copies = matches[self._label_digests[matches] == label_digest]
            suffix = f".{copies.searchsorted(position)}.{len(copies)}" * (len(matches) > 1)
            parts.append(f"{digest:012x}{suffix}")
        return f"k{'-'.join(parts)}-{label_digest:04x}"

    def find_position(self, key: str, verified_code: int) -> int | None:
        """Return the position of the row of ``key``, whose label may have been corrected since."""
        locators, label_digest = _parse_key(key)
        for level, locator in enumerate(locators):
            matches = self._find_matches(level, locator.digest)
            if locator.is_unique and len(matches) == 1:
                return int(matches[0])
            has_same_label = self._label_digests[matches] == label_digest
            copies = matches[has_same_label]
            if len(copies) < locator.copy_count:
                corrected = matches[~has_same_label & (self._codes[matches] == verified_code)]
                # Exact copies are interchangeable, but rows with equal rounded digests are not.
                copies = copies[:0] if level else corrected if len(corrected) else copies
            if len(copies):
                return int(copies[min(locator.copy_index, len(copies) - 1)])
        return None

    def _find_matches(self, level: int, digest: int) -> Rows:
        digests, value = self._sorted_digests[level], np.uint64(digest)
        start, stop = digests.searchsorted(value), digests.searchsorted(value, side="right")
        return self._orders[level, start:stop]


def _parse_key(key: str) -> tuple[list[_Locator], int]:
    match = KEY_PATTERN.fullmatch(key)
    assert match is not None
    locators = [
        _Locator(int(digest, 16), int(index or 0), int(count or 1), count is None)
        for digest, index, count in batched(match.groups()[:-1], 3, strict=True)
    ]
    return locators, int(match.groups()[-1], 16)


def _add_block_digests(frame: pl.DataFrame, digests: Digests) -> list[str]:
    """Add the digests of a wide frame in blocks. Return the columns that must be added singly."""
    classes, all_names = list(map(type, frame.dtypes)), np.array(frame.columns, dtype=object)
    all_columns, is_pending = frame.get_columns(), np.ones(frame.width, dtype=bool)
    for dtype_class in set(classes) & _BLOCK_DTYPES:
        positions = np.flatnonzero([cls is dtype_class for cls in classes])
        for block in split_range(len(positions), _VALUES_PER_BLOCK // frame.height):
            block_positions = positions[block]
            values = pl.concat([all_columns[i] for i in block_positions.tolist()], rechunk=True)
            numbers, text_digests = _split_numbers_and_text(values)
            text_digests = np.broadcast_to(text_digests, numbers.shape).reshape(-1, frame.height)
            numbers = numbers.reshape(-1, frame.height)
            salts = [_digest_text(normalize_name(name)) for name in all_names[block_positions]]
            exact, rounded = _digest_values(
                numbers, text_digests, np.array(salts, np.uint64)[:, None]
            )
            may_be_counter = numbers.max(axis=1) == numbers.min(axis=1) + (frame.height - 1)
            is_pending[block_positions] = may_be_counter
            digests[0] += exact[~may_be_counter].sum(axis=0)
            digests[2] += rounded[~may_be_counter].sum(axis=0)
    return all_names[is_pending].tolist()


def _digest_column(column: pl.Series) -> tuple[Digests, Digests]:
    """Digest each value with the column name, whatever the dtype. A missing value gives 0."""
    salt = np.array(_digest_text(normalize_name(column.name)), np.uint64)
    return _digest_values(*_split_numbers_and_text(column), salt)


def _digest_values(
    numbers: NDArray[np.float64], text_digests: Digests, salt: Digests
) -> tuple[Digests, Digests]:
    is_text = ~np.isfinite(numbers)
    # Adding 0.0 turns -0.0 into 0.0.
    bits = np.where(is_text, text_digests, (numbers + 0.0).view(np.uint64))
    is_present = ~is_text | (bits != 0)
    exact = _mix_bits(bits ^ salt) * is_present
    is_fraction = ~is_text & (numbers != np.floor(numbers))
    if not is_fraction.any():
        return exact, exact
    rounded_bits = (bits + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS << _DROPPED_BITS
    return exact, np.where(is_fraction, _mix_bits(rounded_bits ^ salt), exact)


def _split_numbers_and_text(column: pl.Series) -> tuple[NDArray[np.float64], Digests]:
    """Return each value as a number or NaN, and as the digest of its text or 0."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        numbers = column.cast(pl.Float64).to_numpy()
        if not (column.dtype.is_integer() and (abs(numbers) >= 10**_MAX_INTEGER_DIGITS).any()):
            return numbers, np.zeros(1, dtype=np.uint64)
    text = convert_to_text(column).str.strip_chars()
    if column.dtype.is_temporal():
        text = text.str.replace(r"\.0+$", "")
    is_long_integer = text.str.contains(rf"^-?\d{{{_MAX_INTEGER_DIGITS + 1},}}$").fill_null(False)
    number_text = text.str.to_lowercase().replace({"true": "1", "false": "0"})
    numbers = number_text.cast(pl.Float64, strict=False).set(is_long_integer, None).to_numpy()
    distinct = text.filter(~np.isfinite(numbers) & text.ne("").fill_null(False).to_numpy()).unique()
    digests = pl.Series(list(map(_digest_text, distinct.str.normalize("NFC"))), dtype=pl.UInt64)
    text_digests = text.replace_strict(distinct, digests, default=0, return_dtype=pl.UInt64)
    return numbers, text_digests.fill_null(0).to_numpy()


def _digest_text(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _mix_bits(bits: Digests) -> Digests:
    """Apply SplitMix64's finalizer, so that a sum over the columns is a digest of the row."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def _is_row_counter(column: pl.Series) -> bool:
    """Whether the values are 0 to n - 1, or 1 to n, in any order."""
    if not column.dtype.is_integer() or column.null_count():
        return False
    ranges = [(start, start + len(column) - 1) for start in (0, 1)]
    return (column.min(), column.max()) in ranges and column.n_unique() == len(column)
