from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.data import parquet, sources, tidying
from causalfair.data.inference import infer_columns
from causalfair.data.sources import as_rows

N = 2500


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(sources, "_CHUNK_CELLS", 1)  # which gives chunks of 1,000 rows
    monkeypatch.setattr(parquet, "_PART_CELLS", 5000)


@pytest.fixture(scope="module")
def table():
    """What is odd about a column lies in its last rows."""
    rng, last = np.random.default_rng(0), np.arange(N) >= N - 3
    return pd.DataFrame(
        {
            "amount": rng.normal(size=N),
            "children": pd.Series(rng.integers(4, size=N), dtype="Int64").mask(last),
            "flag": pd.Series(rng.random(N) < 0.5, dtype=object).mask(last, None),
            "job": np.where(last, ["CHEF ", "?"] * (N // 2), rng.choice(["chef", "clerk"], N)),
            "level": pd.Categorical(np.where(last, "top", "low"), ["top", "low"], ordered=True),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=N), "D"),
            "key": [*(f"Key-{i}" for i in range(N - 3)), " key-1", "?", None],
        }
    ).rename_axis("number")


@pytest.mark.parametrize("group_rows", [130, N])
def test_streaming_gives_what_reading_gives(table, tmp_path, group_rows):
    table.to_parquet(tmp_path / "t.parquet", row_group_size=group_rows)
    read, streamed = (cf.read_table(tmp_path / "t.parquet", stream=stream) for stream in (False, True))
    assert list(read.data.columns) == ["number", *table.columns]
    assert streamed.merged == {"job": {"chef": ["CHEF"]}}
    assert streamed.to_dict() == read.to_dict()
    pd.testing.assert_frame_equal(streamed.to_frame(), read.data)
    for positions in ([5], [N - 1, 0, 1500, 0], np.arange(0, N, 2)):
        pd.testing.assert_frame_equal(streamed.data.take(positions), read.data.take(positions))
    odd, rows = read.data.iloc[1::2], streamed.data.subset(np.arange(1, N, 2))
    pd.testing.assert_series_equal(rows["job"], odd["job"])
    assert rows.infer_columns() == infer_columns(odd)
    assert max(rows.map_chunks(len, np.arange(len(rows)))) < 2000


def test_the_quick_way_with_keys_changes_nothing(table, tmp_path, monkeypatch):
    table.to_parquet(tmp_path / "t.parquet")
    usual = cf.read_table(tmp_path / "t.parquet")
    monkeypatch.setattr(tidying, "_MANY_TEXTS", 10)
    quick = cf.read_table(tmp_path / "t.parquet", stream=True)
    pd.testing.assert_frame_equal(quick.to_frame(), usual.data)
    assert quick.notes == usual.notes
    assert usual.data["key"].iloc[-3] == "key-1"


def test_folders_named_by_value_give_a_column(table, tmp_path):
    table[["amount", "level"]].to_parquet(tmp_path, partition_cols=["level"], index=False)
    (tmp_path / "_SUCCESS").touch()
    data = cf.read_table(tmp_path, stream=True).to_frame()
    assert data["level"].tolist() == table["level"].tolist()
    assert data["amount"].tolist() == table["amount"].tolist()


def test_files_with_other_columns_are_refused(table, tmp_path):
    table.to_parquet(tmp_path / "1.parquet")
    table.drop(columns="job").to_parquet(tmp_path / "2.parquet")
    with pytest.raises(cf.CausalFairError, match="only one has 'job'"):
        cf.read_table(tmp_path)


def test_an_empty_file_is_refused(table, tmp_path):
    table.iloc[:0].to_parquet(tmp_path / "t.parquet")
    with pytest.raises(cf.CausalFairError, match="empty"):
        cf.read_table(tmp_path / "t.parquet", stream=True)


def test_a_file_that_changes_under_the_reader_is_refused(table, tmp_path):
    table.to_parquet(tmp_path / "t.parquet")
    rows = cf.read_table(tmp_path / "t.parquet", stream=True).data
    table.iloc[::-1].to_parquet(tmp_path / "t.parquet")
    with pytest.raises(cf.CausalFairError, match="changed while it was being read"):
        rows.take([1])


def test_edits_leave_the_callers_frame_alone(table):
    before = table.copy()
    rows = replace(as_rows(table).edited({"amount": np.negative}), n_jobs=2)
    assert rows.load()["amount"].equals(-table["amount"])
    pd.testing.assert_frame_equal(table, before)
