"""Write directories atomically.

The workers write into a hidden staging directory, which is renamed to the output directory when
every file exists. A manifest of the files is written last. An existing directory is replaced only
if its manifest lists all its files.
"""

import json
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from noisecore.io.streams import is_output_stream

_MANIFEST_NAME = "_noisecore.json"
_MANIFEST_VERSION = 1
_DIRECTORY_REQUIRED = "the output for a directory is a directory of Parquet files"


def check_output_directories(outputs: Sequence[Path], source: Path) -> None:
    """Raise for an output directory that is not writable, or whose files would be lost."""
    for position, path in enumerate(outputs):
        if is_output_stream(path):
            raise ValueError(f"cannot write {path}: {_DIRECTORY_REQUIRED}")
        resolved = path.resolve()
        for other in (source, *outputs[:position]):
            if resolved.is_relative_to(other.resolve()) or other.resolve().is_relative_to(resolved):
                raise ValueError(f"cannot write {path}: it equals, contains or lies inside {other}")
        if not resolved.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no directory {resolved.parent}")
        if any(
            item.exists() and not os.access(item, os.W_OK) for item in (resolved.parent, resolved)
        ):
            raise ValueError(f"cannot write {path}: permission denied")
        if resolved.exists():
            _check_replaceable(path)
        elif resolved.suffix.lower() in (".csv", ".tsv", ".arff", ".xlsx", ".gz"):
            raise ValueError(f"cannot write {path}: {_DIRECTORY_REQUIRED}")


@contextmanager
def stage_directories(
    outputs: Sequence[Path], name_lists: Sequence[Sequence[Path]]
) -> Iterator[list[Path]]:
    """Yield a staging directory per output, in which the caller writes its list of files."""
    staging_directories = [_make_hidden_path(path, "part") for path in outputs]
    try:
        # Created here, so that a late worker cannot recreate a deleted staging directory.
        for staging, names in zip(staging_directories, name_lists, strict=True):
            for subdirectory in {name.parent for name in names}:
                (staging / subdirectory).mkdir(parents=True, exist_ok=True)
        yield staging_directories
        for path, staging, names in zip(outputs, staging_directories, name_lists, strict=True):
            manifest = {"format": _MANIFEST_VERSION, "files": [name.as_posix() for name in names]}
            if not all((staging / name).is_file() for name in names):
                raise ValueError(f"cannot write {path}: the workers do not share this file system")
            (staging / _MANIFEST_NAME).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
            if path.exists():
                _check_replaceable(path)
        for path, staging in zip(outputs, staging_directories, strict=True):
            _replace_directory(staging, path.resolve())
    finally:
        for staging in staging_directories:
            shutil.rmtree(staging, ignore_errors=True)


def write_table(table: pa.Table, path: Path, **options: Any) -> None:
    with path.open("wb") as file:
        pq.write_table(table, file, **options)
        file.flush()
        os.fsync(file.fileno())


def _check_replaceable(path: Path) -> None:
    if not path.is_dir():
        raise ValueError(f"cannot write {path}: it is a file, but {_DIRECTORY_REQUIRED}")
    try:
        manifest = json.loads((path / _MANIFEST_NAME).read_text(encoding="utf-8"))
        written_files = {_MANIFEST_NAME, *manifest["files"]}
    except OSError, ValueError, KeyError, TypeError:
        written_files = set()
    for file in sorted(path.rglob("*")):
        is_directory = file.is_dir() and not file.is_symlink()
        if not is_directory and file.relative_to(path).as_posix() not in written_files:
            raise ValueError(f"cannot replace {path}: noisecore did not write {file}")


def _make_hidden_path(path: Path, suffix: str) -> Path:
    return path.resolve().with_name(f".noisecore-{secrets.token_hex(8)}.{suffix}")


def _replace_directory(staging: Path, destination: Path) -> None:
    backup = _make_hidden_path(destination, "old")
    try:
        if destination.exists():
            shutil.copymode(destination, staging)
            destination.rename(backup)
        staging.rename(destination)
    finally:
        if backup.exists() and not destination.exists():
            backup.rename(destination)
        shutil.rmtree(backup, ignore_errors=True)
