import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.data.leaks import leaking_columns


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("n", "rate"), [(120, 0.5), (3000, 0.05), (30_000, 0.3)])
def test_leaks_are_found_and_strong_features_are_not(n, rate):
    rng = np.random.default_rng(n)
    score = rng.normal(size=n)
    hired = score > np.quantile(score, 1 - rate)
    data = pd.DataFrame(
        {
            "hired": np.where(hired, "yes", "no"),
            "score": score,
            "status": np.where(hired, "staff", rng.choice(["rejected", "withdrew"], n)),
            "salary": np.where(hired, rng.normal(size=n), np.nan),
            "test": score + rng.normal(0, 0.5, n),
            "key": [f"k{i}" for i in range(n)],
            "constant": 1,
            "tags": [[]] * n,
        }
    ).sort_values("hired")
    assert leaking_columns(data, "hired", data.columns) == ["score", "status", "salary"]


def test_a_numeric_target():
    rng = np.random.default_rng(0)
    pay = rng.lognormal(size=2000)
    data = pd.DataFrame({"pay": pay, "tax": 0.3 * pay, "last_pay": pay * rng.lognormal(0, 0.3, 2000)})
    assert leaking_columns(data, "pay", data.columns) == ["tax"]


def test_the_follow_up_columns_of_compas(shared_data):
    data = cf.datasets.load("compas", all_columns=True).data
    assert leaking_columns(data, "two_year_recid", data.columns) == [
        "is_recid",
        "r_charge_degree",
        "r_charge_desc",
    ]
