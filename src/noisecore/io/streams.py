"""Paths that name an open stream. Imported by ``--help``, so it uses only the standard library."""

import os
import re
from pathlib import Path

STANDARD_STREAM = Path("-")
"""Standard input as an input path, and standard output as an output path."""

_DESCRIPTOR_PATH = re.compile(r"/(?:dev|proc/self)/fd/([0-9]+)")
_NAMED_DESCRIPTORS = {"/dev/stdout": 1, "/dev/stderr": 2}
_MAX_SYMLINKS = 40


def find_output_descriptor(path: Path) -> int | None:
    """Return the file descriptor that ``-``, ``/dev/stdout`` or a link to one of them names."""
    if path == STANDARD_STREAM:
        return 1
    name = os.path.abspath(path)
    # ``resolve`` would continue to the file that the shell has opened, and lose its append mode.
    for _ in range(_MAX_SYMLINKS):
        if match := _DESCRIPTOR_PATH.fullmatch(name):
            return int(match[1])
        if name in _NAMED_DESCRIPTORS or not os.path.islink(name):
            break
        name = os.path.abspath(os.path.join(os.path.dirname(name), os.readlink(name)))
    return _NAMED_DESCRIPTORS.get(name)


def is_output_stream(path: Path) -> bool:
    """Whether ``path`` is a descriptor or a device, which a rename cannot replace."""
    return find_output_descriptor(path) is not None or path.is_char_device()


def describe_input(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)
