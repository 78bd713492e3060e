import sys

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import causalfair as cf
from causalfair.errors import DataError
from causalfair.evaluation.performance import auc
from causalfair.evaluation.ranking.losses import Loss


def pipeline(last, data, text=("job",), sparse=False):
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), list(text)),
        (StandardScaler(), ["hours", "skill"]),
        sparse_threshold=float(sparse),
    )
    return make_pipeline(encoder, last).fit(data.drop(columns="hired"), data["hired"])


def rank(model, planted, methods, **options):
    return cf.rank_features(model, planted.data, "hired", graph=planted.graph, methods=methods, **options)


def test_losses_match_scikit_learn_and_delong():
    rng, people = np.random.default_rng(0), np.arange(500)
    labels = (rng.random(500) < 0.3).astype(float)
    scores = (0.3 * labels + rng.random(500) * 0.7).round(1)
    area = Loss("one_minus_auc", labels, people, 0.95).of(scores)
    assert area.value == pytest.approx(1 - roc_auc_score(labels, scores))
    assert area.reach == pytest.approx(1.96 * auc(scores, labels == 1)[1], rel=0.01)
    balanced = Loss("balanced_error", labels, people, 0.95).of(scores).value
    assert balanced == pytest.approx(1 - balanced_accuracy_score(labels, scores >= 0.5))
    assert Loss("rmse", labels, people, 0.95).of(scores).value == pytest.approx(
        root_mean_squared_error(labels, scores)
    )


def test_obscuring_sees_the_proxy_and_permutation_does_not(ranking):
    table, curve = ranking.to_frame(), ranking.obscuring_curves.loc["sex"]
    assert table.loc["sex", "obscuring_low"] > 0 == table.loc["sex", "permutation"]
    assert curve[0] == 0 < curve[0.75] < curve[1] == table.loc["sex", "obscuring"]
    assert (
        ranking.agreement.loc["direct", "permutation"] > 0.9 > ranking.agreement.loc["total", "permutation"]
    )


def test_permutation_and_coefficients_of_a_linear_regression(chain):
    data = chain.data.assign(y=chain.model(chain.data))
    model = LinearRegression().fit(chain.data, data["y"])
    found = cf.rank_features(model, data, "y", graph=chain.graph, methods=["permutation", "coefficients"])
    table, sizes = found.to_frame().sort_index(), chain.data.std(ddof=0) * [1, 1, 3]
    assert table["coefficients"].tolist() == pytest.approx(sizes.tolist())
    assert table["permutation"].tolist() == pytest.approx(np.sqrt(2) * sizes, rel=0.05)
    assert found.details["coefficients"] == {
        "source": "model",
        "slopes": pytest.approx({"a": 1, "b": 1, "c": 3}),
    }


@pytest.mark.parametrize("sparse", [False, True])
def test_a_pipelines_coefficients_go_by_original_column(planted, sparse):
    model = pipeline(LogisticRegression(), planted.data, sparse=sparse)
    table, weights = rank(model, planted, "coefficients").to_frame(), model[-1].coef_[0]
    jobs = OneHotEncoder(sparse_output=False).fit_transform(planted.data[["job"]]) @ weights[:4]
    expected = [jobs.std(), *np.abs(weights[4:]), 0]
    assert table.loc[["job", "hours", "skill", "sex"], "coefficients"].tolist() == pytest.approx(expected)


def test_components_that_mix_features_are_traced_back(chain):
    data = chain.data.assign(y=chain.model(chain.data))
    model = make_pipeline(PCA(), LinearRegression()).fit(chain.data, data["y"])
    found = cf.rank_features(model, data, "y", graph=chain.graph, methods="coefficients", max_rows=200)
    assert found.details["coefficients"]["slopes"] == pytest.approx({"a": 1, "b": 1, "c": 3}, rel=1e-3)


def test_a_column_that_is_one_value_or_missing_can_be_dropped(planted):
    data = planted.data[["hours", "hired"]].assign(flag=planted.data["job"].map({"chef": "x"}))[:300]
    found = cf.rank_features(None, data, "hired", graph=[("flag", "hours")], methods="retrain")
    assert set(found.confusion("flag").index.get_level_values("group")) == {"x", "missing"}


def test_a_surrogate_recovers_a_logistic_function(ranking):
    details = ranking.details["coefficients"]
    assert details["r_squared"] == pytest.approx(1)
    assert details["slopes"] == pytest.approx({"hours": 0.2, "skill": 0.5}, rel=1e-3)


def test_tree_importance_is_the_share_of_samples_that_pass_a_split(planted):
    model = pipeline(DecisionTreeClassifier(max_depth=5, random_state=0), planted.data)
    passed = model[-1].decision_path(model[0].transform(planted.data)).toarray()
    shares = [passed[:, model[-1].tree_.feature == column].any(axis=1).mean() for column in range(6)]
    table = rank(model, planted, "trees", max_rows=100).to_frame()
    assert sum(shares[:4]) > 0
    assert table.loc[["job", "hours", "skill"], "trees"].tolist() == pytest.approx(
        [sum(shares[:4]), *shares[4:]]
    )
    assert table.loc["job", "trees_normalised"] == pytest.approx(sum(shares[:4]) / 4)


@pytest.mark.parametrize(
    "learner",
    [
        RandomForestClassifier(5, max_depth=1, max_features=None, random_state=0),
        GradientBoostingClassifier(n_estimators=2, max_depth=1),
        HistGradientBoostingClassifier(max_iter=2, max_depth=1),
        LGBMClassifier(n_estimators=2, max_depth=1, verbose=-1, n_jobs=1),
    ],
)
def test_stumps_of_each_library_all_split_on_hours(planted, learner):
    found = rank(pipeline(learner, planted.data), planted, "trees", max_rows=50)
    assert found.details["trees"]["source"] == "model"
    assert found.to_frame()["trees"].pipe(lambda shares: shares[shares > 0]).to_dict() == {"hours": 1}


def test_histogram_boosting_with_categories_keeps_its_columns_apart(planted):
    data = planted.data[["hours", "job", "hired"]].astype({"job": "category"})
    model = HistGradientBoostingClassifier(max_iter=2, max_depth=1).fit(data[["hours", "job"]], data["hired"])
    table = cf.rank_features(
        model, data, "hired", graph=[("job", "hours")], methods="trees", max_rows=50
    ).to_frame()
    assert table["trees"].to_dict() == {"hours": 1, "job": 0}


def test_dropping_sex_leaves_its_twins_apart_and_dropping_the_proxy_does_not(planted):
    model = pipeline(LogisticRegression(), planted.data, text=("job", "sex"))
    weights = model[-1].coef_.copy()
    found = rank(model, planted, "retrain", protected="sex", max_rows=600)
    without_sex = found.retraining.loc["sex", "sex"]
    assert without_sex["mae_after"] == pytest.approx(without_sex["mae_before"], abs=0.05)
    assert without_sex["mae_after"] > 0.25
    assert found.to_frame().loc["hours", "retrain_low"] > 0
    counts = found.confusion("sex").sum(axis=1).loc["sex"]
    assert counts["before"].equals(counts["after"])
    assert counts["after"].sum() == 600
    assert (model[-1].coef_ == weights).all()


def test_a_function_is_retrained_as_the_reference_model(ranking):
    assert ranking.details["retrain"]["source"] == "the reference model"
    assert ranking.retraining.loc["hours", "hours"]["mae_after"] == 0


def test_a_method_that_was_not_run_says_how_to_run_it(planted):
    with pytest.raises(DataError, match=r"methods=\['obscuring'\]"):
        _ = rank(planted.model, planted, None, max_rows=20).obscuring_curves


@pytest.mark.slow
@pytest.mark.parametrize("width", [4, 10])
def test_shap_values_match_the_library_on_numbers(width):
    import shap

    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, width))).add_prefix("x")

    def model(rows):
        rows = np.asarray(rows)
        return rows @ np.arange(1, width + 1) + rows[:, 0] * rows[:, 1 : 3 if width == 4 else 2].prod(axis=1)

    expected = shap.ExactExplainer(model, data.to_numpy())(data.to_numpy(), silent=True).values
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    table = cf.rank_features(model, data, graph=[("x0", "x1")], methods="shap").to_frame()
    assert table.loc[list(data), "shap"].tolist() == pytest.approx(np.abs(expected).mean(axis=0))
    person = cf.explain(model, data, 5, "x0", graph=[("x0", "x1")]).to_frame()
    assert person.loc[list(data), "shap"].tolist() == pytest.approx(expected[5])
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.slow
def test_shap_takes_a_pipeline_with_text_and_gaps(planted):
    table = rank(pipeline(LogisticRegression(), planted.data), planted, "shap").to_frame()
    assert table["shap"].nlargest(3).index.tolist() == ["hours", "skill", "job"]
    assert (table.loc[["sex", *planted.noise], "shap"] == 0).all()


def test_all_methods_are_those_that_can_run(chain, monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    ranking = cf.rank_features(chain.model, chain.data[:200], graph=chain.graph, methods="all")
    assert ranking.settings["methods"] == ["obscuring", "permutation", "coefficients", "trees"]
    assert any("For SHAP values" in note for note in ranking.notes)
    with pytest.raises(cf.CausalFairError, match="needs shap"):
        cf.rank_features(chain.model, chain.data[:200], graph=chain.graph, methods=["all", "shap"])
