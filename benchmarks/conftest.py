"""Fixtures that time noisecore against its peers and print each speedup with its target."""

import math
from dataclasses import dataclass

import pytest

import noisecore as nc
from benchmarks import inputs
from benchmarks.timing import measure_min_time


@dataclass
class PeerTiming:
    name: str
    seconds: float
    peer_name: str
    peer_seconds: float
    target: float


_timings, _metrics = [], []


@pytest.fixture
def compare_speed(benchmark):
    """Time ``function`` and the peer in one run, and return the result of ``function``.

    ``peer`` is a warmed-up function to time, or the seconds measured for a peer in another
    process.
    """

    def run_comparison(name, function, peer_name, peer, target):
        result = benchmark.pedantic(function, rounds=5, warmup_rounds=1)
        seconds = measure_min_time(peer) if callable(peer) else peer
        benchmark.extra_info.update(peer=peer_name, peer_seconds=seconds, target=target)
        _timings.append(PeerTiming(name, benchmark.stats.stats.min, peer_name, seconds, target))
        return result

    return run_comparison


@pytest.fixture
def check_metric():
    """Report a metric and assert its bounds. A missed speedup target, by contrast, only prints."""

    def check_bounds(name, value, *, minimum=-math.inf, maximum=math.inf):
        target = f"at least {minimum:.3f}" if maximum == math.inf else f"at most {maximum:.3f}"
        _metrics.append({"name": name, "value": value, "target": target})
        assert minimum <= value <= maximum

    return check_bounds


def pytest_collection_modifyitems(items):
    """Run the interrupt tests last: an interrupted SciPy solver keeps running and uses a core."""
    items.sort(key=lambda item: item.path.name == "test_interrupt.py")


def pytest_benchmark_update_json(config, benchmarks, output_json):
    output_json.update(goals=_metrics, real_data=inputs.HAS_REAL_DATA)


def pytest_benchmark_update_machine_info(config, machine_info):
    machine_info["noisecore"] = nc.kernels.cpu_info()


def pytest_terminal_summary(terminalreporter):
    cpu = nc.kernels.cpu_info()
    terminalreporter.section(
        f"noisecore against its peers: {cpu['instruction_set']}, {cpu['threads']} threads, "
        + ("real data" if inputs.HAS_REAL_DATA else "generated data")
    )
    for row in _timings:
        ratio = row.peer_seconds / row.seconds
        terminalreporter.line(
            f"{row.name:<48} {row.seconds:8.4f} s  {row.peer_name:<20} {row.peer_seconds:8.3f} s  "
            f"{ratio:7.1f}x  target {row.target:g}x {'met' if ratio >= row.target else 'MISSED'}"
        )
    for row in _metrics:
        terminalreporter.line("{name:<48} {value:8.3f}    target {target}".format_map(row))
