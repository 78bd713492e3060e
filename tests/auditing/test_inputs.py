import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import causalfair as cf


def broken(rows):
    raise RuntimeError("no licence")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protected": "Sex"}, "Did you mean 'sex'"),
        ({"protected": []}, "Name a protected attribute"),
        ({"target": "hird"}, "Did you mean 'hired'"),
        ({"reference": "m"}, "Did you mean 'M'"),
        ({"favorable": 2}, "no value 2"),
        ({"favorable": 0}, "wrong way round"),
        ({"graph": [("sex", "hours"), ("hours", "sex")]}, "cycle"),
        ({"graph": [("sex", "hours")]}, "reads 'rating', which the graph leaves out"),
        ({"graph": [("hours", "rating")]}, "does not hold the protected attribute"),
        ({"graph": [("sex", "hour")]}, "Did you mean 'hours'"),
        ({"confounders": ["hours"]}, "named as a confounder"),
        ({"confounders": ["sex"]}, "cannot be both"),
        ({"allowed": ["age"]}, "held fixed anyway"),
        ({"cuts": {"sex": [1]}}, "holds categories"),
        ({"protected": "age", "cuts": [99]}, "leaves a group empty"),
        ({"protected": "age", "compare": [25, 200]}, "two different values"),
        ({"threshold": 50}, "from 0 to 1"),
        ({"draws": 0}, "whole number"),
        ({"model": broken}, "no licence"),
        ({"model": lambda rows: np.full(len(rows), np.nan)}, "NaN"),
        ({"model": lambda rows: np.full(3, 0.5)}, "3"),
        ({"model": None, "target": None}, "There is no model"),
    ],
)
def test_bad_input_gets_one_clear_error(run, options, message):
    with pytest.raises(cf.CausalFairError, match=message):
        run(**options)


def test_one_group_and_an_unclear_outcome_are_asked_about(run, staff):
    with pytest.raises(cf.CausalFairError, match="only one"):
        run(data=staff[staff["sex"] == "F"])
    with pytest.raises(cf.CausalFairError, match="favourable outcome: 'K', 'L'"):
        run(data=staff.assign(hired=staff["hired"].map({0: "K", 1: "L"})))


def test_dtypes_labels_and_index_change_no_figure(run, result, staff):
    data = staff.astype({"sex": "category", "race": "string", "hours": "Float64"})
    data = data.assign(hired=1 - staff["hired"]).set_axis(np.arange(len(staff))[::-1] // 2)
    before = data.copy()
    other = run(data=data[list(data.columns[::-1])], favorable=0)
    pd.testing.assert_frame_equal(data, before)
    pd.testing.assert_frame_equal(other.to_frame(), result.to_frame())
    assert other.people().index.equals(data.index)
    assert "favourable outcome is hired = 0" in " ".join(str(other).split())


def test_a_pipeline_is_reported_by_original_column(run, staff):
    encoder = make_column_transformer((OneHotEncoder(), ["sex", "race"]), remainder=StandardScaler())
    pipeline = make_pipeline(encoder, LogisticRegression()).fit(staff.drop(columns="hired"), staff["hired"])
    result = run(model=pipeline)
    assert [share["columns"] for share in result.split()["mediators"]] == [["hours"], ["rating"]]
    men, women = (pipeline.predict_proba(staff.drop(columns="hired").assign(sex=sex))[:, 1] for sex in "MF")
    assert result.effect(method="swap").tce.value == pytest.approx((women - men).mean())


def test_the_reference_model_is_audited_on_unseen_rows(run):
    result = run(model=None)
    assert result.facts["rows"]["set_aside"] == {"trained the reference model": 1500}
    assert len(result.people()) == 1500 and "reference model" in str(result)


def test_the_model_gets_a_few_large_batches(run, model):
    sizes = []
    run(model=lambda rows: (sizes.append(len(rows)), model(rows))[1])
    assert len(sizes[3:]) <= 4 and sum(sizes[:3]) < 700  # the first three are the model's trial


def test_a_wrong_threshold_is_refused_before_the_people_are_scored():
    rng, asked = np.random.default_rng(0), []
    data = pd.DataFrame({"sex": rng.choice(["F", "M"], 300), "hours": rng.random(300)})

    def model(rows):
        asked.append(len(rows))
        return rows["hours"].clip(0, 1)

    with pytest.raises(cf.CausalFairError, match="from 0 to 1"):
        cf.audit(model, data, "sex", graph=[("sex", "hours")], threshold=50)
    before_refusing = sum(asked)
    cf.audit(model, data, "sex", graph=[("sex", "hours")])
    assert before_refusing < sum(asked) - before_refusing - len(data)


@pytest.mark.parametrize("role", ["protected", "target"])
def test_a_columns_values_in_place_of_its_name_get_the_cure(run, staff, role):
    with pytest.raises(cf.CausalFairError, match="not its values"):
        run(**{role: staff["hired"]})


def test_data_before_the_model_gets_the_cure(staff, model):
    with pytest.raises(cf.CausalFairError, match="model comes first"):
        cf.audit(staff, model, "sex")


@pytest.mark.parametrize("flaw", [np.nan, 0, 9999, 1e12, "repeated rows", "every row thrice"], ids=str)
def test_what_two_measurements_share_does_not_make_one_a_copy_of_the_other(flaw):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"sex": np.arange(1000) % 2, "wealth": rng.normal(0, 1e7, 1000).round()})
    data["points"] = data["sex"] + rng.normal(size=1000)
    if flaw == "repeated rows":
        data = pd.concat([data, data.head(30)])
    elif flaw == "every row thrice":
        data = pd.concat([data.head(300)] * 3)
    else:
        data["wealth"] /= 1e7
        data.loc[:19, ["wealth", "points"]] = flaw

    def score(rows):
        return (rows["points"] > 0.5).astype(float)

    result = cf.audit(score, data, "sex", reference=0, confounders=["wealth"], plausible_graphs=0)
    assert not result.graph.evidence.notes
    assert result.effect().tce.value == pytest.approx(0.38, abs=0.09)
