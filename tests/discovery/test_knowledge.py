import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.discovery import default_confounders
from causalfair.errors import GraphError


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"age": rng.integers(18, 70, 1500), "sex": rng.choice(["F", "M"], 1500)})
    data["race"] = np.where(rng.random(1500) < 0.3 + 0.3 * (data["sex"] == "F"), "A", "B")
    data["hours"] = 35 + 5 * (data["sex"] == "M") + rng.normal(0, 4, 1500)
    data["rate"] = 20 + 0.2 * data["age"] + 0.4 * data["hours"] + rng.normal(0, 3, 1500)
    data["hired"] = data["rate"] + rng.normal(0, 4, 1500) > 44
    return data


def test_only_names_that_plainly_say_so_are_set_at_birth():
    born = ["age", "Age", "AGE_YEARS", "applicantAge", "age_cat", "gender", "Sex", "race", "ethnicity"]
    born += ["native-country", "native_country", "Country of birth", "birth_year", "sex_Male", "race_Black"]
    other = ["average", "wage", "account_age", "age_of_car", "trace", "mortgage", "country", "race_time", ""]
    other += ["personal_status_sex", "age_at_first_arrest", "sexual_offences", "gender_pay_gap", "births"]
    assert default_confounders(born + other) == born
    assert default_confounders(["age_cat", "gender", "race"], protected=["age", "sex"]) == ["race"]


def test_confounders_are_assumed_only_if_none_are_stated(people):
    assumed, stated = (cf.discover(people, "sex", "hired", held) for held in (None, []))
    assert assumed.assumed_confounders == ("age", "race")
    assert assumed.possible_descendants("sex") == {"hours", "rate", "hired"}
    assert "Held fixed: 'age', 'race'" in assumed.remarks()[0]
    assert stated.assumed_confounders is None
    assert stated.order[0] == "sex"


def test_protected_attributes_do_not_move_each_other(people):
    graph = cf.discover(people, ["sex", "race"], "hired")
    assert graph.possible_parents("sex") == graph.possible_parents("race") == ("age",)


@pytest.mark.parametrize("method", ["order", "pc", "ges", "hill-climb"])
def test_knowledge_holds_in_the_graph_and_its_alternatives(people, method):
    knowledge = {"tiers": ["rate", "hours"], "required": [("race", "hours")], "forbidden": [("age", "rate")]}
    graph = cf.discover(people, "sex", "hired", ["age"], method=method, resamples=2, **knowledge)
    for found in (graph, *graph.alternatives):
        assert (found.order[:2], found.order[-1]) == (("age", "sex"), "hired")
        assert ("race", "hours") in found.edges
        assert "age" not in found.possible_parents("rate")
        assert "hours" not in found.possible_parents("rate")
    assert {("rate", "hours"), ("sex", "hours")} <= set(graph.edges)


@pytest.mark.parametrize("method", ["order", "pc", "ges", "hill-climb"])
def test_forbidding_one_direction_keeps_the_other(people, method):
    graph = cf.discover(people[["sex", "hours"]], forbidden=[("hours", "sex")], method=method, resamples=0)
    assert graph.edges == (("sex", "hours"),)
    assert not graph.evidence.undecided


def test_tiers_outrank_the_default(people):
    graph = cf.discover(people, "sex", tiers=["hours", "sex", "race"])
    assert graph.assumed_confounders == ("age", "hours")
    assert "race" in graph.possible_descendants("sex")


@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        ({"confounders": ["sex"]}, "both a protected attribute and a confounder"),
        ({"tiers": [["hours"], ["hours", "rate"]]}, "both in tier 1 and in tier 2"),
        ({"required": [("age", "rate")], "forbidden": [("age", "rate")]}, "both required and forbidden"),
        ({"required": [("hired", "rate")]}, "hired -> rate is required, but the target 'hired'"),
        ({"required": [("hours", "sex")]}, "Add 'hours' to the confounders"),
        ({"required": [("hours", "age")]}, "Add 'hours' to the confounders"),
        ({"required": [("hours", "rate"), ("rate", "hours")]}, "but the edge hours -> rate is required"),
        (
            {"tiers": ["rate", "hours"], "required": [("hours", "rate")]},
            "the tiers put 'rate' before 'hours'",
        ),
        ({"tiers": ["sex", "age"], "confounders": ["age"]}, "but the confounder 'age' comes before"),
    ],
)
def test_a_clash_is_named(people, knowledge, message):
    with pytest.raises(GraphError, match=message):
        cf.discover(people, "sex", "hired", **knowledge)


def test_redundant_columns_are_reported_and_follow_their_sources(people):
    data = people.assign(
        id=range(len(people)),
        same="x",
        band=pd.cut(people["age"], [0, 30, 50, 99]).astype(str),
        minutes=people["hours"] * 60,
        total=0.6 * people["hours"] + 0.4 * people["rate"],
        wage=people["hours"] * people["rate"],
        long=people["hours"] > 40,
    )
    graph = cf.discover(data, "sex", "hired", ["age"])
    assert graph.evidence.notes == {
        "id": "is an identifier",
        "same": "is constant",
        "band": "is a function of 'age'",
        "minutes": "repeats 'hours'",
        "long": "is a function of 'hours'",
        "total": "is a function of 'hours', 'rate'",
        "wage": "is a function of 'hours', 'rate'",
    }
    assert graph.order[:3] == ("age", "band", "sex")
    assert graph.order[graph.order.index("hours") + 1] == "minutes"
    assert set(graph.parents("total")) == set(graph.parents("wage")) == {"hours", "rate"}
    assert ("sex", "hours") in graph.edges
    assert "id" not in graph


def test_a_form_of_the_attribute_is_never_held_fixed_by_default(people):
    data = people.assign(cohort=people["age"] > 40)
    assert "age" in cf.discover(data, "cohort").possible_descendants("cohort")
    assert cf.discover(data, "age").parents("cohort") == ("age",)


def test_a_sum_comes_last_in_law_school(shared_data):
    graph = cf.discover(cf.datasets.load("law_school", all_columns=True).data, "race")
    assert set(graph.parents("sander_index")) == {"LSAT", "UGPA"}
