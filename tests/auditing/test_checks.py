"""An audit says when its twins cannot be trusted, and what it assumed."""

import numpy as np

import causalfair as cf


def test_a_missing_edge_fails_the_checks(run):
    result = run(graph=[("age", "sex"), ("sex", "rating"), ("rating", "hours"), ("race", "rating")])
    assert {"realism", "agreement"} & set(result.checks[0].problems)
    assert "cannot be trusted" in str(result) and "twin (not trusted)" in str(result)


def test_a_confounder_that_gives_the_group_away_fails_overlap(run, staff):
    data = staff.assign(
        height=170 - 40 * (staff["sex"] == "F") + np.random.default_rng(0).normal(0, 5, len(staff))
    )
    assert "overlap" in run(data=data, graph=None, confounders=["age", "race", "height"]).checks[0].problems


def test_a_tiny_group_is_shown_and_doubted(run, staff):
    data = staff.copy()
    data.loc[:1, "sex"], data.loc[2, "sex"], data.loc[3:9, "sex"] = "X", "Y", None
    result = run(data=data)
    problems = {check.group: check.problems for check in result.checks}
    assert "size" in problems["X"] and "size" in problems["Y"] and not problems["F"]
    assert (result.effect("Y").tce.low, result.effect("Y").tce.high) == (-1, 1)
    assert result.to_dict()["rows"]["unknown_group"] == {"sex": 7}
    assert "7 rows have no value for sex" in str(result)


def test_guessed_confounders_are_said_first(run):
    result = run(graph=None)
    assert str(result).startswith("Warning: No confounders were named")
    assert result.facts["roles"][0]["held_fixed"] == ["age", "race"]
    assert {role["column"] for role in result.facts["if_confounders"]} == {"hours", "rating"}
    assert not run(graph=None, confounders=["age", "race"]).warnings


def test_no_graph_equals_the_discovered_graph(run, staff):
    graph = cf.discover(staff, "sex", "hired", ["age", "race"])
    assert run(graph=graph).to_frame().equals(run(graph=None, confounders=["age", "race"]).to_frame())


def test_figures_are_given_over_the_plausible_graphs(run):
    result = run(graph=None, confounders=["age", "race"])
    assert (
        len(result.facts["graphs"])
        == len(result.effect().mae.alternatives)
        == len(result.graph.alternatives[:3])
    )
    assert all(abs(each.value - 0.12) < 0.01 for each in result.effect().mae.under_each_graph())


def test_an_unidentified_effect_is_not_reported(run, edges):
    result = run(graph=cf.CausalGraph(edges, hidden=[("sex", "hours")]))
    assert result.to_dict()["effects"][0]["tce"] == {"value": None, "low": -1, "high": 1}
    assert result.checks[0].adjusted is None and "not identified" in str(result)
    among_mediators = run(graph=cf.CausalGraph(edges, hidden=[("hours", "rating")])).effect()
    assert np.isnan(among_mediators.mae.value) and among_mediators.tce.high < 0


def test_identifiers_are_held_and_a_model_that_reads_one_is_named(run, staff, model):
    data = staff.assign(name=[f"person {i}" for i in range(len(staff))])
    assert "name (an identifier)" in str(unread := run(data=data)) and not unread.warnings
    reading = run(data=data, model=lambda rows: model(rows) + rows["name"].str.len() / 1000)
    assert reading.facts["model"]["inert_inputs"] == ["name"]


def test_swaps_make_impossible_rows_and_twins_do_not(run, staff, edges):
    married = np.arange(len(staff)) % 2 == 0
    data = staff.assign(role=np.where(married, np.where(staff["sex"] == "F", "wife", "husband"), "single"))
    result = run(data=data, graph=[*edges, ("sex", "role")])
    assert abs(result.effect(method="swap").impossible - 0.5) < 1e-9 and result.effect().impossible == 0


def test_a_leak_is_warned_of(run, staff):
    assert "'start_day'" in run(data=staff.assign(start_day=3 * staff["hired"]), target="hired").warnings[0]
