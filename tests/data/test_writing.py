import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest

import causalfair as cf
from causalfair.errors import DataError

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "{=1+1}", "'=kept", "mailto:someone", "-", "x\r=1+1"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet"])
def test_what_is_written_reads_back(tmp_path, suffix):
    data = pd.DataFrame(
        {
            "=job": FORMULAS[:-1] * 2,
            "change": [-0.125, np.nan, 1e-9, 4.5] * 4,
            "n": np.arange(16) - 3,
            "code": ["007", "Zürich"] * 8,
            "member": [True, False] * 8,
        }
    )
    before = data.copy()
    cf.write_table(data, tmp_path / "new" / f"t{suffix}")
    pd.testing.assert_frame_equal(cf.read_table(tmp_path / "new" / f"t{suffix}").data, before)
    pd.testing.assert_frame_equal(data, before)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_cannot_become_a_formula(tmp_path, dtype):
    data = pd.DataFrame({"=name": pd.Series([*FORMULAS, "\t=1"], dtype=dtype), "change": -2})
    cf.write_table(data, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as stream:
        cells = [row[0] for row in csv.reader(stream)]
    assert len(cells) == 11
    assert [cell for cell in cells if cell[0] in "=+-@\t"] == ["-"]
    cf.write_table(data, tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}
    assert (sheet["A2"].value, sheet["B2"].value) == ("=1+1", -2)


def test_an_input_is_never_overwritten(tmp_path):
    source = tmp_path / "people.csv"
    source.write_text("sex;age\nF;30\nM;41\n")
    (tmp_path / "link.csv").symlink_to(source)
    table = cf.read_table(source)
    for path in (source, tmp_path / "link.csv", tmp_path / "other" / ".." / "people.csv"):
        with pytest.raises(DataError, match="is an input"):
            cf.write_table(table, path)
        with pytest.raises(DataError, match="is an input"):
            cf.write_table(table.data, path, inputs=[source])
    assert source.read_text() == "sex;age\nF;30\nM;41\n"


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("t.parquet", ["a", 1], "cannot hold"),
        ("t.xlsx", ["a", "b" * 40_000], "too long"),
        ("t.doc", [1], ".csv"),
    ],
)
def test_a_failed_write_leaves_the_old_file(tmp_path, name, cells, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(DataError, match=message):
        cf.write_table(pd.DataFrame({"x": cells}), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
