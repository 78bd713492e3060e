from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.errors import DataError
from causalfair.report.certificate_views import findings_table

GRAPH = "team -> hours"


@pytest.fixture(scope="module")
def people():
    """Team c works longer than the others."""
    rng, n = np.random.default_rng(0), 900
    team = rng.choice(["a", "b", "c"], n, p=[0.5, 0.3, 0.2])
    return pd.DataFrame({"team": team, "hours": 35 + 8 * (team == "c") + rng.normal(0, 4, n)})


@pytest.fixture(scope="module")
def result(people):
    return cf.audit(lambda rows: rows["hours"] / 80, people, "team", graph=GRAPH)


def test_plots_of_several_groups_show_the_largest_effect_unless_told(result):
    assert "as c," in result.plot_changes().get_xlabel()
    assert "as b," in result.plot_changes(group="b").get_xlabel()
    assert result.plot_split().get_title(loc="left").endswith("c against a")
    with pytest.raises(DataError, match="no effect for the attribute"):
        result.plot_split(attribute="hours")


def test_an_effect_is_found_by_the_names_that_are_printed(result):
    assert result.effect("c", method="twin") is result.effect("c")
    with pytest.raises(DataError, match="one of the groups 'b', 'c'"):
        result.effect()


def test_headings_have_capitals_and_the_users_names_keep_their_case(result):
    assert "By team  People  Selection rate" in str(result.group_rates)
    assert "<th>By team</th>" in result.group_rates._repr_html_()


def test_a_reason_says_whose_average_it_gives(people):
    result = cf.audit(lambda rows: (rows["hours"] / 60).clip(0, 1) ** 6, people, "team", graph=GRAPH)
    certificate = cf.certify(result, tolerance=0.02)
    worst = max((f for f in certificate.findings if f.basis == "twins"), key=lambda f: f.gravity)
    whose = {"pooled": "", "own_group": f" over the group {worst.group}"}
    whose["own_reference"] = f" over the group {worst.reference}"
    assert certificate.reasons[0].startswith(f"On average{whose[worst.over]}, a person")


def test_a_bound_that_is_shown_beyond_the_limit_is_judged_outside(result):
    [bound] = [f for f in cf.certify(result).findings if f.basis == "wasserstein" and f.group == "c"]
    for tolerance in (bound.assured * 0.99, (bound.assured + bound.low) / 2):
        findings = cf.certify(result, tolerance=tolerance).findings
        row = findings_table([f for f in findings if f.basis == "wasserstein" and f.group == "c"]).iloc[0]
        assert (float(row["Estimate"].split()[-1]) > tolerance) == (row["Result"] == "outside")


def test_a_check_draws_its_claims(people):
    data = people.assign(noise=np.random.default_rng(1).normal(size=len(people)))
    ax = cf.check_graph(cf.CausalGraph([], nodes=list(data)), data, permutations=0).plot()
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert len(labels) == 3 and set(labels[0].split(" and ")) == {"team", "hours"}
    with pytest.raises(DataError, match="nothing to draw"):
        cf.check_graph(GRAPH, people).plot()


def test_a_boundary_shows_its_notes():
    world = cf.datasets.make_world("linear", 300)
    found = cf.decision_boundary(None, world.data, "x1", "x2", "attribute", target="y", graph=world.graph)
    assert "No model was given" in found._repr_html_()


def test_the_plot_of_a_violation_shows_a_figure_that_is_outside(result):
    """Twins that failed a check show nothing, so the verdict rests on the figures that need none."""
    doubted = [replace(check, problems={"realism": "Not realistic."}) for check in result.checks]
    certificate = cf.certify(replace(result, checks=tuple(doubted)))
    assert certificate.verdict == "violated"
    assert "TCE, doubly robust" in [label.get_text() for label in certificate.plot().get_yticklabels()]


def test_a_plan_prints_nobodys_values(people):
    assert str(cf.plan_audit(people, "team", graph=GRAPH)).startswith("<AuditPlan for 900 people")
