"""The quick way through a long text file gives what reading it line by line gives."""

import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.data import grids


def lines():
    rng = np.random.default_rng(0)
    rows = zip(
        rng.choice(["F", "M", "m ", "?"], 3100),
        rng.normal(size=3100),
        rng.integers(9, size=3100),
        strict=True,
    )
    return [
        "Staff report",
        "sex,pay,grade,name",
        *(f"{s},{p},{g}.5,n{p:.3f}" for s, p, g in rows),
        "Total,1,2,",
    ]


def outcome(path, **options):
    try:
        table = cf.read_table(path, **options)
    except cf.CausalFairError as error:
        return pd.DataFrame(), str(error)
    return table.data, table.to_dict()


@pytest.mark.parametrize(
    ("line", "in_bulk"),
    [
        ("F,1.5,2.5,x", True),
        ('"F","1.5", 2.5,"Doe, ""J"""', True),
        ("NA,,,NA", True),
        ("é,1.5,oops,5'6\"", True),
        ("F,oops,2.5,x", True),
        ("sex,pay,grade,name", True),
        ("Subtotal,1,2,", True),
        ("", False),
        (" ,,,", False),
        ("F,1.5", False),
        ("F,1.5,2.5,x,y", False),
        ("F,1.5,2.5\nF,1.5,2.5,x,y", False),
        ('F,1.5,2.5,"two\nlines"', False),
        ('F,1.5,2.5,"open', False),
        ("F,1.5,2.5,'=1+1", False),
    ],
)
def test_an_odd_line_in_the_middle(line, in_bulk, tmp_path, monkeypatch):
    path, text = tmp_path / "staff.csv", lines()
    path.write_text("\n".join([*text[:1500], line, *text[1500:]]), "utf-8", newline="\r\n")
    quick = outcome(path, separator=",")
    assert (grids._split_in_bulk(path.read_bytes().decode(), ",") is not None) == in_bulk
    monkeypatch.setattr(grids, "_END_LINES", 10**6)
    slow = outcome(path, separator=",")
    pd.testing.assert_frame_equal(quick[0], slow[0])
    assert quick[1] == slow[1]
