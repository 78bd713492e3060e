import numpy as np
import pandas as pd
import polars as pl
import pytest

from causalfair.data.frames import as_frame
from causalfair.data.inference import infer_column, infer_columns
from causalfair.errors import DataError

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2020-01-01", periods=40).repeat(5)
KINDS = [
    ("pay", RNG.normal(size=200), "continuous"),
    ("body_mass_index", RNG.normal(25, 4, 200), "continuous"),
    ("priors", RNG.poisson(2, 200), "count"),
    ("rating", RNG.integers(1, 6, 200), "ordered"),
    ("level", pd.Categorical(list("abc") * 9, ordered=True), "ordered"),
    ("member", RNG.integers(0, 2, 200), "binary"),
    ("flag", ["x", None] * 9, "binary"),
    ("job", list("abc") * 9, "nominal"),
    ("zip", RNG.choice([10115, 80331, 20095], 200), "nominal"),
    ("race", np.arange(200) % 15 + 1, "nominal"),
    ("country", ["US"] * 9, "constant"),
    ("empty", [np.nan] * 9, "constant"),
    ("customerId", RNG.integers(0, 10**6, 200), "identifier"),
    ("row", np.arange(200), "identifier"),
    ("remark", [f"called on day {n} about a loan" for n in range(200)], "text"),
    ("tags", [["a"], ["b"]], "text"),
    ("joined", DAYS, "date"),
    *(("joined", DAYS.strftime(form), "date") for form in ("%F", "%d.%m.%Y", "%m/%d/%y %H:%M", "%d %b %Y")),
]


@pytest.mark.parametrize(("name", "values", "kind"), KINDS, ids=[name for name, _, _ in KINDS])
def test_kinds(name, values, kind):
    assert infer_column(pd.Series(values, name=name)).kind == kind


def test_codes_do_not_depend_on_what_categories_are_called():
    values = pd.Series(list("abbccc"), name="x")
    renamed = values.map({"a": "z", "b": "y", "c": "x"}).astype("category")
    np.testing.assert_array_equal(infer_column(values).encode(values), infer_column(renamed).encode(renamed))


def test_types_can_be_overridden_where_that_makes_sense():
    data = pd.DataFrame({"cp": [1, 2, 3, 3], "job": list("abcc")})
    assert infer_columns(data, {"cp": "nominal"})["cp"].levels == (3, 1, 2)
    wrong = {"nominl": "Did you mean 'nominal'", "binary": "not binary", "ordered": "order of the values"}
    for kind, message in wrong.items():
        with pytest.raises(DataError, match=message):
            infer_columns(data, {"job": kind})


def test_polars_frames_and_arrays_with_names():
    content = {"sex": ["F", "M"], "age": [30, 41]}
    tables = [
        pl.DataFrame(content),
        pl.LazyFrame(content),
        pl.DataFrame(content).to_arrow(),
        *(np.array([("F", 30), ("M", 41)], [("sex", text), ("age", "i8")]) for text in ("U1", "S1")),
    ]
    for table in tables:
        pd.testing.assert_frame_equal(as_frame(table), pd.DataFrame(content))
    mixed = np.array([["F", 30], ["M", 41]], object)
    pd.testing.assert_frame_equal(as_frame(mixed, names=["sex", "age"]), pd.DataFrame(content))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros((3, 2)), "a name for each column"),
        ("people.csv", "cf.read_table"),
        (pd.DataFrame([[1, 2]]), "must be text"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column"),
        (pd.DataFrame({"a": []}), "empty"),
        (pd.DataFrame(np.zeros((1, 2001))), "limit is 2,000"),
    ],
)
def test_other_tables_are_refused(data, message):
    with pytest.raises(DataError, match=message):
        as_frame(data)
