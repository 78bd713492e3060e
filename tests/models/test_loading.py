import pickle
import sys

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import causalfair as cf
from causalfair.errors import MissingExtraError, ModelError


def export(model, path, hours=FloatTensorType, **options):
    kinds = {
        "sex": StringTensorType,
        "job title": StringTensorType,
        "hours-worked": hours,
        "pay": FloatTensorType,
    }
    types = [(name, kind([None, 1])) for name, kind in kinds.items()]
    path.write_bytes(to_onnx(model, initial_types=types, options=options or None).SerializeToString())
    return path


def test_one_model_scores_alike_in_every_file(X, pipeline, truth, bind, tmp_path):
    skops.io.dump(pipeline, tmp_path / "m.skops")
    joblib.dump(pipeline, tmp_path / "m.joblib.gz")
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(pipeline))
    for name, trust in [("m.skops", False), ("m.joblib.gz", True), ("m.pkl", True)]:
        scorer = bind(cf.load_model(tmp_path / name, trust))
        assert_array_equal(scorer.score(X), truth)
        assert scorer.description == f"Pipeline with LogisticRegression in {name}"
    for zipmap in (True, False):
        scorer = bind(cf.load_model(export(pipeline, tmp_path / "m.onnx", zipmap=zipmap)))
        assert_allclose(scorer.score(X), truth, atol=1e-6)
        assert scorer.features == tuple(X.columns) and scorer.notes == ()


def test_onnx_regressors_labels_and_matrices(loans, X, fit, pipeline, truth, bind, tmp_path):
    path, amounts = tmp_path / "m.onnx", loans.assign(loan=loans["pay"] * 2)
    regressor = fit(amounts["loan"], LinearRegression())
    assert_allclose(
        bind(cf.load_model(export(regressor, path)), amounts).score(X), amounts["loan"], rtol=1e-5
    )
    labels = cf.load_model(export(pipeline, path), output="output_label")
    assert_array_equal(bind(labels).score(X), truth > 0.5)
    numbers = loans[["pay", "hours-worked"]].to_numpy(np.float32)
    model = LogisticRegression().fit(numbers, loans["loan"])
    for rows in (None, 1):
        path.write_bytes(
            to_onnx(model, initial_types=[("X", FloatTensorType([rows, 2]))]).SerializeToString()
        )
        scorer = bind(cf.load_model(path, features=["pay", "hours-worked"]))
        assert_allclose(scorer.score(X), model.predict_proba(numbers)[:, 0], atol=1e-5)


def test_onnx_gets_its_own_spelling_and_no_truncated_numbers(loans, X, pipeline, truth, bind, tmp_path):
    lower = loans.assign(sex=loans["sex"].str.lower())
    scorer = bind(cf.load_model(export(pipeline, tmp_path / "m.onnx")), lower)
    assert_allclose(scorer.score(lower), truth, atol=1e-6)
    hours = loans[["hours-worked"]]
    model = LogisticRegression().fit(hours, loans["loan"])
    onnx = to_onnx(model, initial_types=[("hours-worked", Int64TensorType([None, 1]))])
    (tmp_path / "whole.onnx").write_bytes(onnx.SerializeToString())
    with pytest.raises(ModelError, match=r"cannot hold 7.5"):
        bind(cf.load_model(tmp_path / "whole.onnx")).score(X.assign(**{"hours-worked": 7.5}))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["m.pkl", "m.joblib", "m.txt", "m.json", "m.skops", "m.onnx", "m"])
def test_a_pickle_is_not_opened_without_trust(tmp_path, name):
    (tmp_path / name).write_bytes(pickle.dumps(Touch(tmp_path / "ran")))
    with pytest.raises(ModelError, match=r"--trust|Cannot open"):
        cf.load_model(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_skops_types_that_need_trust(loans, X, fit, bind, tmp_path):
    tree = fit(loans["loan"], DecisionTreeClassifier(max_depth=3))
    tree[0].transformers_[1][1].helper = pickle.loads  # a function that skops will never vouch for
    skops.io.dump(tree, tmp_path / "m.skops")
    with pytest.raises(ModelError, match=r"pickle\.loads.*--trust"):
        cf.load_model(tmp_path / "m.skops")
    assert_array_equal(
        bind(cf.load_model(tmp_path / "m.skops", trust=True)).score(X), tree.predict_proba(X)[:, 0]
    )


def test_a_pickle_from_another_version_is_noted(pipeline, bind, tmp_path, monkeypatch, recwarn):
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "0.1")
        joblib.dump(pipeline, tmp_path / "m.pkl")
    assert "saved by scikit-learn 0.1" in bind(cf.load_model(tmp_path / "m.pkl", True)).notes[0]
    assert not recwarn


def test_a_function_in_a_module_or_script(X, bind, tmp_path, monkeypatch):
    (tmp_path / "loan_rules.py").write_text("def score(rows):\n    return rows['pay'] / 100\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for source in ("loan_rules:score", f"{tmp_path}/loan_rules.py:score"):
        assert_array_equal(bind(cf.load_model(source)).score(X), X["pay"] / 100)
    with pytest.raises(ModelError, match="Did you mean 'score'"):
        cf.load_model("loan_rules:scores")
    with pytest.raises(ModelError, match="Cannot import no_rules"):
        cf.load_model("no_rules:score")
    with pytest.raises(ModelError, match=r"loan_rules\.py:FUNCTION"):
        cf.load_model("loan_rules.py")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.onnx", b"x"),
        ("m.skops", b""),
        ("m.json", b'{"a": 1}'),
        ("m.txt", b"tree\n"),
        ("m.pkl", b"\x80"),
        ("m.h5", b"x"),
    ],
)
def test_a_damaged_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=name):
        cf.load_model(tmp_path / name, trust=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "{pay}"}, "'template' does not apply"),
        ({"features": ["pay"]}, "names its own inputs"),
        ({"task": "regression"}, "is for classification"),
        ({"budget": 0}, "above 0"),
    ],
)
def test_options_that_do_not_fit(pipeline, options, message):
    with pytest.raises(ModelError, match=message):
        cf.load_model(pipeline, **options)


def test_a_missing_file_or_extra(tmp_path, monkeypatch):
    with pytest.raises(ModelError, match="There is no file"):
        cf.load_model(tmp_path / "m.onnx")
    (tmp_path / "m.onnx").touch()
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingExtraError, match=r"\[onnx\]"):
        cf.load_model(tmp_path / "m.onnx")
