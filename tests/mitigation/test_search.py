import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import causalfair as cf
from causalfair.errors import DataError
from causalfair.mitigation.result import Mitigation
from causalfair.report.remedy_views import remedies_view

REMEDIES = ["unaware", "non-descendants", "twins", "invariant-unaware"]


@pytest.fixture(scope="module")
def world():
    return cf.datasets.make_world("confounded", 3000, direct=-0.8)


@pytest.fixture(scope="module")
def found(world):
    return cf.mitigate(world.data, "attribute", "y", graph=world.graph, remedies=REMEDIES)


def test_the_figures_agree_with_true_twins(world, found):
    new, table = world.sample(5000), found.to_frame()
    for name, model in found.models.items():
        gaps = (model.predict_proba(new.twins("B")) - model.predict_proba(new.twins("A")))[:, 1]
        assert table.loc[name, "tce"] == pytest.approx(gaps.mean(), abs=0.035)
        assert table.loc[name, "mae"] == pytest.approx(np.abs(gaps).mean(), abs=0.035)


def test_a_remedy_is_not_judged_on_its_own_scm(found):
    assert found.to_frame().loc["twins", "mae"] > 1e-3  # on its own, it would be 0


def test_the_choice_is_the_most_accurate_that_is_certified(found):
    table = found.to_frame()
    assert table.loc["none", "verdict"] == table.loc["unaware", "verdict"] == "violated"
    assert found.chosen == table.query("verdict == 'certified'")["one_minus_auc"].idxmin()
    assert table["needs_attribute"][["none", *REMEDIES]].tolist() == [True, False, False, True, False]
    assert table.loc["non-descendants", "on_mae_front"]


def test_the_record_is_plain_and_shows_without_the_models(found, tmp_path):
    found.choose("twins").save(tmp_path)
    loaded = Mitigation.load(tmp_path)
    assert loaded.to_dict()["remedies"] == json.loads(json.dumps(found.to_dict()))["remedies"]
    assert "> twins" in repr(loaded)
    assert "can be unlawful" in loaded._repr_html_()
    assert loaded.plot(figure="tce").get_xlabel() == "|total causal effect|"
    with pytest.raises(DataError, match="Did you mean 'twins'"):
        found.choose("twin")


def test_a_constant_is_not_chosen_over_a_model_that_seems_fair():
    world = cf.datasets.make_world("linear", 400)
    found = cf.mitigate(
        world.data,
        "attribute",
        "y",
        graph=world.graph,
        remedies=["non-descendants", "invariant"],
        tolerance=0.08,
    )
    assert found.to_frame().loc["non-descendants", "one_minus_auc"] == 0.5
    assert found.chosen.startswith("invariant")


def test_a_regression_with_gaps_and_an_identifier(world):
    data = world.data[:600].assign(customer_id=range(600), y=lambda d: (d["x1"] + d["z1"]).mask(d.index < 5))
    found = cf.mitigate(
        data,
        "attribute",
        "y",
        estimator=LinearRegression(),
        confounders=world.confounders,
        remedies=["twins", "non-descendants"],
        use_attribute=False,
    )
    assert found.chosen == "non-descendants"
    assert "rmse" in found.to_frame()
    assert "5 rows with no y" in repr(found)
    assert "customer_id" not in found.models["twins"].reads_


def test_the_command_wraps_a_model_and_saves_one_that_audit_opens(cli, world, tmp_path):
    table, model, out = tmp_path / "people.csv", tmp_path / "unfair.skops", tmp_path / "fair"
    data = world.data[:1200].assign(y=lambda d: d["y"].map({1: "approved", 0: "denied"}))
    data.to_csv(table, index=False)
    cf.FairClassifier(protected="attribute", strength=0).fit(data[world.features], data["y"]).save(model)
    roles = [table, "--protected", "attribute", "--target", "y", "--confounders", "z1,z2", "--trust"]
    status, printed, _ = cli("mitigate", *roles, "--model", model, "--remedies", "twins", "--out", out)
    assert (status, "> twins" in printed) == (0, True)
    assert cli("audit", *roles, "--model", out / "model.skops", "--max-rows", 300, "--out", out)[0] == 0
    audit = cf.AuditResult.load(out)
    assert audit.effect().mae.value < 0.06
    assert audit.performance["one_minus_auc"].value < 0.4
    status, _, error = cli("mitigate", *roles, "--model", model, "--remedies", "latent")
    assert (status, "retrains" in error) == (2, True)


def test_a_numeric_attribute_is_judged_at_the_cuts_given(cli, tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"age": rng.integers(20, 60, 400), "skill": rng.normal(size=400)})
    data.assign(hired=data["skill"] + rng.normal(size=400) > 0).to_csv(tmp_path / "d.csv", index=False)
    options = ["--protected", "age", "--target", "hired", "--remedies", "unaware", "--cuts", 30]
    assert cli("mitigate", tmp_path / "d.csv", *options, "--out", tmp_path / "out")[0] == 0
    assert "up to 30" in (tmp_path / "out" / "mitigation.json").read_text(encoding="utf-8")


def test_a_regressors_table_has_the_digits_that_its_unit_needs(found):
    record = found.to_dict()
    for remedy in record["remedies"]:
        remedy["unit"], remedy["mae"]["value"] = 0.001, 0.000123
    assert "0.000123" in remedies_view(record).text()


def test_threads_change_no_figure(world):
    options = {"confounders": [], "remedies": ["unaware", "twins", "residuals", "invariant"]}
    one, two = (cf.mitigate(world.data[:1200], "attribute", "y", n_jobs=n, **options) for n in (1, 2))
    assert one.to_dict() == two.to_dict()


@pytest.mark.parametrize("given", ["model", "estimator"])
@pytest.mark.parametrize(("pos_label", "least"), [(None, 0.8), ("no", 0.2)])
def test_a_remedy_keeps_the_models_own_threshold(world, tmp_path, given, pos_label, least):
    data = world.data[:600].assign(y=np.where(world.data["y"][:600], "yes", "no"))
    X = data[world.features].assign(attribute=pd.factorize(data["attribute"])[0])
    strict = FixedThresholdClassifier(LogisticRegression(), threshold=least, pos_label=pos_label)
    options = {"graph": world.graph, "remedies": "unaware", given: strict.fit(X, data["y"])}
    found = cf.mitigate(X.assign(y=data["y"]), "attribute", "y", **options).choose("unaware")
    assert found.audits["unaware"].facts["outcome"]["threshold"] == pytest.approx(0.8)
    found.save(tmp_path)
    saved = cf.load_model(tmp_path / "model.skops", trust=True).wrapped
    chances = saved.predict_proba(X)[:, 1]
    assert ((chances > 0.5) != (chances > 0.8)).any()
    assert ((saved.predict(X) == "yes") == (chances > 0.8)).all()


def test_flips_are_counted_at_a_stated_threshold(world):
    found = cf.mitigate(
        world.data[:600], "attribute", "y", graph=world.graph, remedies="unaware", threshold=0.3
    )
    assert {audit.facts["outcome"]["threshold"] for audit in found.audits.values()} == {0.3}
