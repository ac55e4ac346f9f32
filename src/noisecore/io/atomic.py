"""Atomic file output."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from noisecore.io.streams import STANDARD_STREAM, find_output_descriptor, is_output_stream


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Raise a ValueError if an output path is not writable or would overwrite an input."""
    input_ids = {_get_file_id(0 if path == STANDARD_STREAM else path) for path in inputs} - {None}
    seen_destinations = set()
    for path in filter(None, outputs):
        descriptor = find_output_descriptor(path)
        destination = path.resolve() if descriptor is None else descriptor
        if _get_file_id(destination) in input_ids:
            raise ValueError(f"{path} is an input file, and is never overwritten")
        if not is_output_stream(path):
            _check_writable(path)
        if destination in seen_destinations and destination != Path(os.devnull):
            raise ValueError(f"{path} is specified for two outputs")
        seen_destinations.add(destination)


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write to temporary files in the output directories, then rename them all."""
    temporary_paths: dict[Path, Path] = {}
    streams = list(filter(is_output_stream, contents))
    try:
        for path, content in contents.items():
            if path in streams:
                continue
            resolved_path = path.resolve()
            temporary_paths[resolved_path] = resolved_path.with_name(
                f".noisecore-{secrets.token_hex(8)}.part"
            )
            with temporary_paths[resolved_path].open("xb") as file:
                if resolved_path.exists():
                    shutil.copymode(resolved_path, temporary_paths[resolved_path])
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path in streams:
            # A reader such as ``head`` may stop early, which must not lose the other outputs.
            with suppress(BrokenPipeError):
                _write_stream(path, contents[path])
        for path, temporary_path in temporary_paths.items():
            temporary_path.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        for temporary_path in temporary_paths.values():
            temporary_path.unlink(missing_ok=True)


def _get_file_id(file: Path | int) -> tuple[int, int] | None:
    """Return the device and inode of a regular file, or None."""
    if not os.path.isfile(file):
        return None
    status = os.stat(file)
    return status.st_dev, status.st_ino


def _check_writable(path: Path) -> None:
    resolved_path = path.resolve()
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is not a regular file")
    if not resolved_path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no directory {resolved_path.parent}")
    if not all(
        os.access(location, os.W_OK)
        for location in (resolved_path.parent, resolved_path)
        if location.exists()
    ):
        raise ValueError(f"cannot write {path}: permission denied")


def _write_stream(path: Path, content: bytes) -> None:
    descriptor = find_output_descriptor(path)
    if descriptor == 1:
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
        return
    with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
        stream.write(content)
