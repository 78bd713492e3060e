import json

import numpy as np
import pandas as pd
import pytest

import causalfair as cf


def test_dtypes_and_index_change_nothing_and_are_kept(make):
    people, graph = make(1200, 3)
    expected = cf.SCM(graph).fit(people).counterfactual(people, {"sex": "Female"})
    dtypes = {"sex": "category", "grade": object, "role": "string", "job": "category", "union": "boolean"}
    other = people.astype({**dtypes, "hours": "Int16", "children": "uint8", "wage": "Float64"})
    other.index = np.random.default_rng(0).integers(0, 50, len(other))
    before = other.copy()
    twins = cf.SCM(graph).fit(other).counterfactual(other, {"sex": "Female"})
    pd.testing.assert_frame_equal(other, before)
    pd.testing.assert_frame_equal(twins, expected.astype(other.dtypes).set_axis(other.index))


def test_rare_and_unseen_categories_work(make):
    people, graph = make(800, 4)
    people.loc[:1, "job"] = "astronaut"
    scm = cf.SCM(graph).fit(people)
    newcomers = people[people["sex"] == "Male"].head(20).assign(job="poet", grade="doctorate")
    twins = scm.counterfactual(newcomers, {"sex": "Female"})
    assert (twins["job"] == "poet").all()
    assert (twins["share"] != newcomers["share"]).any()


def test_constants_identifiers_and_outside_columns_pass_through(make):
    people, graph = make(500, 5)
    people = people.assign(
        site="north", person_id=[f"p{i}" for i in range(500)], note=np.arange(500) % 7, empty=np.nan
    )
    graph += [("sex", "site"), ("sex", "person_id"), ("sex", "empty"), ("site", "wage")]
    twins = cf.SCM(graph).fit(people).counterfactual(people, {"sex": "Female"})
    names = ["site", "person_id", "note", "empty"]
    pd.testing.assert_frame_equal(twins[names], people[names])


@pytest.mark.parametrize("n", [8, 25, 120])
def test_tiny_tables_with_gaps_everywhere_give_valid_twins(make, n):
    for seed in range(4):
        people, graph = make(n, seed)
        gaps = np.random.default_rng(seed).random(people.shape) < 0.15
        people = (
            people.astype({"union": object})
            .mask(gaps)
            .assign(sex=np.resize(["Male", "Female", "Male", None], n))
        )
        twins = cf.SCM(graph).fit(people).counterfactual(people, {"sex": "Female"})
        assert twins.dtypes.equals(people.dtypes)
        assert set(twins["children"].dropna()) <= set(range(int(people["children"].max()) + 1))
        assert np.isfinite(twins["wage"].dropna()).all()


def test_a_saved_scm_gives_the_same_twins(fitted, tmp_path):
    people, scm = fitted
    scm.save(tmp_path / "scm.json")
    loaded = cf.SCM.load(tmp_path / "scm.json")
    for call in (
        lambda m: m.counterfactual(people, {"sex": "Male"}),
        lambda m: m.sample(50),
        cf.SCM.to_frame,
    ):
        pd.testing.assert_frame_equal(call(loaded), call(scm), check_exact=True)


def test_a_file_cannot_name_a_class_of_its_choosing(fitted):
    stored = json.loads(json.dumps(fitted[1].to_dict()))
    stored["equations"]["class"] = "Popen"
    with pytest.raises(cf.CausalFairError, match="not a saved SCM"):
        cf.SCM.from_dict(stored)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sex": "female"}, "Did you mean 'Female'"),
        ({"sexx": "Female"}, "Did you mean 'sex'"),
        ({"hours": "many"}, "should hold numbers"),
        ({"sex": ["Male"]}, "1 values were given"),
    ],
)
def test_bad_interventions_say_the_cure(fitted, change, message):
    people, scm = fitted
    for counterfactual in (scm.counterfactual, cf.swap):
        with pytest.raises(cf.CausalFairError, match=message):
            counterfactual(people, change)


def test_an_unfitted_scm_and_a_cycle_are_refused(make):
    people, graph = make(50, 0)
    with pytest.raises(cf.CausalFairError, match="not fitted"):
        cf.SCM(graph).counterfactual(people, {"sex": "Male"})
    with pytest.raises(cf.CausalFairError, match="cycle"):
        cf.SCM([*graph, ("wage", "sex")])


def test_a_swap_changes_the_attribute_alone(make):
    people, _ = make(60, 0)
    pd.testing.assert_frame_equal(cf.swap(people, {"sex": "Male"}), people.assign(sex="Male"))
    one = people[people["sex"] == "Male"].head(1)
    pd.testing.assert_frame_equal(
        cf.swap(one, {"sex": "Female", "age": 99}), one.assign(sex="Female", age=99)
    )


@pytest.mark.parametrize("outlier", [1e7, 1e12])
def test_far_outliers_in_a_parent_hide_nothing_of_its_effect(outlier):
    rng = np.random.default_rng(0)
    sex, x, noise = np.arange(3000) % 2, rng.normal(size=3000), rng.normal(size=3000)
    effect = 1 + np.tanh(2 * x)
    people = pd.DataFrame({"sex": sex, "x": x, "pay": 2 * np.tanh(2 * x) + sex * effect + noise})
    people.loc[:1, "x"] = outlier
    twins = cf.SCM([("sex", "pay"), ("x", "pay")]).fit(people).counterfactual(people, {"sex": 1})
    assert (twins["pay"] - people["pay"] - effect)[sex == 0].abs().mean() < 0.15


@pytest.mark.parametrize(("attributes", "column"), [("sex", 29), (None, 0)])
def test_an_effect_that_averages_out_is_found_among_many_parents(attributes, column):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(3000, 30))).add_prefix("x").assign(sex=np.arange(3000) % 2)
    graph, x = [(name, "pay") for name in ("sex", *people.columns[:30])], people[f"x{column}"]
    people["pay"] = (2 * people["sex"] - 1) * x + rng.normal(size=3000)
    people["hired"] = people["pay"] > 0
    graph += [(cause, "hired") for cause, _ in graph]
    scm = cf.SCM(graph, attributes=attributes).fit(people)
    twins, changed = scm.counterfactual(people, {"sex": 1}), people["sex"] == 0
    assert (twins["pay"] - people["pay"] - 2 * x)[changed].abs().mean() < 0.15
    if attributes:
        assert twins["hired"][changed & (x > 1)].mean() > 0.8
