import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.data.worlds import make_world
from causalfair.errors import CausalFairError

ROWS = 4000


def test_random_mixed_worlds_are_recovered(random_graphs):
    figures = []
    for seed, shape in enumerate([{}, {}, {"missing": 0.1}, {"columns": 24, "rows": 2000}], start=500):
        world = random_graphs.random_world(seed, **shape)
        graph = cf.discover(world.data, world.protected, world.target, world.confounders, resamples=2)
        figures.append(random_graphs.compare(graph.edges, world.dag, world.protected))
    means = pd.DataFrame(figures).mean()
    assert means["skeleton F1"] >= 0.9
    assert means["descendants F1"] >= 0.95


@pytest.mark.parametrize("kind", ["curved", "skewed"])
def test_mediators_come_in_their_true_order(kind):
    for seed in range(500, 504):
        world = make_world(kind, ROWS, random_state=seed)
        graph = cf.discover(world.data, world.protected, world.target, world.confounders, resamples=0)
        assert all(cause in graph.possible_parents(effect) for cause, effect in world.graph.edges)


EFFECTS = {
    "curved": lambda x, rng: x**2 + rng.normal(size=ROWS),
    "flat noise": lambda x, rng: x + rng.uniform(-1.5, 1.5, ROWS),
    "skewed noise": lambda x, rng: x + rng.exponential(size=ROWS),
    "unequal spread": lambda x, rng: x + np.exp(0.5 * np.tanh(2 * x)) * rng.normal(size=ROWS),
}


@pytest.mark.parametrize("effect", EFFECTS)
@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_direction_that_the_data_show_is_found(effect, names):
    rng = np.random.default_rng(1)
    cause = rng.normal(size=ROWS)
    graph = cf.discover(pd.DataFrame({names[0]: cause, names[1]: EFFECTS[effect](cause, rng)}))
    assert graph.edges == (tuple(names),)
    assert not graph.evidence.undecided


@pytest.mark.parametrize("method", ["order", "pc", "ges", "hill-climb"])
def test_a_normal_chain_is_left_open_and_a_collider_is_not(method):
    noise = np.random.default_rng(2).normal(size=(6, ROWS))
    data = pd.DataFrame(dict(zip("abcxyz", [*np.cumsum(noise[:3], axis=0), *noise[3:]], strict=True)))
    data["z"] += data["x"] + data["y"]
    graph = cf.discover(data, method=method, resamples=2)
    assert set(graph.edges) - graph.evidence.undecided == {("x", "z"), ("y", "z")}
    assert set(map(frozenset, graph.evidence.undecided)) == {frozenset("ab"), frozenset("bc")}
    chains = {frozenset(e for e in g.edges if "b" in e) for g in (graph, *graph.alternatives)}
    assert chains == {frozenset(map(tuple, pair)) for pair in (["ab", "bc"], ["ba", "bc"], ["ba", "cb"])}


def test_stability_tells_a_strong_edge_from_a_faint_one():
    noise = np.random.default_rng(3).normal(size=(3, ROWS))
    data = pd.DataFrame({"a": noise[0] > 0, "strong": (noise[0] > 0) + noise[1]})
    data["faint"] = 0.17 * data["a"] + noise[2]
    known = cf.discover(data, "a", confounders=[], resamples=40).evidence
    assert known.support(("a", "strong")) == 1
    assert 0.05 < known.support(("a", "faint")) < 0.95


def test_independent_columns_get_no_edges(random_graphs):
    data = random_graphs.random_world(7, rows=1500).data
    shuffled = {name: data[name].sample(frac=1, random_state=i).to_numpy() for i, name in enumerate(data)}
    assert cf.discover(pd.DataFrame(shuffled)).edges == ()


def test_the_graph_ignores_the_order_of_columns_and_rows_and_the_names_of_categories(random_graphs):
    world = random_graphs.random_world(11, columns=9, rows=1500)
    roles, before = (world.protected, world.target, world.confounders), world.data.copy()
    changed = world.data.iloc[:, ::-1].sample(frac=1, random_state=0)
    changed = changed.replace({"a": "zebra", "no": "yes!", "yes": "no!"}).set_axis([0] * len(changed))
    assert cf.discover(changed, *roles) == cf.discover(world.data, *roles)
    pd.testing.assert_frame_equal(world.data, before)


def test_a_tie_is_not_broken_by_name():
    data = pd.DataFrame(np.random.default_rng(4).normal(size=(500, 2)).cumsum(axis=1), columns=["a", "b"])
    assert cf.discover(data).edges[0] == cf.discover(data.set_axis(["b", "a"], axis=1)).edges[0][::-1]


@pytest.mark.parametrize("methods", ["order", pytest.param("pc ges hill-climb", marks=pytest.mark.slow)])
def test_the_graph_is_the_same_under_any_hash_seed(methods):
    program = (
        "import causalfair as cf; data = cf.datasets.load('german').data.iloc[:, :10]\n"
        f"for method in {methods.split()}: print(cf.discover(data, method=method, resamples=2).to_dict())"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1


def test_adult():
    adult = cf.datasets.load("adult")
    graph = cf.discover(adult.data, "sex", "income")
    assert graph.assumed_confounders == ("age", "native_country", "race")
    assert set(graph.order[:3]) == set(graph.assumed_confounders)
    assert (graph.order[3], graph.order[-1]) == ("sex", "income")
    assert graph.order[graph.order.index("education_num") + 1] == "education"
    assert ("sex", "relationship") in graph.edges
    assert 1 <= len(graph.alternatives) <= 6


def test_awkward_columns_do_not_stop_it():
    rng = np.random.default_rng(5)
    x = rng.normal(size=300)
    data = pd.DataFrame(
        {
            "sex": np.where(x > 0.3, "F", "M"),
            "huge": 1e15 + 1e12 * (x + rng.normal(size=300)),
            "one outlier": np.where(np.arange(300) == 3, 1e9, x + rng.normal(size=300)),
            "two rows": np.arange(300) < 2,
            "nearly empty": pd.Series(x).where(x > 2),
            "present or not": pd.Series(1.0, range(300)).where(rng.random(300) < 0.5),
            "many codes": rng.integers(100, size=300).astype(str),
            "nullable": pd.array(rng.poisson(np.exp(x)), dtype="Int64"),
        }
    )
    graph = cf.discover(data, "sex")
    assert set(graph.order) == set(data)
    assert "huge" in graph.descendants("sex")
    assert cf.discover(data[["sex"]]).order == ("sex",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protected": "Attribute"}, "Did you mean 'attribute'"),
        ({"tiers": [["x1"], ["x9"]]}, "named in the tiers"),
        ({"forbidden": ("x1", "x2")}, "not a valid forbidden edge"),
        ({"method": "hillclimb"}, "Did you mean 'hill-climb'"),
        ({"protected": "same"}, "'same' is constant"),
        ({"resamples": -1}, "Use 0"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(CausalFairError, match=message):
        cf.discover(make_world("linear", 100).data.assign(same=1), **options)
