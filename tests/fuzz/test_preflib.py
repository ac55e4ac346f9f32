"""The PrefLib reader returns what was written, or raises a one-line ValueError."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from noisecore.io.preflib import read_preflib

NAMES = st.sampled_from(["a", "a (1)", "b, c", "é: 1", "#", "{2}", ""])
FRAGMENTS = st.sampled_from(
    [*"0123,:{}# \n\r\t-.²٣\0", "9" * 15, "9" * 5000, "# ALTERNATIVE NAME ", "# NUMBER VOTERS: "]
)


@st.composite
def draw_file(draw):
    """Return a valid text in either layout, with its ranks and counts."""
    names = draw(st.lists(NAMES, min_size=1, max_size=5))
    levels = st.lists(st.integers(0, 4), min_size=len(names), max_size=len(names))
    table = np.array(draw(st.lists(levels, min_size=1, max_size=4)))
    counts = [draw(st.integers(0, 10**12)) for _ in table]
    ranks = np.where(table < 4, (table[:, :, None] > table[:, None]).sum(axis=2) + 1, np.nan)
    is_old, comma = draw(st.booleans()), draw(st.sampled_from([",", ", "]))
    if is_old:
        lines = [str(len(names)), *(f"{i},{name}" for i, name in enumerate(names, 1))]
        lines.append(f"{sum(counts)},{sum(counts)},{len(counts)}")
    else:
        lines = [f"# ALTERNATIVE NAME {i}: {name}" for i, name in enumerate(names, 1)]
    for row, count in zip(table, counts, strict=True):
        groups = [list(map(str, np.flatnonzero(row == level) + 1)) for level in range(4)]
        fields = [f"{{{comma.join(g)}}}" if len(g) > 1 else g[0] for g in groups if g]
        lines.append(f"{count}{',' if is_old else ': '}{comma.join(fields)}")
    return draw(st.sampled_from(["\n", "\r\n", ",\n"])).join(lines), ranks, counts


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "poll.toi"


@given(draw_file())
def test_valid_file_reads_back(path, file):
    text, ranks, counts = file
    path.write_bytes(text.encode())
    actual = read_preflib(path)
    assert_array_equal(actual.ranks, ranks)
    assert actual.weights.tolist() == counts
    assert len(set(filter(None, actual.items))) == ranks.shape[1]


@given(draw_file(), st.data())
def test_damaged_file_is_read_or_rejected(path, file, data):
    content = file[0].encode()
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(content)))
        fragment = data.draw(FRAGMENTS.map(str.encode) | st.binary(max_size=3))
        content = content[:start] + fragment + content[start + data.draw(st.integers(0, 4)) :]
    path.write_bytes(content)
    try:
        ranks, weights, items = read_preflib(path)
    except ValueError as error:
        message = str(error)
    else:
        assert ranks.shape == (len(weights), len(set(items)))
        assert ((ranks >= 1) & (ranks <= len(items)) | np.isnan(ranks)).all()
        return
    assert message.startswith(str(path))
    assert "\n" not in message
    assert len(message) < len(str(path)) + 300
