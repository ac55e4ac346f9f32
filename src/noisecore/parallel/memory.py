"""Control of the process's memory."""

import ctypes
from contextlib import suppress


def release_free_memory() -> None:
    """Return the free pages of glibc's heap to the system. Other C libraries need no call.

    Neither a large array nor polars, which has its own allocator, can reuse those pages.
    """
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
