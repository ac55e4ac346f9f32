"""Read PrefLib's ordinal formats, in the current layout and the one used before 2022."""

import re
from array import array
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from noisecore.docstrings import fill_docstring
from noisecore.io.streams import describe_input
from noisecore.io.text import read_text

PREFLIB_SUFFIXES = (".soc", ".soi", ".toc", ".toi")

_FIELD = re.compile(r"#\s*([^:]*?)\s*:\s*(.*)")
_NAME_KEY = re.compile(r"ALTERNATIVE NAME (\d{1,15})")
_NUMBER = r"\d{1,15}"
_RANK_GROUP = rf"(?:{_NUMBER}|\{{\s*(?:{_NUMBER}(?:\s*,\s*{_NUMBER})*\s*)?\}})"
_BALLOT = re.compile(rf"({_NUMBER})\s*(?:[:,]\s*({_RANK_GROUP}(?:\s*,\s*{_RANK_GROUP})*)?)?")
_MAX_DENSE_BYTES = 2**31

Line = tuple[int, str]


class Preferences(NamedTuple):
    """The lists of a PrefLib file, named like the parameters of `aggregate_ranks`."""

    ranks: Any
    """Lists x items: 1 is best, and tied items have equal ranks. Absent is NaN, or not stored."""
    weights: NDArray[np.int64]
    """The number of voters for each list."""
    items: list[str]
    """The alternatives' names. A repeated name is suffixed with the alternative's number."""


@fill_docstring
def read_preflib(
    path: str | PathLike[str], *, sparse: bool = False, encoding: str | None = None
) -> Preferences:
    r"""Read the rankings in a PrefLib file: ``.soc``, ``.soi``, ``.toc`` or ``.toi``.

    Both the current and the old layout are read. A file that is inconsistent with its header, such
    as a truncated download, raises a ValueError.

    Parameters
    ----------
    path : path
        The file to read.
    sparse : bool
        Whether to return ``ranks`` as a SciPy ``csr_array``, which suits short lists over many
        items.

    Returns
    -------
    ranks : array of shape (n_lists, n_items)
        1 is best, and tied items have equal ranks. An absent item is NaN, or is not stored.
    weights : ndarray of shape (n_lists,)
        The number of voters for each list.
    items : list of str
        The alternatives' names. The three fields form a named tuple, and are named like the
        parameters of ``aggregate_ranks``.

    Examples
    --------
    >>> import noisecore as nc
    >>> from pathlib import Path
    >>> names = "# ALTERNATIVE NAME 1: tea\n# ALTERNATIVE NAME 2: coffee\n"
    >>> _ = Path("drinks.soc").write_text(names + "3: 2,1\n1: 1,2\n")
    >>> ranks, weights, items = nc.read_preflib("drinks.soc")
    >>> ranks.tolist(), weights.tolist(), items
    ([[2.0, 1.0], [1.0, 2.0]], [3, 1], ['tea', 'coffee'])
    """
    path = Path(path)
    try:
        numbered_lines = enumerate(read_text(path, encoding).split("\n"), start=1)
        # A spreadsheet pads every line with commas to the width of the longest.
        stripped_lines = ((number, text.strip().rstrip(", \t")) for number, text in numbered_lines)
        lines = [line for line in stripped_lines if line[1]]
        if not lines:
            raise ValueError("the file is empty")
        split_layout = _split_old_layout if lines[0][1].isdecimal() else _split_current_layout
        names, fields, ballots = split_layout(lines)
        is_complete = fields.get("DATA TYPE", path.suffix[1:]).lower() in ("soc", "toc")
        ranks, weights = _read_ballots(ballots, list(names), is_complete)
        actual_counts = {
            "ALTERNATIVES": len(names),
            "UNIQUE ORDERS": len(weights),
            "VOTERS": sum(weights.tolist()),
        }
        for quantity, count in actual_counts.items():
            if (declared := fields.get(f"NUMBER {quantity}")) and declared != str(count):
                raise ValueError(
                    f"the header declares {declared} {quantity.lower()}, found {count}"
                )
        ranks = ranks if sparse else _make_dense(ranks)
    except ValueError as error:
        raise ValueError(f"{describe_input(path)}: {error}") from None
    return Preferences(ranks, weights, _make_unique_names(names))


def _make_unique_names(names: dict[int, str]) -> list[str]:
    # A suffixed name may equal another alternative's name, hence the loop.
    while len(counts := Counter(names.values())) < len(names) or "" in counts:
        names = {
            number: name if name and counts[name] == 1 else f"{name} ({number})".lstrip()
            for number, name in names.items()
        }
    return list(names.values())


def _split_current_layout(lines: list[Line]) -> tuple[dict[int, str], dict[str, str], list[Line]]:
    matches = (_FIELD.fullmatch(text) for _, text in lines)
    fields = {" ".join(match[1].upper().split()): match[2] for match in matches if match}
    keys = (_NAME_KEY.fullmatch(key) for key in fields)
    names = {int(key[1]): fields[key[0]] for key in keys if key}
    if not names:
        raise ValueError("no '# ALTERNATIVE NAME 1: ...' line; is this a PrefLib file?")
    return names, fields, [line for line in lines if not line[1].startswith("#")]


def _split_old_layout(lines: list[Line]) -> tuple[dict[int, str], dict[str, str], list[Line]]:
    """Parse the item count, one line per item, the voter/vote/order totals, and the ballots."""
    count = int(lines[0][1])
    if len(lines) < count + 2:
        raise ValueError(f"the file ends within its header of {count} alternatives")
    names = {}
    for number, text in lines[1 : count + 1]:
        if not (match := re.fullmatch(r"(\d+)\s*(?:,\s*(.*))?", text)):
            raise ValueError(f"line {number}: expected 'number,name', got {text[:40]!r}")
        names[int(match[1])] = match[2] or ""
    number, text = lines[count + 1]
    if not (totals := re.fullmatch(r"\d+\s*,\s*(\d+)\s*,\s*(\d+)", text)):
        raise ValueError(f"line {number}: expected 'voters,votes,orders', got {text[:40]!r}")
    fields = {
        "NUMBER ALTERNATIVES": str(count),
        "NUMBER VOTERS": totals[1],
        "NUMBER UNIQUE ORDERS": totals[2],
    }
    return names, fields, lines[count + 2 :]


def _read_ballots(
    ballots: list[Line], alternatives: list[int], is_complete: bool
) -> tuple[Any, NDArray[np.int64]]:
    columns = {alternative: column for column, alternative in enumerate(alternatives)}
    ranks, items, ends = array("d"), array("i"), [0]
    weights = np.empty(len(ballots), np.int64)
    for row, (number, text) in enumerate(ballots):
        if not (ballot := _BALLOT.fullmatch(text)):
            raise ValueError(
                f"line {number}: expected a count and an order, as in '2: 1,{{3,4}},2', "
                f"got {text[:40]!r}"
            )
        ranked_alternatives, order_ranks = _read_order(ballot[2] or "")
        try:
            items.extend([columns[alternative] for alternative in ranked_alternatives])
        except KeyError as error:
            raise ValueError(f"line {number}: alternative {error} is not in the header") from None
        if len(set(ranked_alternatives)) < len(ranked_alternatives):
            repeated = Counter(ranked_alternatives).most_common(1)[0][0]
            raise ValueError(f"line {number}: alternative {repeated} is ranked twice")
        if is_complete and len(ranked_alternatives) < len(columns):
            raise ValueError(
                f"line {number} ranks {len(ranked_alternatives)} of {len(columns)} alternatives, "
                "but the orders of a soc or toc file must be complete"
            )
        weights[row] = int(ballot[1])
        ranks.extend(order_ranks)
        ends.append(len(ranks))
    shape = len(ballots), len(columns)
    return csr_array((np.asarray(ranks), np.asarray(items), ends), shape), weights


def _make_dense(ranks: Any) -> NDArray[np.float64]:
    n_lists, n_items = ranks.shape
    if 8 * n_lists * n_items > max(_MAX_DENSE_BYTES, 64 * ranks.nnz):
        raise ValueError(
            f"{n_lists:,} lists x {n_items:,} alternatives exceed {_MAX_DENSE_BYTES / 2**30:g} GiB "
            "as a dense table; pass sparse=True"
        )
    dense = ranks.toarray()
    dense[dense == 0] = np.nan
    return dense


def _read_order(text: str) -> tuple[list[int], list[int]]:
    """Return the alternatives of a well-formed order, and their ranks."""
    ranked_alternatives: list[int] = []
    order_ranks: list[int] = []
    for index, segment in enumerate(re.split(r"[{}]", text)):
        group = list(map(int, segment.replace(",", " ").split()))
        first_rank, in_braces = len(ranked_alternatives) + 1, index % 2
        order_ranks += (
            [first_rank] * len(group) if in_braces else range(first_rank, first_rank + len(group))
        )
        ranked_alternatives += group
    return ranked_alternatives, order_ranks
