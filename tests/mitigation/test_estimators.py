import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import causalfair as cf
from causalfair.data.case_studies import CASES, make_case
from causalfair.errors import DataError, GraphError, ModelError
from causalfair.mitigation.methods import METHODS

CAUSAL = ["twins", "invariant", "invariant-unaware", "residuals", "repair", "non-descendants"]


def twin_gaps(model, world):
    """B's score less A's, on the true twins of new people."""
    new = world.sample(2000)
    return (model.predict_proba(new.twins("B")) - model.predict_proba(new.twins("A")))[:, 1]


def trained_on(world, **options):
    model = cf.FairClassifier(protected="attribute", confounders=world.confounders, **options)
    return model.training(world.data[world.features], world.data["y"])


def fitted(training, method="auto", **options):
    return cf.FairClassifier(method=method, **options).fit_to(training)


@pytest.fixture(scope="module")
def confounded():
    world = cf.datasets.make_world("confounded", 4000, direct=-0.8)
    return world, trained_on(world)


@pytest.fixture(scope="module")
def messy():
    """Every kind of column, with gaps."""
    rng, n = np.random.default_rng(0), 400
    group = rng.choice(["a", "b", "c"], n, p=[0.5, 0.3, 0.2])
    shift = 1.0 * (group == "a")
    X = pd.DataFrame(
        {
            "group": group,
            "age": rng.integers(18, 70, n),
            "pay": np.where(rng.random(n) < 0.1, np.nan, rng.normal(shift)),
            "job": np.where(
                rng.random(n) < 0.2 + 0.4 * shift, "chef", rng.choice(["clerk", "nurse", None], n)
            ),
            "grade": pd.Categorical.from_codes(rng.binomial(2, 0.3 + 0.3 * shift), ["lo", "mid", "hi"], True),
            "owner": rng.random(n) < 0.3 + 0.3 * shift,
            "visits": pd.array(np.where(rng.random(n) < 0.1, None, rng.poisson(1 + shift)), dtype="Int64"),
        },
        index=rng.integers(0, 50, n),
    )
    y = np.where(X["pay"].fillna(0) + X["owner"] + X["age"] / 30 + rng.normal(size=n) > 2.4, "yes", "no")
    return X, y, cf.FairClassifier(protected="group").training(X, y)


@pytest.mark.parametrize("method", CAUSAL)
def test_true_twins_score_alike(confounded, method):
    world, training = confounded
    assert np.abs(twin_gaps(fitted(training, strength=0), world)).mean() > 0.15
    gaps = twin_gaps(fitted(training, method), world)
    assert abs(gaps.mean()) < 0.02
    assert np.abs(gaps).mean() < 0.035


@pytest.mark.parametrize("method", ["unaware", "swaps"])
def test_hiding_the_attribute_leaves_its_proxies(confounded, method):
    world, training = confounded
    model = fitted(training, method)
    assert np.abs(twin_gaps(model, world)).mean() > 0.08
    assert not model.needs_attribute_


@pytest.mark.parametrize("method", ["twins", "invariant"])
def test_strength_trades_fairness_for_accuracy(confounded, method):
    world, training = confounded
    models, new = [fitted(training, method, strength=s) for s in (0, 0.5, 1)], world.sample(3000).data
    none, half, full = (np.abs(twin_gaps(model, world)).mean() for model in models)
    assert 0.55 * none > half > 2 * full
    areas = [roc_auc_score(new["y"], model.predict_proba(new)[:, 1]) for model in models]
    assert min(areas[:2]) > areas[2] > 0.6


def test_the_default_is_close_to_the_oracle_on_the_case_studies():
    spreads, errors = [], []
    for name in CASES:
        case = make_case(name, 3000, random_state=50)
        X, model = case.data[case.features], cf.FairClassifier(protected="A")
        training = model.training(X[:2000], case.data["Y"][:2000])
        twins, share = [case.twins(value)[case.features][2000:] for value in (0, 1)], X["A"][:2000].mean()
        oracle = np.average([training.unfair.scores(rows) for rows in twins], 0, [1 - share, share])
        spreads.append((model.fit_to(training).predict_proba(X[2000:]) - oracle)[:, 1].std())
        errors.append(np.abs(model.predict_proba(twins[1]) - model.predict_proba(twins[0])).mean())
    assert np.mean(spreads) <= 0.03
    assert np.mean(errors) <= 0.02


@pytest.mark.parametrize("kind", ["nominal", "counts"])
def test_with_discrete_mediators_the_default_beats_the_average_and_stays_calibrated(kind):
    world = cf.datasets.make_world(kind, 5000, random_state=2)
    training, new = trained_on(world), world.sample(5000).data
    model = fitted(training)
    assert model.method_ == "invariant"
    error = np.abs(twin_gaps(model, world)).mean()
    assert error < min(0.04, np.abs(twin_gaps(fitted(training, "twins"), world)).mean())
    # Scores that were only squeezed toward their mean would have a slope far above 1.
    assert np.polyfit(model.predict_proba(new)[:, 1], new["y"], 1)[0] == pytest.approx(1, abs=0.2)


def test_a_lone_coarse_mediator_is_given_up():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.integers(2, size=2000)})
    X["wed"] = rng.random(2000) < 0.2 + 0.5 * X["a"]
    model = cf.FairClassifier(protected="a").fit(X, rng.random(2000) < 0.1 + 0.6 * X["wed"])
    assert model.predict_proba(X)[:, 1].std() < 0.03


def test_regression_matches_the_closed_form_with_several_attributes_and_an_allowed_mediator():
    rng, n = np.random.default_rng(0), 3000
    X = pd.DataFrame({"sex": rng.choice(["F", "M"], n), "race": rng.choice(["p", "q", "r"], n)})
    effect, noise = 2.0 * (X["sex"] == "M") + (X["race"] == "q"), rng.normal(size=n)
    X = X.assign(test=effect + noise, hours=effect + rng.normal(size=n))
    y = 3 * X["test"] + X["hours"] + effect
    fair = 3 * noise + X["hours"] + 4 * effect.mean()
    for method, limit in {"twins": 0.15, "invariant": 0.7}.items():
        model = cf.FairRegressor(LinearRegression(), ["sex", "race"], method=method, allowed="hours")
        graph = [(cause, name) for cause in ("sex", "race") for name in ("test", "hours")]
        predicted = model.set_params(graph=graph).fit(X, y).predict(X)
        assert np.abs(predicted - fair).mean() < limit


def test_the_latent_cause_is_recovered():
    rng, n = np.random.default_rng(0), 3000
    talent, a = rng.normal(size=n), rng.integers(2, size=n)
    X = pd.DataFrame({"a": a, **{f"test{i}": talent + i * a + rng.normal(size=n) for i in (1, 2, 3)}})
    predicted = cf.FairRegressor(LinearRegression(), "a", method="latent").fit(X, talent + a).predict(X)
    assert np.corrcoef(predicted, talent)[0, 1] == pytest.approx(np.sqrt(3 / 4), abs=0.02)
    assert abs(np.corrcoef(predicted, a)[0, 1]) < 0.02


def test_a_numeric_attribute_and_three_classes():
    rng = np.random.default_rng(0)
    age, noise = rng.uniform(20, 60, 2000), rng.normal(size=2000)
    X = pd.DataFrame({"age": age, "savings": age / 10 + noise})
    y, older = np.digitize(X["savings"], [3.3, 4.7]), X.assign(age=50.0, savings=5 + noise)
    for method in ("twins", "invariant"):
        model = cf.FairClassifier(LogisticRegression(max_iter=500), "age", method=method).fit(X, y)
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
        assert np.abs(model.predict_proba(X) - model.predict_proba(older)).mean() < 0.04
        assert model.score(X, y) > 0.45


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_row_scores_alike_alone_in_any_batch_and_after_saving(messy, method, tmp_path):
    X, _, training = messy
    model, before = fitted(training, method), X.copy()
    X = X[:60]
    together = model.predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X[::-1][X.columns[::-1]])[::-1], together, atol=1e-9)
    for at in (0, *(int(X[name].isna().argmax()) for name in ("job", "visits"))):
        alone = pd.DataFrame([X.astype(object).where(X.notna(), np.nan).iloc[at].to_dict()])
        np.testing.assert_allclose(model.predict_proba(alone), together[[at]], atol=1e-9)
    model.save(tmp_path / "fair.skops")
    for copy in (
        cf.load_model(tmp_path / "fair.skops", trust=True).wrapped,
        pickle.loads(pickle.dumps(model)),
    ):
        np.testing.assert_allclose(copy.predict_proba(X), together, atol=1e-12)
    if not model.needs_attribute_:
        np.testing.assert_array_equal(model.predict_proba(X.drop(columns="group")), together)
    new = X[:2].assign(group=["z", None], job="pilot", grade="top")
    assert np.isfinite(model.predict_proba(new)).all()
    pd.testing.assert_frame_equal(messy[0], before)


@pytest.mark.parametrize("method", ["twins", "residuals", "latent", "unaware"])
def test_a_bare_estimator_and_a_pipeline_that_names_columns_both_work(messy, method):
    X, y = messy[0][["group", "age", "job", "owner"]].assign(pay=messy[0]["pay"].fillna(0)), messy[1]
    columns = make_column_transformer((OneHotEncoder(), ["group", "job"]), ("passthrough", ["age", "pay"]))
    for estimator in (
        LogisticRegression(),
        make_pipeline(columns, LogisticRegression(max_iter=999)),
        LinearSVC(),
    ):
        assert cf.FairClassifier(estimator, "group", method=method).fit(X, y).score(X, y) > 0.6


def test_a_fitted_model_is_wrapped_and_never_trained_again(confounded):
    world = confounded[0]
    X, y = world.data[world.features].assign(attribute=lambda d: d["attribute"] == "B"), world.data["y"]
    inner = LogisticRegression().fit(X.drop(columns="attribute"), y)
    weights, twins = inner.coef_.copy(), [world.twins(v).assign(attribute=v == "B") for v in "AB"]
    options = {"protected": "attribute", "confounders": world.confounders}
    for model in (
        clone(cf.FairClassifier(inner, prefit=True, **options)).fit(X),
        cf.FairClassifier(FrozenEstimator(inner), **options).fit(X, 1 - y),
        cf.FairClassifier(
            lambda rows: inner.predict_proba(rows[inner.feature_names_in_])[:, 1], **options
        ).fit(X),
    ):
        assert np.abs(model.predict_proba(twins[0]) - model.predict_proba(twins[1])).mean() < 0.02
        assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.65
    np.testing.assert_array_equal(inner.coef_, weights)
    with pytest.raises(ModelError, match="cannot wrap a fitted model"):
        cf.FairClassifier(inner, prefit=True, method="residuals", **options).fit(X, y)


def test_it_works_in_a_search_and_repeats():
    case = make_case("fair_observable", 300)
    X, y = case.data[case.features], case.data["Y"]
    fair = cf.FairClassifier(RandomForestClassifier(5), protected="A")
    grid = {"fairclassifier__strength": [0.5, 1], "fairclassifier__estimator__max_depth": [3]}
    search = GridSearchCV(make_pipeline(FunctionTransformer(), fair), grid, cv=2, error_score="raise")
    np.testing.assert_array_equal(*(clone(search).fit(X, y).predict_proba(X) for _ in range(2)))


def test_a_path_through_an_absent_column_still_counts():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.integers(2, size=1000)}).assign(x=lambda d: 3 * d["a"] + rng.normal(size=1000))
    model = cf.FairRegressor(LinearRegression(), "a", graph=[("a", "m"), ("m", "x")]).fit(X, X["x"])
    assert abs(np.corrcoef(model.predict(X), X["a"])[0, 1]) < 0.02


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"protected": "Group"}, DataError, "Did you mean 'group'"),
        ({"protected": None}, DataError, "Name the protected attribute"),
        ({"method": "twin"}, DataError, "Did you mean 'twins'"),
        ({"strength": 2}, DataError, "between 0 and 1"),
        ({"allowed": "group"}, DataError, "one role"),
        ({"graph": [("group", "pay")]}, GraphError, "leaves out 'age'"),
    ],
)
def test_bad_options_are_explained(messy, options, error, words):
    with pytest.raises(error, match=words):
        cf.FairClassifier(**{"protected": "group", **options}).fit(*messy[:2])


@pytest.mark.slow
@pytest.mark.parametrize("model", [cf.FairClassifier, cf.FairRegressor, cf.Repair])
def test_scikit_learn_checks(model):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(model(protected=0), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_kusners_law_school_table(shared_data):
    data = cf.datasets.load("law_school").data.sample(frac=1, random_state=0)
    X, y, split = data[["race", "sex", "LSAT", "UGPA"]], data["ZFYA"], len(data) * 4 // 5
    training = cf.FairRegressor(LinearRegression(), ["race", "sex"]).training(X[:split], y[:split])
    published = {("twins", 0): 0.873, ("unaware", 1): 0.894, ("latent", 1): 0.929, ("residuals", 1): 0.918}
    for (method, strength), rmse in published.items():
        model = cf.FairRegressor(method=method, strength=strength).fit_to(training)
        assert np.sqrt(np.mean((model.predict(X[split:]) - y[split:]) ** 2)) == pytest.approx(rmse, abs=0.02)
