import numpy as np
import polars as pl
import pytest

from tests.cli.commands import run_json


def test_the_command_audits_a_numeric_target(tmp_path):
    rng = np.random.default_rng(0)
    is_large, noise = rng.integers(2, size=100), rng.normal(size=100)
    price = (1e6 * is_large + rng.uniform(1e5, 2e5, 100)).astype(int)
    frame = pl.DataFrame({"large": is_large, "noise": noise, "tax": price * 0.2, "price": price})
    pl.concat([frame, frame[:3]]).write_csv(tmp_path / "houses.csv")
    result = run_json("audit", tmp_path / "houses.csv", "--report", tmp_path / "audit.html")
    assert result["leaking_columns"] == ["tax"]
    assert result["duplicate_rows"] == 3
    assert result["target_summary"]["distinct"] == len(set(price))
    assert "Numeric target" in (tmp_path / "audit.html").read_text()


@pytest.mark.parametrize("method", ["auto", "boruta", "jmi", "multisurf"])
def test_rank_infers_a_numeric_target(tmp_path, method):
    X = np.random.default_rng(0).normal(size=(150, 3))
    price = (1e6 + 1e5 * X[:, 1] + 1e4 * X[:, 0]).astype(int)
    pl.DataFrame(X, [*"abc"]).with_columns(price=price).write_csv(tmp_path / "houses.csv")
    assert run_json(f"rank -m {method}", tmp_path / "houses.csv")["features"][0]["name"] == "b"
