import sys
import time
import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from causalfair.errors import ModelError
from causalfair.models import load_model

KEY = "sk-not-a-real-key"


def predicting(function):
    return lambda body: (200, {"predictions": function(pd.DataFrame(**body["dataframe_split"]))})


@pytest.mark.slow
@pytest.mark.parametrize("method", ["predict_proba", "predict"])
def test_a_real_mlflow_server(loans, bind, serving, tmp_path, monkeypatch, method):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow.sklearn

    data = loans.assign(pay=loans["pay"].mask(loans["pay"] < 35)).replace({"job title": {"chef": np.nan}})
    X = data.drop(columns="loan")
    words = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder())
    encode = make_column_transformer(
        (words, ["sex", "job title"]), (SimpleImputer(), ["hours-worked", "pay"])
    )
    pipeline = make_pipeline(encode, LogisticRegression(max_iter=1000)).fit(X, data["loan"])
    truth = pipeline.predict_proba(X)[:, 0]
    mlflow.sklearn.save_model(
        pipeline,
        tmp_path / "model",
        signature=mlflow.models.infer_signature(X.astype({"hours-worked": float})),
        pyfunc_predict_fn=method,
        serialization_format="cloudpickle",
        pip_requirements=[],
    )
    command = [Path(sys.executable).with_name("mlflow"), "models", "serve", "-m", tmp_path / "model"]
    with serving(*command, "--env-manager", "local") as url:
        scorer = bind(load_model(url, batch_size=250), data)
        assert_allclose(scorer.score(X), truth > 0.5 if method == "predict" else truth, rtol=0, atol=1e-12)
        assert scorer.labels_only == (method == "predict")
        with pytest.raises(ModelError, match=r"answered 400.*missing inputs.*sex") as caught:
            bind(load_model(url, features=["pay", "job title", "hours-worked"])).score(X)
        assert "nurse" not in str(caught.value)


def test_batches_hold_the_exact_values(loans, bind, fake_server):
    fake_server.reply = predicting(lambda rows: (rows["pay"].fillna(0) / 100).tolist())
    data = loans.assign(pay=loans["pay"].mask(loans["pay"] < 25), day=pd.Timestamp("2020-01-02"))
    scores = bind(load_model(fake_server.url, batch_size=250), data).score(data)
    assert_array_equal(scores, data["pay"].fillna(0) / 100)
    assert [(seen["path"], seen["key"]) for seen in fake_server.seen] == [("/invocations", None)] * 3
    assert "loan" not in fake_server.seen[0]["body"]["dataframe_split"]["columns"]


def test_a_servers_number_may_be_the_other_outcomes(X, pipeline, truth, bind, fake_server):
    fake_server.reply = predicting(lambda rows: pipeline.predict_proba(rows)[:, 1].tolist())
    assert_allclose(bind(load_model(fake_server.url)).score(X), truth)
    fake_server.reply = predicting(lambda rows: (pipeline.predict(rows) == "denied").astype(int).tolist())
    assert_array_equal(bind(load_model(fake_server.url)).score(X), truth > 0.5)


def test_records_with_several_fields(X, bind, fake_server):
    fake_server.reply = predicting(lambda rows: [{"why": "pay", "p": pay / 100} for pay in rows["pay"]])
    with pytest.raises(ModelError, match="output="):
        bind(load_model(fake_server.url)).score(X)
    assert_array_equal(bind(load_model(fake_server.url, output="p")).score(X), X["pay"] / 100)


def test_retries_are_bounded(X, bind, fake_server):
    replies = [(200, {"predictions": [[0.75, 0.25]]}), (429, {})]
    fake_server.reply = lambda body: replies.pop()
    assert bind(load_model(fake_server.url), X.assign(loan=np.arange(600) % 2)).score(X[:1]) == 0.25
    fake_server.reply = lambda body: (503, {})
    with pytest.raises(ModelError, match="answered 503"):
        bind(load_model(fake_server.url, retries=1)).score(X)
    assert len(fake_server.seen) == 4


def test_a_time_out(X, bind, fake_server):
    fake_server.reply = lambda body: time.sleep(1) or (200, {})
    with pytest.raises(ModelError, match=r"over 0\.05 s"):
        bind(load_model(fake_server.url, timeout=0.05, retries=0)).score(X)


@pytest.mark.parametrize(
    ("status", "content", "message"),
    [
        (401, {"error": KEY[:9]}, "valid key in CAUSALFAIR_API_KEY"),
        (400, {"error": f"bad header Bearer {KEY} and ?token=hush-hush"}, "answered 400"),
        (307, {}, "redirects"),
        (200, b"<html>", "not answer with JSON"),
        (200, {"result": [1]}, "predictions"),
        (200, {"predictions": [1]}, "for 600 rows"),
    ],
)
def test_faults_show_no_key(X, bind, fake_server, monkeypatch, status, content, message):
    monkeypatch.setenv("CAUSALFAIR_API_KEY", KEY + "\n")
    fake_server.reply = lambda body: (status, content)
    scorer = bind(load_model(fake_server.url + "/invocations?token=hush-hush"))
    with pytest.raises(ModelError, match=message) as caught:
        scorer.score(X)
    shown = "".join(traceback.format_exception(caught.value)) + scorer.description
    assert KEY[:9] not in shown and "hush" not in shown
    assert [seen["key"] for seen in fake_server.seen] == [f"Bearer {KEY}"]


def test_addresses_and_keys_that_are_refused(fake_server):
    with pytest.raises(ModelError, match="holds a password"):
        load_model(fake_server.url.replace("//", "//ann:secret@"))
    with pytest.raises(ModelError, match="not valid"):
        load_model("http://")
    with pytest.raises(ModelError, match="is not set") as caught:
        load_model(fake_server.url, key_variable=KEY)
    assert KEY not in str(caught.value)
