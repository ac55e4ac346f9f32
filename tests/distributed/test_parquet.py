import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import noisecore as nc
from noisecore.distributed.writing import check_output_directories, stage_directories


def write_parquet(path, row_group_size=None, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=row_group_size)


def read_table(path):
    frame = nc.read_folder(path).compute()
    return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()


def test_values_and_types_round_trip(tmp_path):
    columns = {
        "id": [2**62 + 1, None],
        "price": [Decimal("0.10"), None],
        "when": [datetime.datetime(1500, 1, 2), None],
        "bytes": [b"\xff", None],
        "text": ["007", None],
        "flag": [True, None],
        "tags": [[1], None],
    }
    write_parquet(tmp_path / "a.parquet", **columns)
    assert read_table(tmp_path).equals(pa.table(columns))


def test_files_are_sorted_split_and_cast_to_one_schema(tmp_path, monkeypatch):
    monkeypatch.setattr("noisecore.distributed.parquet._VALUES_PER_FRAGMENT", 4)
    write_parquet(tmp_path / "bug=a%2Fb/year=1/part.10.parquet", x=[0.5], t=[None])
    write_parquet(tmp_path / "bug=a%2Fb/year=1/part.2.parquet", 1, x=[1, 2, 3], t=["u", "v", "w"])
    write_parquet(tmp_path / "bug=c/year=20/000", t=pa.array(["z"]).dictionary_encode(), x=[4])
    write_parquet(tmp_path / ".hidden/a.parquet", other=[1])
    (tmp_path / "_SUCCESS").touch()
    assert read_table(tmp_path).to_pydict() == {
        "x": [1, 2, 3, 0.5, 4],
        "t": ["u", "v", "w", None, "z"],
        "bug": ["a/b"] * 4 + ["c"],
        "year": [1, 1, 1, 1, 20],
    }
    (tmp_path / "more.csv").write_text("x,t")
    with pytest.warns(UserWarning, match="more.csv is not a Parquet file"):
        assert nc.read_folder(tmp_path).npartitions == 4


def test_arrow_backed_columns_are_features(tmp_path):
    columns = {
        "count": [1, None, 3, 9] * 5,
        "price": [Decimal("0.10"), Decimal("0.20"), None, Decimal("0.90")] * 5,
        "flag": [True, None, False, False] * 5,
        "team": ["a", "a", None, "b"] * 5,
    }
    labels = [0, 0, 1, 1] * 5
    write_parquet(tmp_path / "a.parquet", **columns, y=labels)
    distributed = nc.ReliefF(n_samples=20).fit(nc.read_folder(tmp_path), "y")
    in_memory = nc.ReliefF().fit(pa.table(columns), labels)
    assert distributed.feature_importances_ == pytest.approx(in_memory.feature_importances_)


def test_invalid_directories_raise(tmp_path):
    with pytest.raises(ValueError, match="contains no Parquet file"):
        nc.read_folder(tmp_path)
    write_parquet(tmp_path / "a.parquet", x=[1])
    lazy_frame = nc.read_folder(tmp_path)
    for columns, message in [({"z": [1]}, "different columns: 'x', 'z'"), ({"x": ["1"]}, "b.parq")]:
        write_parquet(tmp_path / "b.parquet", **columns)
        with pytest.raises(ValueError, match=message):
            nc.read_folder(tmp_path)
    (tmp_path / "b.parquet").write_bytes(b"PAR1 truncated")
    with pytest.raises(ValueError, match=r"b\.parquet"):
        nc.read_folder(tmp_path)
    write_parquet(tmp_path / "a.parquet", x=[1, 2, 3])
    with pytest.raises(ValueError, match="has changed since"):
        lazy_frame.compute()


def test_only_a_complete_staging_directory_replaces_the_output(tmp_path):
    output, names = tmp_path / "out", [tmp_path.joinpath("a", "b").relative_to(tmp_path)]

    def write_output(text, error=None):
        with stage_directories([output], [names]) as (staging,):
            if text:
                (staging / names[0]).write_text(text)
            if error:
                raise error

    write_output("first")
    with pytest.raises(KeyboardInterrupt):
        write_output("second", KeyboardInterrupt)
    with pytest.raises(ValueError, match="do not share this file system"):
        write_output(None)
    assert (output / "a/b").read_text() == "first"
    write_output("third")
    assert (output / "a/b").read_text() == "third"
    assert list(tmp_path.iterdir()) == [output]

    (output / "a/user_file.txt").touch()
    with pytest.raises(ValueError, match=r"did not write .*user_file\.txt"):
        check_output_directories([output], tmp_path / "in")
