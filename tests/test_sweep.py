import re

import click

import noisecore as nc
from benchmarks.sweep.calls import CALLS
from noisecore.cli import main

# Modules, a result type, settings and a download: nothing to time.
NOT_BENCHMARKED = {"datasets", "kernels", "plot", "Consensus", "fetch_nasa"}
NOT_BENCHMARKED |= {"use_dask", "cpu_info", "use_instruction_set"}


def test_sweep_covers_every_public_call():
    public = {*nc.__all__, *nc.kernels.__all__, *nc.datasets.__all__}
    public |= {f"plot.{name}" for name in nc.plot.__all__}
    public |= {f"noisecore {name}" for name in main.list_commands(click.Context(main))}
    assert public - NOT_BENCHMARKED == {re.match(r"(noisecore )?[\w.]+", name)[0] for name in CALLS}
