import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import causalfair as cf
from causalfair.errors import ModelError
from causalfair.models import as_scorer, load_model, resolve_outcome

pytestmark = pytest.mark.filterwarnings("error")


def test_the_score_is_the_favourable_probability(loans, X, pipeline, truth, bind):
    scorer = bind(pipeline, loans[loans.columns[::-1]].assign(extra=1))
    assert scorer.features == tuple(X.columns)
    assert (scorer.model, scorer.labels_only, scorer.costly, scorer.notes) == (pipeline, False, False, ())
    for frame in (loans, X, loans.set_axis([7] * len(loans)), loans.astype({"sex": "category"})):
        assert_array_equal(scorer.score(frame), truth)
    assert scorer.score(X[:0]).shape == (0,)
    assert as_scorer(scorer, loans, resolve_outcome(loans, "loan", model=scorer)) is scorer
    assert_allclose(bind(scorer, favorable="denied").score(X), 1 - truth)


def test_bound_methods_keep_their_classes(X, pipeline, truth, bind):
    assert_array_equal(bind(pipeline.predict_proba).score(X), truth)
    assert_array_equal(bind(pipeline.predict).score(X), truth > 0.5)


def test_dropped_columns_are_not_features(loans, X, fit, truth, bind):
    model = fit(loans["loan"], features=loans.assign(name="Ann"))
    search = GridSearchCV(model, {"logisticregression__fit_intercept": [True]}, cv=2).fit(
        loans, loans["loan"]
    )
    for found in (model, search):
        assert bind(found).features == tuple(X.columns)
        assert_allclose(bind(found).score(X), truth)


@pytest.mark.parametrize("one_means", ["approved", "denied"])
def test_encoded_labels_are_matched_by_the_data(loans, X, fit, truth, bind, one_means):
    scorer = bind(fit((loans["loan"] == one_means).astype(int)))
    assert_allclose(scorer.score(X), truth, atol=1e-6)
    assert "is taken for 'approved'" in scorer.notes[0]


def test_classes_0_and_1_for_a_target_of_1_and_2(loans, X, fit, truth, bind):
    data = loans.assign(loan=loans["loan"].map({"approved": 1, "denied": 2}))
    assert_allclose(bind(fit(data["loan"] - 1), data, favorable=1).score(X), truth)


def test_encoded_labels_that_the_data_cannot_match(loans, fit, bind):
    noise = np.random.default_rng(1).integers(2, size=len(loans))
    shuffled = loans.assign(loan=np.random.default_rng(2).permutation(loans["loan"]))
    with pytest.raises(ModelError, match="do not show which stands for 'approved'"):
        bind(fit(noise), shuffled)


def test_several_classes(loans, X, fit, bind):
    data = loans.assign(loan=pd.cut(loans["pay"], [0, 45, 55, 99], labels=["low", "mid", "high"]).astype(str))
    model = fit(data["loan"])
    expected = model.predict_proba(X)[:, 0]
    assert_array_equal(bind(model, data, favorable="high").score(X), expected)
    encoded = fit(np.unique(data["loan"], return_inverse=True)[1])
    assert_allclose(bind(encoded, data, favorable="high").score(X), expected)


def test_margins_are_not_taken_for_probabilities(loans, X, fit, bind):
    model = fit(loans["loan"], LinearSVC())

    class Margins:
        classes_, decision_function = model.classes_, model.decision_function

    for found in (model, Margins()):
        scorer = bind(found)
        assert_array_equal(scorer.score(X), model.predict(X) == "approved")
        assert scorer.labels_only
        assert "MAE equals the flip rate" in scorer.notes[0]


def test_a_regressor(loans, X, fit, bind):
    data = loans.assign(loan=loans["pay"] * 100)
    model = fit(data["loan"], LinearRegression())
    assert_array_equal(bind(model, data).score(X), model.predict(X))


def test_a_model_fitted_without_names(loans, bind):
    numbers = loans[["hours-worked", "pay"]]
    model = LogisticRegression().fit(numbers.to_numpy(), loans["loan"])
    expected = model.predict_proba(numbers.to_numpy())[:, 0]
    scorer = bind(model, loans[["hours-worked", "loan", "pay"]])
    assert_array_equal(scorer.score(loans), expected)
    assert "hours-worked, pay" in scorer.notes[0]
    with pytest.raises(ModelError, match=r"2 columns without names.*features="):
        bind(model)
    assert_array_equal(bind(load_model(model, features=list(numbers))).score(loans), expected)


ANSWERS = {
    "list": lambda p: p.tolist(),
    "column": lambda p: p[:, None],
    "sorted classes": lambda p: np.column_stack([p, 1 - p]),
    "unfavourable first": lambda p: np.column_stack([1 - p, p]),
    "named classes": lambda p: pd.DataFrame({"denied": 1 - p, "approved": p}),
    "reordered series": lambda p: pd.Series(p).sort_values(),
    "fresh index": lambda p: pd.Series(p),
    "foreign index": lambda p: pd.Series(p, index=np.arange(len(p))[::-1] + 1000),
    "objects": lambda p: p.astype(object),
    "nullable": lambda p: pd.Series(p, dtype="Float64"),
}


@pytest.mark.parametrize("form", ANSWERS)
def test_a_functions_answer_in_any_form(X, pipeline, truth, bind, form):
    scorer = bind(lambda rows: ANSWERS[form](pipeline.predict_proba(rows)[:, 0]))
    scores = scorer.score(X)
    assert_array_equal(scores, truth)
    assert scores.dtype == np.float64 and scorer.features is None


@pytest.mark.parametrize(("good", "bad"), [("approved", "denied"), (1, 2), (2, 1), (1, 0), (0, 1), (1, -1)])
def test_a_function_that_returns_labels(loans, X, bind, good, bad):
    data = loans.assign(loan=loans["loan"].map({"approved": good, "denied": bad}))
    scorer = bind(lambda rows: np.where(rows["pay"] > 50, good, bad), data, favorable=good)
    assert scorer.labels_only
    assert_array_equal(scorer.score(X), X["pay"] > 50)
    assert not scorer.score(X[X["pay"] < 50]).any()  # a batch of one label is read the same way


def test_a_functions_score_is_the_favourable_outcomes(loans, X, bind):
    data = loans.assign(loan=(loans["loan"] == "denied").astype(int))
    assert_array_equal(bind(lambda rows: rows["pay"] / 100, data, favorable=0).score(X), X["pay"] / 100)
    assert_array_equal(bind(lambda rows: rows["pay"] > 50, data, favorable=0).score(X), X["pay"] > 50)


def test_a_function_gets_a_copy_with_the_datas_dtypes(loans, bind):
    data = loans.astype({"sex": pd.CategoricalDtype(["Male", "Female"]), "hours-worked": "int16"})
    before, seen = data.copy(), []

    def careless(rows):
        seen.append(rows.copy())
        rows.iloc[:, -1] = 0.5
        return rows.pop("pay")

    scorer = bind(careless, data)
    scorer.score(loans.astype({"sex": "category", "hours-worked": float}))
    pd.testing.assert_frame_equal(seen[-1], before.drop(columns="loan").reset_index(drop=True))
    pd.testing.assert_frame_equal(data, before)
    scorer.score(loans.assign(**{"hours-worked": 7.5, "sex": "Other"}))
    assert seen[-1].loc[0, ["hours-worked", "sex"]].tolist() == [7.5, "Other"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda rows: rows["salary"], "failed on 500 rows .KeyError: 'salary'"),
        (lambda rows: np.where(rows["sex"] == "Male", np.nan, 0.5), "NaN for"),
        (lambda rows: np.full(len(rows), np.nan), "NaN for 500"),
        (lambda rows: np.full(len(rows), np.inf), "infinite"),
        (lambda rows: np.zeros(3), r"shape \(3,\) for 500 rows"),
        (lambda rows: None, "one NoneType"),
        (lambda rows: rows, "not class probabilities"),
        (lambda rows: np.full((len(rows), 2), 0.1), "not class probabilities"),
        (lambda rows: rows["pay"], "not probabilities. Rescale"),
        (lambda rows: ["maybe"] * len(rows), "'maybe'"),
        (LogisticRegression(), "not fitted"),
        (make_pipeline(OneHotEncoder(), LogisticRegression()), "not fitted"),
        (LogisticRegression, "is a class"),
        ("model.pkl", "load_model"),
    ],
)
def test_a_faulty_model_gives_one_message(bind, model, message):
    with pytest.raises(ModelError, match=message):
        bind(model)


def test_a_fault_that_only_twins_bring_out(X, bind):
    scorer = bind(lambda rows: rows["pay"] / 100)
    with pytest.raises(ModelError, match="not probabilities"):
        scorer.score(X.assign(pay=120.0))
    with pytest.raises(ModelError, match="lack 'pay'"):
        scorer.score(X.drop(columns="pay"))


def test_inputs_that_cannot_be_given(loans, pipeline, bind):
    with pytest.raises(ModelError, match=r"reads 'pay', which the data lack. Did you mean 'Pay'"):
        bind(pipeline, loans.rename(columns={"pay": "Pay"}))
    with pytest.raises(ModelError, match="reads the target 'sex'"):
        bind(pipeline, target="sex", favorable="Male")


def test_the_model_gets_the_spelling_that_it_was_trained_on(loans, X, fit, bind):
    raw = X.assign(sex=" " + X["sex"], **{"job title": X["job title"].replace("chef", " ?")})
    tidy = loans.assign(**{"job title": X["job title"].mask(X["job title"] == "chef")})
    model = fit(loans["loan"], features=raw)
    scorer = bind(model, tidy)
    assert_array_equal(scorer.score(tidy), model.predict_proba(raw)[:, 0])
    assert len(scorer.notes) == 2


def test_categories_that_the_model_never_saw(loans, X, bind):
    branch = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    model = make_pipeline(make_column_transformer((branch, slice(0, 2))), LogisticRegression())
    model.fit(X, loans["loan"])
    with pytest.raises(ModelError, match="knows 'sex' as 'Female', 'Male'"):
        bind(model, loans.assign(sex=loans["sex"].str[0]))
    assert "job title: 'cook'" in bind(model, loans.replace("chef", "cook")).notes[0]


@pytest.mark.parametrize(("trained", "given"), [("?", np.nan), (np.nan, "None")])
def test_missing_values_in_the_models_own_way(loans, X, bind, trained, given):
    steps = [SimpleImputer(missing_values="?", strategy="most_frequent")] if trained == "?" else []
    model = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    rows = X[["job title"]].replace("chef", trained)
    expected = model.fit(rows, loans["loan"]).predict_proba(rows)[:, 0]
    data = loans.replace("chef", given)
    assert_array_equal(bind(model, data).score(data), expected)


def test_codes_that_were_numbers_in_training(loans, X, fit, bind):
    coded = X.assign(sex=np.where(X["sex"] == "Male", 1, 2))
    model, data = fit(loans["loan"], features=coded), loans.assign(sex=coded["sex"].astype(str))
    assert_array_equal(bind(model, data).score(data), model.predict_proba(coded)[:, 0])


@pytest.mark.parametrize(
    "unsteady",
    [
        lambda hours: (hours - hours.min()) / (hours.max() - hours.min()),
        lambda hours: hours / hours.max(),
        lambda hours: hours.rank(pct=True),
        lambda hours: hours > hours.quantile(0.9),
        lambda hours: np.random.default_rng(len(hours)).random(len(hours)),
    ],
)
def test_a_score_that_moves_with_its_batch_is_refused(unsteady):
    data = pd.DataFrame({"hours": np.random.default_rng(0).uniform(20, 60, 800)})
    with pytest.raises(ModelError, match="its own row alone"):
        as_scorer(lambda rows: unsteady(rows["hours"]), data, resolve_outcome(data, None))


@pytest.mark.parametrize(
    ("wrapper", "options"),
    [
        (FixedThresholdClassifier, {"threshold": 0.2}),
        (FixedThresholdClassifier, {"threshold": 0.2, "pos_label": "approved"}),
        (FixedThresholdClassifier, {"threshold": 1.5, "response_method": "decision_function"}),
        (TunedThresholdClassifierCV, {"scoring": make_scorer(f1_score, pos_label="approved"), "cv": 2}),
    ],
)
def test_an_audit_counts_the_decisions_of_a_model_with_its_own_threshold(
    loans, X, pipeline, wrapper, options
):
    model = wrapper(pipeline, **options).fit(X, loans["loan"])
    result = cf.audit(model, loans, "sex", "loan", graph="sex -> pay; job title; hours-worked", draws=1)
    approved = model.predict(X) == "approved"
    assert (approved != (pipeline.predict(X) == "approved")).any()
    assert result.group_rates.tables[0].rate("Female").value == approved[X["sex"] == "Female"].mean()


@pytest.mark.parametrize("wrapper", [CalibratedClassifierCV, FixedThresholdClassifier])
def test_a_wrapped_pipeline_gets_its_own_spelling(loans, X, pipeline, bind, wrapper):
    padded = X.assign(sex=" " + X["sex"])
    model = wrapper(pipeline).fit(padded, loans["loan"])
    assert_allclose(bind(model).score(X), model.predict_proba(padded)[:, 0])
