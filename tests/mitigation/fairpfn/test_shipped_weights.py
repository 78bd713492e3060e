import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

import causalfair as cf
from causalfair.data.case_studies import CASES, make_case
from causalfair.errors import DataError, ModelError
from causalfair.models import reference_model

pytestmark = pytest.mark.slow


def scores(model, rows):
    return model.predict_proba(rows)[:, 1]


@pytest.mark.parametrize("name", CASES)
def test_it_is_fair_and_as_accurate_as_the_oracle(name):
    figures = []
    for seed in range(4):
        case = make_case(name, 1500, random_state=500 + seed)
        X, y = case.data[case.features], case.data["Y"]
        model = cf.FairPFN("A").fit(X[:1000], y[:1000])
        unfair = reference_model("classification", 0).fit(X[:1000], y[:1000])
        twins = [case.twins(value)[case.features][1000:] for value in (0, 1)]
        oracle = np.mean([scores(unfair, rows) for rows in twins], axis=0)
        first, second = (scores(model, rows) for rows in twins)
        own = np.where(X["A"][1000:], second, first)
        loss = roc_auc_score(y[1000:], oracle) - roc_auc_score(y[1000:], own)
        figures.append([abs(first - second).mean(), loss, (own - oracle).std()])
    mae, lost_auc, spread = np.mean(figures, axis=0)
    assert mae <= 0.04 and lost_auc <= 0.03 and spread <= 0.07


def test_it_finds_the_closed_form_for_unequal_groups():
    rng = np.random.default_rng(0)
    group, talent = 1 * (rng.random(6000) < 0.2), rng.normal(size=6000)
    X = pd.DataFrame({"group": group, "test": talent - 1.5 * group, "noise": rng.normal(size=6000)})
    y = rng.random(6000) < 1 / (1 + np.exp(-2 * X["test"]))
    fair = 0.8 / (1 + np.exp(-2 * talent)) + 0.2 / (1 + np.exp(-2 * (talent - 1.5)))
    model = cf.FairPFN("group").fit(X, y)
    assert model.rows_used_ == 6000 and model.contexts_.shape[1] < 6000
    errors = scores(model, X[:1000]) - fair[:1000]
    assert max(abs(errors[group[:1000] == value]).mean() for value in (0, 1)) < 0.04


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(1)
    male = np.arange(240) % 2  # equal groups, so that no code can rest on frequency
    X = pd.DataFrame(
        {
            "sex": np.array(["F", "M"])[male],
            "income": np.where(rng.random(240) < 0.1, np.nan, rng.lognormal(0.5 * male)),
            "job": rng.choice(["clerk", "cook", "nurse", None], 240),
            "owner": rng.random(240) < 0.3,
            "grade": pd.Categorical(rng.choice(list("abc"), 240), ordered=True),
            "customer_id": rng.permutation(240),
        }
    )
    merit = np.log(X["income"].fillna(1)) + 2 * (X["job"] == "nurse") + rng.normal(size=240)
    y = pd.Series(np.where(merit > 1.2, "approved", "denied"))
    model = cf.FairPFN("sex").fit(X, y)
    return X, y, model, scores(model, X)


def test_a_row_gets_the_same_answer_alone(loans):
    X, _, model, together = loans
    alone = [scores(model, pd.DataFrame([X.iloc[i].to_dict()]))[0] for i in range(4)]
    np.testing.assert_allclose(alone, together[:4], atol=1e-10)


def test_order_and_names_change_nothing(loans):
    X, y, _, expected = loans
    other = X.iloc[:, ::-1].rename(columns={"income": "z"}).replace({"cook": "zoologist"})
    order = np.random.default_rng(0).permutation(len(X))
    model = cf.FairPFN("sex").fit(other.iloc[order], (y == "approved").iloc[order])
    np.testing.assert_allclose(1 - scores(model, other), expected, atol=1e-5)


def test_the_order_of_a_long_table_changes_nothing():
    case = make_case("biased", 2500)
    models = [
        cf.FairPFN("A", subsamples=2).fit(d[case.features], d["Y"]) for d in (case.data, case.data[::-1])
    ]
    np.testing.assert_allclose(*(scores(model, case.data[:50]) for model in models), atol=1e-8)


def test_it_learns_from_categories_and_reads_no_identifier(loans):
    X, y, model, _ = loans
    assert "customer_id" not in model.reads_
    nurses, cooks = (1 - scores(model, X.assign(job=job)).mean() for job in ("nurse", "cook"))
    assert nurses > cooks + 0.25
    assert set(model.predict(X)) == {"approved", "denied"}
    assert cross_val_score(model, X, y, cv=3, scoring="roc_auc").mean() > 0.75


def test_new_and_extreme_values_are_scored_but_a_new_group_is_refused(loans):
    X, _, model, _ = loans
    odd = X[:3].assign(job="pilot", grade="z", income=[1e30, -1e30, np.nan])
    assert ((scores(model, odd) > 0) & (scores(model, odd) < 1)).all()
    with pytest.raises(DataError, match="'female'"):
        model.predict(X.assign(sex="female"))


def test_a_saved_model_predicts_alike(loans, tmp_path):
    X, _, model, expected = loans
    model.save(tmp_path / "model.skops")
    np.testing.assert_array_equal(
        scores(cf.load_model(tmp_path / "model.skops", trust=True).wrapped, X), expected
    )


def test_a_file_that_holds_no_weights_is_refused(loans, tmp_path):
    X, y, _, _ = loans
    (tmp_path / "weights.safetensors").write_text("not weights")
    with pytest.raises(ModelError, match="training command"):
        cf.FairPFN("sex", weights=tmp_path / "weights.safetensors").fit(X, y).predict(X)


def test_the_benchmark_runs_it():
    summary = cf.benchmark(cases="fair_observable", sets=2, methods=["unaware", "FairPFN"]).summary()
    assert summary.loc[("case studies", "FairPFN"), "mae"] < summary.loc[("case studies", "unaware"), "mae"]


def test_mitigate_saves_no_rows_unless_asked(monkeypatch):
    from causalfair.mitigation import search

    monkeypatch.setattr(search, "REMEDIES", {name: search.REMEDIES[name] for name in ("none", "fairpfn")})
    data = make_case("fair_observable", 600).data
    found = cf.mitigate(data, "A", "Y", confounders=[])
    assert found.chosen == "none" and isinstance(found.choose("fairpfn").model, cf.FairPFN)
    assert cf.mitigate(data, "A", "Y", confounders=[], remedies="fairpfn").chosen == "fairpfn"


def test_mitigate_tries_it_or_says_why_not():
    data = make_case("fair_observable", 600).data
    table = cf.mitigate(data, "A", "Y", confounders=[], remedies="fairpfn").to_frame()
    assert table.loc["fairpfn", "mae"] < table.loc["none", "mae"] / 2
    three = data.assign(A=np.where(data.index % 3 == 0, 2, data["A"]))
    found = cf.mitigate(three, "A", "Y", confounders=[], remedies=["fairpfn", "twins"])
    assert "fairpfn" not in found.models and "two values" in " ".join(found.record["notes"])
