import numpy as np
import pandas as pd
import pytest

from causalfair.data.columns import Column
from causalfair.errors import DataError
from causalfair.interventions.obscuring import groups_of, obscure


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 60, 4000)
    job = np.where(rng.random(4000) < age / 70, "manager", "clerk")
    pay = np.where(rng.random(4000) < 0.05, np.nan, age + rng.normal(0, 8, 4000))
    return pd.DataFrame({"age": age, "job": job, "pay": pay, "y": age > 40}, index=np.arange(4000)[::-1])


def test_no_column_tells_of_an_obscured_feature(people):
    before = people.copy()
    obscured = obscure(people, "age", keep="y")
    assert obscured["age"].nunique() == 1
    assert abs(obscured["pay"].corr(people["age"])) < 0.06
    assert abs((obscured["job"] == "clerk").corr(people["age"])) < 0.06
    assert obscured["y"].equals(people["y"])
    assert obscured.dtypes.equals(people.dtypes)
    pd.testing.assert_frame_equal(people, before)


def test_the_amount_sets_how_much_is_left(people):
    left = [obscure(people, "age", amount)["pay"].corr(people["age"]) for amount in (0.3, 0.7)]
    assert people["pay"].corr(people["age"]) > left[0] > left[1] > 0.1
    pd.testing.assert_frame_equal(obscure(people, "age", 0), people)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (Column("count", "count"), np.r_[np.zeros(950), np.arange(1.0, 51)]),
        (Column("rare", "count"), np.r_[np.zeros(995), np.arange(1.0, 6)]),
        (Column("gaps", "continuous"), np.r_[np.arange(997.0), [np.nan] * 3]),
        (Column("many", "nominal", tuple(range(500))), np.arange(1000.0) % 500),
    ],
)
def test_no_group_is_tiny(column, values):
    assert np.unique(groups_of(column, values), return_counts=True)[1].min() >= 30


def test_a_wrong_name_gets_a_suggestion(people):
    with pytest.raises(DataError, match="Did you mean 'age'"):
        obscure(people, "Age")
