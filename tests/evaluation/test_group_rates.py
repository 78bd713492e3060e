import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import causalfair as cf
from causalfair.evaluation.group_rates import GroupRates, count_groups


def table(**groups):
    """People from (selected, total) counts."""
    rows = [(name, int(i < hits)) for name, (hits, total) in groups.items() for i in range(total)]
    return pd.DataFrame(rows, columns=["g", "hired"])


def rates_of(**groups):
    return cf.group_rates(table(**groups), "g", decisions="hired")


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"sex": rng.choice(["F", "M"], 900), "race": rng.choice(list("abc"), 900)})
    data["score"] = rng.random(900)
    return data.assign(hired=(rng.random(900) < data.score).astype(int))


def test_rates_equal_fairlearns(people):
    from fairlearn import metrics

    names = ["selection_rate", "false_positive_rate", "false_negative_rate", "true_positive_rate"]
    theirs = metrics.MetricFrame(
        metrics={name: getattr(metrics, name) for name in names},
        y_true=people.hired,
        y_pred=(people.score >= 0.5).astype(int),
        sensitive_features=people[["sex", "race"]],
    )
    ours = cf.group_rates(people, ["sex", "race"], scores="score", target="hired")
    frame = ours.to_frame().set_index("group").loc[[" × ".join(key) for key in theirs.by_group.index]]
    np.testing.assert_allclose(frame[names], theirs.by_group[names], atol=1e-12)
    assert ours["sex × race"].lowest_ratio().value == pytest.approx(theirs.ratio()["selection_rate"])


def test_propublicas_error_rates(shared_data):
    data = cf.datasets.load("compas", all_columns=True).data
    flagged = ["Medium", "High"]
    rates = cf.group_rates(
        data, "race", decisions="score_text", selected=flagged, target="two_year_recid", favorable=1
    )["race"]
    assert rates.count("African-American", "false_positive_rate") == (805, 1795)
    assert rates.count("Caucasian", "false_positive_rate") == (349, 1488)
    assert rates.count("African-American", "false_negative_rate") == (532, 1901)
    assert rates.count("Caucasian", "false_negative_rate") == (461, 966)
    with pytest.raises(cf.CausalFairError, match="wrong way round"):
        cf.group_rates(data, "race", scores="decile_score", target="two_year_recid", favorable=0)


@pytest.mark.parametrize(
    ("position", "passes"),
    [("Lieutenant", [(25, 43), (6, 19), (3, 15)]), ("Captain", [(16, 25), (3, 8), (3, 8)])],
)
def test_ricci_pass_rates(shared_data, position, passes):
    data = pd.read_csv(shared_data / "ricci" / "ricci.csv")
    rates = cf.group_rates(data[data.Position == position], "Race", scores="Combine", threshold=70)["Race"]
    assert [rates.count(race) for race in "WBH"] == passes
    assert rates.figures("B")["four_fifths"] == "not met, but not surely"


def test_interval_is_wilsons_and_test_is_fishers():
    rates = rates_of(a=(3, 4), b=(1, 4))["g"]
    found = rates.rate("b")
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(1, 4).proportion_ci(method="wilson")))
    assert rates.p_value("b") == pytest.approx(34 / 70)


@pytest.mark.parametrize("chances", [[0.3] * 6, [0.5, 0.2], [0.1, 0.1, 0.05]])
def test_lowest_ratio_allows_for_a_lucky_benchmark(chances):
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(len(chances)), 80)
    groups, truth = {"g": (codes, range(len(chances)))}, min(chances) / max(chances)
    draws = (rng.random(len(codes)) < np.take(chances, codes) for _ in range(200))
    found = [count_groups(groups, selected).lowest_ratio() for selected in draws]
    assert np.mean([ratio.low <= truth <= ratio.high for ratio in found]) >= 0.92


def test_exactly_four_fifths_meets_the_rule():
    assert rates_of(a=(35, 100), b=(28, 100))["g"].figures("b")["four_fifths"].startswith("met")


def test_a_small_category_is_shown_but_never_the_benchmark():
    rates = rates_of(a=(100, 200), b=(90, 200), tiny=(2, 2))
    assert (rates["g"].benchmark, rates["g"].small) == ("a", ("tiny",))
    assert rates["g"].impact_ratio("b").value == 0.9
    assert "tiny *" in str(rates)
    assert rates.lowest_ratio().low < rates.lowest_ratio(include_small=False).low


def test_undefined_figures_give_the_reason():
    nobody = rates_of(a=(0, 10), b=(0, 10))
    assert "impact ratio is undefined, as nobody was selected" in str(nobody)
    assert str(nobody.lowest_ratio()) == "undefined"
    data = table(a=(5, 10), b=(0, 10))
    figures = cf.group_rates(data, "g", decisions=data.hired, target="hired")["g"].figures("b")
    assert figures["impact_ratio"].value == 0
    assert "was selected" in figures["undefined"]["precision"]


def test_unknowns_are_counted(people):
    data = people.assign(sex=people.sex.mask(people.index < 7), score=people.score.mask(people.index >= 897))
    rates = cf.group_rates(data, ["sex", "race"], scores="score")
    assert [table.unknown for table in rates.tables] == [7, 0, 7]
    assert rates.to_frame().query("attribute == 'race'").no_decision.sum() == 3


def test_chunks_add_up_and_survive_json(people):
    def count(rows):
        return cf.group_rates(rows, ["sex", "race"], scores="score", target="hired")

    def frame(rates):
        return rates.to_frame().sort_values(["attribute", "group"], ignore_index=True)

    merged = count(people[people.race != "c"][:300]) + count(
        people.drop(people[people.race != "c"][:300].index)
    )
    restored = GroupRates.from_dict(json.loads(json.dumps(merged.to_dict(), allow_nan=False)))
    pd.testing.assert_frame_equal(frame(restored), frame(count(people)))
    with pytest.raises(cf.CausalFairError, match="same attributes and rule"):
        merged + cf.group_rates(people, ["sex", "race"], scores="score", threshold=0.7)


def test_scoring_rate_and_numeric_attribute():
    data = pd.DataFrame({"age": np.arange(20, 60), "points": np.arange(40) * 3})
    rates = cf.group_rates(data, "age", scores="points", cuts=[44])["age"]
    assert [rates.count(group) for group in ("up to 44", "over 44")] == [(5, 25), (15, 15)]


def test_decisions_follow_the_targets_favourable_value():
    data = table(a=(8, 10), b=(2, 10)).rename(columns={"hired": "default"})
    rates = cf.group_rates(data, "g", decisions=data["default"].to_numpy(), target="default", favorable=0)
    assert rates["g"].benchmark == "b"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protected": "Sex", "scores": "score"}, "Did you mean 'sex'"),
        ({"protected": "sex"}, "Say what to count"),
        ({"protected": "sex", "scores": np.zeros((900, 2))}, "favourable outcome's column"),
        ({"protected": "sex", "scores": pd.Series(np.zeros(900), np.arange(900)[::-1])}, "index"),
        ({"protected": "sex", "decisions": "race"}, "Which values of 'race'"),
        ({"protected": "sex", "decisions": "hired", "threshold": 0.5}, "threshold"),
    ],
)
def test_bad_input(people, options, message):
    with pytest.raises(cf.CausalFairError, match=message):
        cf.group_rates(people, **options)


def test_markup_stays_text():
    rates = rates_of(**{"<b>x": (5, 10), "$a^$\x1b": (2, 10)})
    assert "<b>" not in rates._repr_html_()
    assert "\x1b" not in str(rates)
    assert "<b>x" in [label.get_text() for label in rates.plot().get_yticklabels()]


def test_a_best_score_that_most_people_have_counts_as_selected():
    data = pd.DataFrame({"sex": list("FM") * 50, "points": [40, 100, 100, 100] * 25})
    assert cf.group_rates(data, "sex", scores="points")["sex"].impact_ratio("F").value == 0.5
