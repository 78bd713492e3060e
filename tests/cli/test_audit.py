import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import causalfair as cf


@pytest.fixture
def table(tmp_path):
    cf.datasets.make_world("linear", 500).data.to_csv(tmp_path / "people.csv", index=False)
    return tmp_path / "people.csv"


def test_an_example_set_needs_no_options(cli, tmp_path):
    status, out, _ = cli("audit", "german", "--out", tmp_path, "--people", tmp_path / "people.csv")
    stored = json.loads((tmp_path / "audit.json").read_text(encoding="utf-8"))
    assert status == 0 and "reference model" in out
    assert f"{stored['effects'][0]['tce']['value']:.3f}" in out
    assert len(pd.read_csv(tmp_path / "people.csv")) == stored["rows"]["used"] == 500
    assert (tmp_path / "report.html").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--protected", "atribute"], "Did you mean 'attribute'"),
        (["--protected", "attribute", "--reference", "b"], "Did you mean 'B'"),
        (["--protected", "x1", "--cuts", "low"], "takes numbers"),
        (["--protected", "attribute", "--people", "people.doc"], "Cannot tell how to write"),
        ([], "--protected is needed"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(cli, table, tmp_path, arguments, message):
    status, _, error = cli("audit", table, "--target", "y", "--out", tmp_path / "out", *arguments)
    assert status == 2 and message in error and "Traceback" not in error
    assert not (tmp_path / "out").exists()


def test_twins_are_written_row_for_row(cli, table, tmp_path):
    status, out, _ = cli(
        "twins",
        table,
        "--set",
        "attribute=B",
        "--target",
        "y",
        "--confounders",
        "",
        "--out",
        tmp_path / "t.csv",
    )
    twins, truth = pd.read_csv(tmp_path / "t.csv"), cf.datasets.make_world("linear", 500).twins("B")
    assert status == 0 and "A → B" in out
    assert (twins["attribute"] == "B").all() and (twins["x1"] - truth["x1"]).abs().mean() < 0.15


def test_swaps_flip_two_groups_and_never_replace_the_input(cli, table, tmp_path):
    assert cli("twins", table, "--protected", "attribute", "--swap", "--out", tmp_path / "s.csv")[0] == 0
    people, swaps = pd.read_csv(table), pd.read_csv(tmp_path / "s.csv")
    assert (people["attribute"] != swaps["attribute"]).all()
    pd.testing.assert_series_equal(people["x1"], swaps["x1"])
    assert cli("twins", table, "--protected", "attribute", "--out", table)[0] == 2
    assert pd.read_csv(table).equals(people)


def test_a_narrow_terminal_encoding_costs_no_file(table, tmp_path):
    command = ["twins", table, "--protected", "attribute", "--swap", "--out", tmp_path / "s.csv"]
    narrow = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-m", "causalfair", *command], env=narrow, capture_output=True)
    assert done.returncode == 0 and rb"\u2192" in done.stdout
    assert len(pd.read_csv(tmp_path / "s.csv")) == 500
