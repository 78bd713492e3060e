import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causalfair as cf

PARTS = ("gap", "direct", "indirect", "spurious")
#: In `world`, z is 1 for 70% of the group and 30% of the reference, and w counts 1.5 times in the group.
TRUTH = {"direct": 0.4 + 0.5 * 0.15, "indirect": 1.5 * 0.6, "spurious": 0.4 * (1 + 1.5 * 0.5)}
TRUTH["gap"] = sum(TRUTH.values())


def world(n, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.random(n) < 0.5
    a = rng.random(n) < np.where(z, 0.7, 0.3)
    w = 0.6 * a + 0.5 * z + rng.normal(size=n)
    y = 0.4 * a + z + w * (1 + 0.5 * a) + rng.normal(size=n)
    return pd.DataFrame({"a": np.where(a, "g", "r"), "z": np.where(z, "north", "south"), "w": w, "y": y})


def split(data, **options):
    return cf.decompose(data, "a", **({"target": "y", "group": "g", "confounders": ["z"]} | options))


def values(found):
    return [getattr(found, part).value for part in PARTS]


def test_closed_form():
    found = split(world(30_000))
    assert values(found) == pytest.approx([TRUTH[part] for part in PARTS], abs=0.06)
    assert found.gap.value == pytest.approx(sum(values(found)[1:]), abs=1e-12)
    assert found.identified


def test_intervals_cover():
    found = pd.concat(split(world(400, seed)).to_frame() for seed in range(60))
    truth = found.index.map(TRUTH)
    covered = (found.low <= truth) & (truth <= found.high)
    assert covered.groupby("part").mean().min() >= 0.88
    assert ((found.high - found.low) / 3.92).mean() < 1.3 * (found.value - truth).std()


@pytest.mark.parametrize(
    ("outcome", "published"),
    [("two_year_recid", [0.086, 0.005, 0.051, 0.032]), ("high", [0.169, 0.058, 0.074, 0.037])],
)
def test_published_compas_table(shared_data, outcome, published):
    data = cf.datasets.load("compas", all_columns=True).data
    mediators = ["juv_fel_count", "juv_misd_count", "juv_other_count", "priors_count", "c_charge_degree"]
    roles = {"reference": "Caucasian", "confounders": ["age", "sex"], "mediators": mediators}
    found = cf.decompose(data.assign(high=data.decile_score > 4), "race", outcome, **roles)
    assert values(found) == pytest.approx(published, abs=0.02)


@pytest.mark.parametrize("group", ["Female", "Male"])
def test_relationship_leaves_adults_split_unidentified(group):
    data = cf.datasets.load("adult").data[:12_000]
    found = cf.decompose(data, "sex", "income", group=group, confounders=["age"])
    assert found.unidentified == ["direct", "indirect"]
    assert "not identified" in str(found)
    assert "'relationship' all but gives" in found.notes[0]
    assert found.direct.high - found.direct.low > 0.1


def test_empty_roles_have_no_part():
    data = world(1000)
    assert split(data, confounders=[]).spurious.high == 0
    assert split(data, mediators=[]).indirect.high == 0


def test_text_and_missing_values():
    data = world(4000)
    data["w"] = pd.cut(data.w, [-9, 0, 1, 9], labels=["low", "mid", "top"]).astype(object)
    whole = split(data)
    data["w"] = data.w.mask(data.w == "top")  # missing is a state of its own, so nothing is lost
    data.loc[:4, "a"], data.loc[5:7, "y"] = None, np.nan
    data.index = data.index // 2
    before, found = data.copy(), split(data)
    assert values(found) == pytest.approx(values(whole), abs=0.02)
    assert (found.rows["unknown_group"], found.rows["unknown_outcome"]) == (5, 3)
    pd.testing.assert_frame_equal(data, before)


def test_scores_and_graphs_give_the_same_split():
    data = world(1000)
    expected = values(split(data))
    assert values(split(data, target=None, scores=data.y.to_numpy())) == expected
    edges = [("z", "a"), ("a", "w"), ("w", "y"), ("z", "y"), ("y", "bonus")]
    assert values(split(data.assign(bonus=expit(data.y)), confounders=None, graph=edges)) == expected
    hidden = split(data, graph=cf.CausalGraph(edges[:-1], hidden=[("w", "y")]))
    assert hidden.unidentified == ["direct", "indirect"]
    assert hidden.to_dict()["direct"]["low"] is None


def test_says_what_it_assumed():
    data = world(500).rename(columns={"z": "race"})
    found = split(data.assign(bonus=2 * data.y), confounders=None)
    assert found.confounders == ["race"]
    assert str(found).startswith("No confounders were named")
    assert "'y' follows almost exactly from 'bonus'" in found.notes[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "G"}, "Did you mean 'g'"),
        ({"reference": "g"}, "must be different"),
        ({"confounders": ["y"]}, "two roles"),
        ({"confounders": ["day"]}, "cannot be adjusted for"),
        ({"target": "z", "confounders": []}, "favourable"),
        ({"target": None}, "target= or scores="),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(cf.CausalFairError, match=message):
        split(world(100).assign(day=pd.date_range("2020", periods=100)), **options)


def test_command(cli, tmp_path):
    data = world(500)
    data.to_csv(tmp_path / "d.csv", index=False)
    roles = ["--protected", "a", "--target", "y", "--group", "g", "--confounders", "z"]
    status, out, _ = cli("decompose", tmp_path / "d.csv", *roles, "--out", tmp_path / "out")
    stored = json.loads((tmp_path / "out" / "decomposition.json").read_text(encoding="utf-8"))
    assert (status, "through the mediators" in out) == (0, True)
    assert [stored[part]["value"] for part in PARTS] == pytest.approx(values(split(data)), abs=1e-6)
    assert (tmp_path / "out" / "decomposition.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_cuts_a_number_as_an_audit_does(cli, tmp_path):
    world(300).assign(age=np.arange(300) % 40 + 20).to_csv(tmp_path / "d.csv", index=False)
    status, out, _ = cli("decompose", tmp_path / "d.csv", "--protected", "age", "--target", "y", "--cuts", 30)
    assert status == 0 and "up to 30" in out


def test_a_large_side_is_sampled_without_bias(monkeypatch):
    monkeypatch.setattr("causalfair.evaluation.decomposition.MOST_ROWS", 6000)
    errors = []
    for seed in range(6):
        data = world(60_000, seed)
        data = data[(data["a"] == "r") | (np.arange(len(data)) < 8000)]
        found, means = split(data), data.groupby("a")["y"].mean()
        errors.append(np.subtract(values(found), [TRUTH[part] for part in PARTS]))
        assert "6,000 of the reference" in found.notes[-1]
        assert f"{means['g'] - means['r']:.4g}" in found.notes[-1]
    assert np.abs(np.mean(errors, axis=0)).max() < 0.05


def test_a_far_outlier_in_a_confounder_leaves_the_split_as_it_is():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"sex": np.arange(2000) % 2, "age": rng.normal(size=2000)})
    data["hours"] = data["sex"] + data["age"] + rng.normal(size=2000)
    data["pay"] = data["hours"] + data["age"] ** 2 + rng.normal(size=2000)
    expected = cf.decompose(data, "sex", "pay", confounders=["age"]).indirect.value
    data.loc[0, "age"] = 1e12
    found = cf.decompose(data, "sex", "pay", confounders=["age"]).indirect.value
    assert found == pytest.approx(expected, abs=0.02)
