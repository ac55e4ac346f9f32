import pytest

from noisecore.workflows.results import append_results, prepare_to_append, read_results


def make_record(fold, accuracy=0.5, error=None):
    return "data", "setup", fold, "tree", "none", 0.0, 0, 10, accuracy, 0.1, error


@pytest.mark.parametrize(
    ("last_record", "removed_bytes", "expected_folds"),
    [
        (make_record(1), 1, [0, 1]),
        (make_record(1, None, "failed, twice"), 1, [0, 1]),
        (make_record(1), 2, [0]),
        (make_record(1, None, "failed, twice"), 3, [0]),
        (make_record(1, None, "x"), 2, [0]),
    ],
)
def test_only_a_truncated_last_record_is_dropped(
    tmp_path, last_record, removed_bytes, expected_folds
):
    prepare_to_append(path := tmp_path / "results.csv")
    append_results(path, [make_record(0), last_record])
    path.write_bytes(path.read_bytes()[:-removed_bytes])
    assert read_results(path)["fold"].to_list() == expected_folds
    prepare_to_append(path)
    append_results(path, [make_record(2)])
    assert read_results(path)["fold"].to_list() == [*expected_folds, 2]
