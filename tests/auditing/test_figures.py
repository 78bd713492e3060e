"""The audit's figures against closed forms and true twins."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import causalfair as cf


def covers(figure, truth):
    low, high = (figure["low"], figure["high"]) if isinstance(figure, dict) else (figure.low, figure.high)
    return low <= truth <= high and high - low < 0.03


def test_twins_and_swaps_match_the_closed_form(result, staff, model):
    twin, swap = result.effect(), result.effect(method="swap")
    assert (twin.group, twin.reference) == ("F", "M")
    assert covers(twin.tce, -0.12) and covers(twin.mae, 0.12) and covers(twin.own_group.tce, -0.12)
    assert (swap.tce.value, swap.mae.value) == pytest.approx((-0.05, 0.05))
    as_male = model(staff) + 0.12 * (staff["sex"] == "F")
    assert twin.flip_rate.value == pytest.approx(as_male.between(0.5, 0.62).mean(), abs=0.02)
    assert result.performance["one_minus_auc"].value == pytest.approx(
        1 - roc_auc_score(staff["hired"], model(staff))
    )
    assert result.trusted and covers(result.checks[0].adjusted.interval(), -0.12)


def test_the_parts_match_the_closed_form_and_add_up(result):
    split = result.split()
    shares = {share["columns"][0]: share for share in split["mediators"]}
    assert covers(shares["hours"], -0.04) and covers(shares["rating"], -0.03)
    parts = split["direct"]["value"] + sum(share["value"] for share in shares.values())
    assert parts == pytest.approx(result.effect().tce.value, abs=1e-12)


def test_shares_of_an_interaction_are_shapley_shares(run, staff):
    result = run(model=lambda rows: rows["hours"] * rows["rating"], target=None)
    female = staff["sex"] == "F"
    hours, rating = staff["hours"] + 4 * female - 2, staff["rating"] + 1.5 * female - 0.75
    shares = [share["value"] for share in result.split()["mediators"]]
    assert shares == pytest.approx([-4 * rating.mean(), -1.5 * hours.mean()], rel=0.06)


def test_an_allowed_mediator_is_reported_apart(run):
    result = run(allowed="hours")
    assert covers(result.effect().tce, -0.06)
    assert covers(result.split()["allowed"], -0.06) and covers(result.split()["total"], -0.12)
    assert result.facts["roles"][0]["allowed_paths"] == [["sex", "hours"], ["sex", "hours", "rating"]]
    assert result.trusted


def test_many_groups_and_their_intersections(run):
    result = run(protected=["sex", "race"], reference="M")
    assert covers(result.effect("b").tce, 0.02) and covers(result.effect("c").tce, -0.04)
    assert result.effect("F × c").reference == "M × a" and covers(result.effect("F × c").tce, -0.16)
    furthest = {effect.attribute: effect for effect in result.furthest_apart}
    assert (furthest["race"].group, furthest["race"].reference) == ("c", "b")
    assert (furthest["sex × race"].group, furthest["sex × race"].reference) == ("F × c", "M × b")
    assert covers(furthest["sex × race"].mae, 0.18)
    assert len(result.effects) == 2 * (1 + 2 + 5)


def test_more_groups_than_can_be_paired(run, staff):
    region = np.arange(len(staff)) % 20
    data = staff.assign(region=[f"r{code}" for code in region], rating=staff["rating"] - 3.0 * (region == 7))
    graph = cf.CausalGraph([("region", "rating")], nodes=["sex", "hours"])
    result = run(data=data, protected="region", graph=graph, reference="r0")
    assert result.effect("r7").tce.value == pytest.approx(-0.06, abs=0.012)
    assert not result.furthest_apart and len(result.effects) == 38


def test_a_numeric_attribute_by_bands_and_by_two_values(run, staff):
    graph = cf.CausalGraph(
        [("age", "hours"), ("sex", "hours"), ("hours", "rating"), ("sex", "rating"), ("race", "rating")]
    )
    compared = run(protected="age", graph=graph, compare=(25, 55), reference=25).effect()
    assert (compared.group, compared.reference) == (55, 25) and covers(compared.tce, 30 * 0.1 * 0.015)
    bands = run(protected="age", graph=graph, cuts=[30]).effect()
    assert (bands.group, bands.reference) == ("up to 30", "over 30") and covers(bands.tce, -20 * 0.1 * 0.015)
    assert "cut at its median" in " ".join(run(protected="age", graph=graph).facts["notes"])


def test_a_regressor_is_measured_in_its_own_units(run, staff):
    data = staff.drop(columns="hired").assign(pay=1000 * staff["hours"])
    result = run(model=LinearRegression().fit(data[["hours"]], data["pay"]), data=data, target="pay")
    assert result.effect().tce.low < -4000 < result.effect().tce.high
    assert list(result.performance) == ["rmse"]


@pytest.mark.parametrize("kind", cf.datasets.WORLDS)
def test_with_no_graph_the_figures_match_true_twins(kind):
    world = cf.datasets.make_world(kind, 8000, random_state=77)
    result = cf.audit(world.score, world.data, "attribute", "y", confounders=world.confounders)
    changes = world.score(world.twins("B")) - world.score(world.twins("A"))
    assert result.effect().tce.value == pytest.approx(changes.mean(), abs=0.01)
    assert result.effect().mae.value == pytest.approx(np.abs(changes).mean(), abs=0.01)
    assert result.trusted


def test_a_dropped_attribute_still_has_an_upper_bound():
    world = cf.datasets.make_world("no_effect", 600, random_state=1)
    mae = cf.audit(world.score, world.data, "attribute", "y", confounders=[]).effect().mae
    assert mae.value == mae.low == 0 and mae.high > 0.02


def test_a_fair_model_of_descendants_can_reach_zero():
    world = cf.datasets.make_world("curved", 2000, random_state=5)
    mae = cf.audit(world.fair_score, world.data, "attribute", confounders=[]).effect().mae
    assert mae.low == 0 < mae.value


def test_sampled_people_are_weighted_back(run, result, monkeypatch):
    monkeypatch.setattr("causalfair.auditing.planning._MAIN_TWINS", 800)
    sampled = run()
    assert sampled.effect().rows["used"] == 800
    assert sampled.effect().flip_rate.low < result.effect().flip_rate.value < sampled.effect().flip_rate.high
    few = run(max_rows=200)
    assert few.facts["rows"]["used"] == 200 and few.effect().flip_rate.error > result.effect().flip_rate.error
