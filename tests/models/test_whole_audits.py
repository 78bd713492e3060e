"""Every form of model goes through a whole audit."""

import json
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from numpy.testing import assert_allclose
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.linear_model import LinearRegression
from sklearn.svm import LinearSVC

import causalfair as cf

EDGES = [("sex", "job title"), ("sex", "pay"), ("job title", "pay"), ("hours-worked", "pay")]
OPTIONS = {"protected": "sex", "graph": EDGES, "draws": 2, "n_jobs": 1}
FLAGS = ["--protected", "sex", "--target", "loan", "--confounders", "hours-worked", "--draws", 2]


@pytest.fixture
def loans(loans):
    """Sex also acts through pay and the job, so that twins differ from swaps."""
    men = loans["sex"] == "Male"
    jobs = loans["job title"].mask(men & (loans["hours-worked"] % 2 == 0), "chef")
    return loans.assign(**{"pay": loans["pay"] + 6 * men, "job title": jobs})


def figures(result):
    """Every effect with its bounds, the mediators' shares and the 1-AUC."""
    stored = result if isinstance(result, dict) else result.to_dict()
    parts = [effect[name] for effect in stored["effects"] for name in ("tce", "mae", "flip_rate")]
    parts += [*stored["performance"].values(), *stored["splits"][0]["mediators"]]
    return np.array([[part[end] for end in ("value", "low", "high")] for part in parts], dtype=float)


def add_scores(path, **columns):
    rows = pd.read_csv(path)
    rows.assign(**columns).sample(frac=1, random_state=0).to_csv(path, index=False)


def test_one_model_gives_one_audit_in_every_file(loans, X, pipeline, tmp_path):
    expected = figures(cf.audit(pipeline, loans, target="loan", **OPTIONS))
    assert abs(expected[0, 0] - expected[3, 0]) > 0.02
    skops.io.dump(pipeline, tmp_path / "m.skops")
    kinds = [
        (n, (FloatTensorType if n in ("hours-worked", "pay") else StringTensorType)([None, 1])) for n in X
    ]
    (tmp_path / "m.onnx").write_bytes(to_onnx(pipeline, initial_types=kinds).SerializeToString())
    for name, precision in [("m.skops", 0), ("m.onnx", 1e-6)]:
        result = cf.audit(cf.load_model(tmp_path / name), loans, target="loan", **OPTIONS)
        assert_allclose(figures(result), expected, rtol=0, atol=precision)
    plan = cf.plan_audit(loans, target="loan", **OPTIONS)
    plan.write_rows(tmp_path / "rows.csv")
    add_scores(tmp_path / "rows.csv", score=lambda rows: pipeline.predict_proba(rows)[:, 0])
    assert_allclose(figures(plan.finish(tmp_path / "rows.csv")), expected, rtol=0, atol=1e-9)


@pytest.mark.slow
def test_a_real_mlflow_server_gives_the_objects_audit(loans, X, pipeline, serving, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow.sklearn

    saving = {"serialization_format": "cloudpickle", "pip_requirements": []}
    mlflow.sklearn.save_model(pipeline, tmp_path / "model", pyfunc_predict_fn="predict_proba", **saving)
    command = [Path(sys.executable).with_name("mlflow"), "models", "serve", "-m", tmp_path / "model"]
    with serving(*command, "--env-manager", "local") as url:
        served = cf.audit(cf.load_model(url), loans, "sex", "loan")
    assert_allclose(figures(served), figures(cf.audit(pipeline, loans, "sex", "loan")), rtol=0, atol=1e-9)


@pytest.mark.slow
def test_the_command_finishes_from_a_named_column(cli, loans, pipeline, tmp_path):
    table, rows = tmp_path / "loans.csv", tmp_path / "rows.csv"
    loans.assign(sex=loans["sex"].mask(loans["pay"] > 70, loans["sex"].str.upper())).to_csv(
        table, index=False
    )
    skops.io.dump(pipeline, tmp_path / "m.skops")
    _, out, err = cli("audit", table, *FLAGS, "--model", tmp_path / "m.skops", "--out", tmp_path / "a")
    printed = " ".join((out + err).split())
    assert printed.count("merged 'MALE' into 'Male'") + printed.count("; 'MALE' into 'Male'") == 1
    assert "600 of the 600 rows read" in printed and "Binary: sex, loan. Nominal: job title." in printed

    assert cli("audit", table, *FLAGS, "--write-rows", rows)[0] == 0
    add_scores(rows, pd_ok=lambda rows: pipeline.predict_proba(rows)[:, 0], version=3)
    status, _, err = cli("audit", table, *FLAGS, "--scores", rows)
    assert status == 2 and "--score-column" in err
    scored = ["--scores", rows, "--score-column", "pd_ok", "--out", tmp_path / "b"]
    assert cli("certify", table, *FLAGS, *scored)[0] in (1, 3)  # unfair, so not certified
    first = json.loads((tmp_path / "a/audit.json").read_bytes())
    second = json.loads((tmp_path / "b/certificate.json").read_bytes())["evidence"]
    assert_allclose(figures(second), figures(first), rtol=0, atol=1e-9)
    status, out, err = cli("verify", tmp_path / "b", "--data", table, "--scores", rows)
    assert status == 0, out + err


@pytest.mark.parametrize(("scale", "task"), [(1, None), (0.005, "regression")])
def test_a_regressors_scores_need_no_target(X, fit, tmp_path, scale, task):
    model = fit(scale * (X["pay"] + 3 * (X["sex"] == "Male")), LinearRegression())
    plan = cf.plan_audit(X, task=task, **OPTIONS)
    plan.write_rows(tmp_path / "rows.csv")
    add_scores(tmp_path / "rows.csv", amount=model.predict)
    result = plan.finish(tmp_path / "rows.csv")
    assert result.facts["outcome"]["task"] == "regression" and not result.performance
    assert abs(result.effect(method="swap").tce.value) == pytest.approx(3 * scale)
    assert_allclose(figures(result), figures(cf.audit(model, X, **OPTIONS)), atol=1e-9)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_native_files_with_categories(loans, tmp_path, library):
    orders = {"sex": ["Male", "Female"], "job title": ["nurse", "clerk", "chef"]}
    X = loans.drop(columns="loan").astype(
        {name: pd.CategoricalDtype(order) for name, order in orders.items()}
    )
    y = (loans["loan"] == "approved").astype(int)
    if library == "lightgbm":
        model, path = (
            lightgbm.LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1).fit(X, y),
            tmp_path / "m.txt",
        )
        model.booster_.save_model(path)
    else:
        model = xgboost.XGBClassifier(n_estimators=15, enable_categorical=True, n_jobs=1).fit(X, y)
        model.save_model(path := tmp_path / "m.json")

    def by_hand(rows):
        return model.predict_proba(rows.astype(X.dtypes))[:, 1]

    found, expected = (
        cf.audit(each, loans, target="loan", **OPTIONS) for each in (cf.load_model(path), by_hand)
    )
    assert_allclose(figures(found), figures(expected), rtol=0, atol=1e-6)


def test_labels_alone_and_what_that_costs(loans, fit):
    result = cf.audit(fit(loans["loan"], LinearSVC()), loans, target="loan", **OPTIONS)
    assert result.effect().mae.value == result.effect().flip_rate.value > 0
    assert result.facts["model"]["labels_only"] and "decisions, not probabilities" in " ".join(
        str(result).split()
    )


def test_several_classes_with_and_without_labels(loans, X, fit):
    grades = pd.qcut(X["pay"], 3, ["silver", "gold", "platinum"]).astype(str)
    model, data = fit(grades), X.assign(grade=grades)
    with pytest.raises(cf.CausalFairError, match="favourable"):
        cf.audit(model, X, **OPTIONS)
    labelled = cf.audit(model, data, target="grade", favorable="platinum", **OPTIONS)
    unlabelled = cf.audit(model, X, favorable="platinum", **OPTIONS)
    by_hand = cf.audit(lambda rows: model.predict_proba(rows)[:, 1], X, **OPTIONS)
    assert labelled.performance["one_minus_auc"].value < 0.02 and "1-AUC" not in str(unlabelled)
    assert_allclose(figures(unlabelled), figures(by_hand), atol=1e-12)
    assert_allclose(figures(labelled)[:6], figures(by_hand)[:6], atol=1e-12)
