import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from causalfair.errors import DataError
from causalfair.models import reference_model

pytestmark = pytest.mark.filterwarnings("error")


def test_it_learns_the_true_chances(loans, X, capfd):
    model = reference_model("classification").fit(X, loans["loan"])
    odds = (X["pay"] - 50) / 5 + (X["sex"] == "Male") - 2 * (X["job title"] == "chef")
    assert np.abs(model.predict_proba(X)[:, 0] - 1 / (1 + np.exp(-odds))).mean() < 0.08
    assert_array_equal(clone(model).fit(X, loans["loan"]).predict_proba(X), model.predict_proba(X))
    assert_array_equal(model.predict_proba(X[5:6]), model.predict_proba(X)[5:6])
    assert capfd.readouterr() == ("", "")


def test_a_hundred_rows(loans, X):
    model = reference_model("classification").fit(X[:100], loans["loan"][:100])
    assert model.score(X[100:], loans["loan"][100:]) > 0.72


def test_noise_is_not_learnt(X):
    noise = np.random.default_rng(3).integers(2, size=len(X))
    assert reference_model("classification").fit(X, noise).predict_proba(X)[:, 1].std() < 0.08


def test_any_columns(loans, X, bind):
    odd = X.rename(columns={"pay": 'pay, "net" [€]:'}).assign(
        member=pd.array([True, False, None] * 200, dtype="boolean"),
        town=pd.Categorical(["a", None, "b", "c"] * 150),
        customer_id=np.argsort(np.argsort(loans["loan"].to_numpy())),
        joined=pd.date_range("2020-01-01", periods=600),
    )
    model = reference_model("classification").fit(odd, loans["loan"])
    expected = model.predict_proba(odd)
    assert_array_equal(model.predict_proba(odd.assign(customer_id=0)[odd.columns[::-1]]), expected)
    unseen, missing = (model.predict_proba(odd.assign(**{"job title": job})) for job in ("pilot", None))
    assert_array_equal(unseen, missing)
    scorer = bind(model, odd.assign(loan=loans["loan"]))
    assert set(odd) - set(scorer.features) == {"customer_id", "joined"}
    assert_array_equal(scorer.score(odd), expected[:, 0])


def test_stated_types(loans, X):
    model = clone(reference_model("classification", types={"pay": "identifier", "loan": "binary"}))
    assert "pay" not in model.fit(X, loans["loan"]).features_read_


def test_weights_and_arrays():
    X, y = np.zeros((200, 1)), np.arange(200) % 2
    model = reference_model("classification").fit(X, y, sample_weight=np.where(y, 3e-4, 1e-4))
    assert_allclose(model.predict_proba(X[:1]), [[0.25, 0.75]], atol=1e-6)


def test_regression_far_from_zero_and_several_classes(X):
    y = 1e9 + X["pay"]
    assert reference_model("regression").fit(X, y).score(X, y) > 0.97
    model = reference_model("classification").fit(X, X["job title"])
    assert_array_equal(model.predict(X), X["job title"])


@pytest.mark.parametrize("rows", [2, 10, 25])
def test_tiny_tables_and_rare_outcomes(X, rows):
    chances = reference_model("classification").fit(X[:rows], np.arange(rows) == 0).predict_proba(X)
    assert np.isfinite(chances).all() and chances[:, 1].mean() < 0.6


def test_targets_that_teach_nothing(X):
    with pytest.raises(DataError, match="one value only"):
        reference_model("classification").fit(X, np.ones(len(X)))
    with pytest.raises(DataError, match="missing in 600 rows"):
        reference_model("regression").fit(X, np.full(len(X), np.nan))
