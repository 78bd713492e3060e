import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose

from causalfair.errors import ModelError
from causalfair.models import load_model

pytestmark = pytest.mark.filterwarnings("error")


def make(library, kind, **options):
    options = {"n_estimators": 10, "n_jobs": 1, **options}
    if library == "lightgbm":
        return getattr(lightgbm, f"LGBM{kind}")(verbose=-1, **options)
    return getattr(xgboost, f"XGB{kind}")(enable_categorical=True, **options)


def forms(model, folder):
    booster = model.booster_ if hasattr(model, "booster_") else model.get_booster()
    names = ["model.txt"] if hasattr(model, "booster_") else ["model.json", "model.ubj"]
    for name in names:
        booster.save_model(folder / name)
    return [model, booster, *(load_model(folder / name) for name in names)]


@pytest.fixture
def typed(X):
    """Categories in an order that the text does not give."""
    orders = {"sex": ["Male", "Female"], "job title": ["nurse", "chef", "clerk"]}
    return X.astype({name: pd.CategoricalDtype(order) for name, order in orders.items()})


@pytest.fixture(params=["lightgbm", "xgboost"])
def library(request):
    return request.param


def test_a_classifier_scores_alike_in_every_form(library, loans, typed, bind, tmp_path):
    model = make(library, "Classifier").fit(typed, (loans["loan"] == "denied").astype(int))
    expected = model.predict_proba(typed)[:, 0]
    for form in forms(model, tmp_path):
        for data in (loans[loans.columns[::-1]], loans.astype({"sex": "category"})):
            scorer = bind(form, data)
            assert scorer.features == tuple(typed.columns)
            assert_allclose(scorer.score(data), expected, atol=1e-6)


def test_a_regressor_and_several_classes(library, loans, typed, bind, tmp_path):
    amounts = loans.assign(loan=loans["pay"] * 3)
    model = make(library, "Regressor").fit(typed, amounts["loan"])
    for form in forms(model, tmp_path):
        assert_allclose(bind(form, amounts).score(loans), model.predict(typed), rtol=1e-6)
    bands = loans.assign(loan=np.digitize(loans["pay"], [45, 55]))
    objective = {"lightgbm": "multiclassova", "xgboost": "multi:softmax"}[library]
    model = make(library, "Classifier", objective=objective).fit(typed, bands["loan"])
    for form in forms(model, tmp_path):
        assert_allclose(
            bind(form, bands, favorable=2).score(loans), model.predict_proba(typed)[:, 2], atol=1e-6
        )


def test_categories_that_are_numbers_ordered_or_not_ascii(library, loans, typed, bind, tmp_path):
    plain = loans.assign(zone=np.where(loans["pay"] > 50, 70, 30)).replace("chef", "pâtissier")
    plain["grade"] = np.where(loans["loan"] == "approved", "top", "low")
    plain.loc[plain.index[::3], "grade"] = "mid"
    dtypes = {"grade": pd.CategoricalDtype(["low", "mid", "top"], True)}
    rows = plain.drop(columns=["loan", "pay"])
    rows = rows.astype(dict.fromkeys(["sex", "job title", "zone"], "category") | dtypes)
    model = make(library, "Classifier").fit(rows, (loans["loan"] == "approved").astype(int))
    for form in forms(model, tmp_path):
        assert_allclose(bind(form, plain).score(plain), model.predict_proba(rows)[:, 1], atol=1e-6)


def test_an_unseen_category_is_missing(library, loans, typed, bind):
    model = make(library, "Classifier").fit(typed, (loans["loan"] == "approved").astype(int))
    blank = typed.assign(**{"job title": typed["job title"].mask(typed["job title"] == "chef")})
    assert_allclose(
        bind(model).score(loans.replace("chef", "pilot")), model.predict_proba(blank)[:, 1], atol=1e-6
    )


def test_early_stopping_is_respected(loans, typed, bind, tmp_path):
    y = (loans["loan"] == "approved").astype(int)
    model = make("xgboost", "Classifier", n_estimators=100, early_stopping_rounds=5)
    model.fit(typed[:400], y[:400], eval_set=[(typed[400:], y[400:])], verbose=False)
    for form in forms(model, tmp_path):
        assert_allclose(bind(form).score(loans), model.predict_proba(typed)[:, 1], atol=1e-6)


def test_arrays_and_text_for_numbers(library, loans, bind):
    numbers, y = loans[["hours-worked", "pay"]], (loans["loan"] == "approved").astype(int)
    model = make(library, "Classifier").fit(numbers.to_numpy(), y)
    scorer = bind(load_model(model, features=list(numbers)))
    assert_allclose(scorer.score(loans), model.predict_proba(numbers.to_numpy())[:, 1], atol=1e-6)
    with pytest.raises(ModelError, match=r"as numbers, not|0 category columns"):
        bind(load_model(model, features=["sex", "pay"]))
    with pytest.raises(ModelError, match="not fitted"):
        bind(make(library, "Classifier"))
