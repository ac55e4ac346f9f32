import ast
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from numba.extending import is_jitted

from noisecore import aggregation
from noisecore.aggregation.jit import compile_kernel

SCRIPT = """
import sys
import noisecore as nc
from noisecore.aggregation.levels import _encode_by_counting, encode_levels
import numpy as np

levels = encode_levels(np.array([[3, 1, 2]]), n_jobs=1).tolist()
stats = _encode_by_counting.stats
print((levels, stats.cache_path is not None, len(stats.cache_hits), "sklearn" in sys.modules))
"""


def run_in_new_process(cache_directory):
    """Return the levels, whether a cache exists, its hit count, and whether sklearn is loaded."""
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(cache_directory),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    return ast.literal_eval(output)


def test_a_later_process_uses_the_cache(tmp_path):
    assert run_in_new_process(tmp_path) == ([[2, 0, 1]], True, 0, False)
    assert run_in_new_process(tmp_path) == ([[2, 0, 1]], True, 1, False)


def test_kernels_run_without_a_writable_cache_directory(tmp_path):
    (tmp_path / "file").touch()
    assert run_in_new_process(tmp_path / "file" / "cache") == ([[2, 0, 1]], False, 0, False)


def test_no_kernel_uses_a_name_from_another_file():
    """Numba would keep the stale machine code after a change to that file."""
    kernel_count = 0
    for path in Path(aggregation.__file__).parent.glob("[a-z]*.py"):
        imported = {
            alias.name
            for node in ast.parse(path.read_text()).body
            if isinstance(node, ast.ImportFrom) and node.module.startswith("noisecore")
            for alias in node.names
        }
        for name, value in vars(import_module(f"noisecore.aggregation.{path.stem}")).items():
            if is_jitted(value) and name not in imported:
                assert not imported & set(value.py_func.__code__.co_names), name
                kernel_count += 1
    assert kernel_count > 10


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", ["empty", "directory"])
def test_a_damaged_cache_file_costs_only_a_compilation(tmp_path, monkeypatch, pattern, damage):
    def add_one(number):
        return number + 1

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    compile_kernel(add_one)(1)
    (path,) = tmp_path.rglob(pattern)
    path.unlink()
    path.touch() if damage == "empty" else path.mkdir()
    assert compile_kernel(add_one)(1) == 2
    kernel = compile_kernel(add_one)
    assert (kernel(1), len(kernel.stats.cache_hits)) == (2, damage == "empty")
