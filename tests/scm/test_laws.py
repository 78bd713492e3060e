"""The six laws of a twin."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

import causalfair as cf
from causalfair.data.columns import encode
from causalfair.scm.noise import Noise


def other_sex(people):
    return {"sex": np.where(people["sex"] == "Male", "Female", "Male")}


def test_setting_ones_own_value_changes_nothing(fitted):
    people, scm = fitted
    pd.testing.assert_frame_equal(
        scm.counterfactual(people, {"sex": people["sex"]}), people, check_exact=True
    )
    women = people["sex"] == "Female"
    twins = scm.counterfactual(people, {"sex": "Female"})
    pd.testing.assert_frame_equal(twins[women], people[women], check_exact=True)


@pytest.mark.parametrize(("column", "value"), [("sex", "Male"), ("job", "care"), ("hours", 20)])
def test_no_intervention_changes_a_non_descendant(fitted, column, value):
    people, scm = fitted
    twins = scm.counterfactual(people, {column: value})
    earlier = list(people.columns[: people.columns.get_loc(column)])
    pd.testing.assert_frame_equal(twins[earlier], people[earlier], check_exact=True)
    assert (twins[column] == value).all()


def test_values_stay_in_the_support(fitted):
    people, scm = fitted
    twins = scm.counterfactual(people, other_sex(people))
    assert twins.dtypes.equals(people.dtypes)
    for name in ("years", "grade", "role", "job", "children"):
        assert set(twins[name].dropna()) <= set(people[name].dropna())
    assert twins["hours"].between(people["hours"].min(), people["hours"].max()).all()
    assert (twins["gain"] >= 0).all()
    assert (twins["gain"] == twins["gain"].round(2)).all()
    assert (twins["wage"].dropna() > 0).all()
    assert twins["share"].between(0, 1).all()
    assert not ((twins["sex"] == "Female") & (twins["role"] == "husband")).any()
    assert not ((twins["sex"] == "Male") & (twins["role"] == "wife")).any()


def test_point_masses_and_missing_values_follow_the_new_group(fitted):
    people, scm = fitted
    twins = scm.counterfactual(people[people["sex"] == "Male"], {"sex": "Female"}, draws=3)
    assert (twins["hours"] == 40).mean() == pytest.approx(0.525, abs=0.04)
    assert (twins["gain"] == 0).mean() == pytest.approx(0.94, abs=0.02)
    assert twins["wage"].isna().mean() == pytest.approx(0.2, abs=0.03)


def test_columns_that_determine_each_other_agree(fitted):
    people, scm = fitted
    pairs = set(zip(people["years"], people["grade"], strict=True))
    for change in (other_sex(people), {"grade": "degree"}, {"years": 8}):
        twins = scm.counterfactual(people, change)
        assert set(zip(twins["years"], twins["grade"], strict=True)) <= pairs
        assert (twins["years"] != people["years"]).any()


@pytest.mark.parametrize("child", ["years", "grade"])
def test_they_agree_when_the_graph_does_not_join_them(make, child):
    people, _ = make(1500, 2)
    graph = cf.CausalGraph([("sex", child)], nodes=["years", "grade"])
    twins = cf.SCM(graph).fit(people).counterfactual(people, other_sex(people))
    assert (twins["years"] != people["years"]).mean() > 0.2
    assert len(twins[["years", "grade"]].drop_duplicates()) == 4


def test_names_and_order_of_categories_and_columns_do_not_matter(fitted):
    people, scm = fitted
    names = {"craft": "z", "office": "y", "care": "x", "sales": "w"}
    renamed = people.assign(job=pd.Categorical(people["job"].map(names), categories=["x", "z", "w", "y"]))
    renamed = renamed[list(people.columns[::-1])]
    twins = cf.SCM(scm.graph).fit(renamed).counterfactual(renamed, {"sex": "Female"})
    expected = scm.counterfactual(people, {"sex": "Female"})
    assert (
        twins["job"].astype(object).fillna("-").equals(expected["job"].map(names).astype(object).fillna("-"))
    )
    pd.testing.assert_series_equal(twins["wage"], expected["wage"])


def test_the_same_seed_gives_the_same_audit_in_another_process():
    script = (
        "import causalfair as cf, hashlib, json, sys\n"
        "w = cf.datasets.make_world('nominal', 1200, confounded=True)\n"
        "r = cf.audit(w.score, w.data, 'attribute', confounders=['z1', 'z2'], n_jobs=int(sys.argv[1]))\n"
        "print(hashlib.sha256(json.dumps([r.to_dict(), r.scm.to_dict()]).encode()).hexdigest())"
    )
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script, jobs], env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed, jobs in (("1", "1"), ("2", "2"))
    }
    assert len(digests) == 1


def test_chunks_change_nothing_and_seeds_do(fitted, monkeypatch):
    people, scm = fitted
    whole = scm.counterfactual(people, {"sex": "Female"}, draws=2)
    assert not whole.loc[0].equals(whole.loc[1])
    monkeypatch.setattr("causalfair.scm.model.CHUNK_ROWS", 701)
    pd.testing.assert_frame_equal(scm.counterfactual(people, {"sex": "Female"}, draws=2), whole, rtol=1e-10)


def test_twins_look_like_real_members_of_the_other_group(fitted):
    people, scm = fitted
    chance = 0.4 + (people["age"] - 18) / 200
    # Thinning each side by its chance of being the other gives both the same ages.
    kept = (
        np.random.default_rng(0).random(len(people))
        < np.where(people["sex"] == "Male", 1 - chance, chance) / 0.66
    )
    men, women = (people[kept & (people["sex"] == sex)] for sex in ("Male", "Female"))

    def auc(made):
        both = pd.get_dummies(pd.concat([made, women]).drop(columns="sex"))
        real = np.r_[np.zeros(len(made)), np.ones(len(women))]
        classifier = HistGradientBoostingClassifier(max_iter=25, max_depth=3)
        return cross_val_score(classifier, both, real, cv=3, scoring="roc_auc").mean()

    assert auc(scm.counterfactual(men, {"sex": "Female"})) < 0.54
    assert auc(men) > 0.85


def test_rows_with_draws_of_their_own_get_the_noise_of_those_draws():
    positions, draws = np.arange(6), np.array([3, 1, 1, 2, 3, 1])
    mixed = Noise(5, positions, draws).of("job").take(np.arange(1, 6)).uniform(4)
    alone = [Noise(5, positions, int(draws[i])).of("job").uniform(4)[i] for i in range(1, 6)]
    assert np.array_equal(mixed, alone)


def test_interventions_made_together_give_the_twins_of_each_alone(fitted):
    data, scm = fitted
    rows = encode(data[:300], scm.columns_)
    people = scm.equations_.people(rows, 0, np.arange(300))
    settings = [{name: np.roll(values, 1)} for name, values in rows.items()]
    for setting, together in zip(settings, people.twins_under_each(settings), strict=True):
        alone = people.twins(setting)
        assert all(np.allclose(together[name], alone[name], equal_nan=True) for name in rows)
