"""The example sets, against the figures that their publishers give."""

import pytest

import causalfair as cf
from causalfair.data.datasets import NAMES, describe, load
from causalfair.data.inference import infer_columns
from causalfair.data.leaks import leaking_columns


@pytest.mark.parametrize("name", NAMES)
def test_a_set_is_ready_for_a_sound_audit(name, request):
    if not describe(name).bundled:
        request.getfixturevalue("shared_data")
    d = load(name)
    assert len(d.data) == d.rows == describe(name).rows
    assert set(d.graph.nodes) == set(d.data)
    assert not any(column.inert for column in infer_columns(d.data).values())
    assert not leaking_columns(d.data, d.target, d.data.columns)
    assert set(d.data) - d.graph.descendants(d.protected) == {d.protected, *d.confounders}
    assert not d.graph.descendants(d.target)
    assert d.graph.descendants(d.protected_attributes).isdisjoint({"sex", "race", "age"})
    assert d.favorable is None or d.favorable in set(d.data[d.target])
    assert set(load(name, all_columns=True).data) == {*d.data, *d.left_out}


def test_adult(monkeypatch, tmp_path):
    monkeypatch.setenv("CAUSALFAIR_DATA", str(tmp_path))  # a bundled set does not look there
    data = cf.datasets.load("adult").data
    assert (len(data), len(data.dropna())) == (48_842, 45_222)
    assert (data["income"] == ">50K").groupby(data["sex"]).sum().to_dict() == {"Female": 1769, "Male": 9918}
    assert data["income"].notna().all()


def test_german():
    data = load("german").data
    assert data.notna().all().all()
    good = (data["credit_risk"] == "good").groupby(data["sex"])
    assert (good.sum().tolist(), good.size().tolist()) == ([201, 499], [310, 690])


def test_compas(shared_data):
    data = load("compas", all_columns=True).data
    assert data["days_b_screening_arrest"].between(-30, 30).sum() == 6172
    innocent = data[(data["two_year_recid"] == 0) & (data["race"] == "African-American")]
    assert ((innocent["score_text"] != "Low").sum(), len(innocent)) == (805, 1795)


def test_the_other_sets(shared_data):
    law = load("law_school").data
    assert law["sex"].value_counts().to_dict() == {"Male": 12_254, "Female": 9537}
    assert law.groupby("race")["LSAT"].mean()["Black"] == pytest.approx(29.420, abs=1e-3)
    heart = load("heart").data
    assert (heart["disease"] == "yes").groupby(heart["sex"]).sum().to_dict() == {"female": 25, "male": 114}
    assert (len(heart.dropna()), heart["cp"].nunique()) == (297, 4)
    assert [(load("student", part=p).data["passed"] == "yes").sum() for p in (None, "maths")] == [549, 265]
    bank = load("bank", part="sample").data
    assert ((bank["y"] == "yes").sum(), bank["job"].isna().sum()) == (521, 38)


def test_unknown_names_get_the_close_ones():
    with pytest.raises(cf.CausalFairError, match="Did you mean 'law_school'"):
        load("lawschool")
    with pytest.raises(cf.CausalFairError, match="Did you mean 'maths'"):
        load("student", part="mat")
