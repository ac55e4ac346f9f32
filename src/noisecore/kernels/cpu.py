"""Inspect and select the SIMD instruction set of the kernels."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypedDict

from noisecore._core import runtime
from noisecore.parallel import count_workers
from noisecore.parameters import check_choice


class CpuInfo(TypedDict):
    instruction_set: str
    vector_bits: int
    supported: list[str]
    threads: int


def cpu_info() -> CpuInfo:
    """Describe the instruction sets and the threads that the kernels use.

    Returns
    -------
    dict
        ``instruction_set`` is the name of the active set, and ``vector_bits`` is its vector width.
        ``supported`` lists the sets that this CPU can run, narrowest first. ``threads`` is the
        number of threads for ``n_jobs=None``.

    Examples
    --------
    >>> import noisecore as nc
    >>> info = nc.kernels.cpu_info()
    >>> info["instruction_set"] in info["supported"]
    True
    """
    return {
        "instruction_set": runtime.get_instruction_set(),
        "vector_bits": runtime.get_vector_bits(),
        "supported": runtime.list_instruction_sets(),
        "threads": count_workers(None),
    }


@contextmanager
def use_instruction_set(name: str) -> Iterator[None]:
    """Select an instruction set in all threads, for the duration of a ``with`` block.

    It affects the speed, not the results. The environment variable ``NOISECORE_ISA`` selects one
    for the whole process.

    Parameters
    ----------
    name : str
        One of ``cpu_info()["supported"]``.

    Examples
    --------
    >>> import noisecore as nc
    >>> narrowest = nc.kernels.cpu_info()["supported"][0]
    >>> with nc.kernels.use_instruction_set(narrowest):
    ...     nc.kernels.cpu_info()["instruction_set"] == narrowest
    True
    """
    previous = runtime.get_instruction_set()
    _set_instruction_set("name", name)
    try:
        yield
    finally:
        _set_instruction_set("name", previous)


def apply_environment_override() -> None:
    if name := os.environ.get("NOISECORE_ISA"):
        _set_instruction_set("NOISECORE_ISA", name)


def _set_instruction_set(parameter: str, name: str) -> None:
    supported = runtime.list_instruction_sets()
    runtime.set_instruction_set(supported.index(check_choice(parameter, name, supported)))
