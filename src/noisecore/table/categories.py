"""Encode the values of a categorical column as integer codes."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy import polars as pl

from noisecore.parallel import split_range

type Factorized = tuple[list[NDArray[Any]], NDArray[np.signedinteger]]
"""The categories of each column, and rows x columns of codes."""

_MAX_DENSE_CATEGORIES = 8
# Non-negative integers below this use bincount, which is faster than hashing or sorting.
_MAX_BINCOUNT_LENGTH = 1024
_TEXT_VALUES_PER_BLOCK = 2**19


def is_missing(value: Any) -> bool:
    # NaN and NaT are unequal to themselves; comparing pandas' NA returns NA.
    differs = value != value
    return value is None or not isinstance(differs, bool | np.bool_) or bool(differs)


def factorize(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """Return the sorted distinct values, and each element's index in them (-1 if missing)."""
    if (
        values.dtype.kind in "biu"
        and values.size
        and values.min() >= 0
        and values.max() < _MAX_BINCOUNT_LENGTH
    ):
        positions = values.astype(np.intp, copy=False)
        is_present = np.bincount(positions) > 0
        codes = (is_present.cumsum(dtype=np.int32) - 1).take(positions)
        return np.flatnonzero(is_present).astype(values.dtype), codes
    if values.dtype != object:
        categories = np.unique(values)
        categories = categories[categories == categories]
        codes = np.searchsorted(categories, values).astype(np.int32)
        codes[codes == len(categories)] = -1
        return categories, codes
    non_missing = [value for value in set(values) if not is_missing(value)]
    non_missing.sort(key=lambda value: (isinstance(value, str), isinstance(value, bytes), value))
    categories = np.fromiter(non_missing, dtype=object, count=len(non_missing))
    return categories, find_category_codes(values, categories)


def find_category_codes(values: NDArray[Any], categories: NDArray[Any]) -> NDArray[np.int32]:
    """Return each value's position in ``categories``, or -1."""
    positions = {value: position for position, value in enumerate(categories.tolist())}
    return np.array([positions.get(value, -1) for value in values.tolist()], dtype=np.int32)


def factorize_dense(block: NDArray[Any]) -> tuple[list[NDArray[Any]], NDArray[np.int8]] | None:
    """Factorize all columns at once if they contain only small integers, such as genotypes."""
    if block.dtype.kind not in "iuf" or not block.size:
        return None
    with np.errstate(invalid="ignore"):
        codes = block.astype(np.int8, order="C")
    has_missing = False
    if block.dtype != np.int8 and (is_inexact := codes != block).any():
        if not np.isnan(block[is_inexact]).all():
            return None
        codes[is_inexact], has_missing = -1, True
    if (
        codes.max() >= _MAX_DENSE_CATEGORIES
        or (block < 0 if has_missing else codes.min() < 0).any()
    ):
        return None
    # Bit v of a column's pattern is set if the column contains the value v.
    levels = np.arange(max(0, int(codes.max())) + 1, dtype=np.int8)
    patterns = sum((codes == level).any(axis=0) * (1 << int(level)) for level in levels)
    categories = {}
    for pattern in np.unique(patterns).tolist():
        is_present = (pattern >> levels.astype(int)) & 1 == 1
        categories[pattern] = levels[is_present].astype(block.dtype)
        if pattern & (pattern + 1):
            compact_codes = np.append(np.cumsum(is_present) - 1, -1).astype(np.int8)
            codes[:, patterns == pattern] = compact_codes[codes[:, patterns == pattern]]
    return [categories[pattern] for pattern in np.asarray(patterns).tolist()], codes


def factorize_wide_text(frame: pl.DataFrame) -> Factorized:
    """Factorize the text form of every column, in blocks of columns."""

    def encode_block(block: slice) -> tuple[NDArray[Any], NDArray[Any]]:
        columns = all_columns[block]
        if set(classes[block]) != {pl.String}:
            columns = pl.DataFrame(columns).cast(pl.String).get_columns()
        values = pl.concat(columns, rechunk=True)
        distinct = values.unique().drop_nulls().sort()
        codes = values.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1)
        return distinct.to_numpy(), codes.to_numpy().reshape(-1, frame.height)

    all_columns, classes = frame.get_columns(), list(map(type, frame.dtypes))
    return _join_blocks(map(encode_block, _split_columns(frame.shape)))


def factorize_wide_pandas(frame: pd.DataFrame) -> Factorized | None:
    """Like ``factorize_wide_text``. Return None unless all non-missing values are strings."""
    blocks = []
    for block in _split_columns(frame.shape):
        try:
            codes, distinct = pd.factorize(frame.iloc[:, block].to_numpy(object).ravel("F"))
        except TypeError:
            return None
        if not set(map(type, distinct)) <= {str}:
            return None
        texts, positions = factorize(distinct)
        lookup = np.append(positions, -1).astype(np.min_scalar_type(-len(texts) - 1))
        blocks.append((texts, lookup[codes].reshape(-1, len(frame))))
    return _join_blocks(blocks)


def _split_columns(shape: tuple[int, int]) -> list[slice]:
    return split_range(shape[1], _TEXT_VALUES_PER_BLOCK // shape[0])


def _join_blocks(blocks: Iterable[tuple[NDArray[Any], NDArray[Any]]]) -> Factorized:
    """Give each column its own categories, from sorted texts and columns x rows of indices."""
    categories: list[NDArray[Any]] = []
    code_blocks = []
    for texts, indices in blocks:
        # Each key is a column and an index; -1 becomes the column's first key.
        key_count = len(texts) + 1
        first_keys = np.arange(len(indices))[:, None] * key_count
        keys = np.hstack([first_keys, indices + (first_keys + 1)])
        if len(indices) * key_count <= keys.size:
            is_present = np.bincount(keys.ravel()) > 0
            distinct_keys, ranks = np.flatnonzero(is_present), is_present.cumsum()[keys]
        else:
            distinct_keys, ranks = np.unique(keys, return_inverse=True)
        codes = ranks[:, 1:] - ranks[:, :1] - 1
        code_blocks.append(
            codes.astype(np.int8 if codes.max() < np.iinfo(np.int8).max else np.int32)
        )
        # ``encode_like`` recodes together the columns that share one array of categories.
        get_texts = cache(lambda indices, texts=texts: texts[list(indices)])
        text_indices = (distinct_keys % key_count - 1).tolist()
        bounds = pairwise([*(ranks[:, 0] - ranks[0, 0]).tolist(), len(text_indices)])
        categories += [get_texts(tuple(text_indices[start + 1 : stop])) for start, stop in bounds]
    return categories, np.ascontiguousarray(np.concatenate(code_blocks).T)
