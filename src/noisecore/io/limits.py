"""Size limits, which the readers check before they allocate."""

import os
from contextlib import suppress
from pathlib import Path

MAX_FILE_BYTES = 2**32
"""The maximum size of a file after decompression, and of the table in a typed file."""

# A command holds the frame, the encoded table and the estimator's working copy.
_TABLE_COPIES = 3
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_file_size(byte_count: float, subject: str = "the file is") -> None:
    if byte_count > MAX_FILE_BYTES:
        raise ValueError(f"{subject} larger than the limit of {_format_size(MAX_FILE_BYTES)}")


def check_table_size(byte_count: float, subject: str, hint: str) -> None:
    """Raise a ValueError if ``subject`` needs more than the limit or a third of the memory."""
    limit = min(MAX_FILE_BYTES, _get_memory_size() / _TABLE_COPIES)
    if byte_count > limit:
        raise ValueError(
            f"{subject} would take {_format_size(byte_count)} of memory, above the limit of "
            f"{_format_size(limit)}; {hint}"
        )


def _get_memory_size() -> float:
    """Return the lowest of the physical memory, the process's limit and the container's."""
    sizes = [float("inf")]
    with suppress(ImportError, ValueError):
        import resource

        address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
        sizes += [address_space, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    with suppress(OSError, ValueError):
        sizes.append(int(_CGROUP_LIMIT.read_text()))
    return min(size for size in sizes if size > 0)


def _format_size(byte_count: float) -> str:
    return f"{round(byte_count / 2**30, 1):,g} GiB"
