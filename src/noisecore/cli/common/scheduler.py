"""``--scheduler``, and the checks of a directory input that run before Dask is imported."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
lazy from distributed import Client, KilledWorker

from noisecore.cli.common.output import flush_messages, log_note
lazy from noisecore.parallel import use_dask


def add_scheduler_option(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add ``--scheduler``, which runs ``command`` inside ``use_dask``."""

    @wraps(command)
    def run_command(scheduler: str | None, **options: Any) -> Any:
        with nullcontext() if scheduler is None else _connect_scheduler(scheduler):
            return command(**options)

    help_text = "Run on the Dask cluster whose scheduler is at HOST:PORT."
    return click.option("--scheduler", metavar="ADDRESS", help=help_text)(run_command)


def is_directory_input(files: Sequence[Path]) -> bool:
    if not any(path.is_dir() for path in files):
        return False
    if len(files) > 1:
        raise ValueError("pass either one directory or only files")
    _require_dask("a directory")
    return True


def check_directory_method(method: str, supported_methods: Sequence[str]) -> None:
    if method not in supported_methods:
        raise ValueError(
            f"--method {method} needs the table in memory; pass the files instead of their "
            f"directory, or choose {' or '.join(supported_methods)}"
        )


def reject_group(group: str | None) -> None:
    if group:
        raise ValueError("--group needs the table in memory; pass the files, not their directory")


def _require_dask(feature: str) -> None:
    if not all(map(find_spec, ("dask", "distributed", "pandas", "pyarrow"))):
        raise ValueError(f"{feature} needs an extra: pip install 'noisecore[dask]'")


@contextmanager
def _connect_scheduler(address: str) -> Iterator[None]:
    _require_dask("--scheduler")
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal():
        raise ValueError(f"--scheduler needs HOST:PORT, got {address!r}")
    with Client(address, set_as_default=False) as client, use_dask(client):
        if not client.nthreads():
            log_note(f"waiting for a worker to join {address}")
            flush_messages()
        try:
            yield
        except KilledWorker:
            raise ValueError(
                "several workers died while running the same task; see their logs (the usual "
                "cause is insufficient memory)"
            ) from None
