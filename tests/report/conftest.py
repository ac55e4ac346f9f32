import pytest

from tests.report.pages import make_table


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """The test table, also written to t.csv in the working directory."""
    monkeypatch.chdir(tmp_path)
    table = make_table()
    table.write_csv("t.csv")
    return table
