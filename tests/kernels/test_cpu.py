import os
import subprocess
import sys

import pytest

import noisecore as nc


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_vector_width_matches_selected_instruction_set(instruction_set):
    expected_bits = {"baseline": 128, "neon": 128, "avx2": 256, "avx512": 512}
    assert nc.kernels.cpu_info()["vector_bits"] == expected_bits[instruction_set]


def test_environment_variable_selects_instruction_set():
    code = "import noisecore; print(noisecore.kernels.cpu_info()['vector_bits'])"
    baseline = nc.kernels.cpu_info()["supported"][0]
    assert run_python(code, NOISECORE_ISA=baseline).stdout.strip() == "128"
    assert "NOISECORE_ISA must be one of" in run_python(code, NOISECORE_ISA="mmx").stderr


def test_unknown_instruction_set_raises():
    with pytest.raises(ValueError, match="mmx"), nc.kernels.use_instruction_set("mmx"):
        pass
