import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from causalfair.errors import DataError
from causalfair.models import resolve_outcome


def outcome(name, values, favorable=None, model=None):
    return resolve_outcome(pd.DataFrame({"x": range(len(values)), name: values}), name, favorable, model)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("y", 1, 0),
        ("y", 1, -1),
        ("first_pf", 1.0, 0.0),
        ("hired", True, False),
        ("y", "yes", "no"),
        ("Loan_Status", "Y", "N"),
        ("credit_risk", "good", "bad"),
        ("loan", "Approved", "Denied"),
        ("exam", "pass", "fail"),
        ("Admit", "Admitted", "Rejected"),
        ("class", ">50K", "<=50K"),
        ("income", "high", "low"),
        ("status", "hired", "not hired"),
        ("status", "no default", "default"),
        ("status", "Fully Paid", "Charged Off"),
    ],
)
def test_a_clear_outcome_is_chosen(name, good, bad):
    assert outcome(name, [good, bad]).favorable == outcome(name, [bad, good, bad]).favorable == good


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, [0, 1]) for name in ["default", "two_year_recid", "isFraud", "heart_disease", "not_hired"]),
        *((name, [0, 1]) for name in ["SeriousDlqin2yrs", "DEATH_EVENT", "high_risk", "readmitted"]),
        ("Churn", ["Yes", "No"]),
        ("rejected", [True, False]),
        ("credit", [1, 2]),
        ("score", ["high", "low"]),
        ("wait", [">30", "<=30"]),
        ("debt", [">50K", "<=50K"]),
        ("test", ["positive", "negative"]),
        ("grade", ["a", "b", "c"]),
        ("num", [0, 1, 2, 3, 4]),
    ],
)
def test_an_unclear_outcome_is_asked_for(name, values):
    with pytest.raises(DataError, match=f"{values[0]!r}.*favorable="):
        outcome(name, values)


@pytest.mark.parametrize(
    ("values", "typed", "labels"),
    [
        ([0, 1, None], "0", [1, 0, np.nan]),
        ([True, False], "False", [0, 1]),
        ([True, False], "false", [0, 1]),
        (pd.array([2, 1, None], dtype="Int64"), "1", [0, 1, np.nan]),
        (pd.Categorical(["a", "b", "c", None]), "b", [0, 1, 0, np.nan]),
    ],
)
def test_labels_follow_a_typed_value(values, typed, labels):
    data = pd.DataFrame({"default": values})
    np.testing.assert_array_equal(resolve_outcome(data, "default", typed).labels(data), labels)


def test_wrong_names_get_the_close_ones(loans):
    with pytest.raises(DataError, match="Did you mean 'approved'"):
        resolve_outcome(loans, "loan", "aproved")
    with pytest.raises(DataError, match="Did you mean 'loan'"):
        resolve_outcome(loans, "lone")


def test_amounts_are_a_regression(loans):
    found = resolve_outcome(loans, "pay")
    assert found.to_dict() == {"target": "pay", "task": "regression", "favorable": None}
    np.testing.assert_array_equal(found.labels(loans), loans["pay"])


def test_the_model_tells_the_task():
    ratings = [1, 2, 3, 4, 5]
    regressor = LinearRegression().fit(pd.DataFrame({"x": ratings}), ratings)
    assert outcome("stars", ratings, model=regressor).task == "regression"
    assert outcome("stars", ratings, model=lambda rows: rows["x"] + 0.5).task == "regression"
    with pytest.raises(DataError, match="Leave out favorable"):
        outcome("stars", ratings, 5, regressor)
    with pytest.raises(DataError, match="regressor, but the target"):
        outcome("stars", list("abcde"), model=regressor)


def test_with_no_target_the_model_speaks(X, pipeline):
    found = resolve_outcome(X, None, model=pipeline)
    assert (found.task, found.favorable, found.labels(X)) == ("classification", "approved", None)
    assert resolve_outcome(X, None, model=lambda rows: rows["pay"]).task == "regression"
    assert resolve_outcome(X, None, model=lambda rows: rows["pay"] / 100).task == "classification"


def test_a_table_with_one_outcome_takes_the_models_classes(loans, pipeline, bind):
    denied = loans[loans["loan"] == "denied"]
    expected = pipeline.predict_proba(denied)[:, 0]
    np.testing.assert_allclose(bind(pipeline, denied).score(denied), expected)
