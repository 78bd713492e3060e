import json

import numpy as np
import pytest

import causalfair as cf
from causalfair.errors import CausalFairError


def explain(world, person, protected, **options):
    return cf.explain(
        world.model, world.data, person, protected, graph=world.graph, methods="lime", **options
    )


def test_the_change_is_split_as_a_linear_world_says(chain):
    found = explain(chain, {"a": 0, "b": 1.0, "c": -1.0}, "a")
    table = found.to_frame().loc[["a", "b", "c"]]
    assert (found.own, found.value, found.score, found.swap_score, found.flipped) == (0, 1, -2, -1, None)
    assert found.change.low < 6 < found.change.high
    assert table["contribution"].tolist() == pytest.approx([1, 2, 3], abs=0.25)
    assert table["contribution"].sum() == pytest.approx(found.change.value)
    assert table["twin"].tolist() == pytest.approx([1, 3, 0], abs=0.15)
    against_others = (table["person"] - chain.data.mean()) * [1, 1, 3]
    assert table["lime"].tolist() == pytest.approx(against_others.tolist(), abs=0.3)
    assert chain.model(found.twins).tolist() == pytest.approx(found.twin_scores)


def test_a_decision_that_flips_through_a_proxy(planted):
    data = planted.data
    her = data.index[(data["sex"] == "F") & data["job"].isna() & planted.model(data).between(0.3, 0.45)][0]
    found = explain(planted, her, "sex", target="hired")
    assert (found.value, found.swap_score, found.flipped) == ("M", found.score, 1)
    assert found.to_frame()["contribution"].idxmax() == "hours"
    assert found.features["job"]["twin"] is None
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["own"] == "F"
    assert "100% of them get the other decision" in repr(found)
    assert explain(planted, data.loc[her], "sex", target="hired").score == found.score
    assert found.plot().get_yticklabels()[0].get_text() == "sex: F → M"


@pytest.mark.parametrize(
    ("person", "protected", "options", "message"),
    [
        (-1, "sex", {}, "0 rows have the label -1"),
        ({"sex": "F"}, "sex", {}, "no column 'skill'"),
        (0, "Sex", {}, "Did you mean 'sex'"),
        (0, "sex", {"value": "f"}, "Did you mean 'F'"),
        (0, "sex", {"value": "M"}, "already is 'M'"),
        (0, "constant", {}, "only one value"),
    ],
)
def test_bad_input_names_its_cure(planted, person, protected, options, message):
    with pytest.raises(CausalFairError, match=message):
        explain(planted, person, protected, target="hired", **options)


def boundary(planted, x, y, **options):
    return cf.decision_boundary(
        planted.model, planted.data, x, y, "sex", target="hired", graph=planted.graph, **options
    )


def test_twins_cross_the_boundary_and_swaps_stay(planted):
    found = boundary(planted, "hours", "skill")
    people = found.to_frame()
    assert (planted.data.loc[people.index, "sex"] == "F").all()
    assert (people["twin_x"] - people["x"]).tolist() == pytest.approx([8] * 30, abs=0.5)
    assert people["swap_x"].equals(people["x"].rename("swap_x"))
    hours, skill = (found.axes[axis]["grid"] for axis in "xy")
    row = np.argmin(np.abs(skill))
    assert np.interp(0.5, found.surfaces["own"][row], hours) == pytest.approx(38.4, abs=0.8)
    assert len(found.plot().texts) == 30  # an arrow for each twin
    json.dumps(found.to_dict(), allow_nan=False)


def test_a_swap_has_an_arrow_when_the_attribute_is_an_axis(planted):
    ax = boundary(planted, "hours", "sex", people=5).plot()
    assert len(ax.texts) == 10
    assert [label.get_text() for label in ax.get_yticklabels()] == ["M", "F"]


def test_a_column_of_many_categories_is_no_axis(planted):
    with pytest.raises(CausalFairError, match="cannot be an axis"):
        boundary(planted, "hours", "many")
