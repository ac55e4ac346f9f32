"""Read rank tables, score tables and lists of names as levels."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set
from contextlib import suppress
from itertools import chain
from typing import Any, Literal, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from noisecore.aggregation.levels import Levels, encode_levels
from noisecore.aggregation.sparse import SparseLists
from noisecore.table.categories import is_missing
from noisecore.table.containers import check_eager, to_array, to_numbers
from noisecore.typing import ColumnLike, FrameLike

type RankingKind = Literal["ranks", "scores", "orders"]
type AbsentPolicy = Literal["unknown", "last"]
type RankingLike = ColumnLike | Mapping[Any, float | None] | Iterable[Hashable | Iterable[Hashable]]
"""One list: ranks or scores by position or by item name, or item names best first."""
type RankingsLike = ArrayLike | FrameLike | Iterable[RankingLike]

KINDS = ("ranks", "scores", "orders")
ABSENT_POLICIES = ("unknown", "last")

_TIE_TYPES = (set, frozenset, list, tuple)

ItemNames = list[Any] | None


def select_input(
    ranks: RankingsLike | None, scores: RankingsLike | None, orders: RankingsLike | None
) -> tuple[str, Any]:
    provided = [
        pair for pair in zip(KINDS, (ranks, scores, orders), strict=True) if pair[1] is not None
    ]
    if len(provided) != 1:
        raise ValueError(
            "pass exactly one of ranks= (1 is best), scores= (highest is best) "
            "and orders= (item names, best first)"
        )
    return provided[0]


class _Entries(NamedTuple):
    """The values that the lists hold, in compressed sparse row form."""

    lengths: NDArray[np.intp]
    items: NDArray[np.integer]
    values: NDArray[Any]
    n_items: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.lengths), self.n_items

    def get_position(self, entry: int) -> tuple[int, int]:
        """Return the list and the item of ``entry``."""
        return int(np.searchsorted(self.lengths.cumsum(), entry, "right")), int(self.items[entry])


def read_lists(
    kind: str, data: Any, items: Iterable[Hashable] | None, n_jobs: int | None
) -> tuple[Levels | SparseLists, ItemNames]:
    """Return the levels, as lists x items if the input is such a table, and the item names."""
    if not isinstance(data, np.ndarray | list | tuple):
        data = _wrap_container(kind, data)
    names = None if items is None else _check_unique_names(_to_list(items), "items")
    table, names = (
        _read_orders(data, names) if kind == "orders" else _read_values(kind, data, names)
    )
    if not all(table.shape):
        raise ValueError(f"{kind} has no {'items' if table.shape[0] else 'lists'}")
    values = table.values if isinstance(table, _Entries) else table
    if values.dtype.kind == "f" and np.isinf(values).any():
        position = np.argwhere(np.isinf(values))[0].tolist()
        row, column = table.get_position(*position) if isinstance(table, _Entries) else position
        item = names[column] if names else column
        raise ValueError(
            f"{kind} of item {item!r} in list {row} is infinite; use NaN for absent items"
        )
    if kind == "scores":
        values = -values if values.dtype.kind == "f" else ~values
    if isinstance(table, _Entries):
        return SparseLists.from_values(*table._replace(values=values), n_jobs), names
    return encode_levels(values, n_jobs), names


def read_weights(weights: ColumnLike | None, n_lists: int) -> NDArray[np.float64]:
    if weights is None:
        return np.ones(n_lists)
    raw_values = to_array(weights)
    if raw_values.shape != (n_lists,):
        raise ValueError(f"weights must hold one number for each of the {n_lists} lists")
    numbers = to_numbers(raw_values, "weights")
    if len(invalid_indices := np.flatnonzero(~np.isfinite(numbers) | (numbers < 0))):
        index = invalid_indices[0]
        raise ValueError(
            f"weights must be finite and not negative, got {numbers[index]} for list {index}"
        )
    if not numbers.any():
        raise ValueError("weights are all zero")
    return numbers


def _wrap_container(kind: str, data: Any) -> Any:
    check_eager(data, kind)
    if sparse.issparse(data) and kind != "orders":
        return data
    try:
        data = nw.from_native(data, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"{kind} has repeated column names. {error}") from None
    if (
        isinstance(data, Mapping | Set | str | bytes)
        or sparse.issparse(data)
        or not (isinstance(data, Iterable | nw.DataFrame))
    ):
        raise ValueError(
            f"{kind} must be an array, a frame or a sequence of lists, got a {type(data).__name__}"
        )
    return data


def _read_values(
    kind: str, data: Any, names: ItemNames
) -> tuple[NDArray[Any] | _Entries, ItemNames]:
    column_names: ItemNames = None
    if sparse.issparse(data):
        raw_values = data
    elif isinstance(data, nw.DataFrame):
        raw_values, column_names = data.to_numpy(), data.columns
    elif hasattr(data, "__array__"):
        raw_values = to_array(data)
    else:
        rows = list(data)
        if rows and all(hasattr(row, "keys") for row in rows):
            return _read_mappings(kind, rows, names)
        raw_values = _stack_rows(kind, rows)
    if raw_values.ndim != 2:
        raise ValueError(
            f"{kind} must be a table of lists by items, got {raw_values.ndim} dimension(s)"
        )
    if names is not None and len(names) != raw_values.shape[1]:
        raise ValueError(
            f"items has {len(names)} names, but {kind} has {raw_values.shape[1]} columns"
        )
    if (
        names is not None
        and column_names is not None
        and names != column_names != [*range(len(names))]
    ):
        raise ValueError(f"items differs from the column names of {kind}; omit items")
    names = names or column_names
    if sparse.issparse(data):
        matrix = sparse.csr_array(data)
        if (entry := _find_repeated_entry(entries := _convert_matrix(kind, matrix))) is not None:
            row, _ = entries.get_position(entry)
            raise ValueError(f"list {row} of {kind} stores an item more than once")
        return entries, names
    return _convert_to_numeric(kind, raw_values, names), names


def _convert_matrix(kind: str, matrix: Any) -> _Entries:
    """Only the stored values count, so an implicit zero is absent."""
    values = _convert_to_numeric(kind, matrix.data[:, None], None)[:, 0]
    return _Entries(np.diff(matrix.indptr), matrix.indices, values, matrix.shape[1])


def _stack_rows(kind: str, rows: list[Any]) -> NDArray[Any]:
    if any(hasattr(row, "keys") for row in rows):
        raise ValueError(f"some lists in {kind} name their items and some do not")
    arrays = [to_array(row) for row in rows]
    for row, array in enumerate(arrays):
        if array.shape != arrays[0].shape:
            raise ValueError(
                f"list {row} of {kind} has {array.size} values, but list 0 has {arrays[0].size}; "
                "mark absent items with NaN, or pass item names as orders"
            )
    return np.stack(arrays) if arrays else np.empty((0, 0))


def _convert_to_numeric(kind: str, raw_values: NDArray[Any], names: ItemNames) -> NDArray[Any]:
    if np.can_cast(raw_values.dtype, np.int64):
        return raw_values.astype(np.int64, copy=False)
    if raw_values.dtype.kind in "uf":
        return raw_values.astype(np.float64, copy=False)
    with suppress(TypeError, ValueError):
        if raw_values.dtype == object:
            return raw_values.astype(np.float64)
    values = np.empty(raw_values.shape)
    for column, item in enumerate(names or range(raw_values.shape[1])):
        try:
            values[:, column] = to_numbers(raw_values[:, column], f"item {item!r} of {kind}")
        except ValueError as error:
            raise ValueError(f"{error}; lists of item names are orders, not {kind}") from None
    return values


def _read_mappings(kind: str, rows: list[Any], names: ItemNames) -> tuple[_Entries, ItemNames]:
    keys = [_to_list(row.keys()) for row in rows]
    names = names or list(dict.fromkeys(chain.from_iterable(keys)))
    values = (row.values() if isinstance(row, Mapping) else row.tolist() for row in rows)
    entries = _collect_entries(kind, keys, values, names, object)
    with suppress(TypeError, ValueError):
        return entries._replace(values=entries.values.astype(np.float64)), names
    numbers = np.empty(len(entries.values))
    for entry, value in enumerate(entries.values):
        try:
            numbers[entry] = np.nan if is_missing(value) else float(value)
        except (TypeError, ValueError) as error:
            row, item = entries.get_position(entry)
            raise ValueError(f"item {names[item]!r} of {kind}, row {row}: {error}") from None
    return entries._replace(values=numbers), names


def _read_orders(data: Any, names: ItemNames) -> tuple[_Entries, ItemNames]:
    rows = data.rows() if isinstance(data, nw.DataFrame) else _to_list(data)
    flattened = [_flatten_order(row, order) for row, order in enumerate(rows)]
    keys = [item_names for item_names, _ in flattened]
    if names is None:
        names = list(dict.fromkeys(chain.from_iterable(keys)))
        with suppress(TypeError):
            names = sorted(names)
    positions = (positions for _, positions in flattened)
    return _collect_entries("orders", keys, positions, names, float), names


def _flatten_order(row: int, order: Any) -> tuple[list[Any], Any]:
    """Return one order's items and their positions. Missing values and "" are padding."""
    if isinstance(order, str | bytes | Set | Mapping) or not isinstance(order, Iterable):
        raise ValueError(
            f"list {row} of orders must be a sequence of item names, got a {type(order).__name__}"
        )
    entries = _to_list(order)
    if set(map(type, entries)) <= {str, int} and "" not in entries:
        return entries, range(len(entries))
    item_names, positions = [], []
    for position, entry in enumerate(entries):
        for item in entry if isinstance(entry, _TIE_TYPES) else (entry,):
            if isinstance(item, (*_TIE_TYPES, dict, np.ndarray)):
                raise ValueError(f"list {row} of orders holds {item!r}, which is not an item name")
            if not is_missing(item) and item != "":
                item_names.append(item)
                positions.append(position)
    return item_names, positions


def _collect_entries(
    kind: str, keys: list[list[Any]], values: Iterable[Any], names: list[Any], dtype: type
) -> _Entries:
    columns = {name: column for column, name in enumerate(names)}
    try:
        items = np.fromiter(map(columns.__getitem__, chain.from_iterable(keys)), np.int32)
    except KeyError as error:
        row = next(row for row, item_names in enumerate(keys) if error.args[0] in item_names)
        raise ValueError(f"list {row} of {kind} has {error}, which is not in items") from None
    lengths = np.fromiter(map(len, keys), np.intp)
    entries = _Entries(lengths, items, np.fromiter(chain.from_iterable(values), dtype), len(names))
    if (entry := _find_repeated_entry(entries)) is not None:
        row, _ = entries.get_position(entry)
        _check_unique_names(keys[row], f"list {row} of {kind}")
    return entries


def _find_repeated_entry(entries: _Entries) -> int | None:
    """Return an entry of the first list that holds an item twice, if there is one."""
    offsets = np.repeat(np.arange(len(entries.lengths)) * entries.n_items, entries.lengths)
    repeats = np.flatnonzero(np.diff(np.sort(offsets + entries.items)) == 0)
    return int(repeats[0]) if len(repeats) else None


def _check_unique_names(names: list[Any], source_name: str) -> list[Any]:
    if len(set(names)) < len(names):
        raise ValueError(
            f"{source_name} names {Counter(names).most_common(1)[0][0]!r} more than once"
        )
    return names


def _to_list(sequence: Any) -> list[Any]:
    return to_array(sequence).tolist() if hasattr(sequence, "__array__") else list(sequence)
