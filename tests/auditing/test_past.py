import json

import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.errors import DataError


@pytest.fixture(scope="module")
def people():
    """Women lose 3 points directly, and 4 through their hours."""
    rng, n = np.random.default_rng(0), 2000
    women, age = rng.random(n) < 0.4, rng.integers(20, 60, n)
    hours = 40 - 4 * women + rng.normal(0, 5, n)
    points = hours - 3 * women + age / 4 + rng.normal(0, 3, n)
    repaid = (points + rng.normal(0, 8, n) > 45).astype(int)
    sex = np.where(women, "F", "M")
    return pd.DataFrame({"sex": sex, "age": age, "hours": hours, "points": points, "repaid": repaid})


def test_the_known_parts_are_found_and_a_band_is_no_mediator(people):
    data = people.assign(band=pd.qcut(people["points"], 3, ["C", "B", "A"]).astype(str))
    past = cf.audit_past_scores("points", data, "sex", "repaid", confounders=["age"])
    [split] = past.decompositions
    assert split.mediators == ["hours"] and "'band'" in past.warnings[0]
    assert [split.direct.value, split.indirect.value] == pytest.approx([-3, -4], abs=0.6)  # 3 standard errors
    expected = cf.group_rates(people, "sex", scores="points", target="repaid")
    assert past.group_rates.to_dict() == expected.to_dict()
    assert "no per-person figures" in str(past) and len(past.to_frame()) == 4


def test_decisions_in_words_with_gaps_and_two_attributes(people):
    verdicts = pd.Series(np.where(people["points"] > 47, "approved", "denied")).mask(people.index < 50)
    data = people[["sex", "hours"]].assign(verdict=verdicts, town=["x"] * 1200 + ["y"] * 795 + ["z"] * 5)
    past = cf.audit_past_scores("verdict", data, ["sex", "town"], confounders=[], reference="F")
    shares = (verdicts == "approved")[50:].groupby(data["sex"]).mean()
    by_sex, by_town = past.decompositions
    assert by_sex.gap.value == pytest.approx(shares["M"] - shares["F"])
    assert (by_sex.confounders, by_town.confounders, by_sex.mediators) == (["town"], ["sex"], ["hours"])
    assert past.rows["used"] == 1950 and "no gap was split for 'z'" in past.notes[0]


def test_a_risk_is_not_taken_for_a_merit(people):
    data = people.drop(columns="points").assign(risk=-people["points"], rank=-people["points"])
    with pytest.raises(DataError, match="--better"):
        cf.audit_past_scores("risk", data, "sex")
    with pytest.raises(DataError, match="wrong way round"):
        cf.audit_past_scores("rank", data, "sex", "repaid")
    lower = cf.audit_past_scores(
        "risk", data.drop(columns="rank"), "sex", "repaid", better="lower", threshold=-50
    )
    higher = cf.group_rates(people, "sex", scores="points", threshold=50)
    assert lower.group_rates["sex"].impact_ratio("F") == higher["sex"].impact_ratio("F")


def test_the_command_prints_and_saves(cli, people, tmp_path):
    people.replace({"sex": {"F": "<b>F"}}).to_csv(table := tmp_path / "people.csv", index=False)
    command = ["audit", table, "--protected", "sex", "--past-scores", "Points"]
    status, out, _ = cli(*command, "--out", tmp_path)
    stored = json.loads((tmp_path / "past_scores.json").read_bytes())
    assert status == 0 and "No confounders were named" in out
    assert f"{stored['decompositions'][0]['gap']['value']:.1f}" in out
    page = (tmp_path / "past_scores.html").read_text(encoding="utf-8")
    assert "no per-person figures" in page and "<b>F" not in page
    status, _, error = cli(*command, "--people", tmp_path / "each.csv")
    assert status == 2 and "--people has no effect" in error
