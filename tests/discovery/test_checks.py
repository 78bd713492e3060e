import json
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import causalfair as cf
from causalfair.data.columns import encode
from causalfair.data.inference import infer_columns
from causalfair.discovery import identify
from causalfair.discovery.independence import IndependenceTest
from causalfair.errors import DataError


def prepared(data):
    columns = infer_columns(data)
    return IndependenceTest(encode(data, columns), [name for name in columns if columns[name].unordered])


def test_true_nulls_are_rejected_at_the_stated_level(random_graphs):
    p_values = []
    for seed in range(40):
        test = prepared(random_graphs.null_table(seed, rows=600, missing=0.1 * (seed % 2)))
        for first, second in combinations_with_replacement(random_graphs.KINDS, 2):
            p_values.append(test(f"{first} x", f"{second} y", ["number", "category"]).p_value)
    assert 0.03 <= np.mean(np.array(p_values) < 0.05) <= 0.07


def test_two_categories_agree_with_pearsons_test():
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=5000)
    y = np.where(rng.random(5000) < 0.03, x, rng.integers(3, size=5000))
    expected = stats.chi2_contingency(pd.crosstab(x, y)).pvalue
    found = prepared(pd.DataFrame({"x": x, "y": y}).astype(str))("x", "y").p_value
    assert np.log(found) == pytest.approx(np.log(expected), rel=0.1)


def test_it_sees_straight_curved_and_spread_effects():
    x, z, noise = np.random.default_rng(1).normal(size=(3, 3000))
    found = [
        prepared(pd.DataFrame({"x": x + z, "y": y + z, "z": z}))("x", "y", ["z"])
        for y in (0.3 * x + noise, 0.3 * x**2 + noise, np.exp(0.3 * x) * noise)
    ]
    assert all(result.p_value < 1e-6 for result in found)
    assert found[0].strength == pytest.approx(0.3 / np.hypot(1, 0.3), abs=0.04)


def test_a_true_graph_passes_and_a_missing_edge_is_suggested(random_graphs):
    world = random_graphs.random_world(21, columns=8, rows=3000)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    check = cf.check_graph(world.dag, world.data, world.protected, world.target)
    assert check.independences
    assert not check.rejected
    assert check.falsification.informative
    assert not check.falsification.falsified
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    assert json.loads(json.dumps(check.to_dict()))["identifications"][0]["identified"]

    edge = next(iter(world.dag.in_edges(world.target)))
    world.dag.remove_edge(*edge)
    check = cf.check_graph(world.dag, world.data, target=world.target, permutations=0)
    assert check.suggested == (edge,)
    assert f"Suggested edges: {edge[0]} -> {edge[1]}" in repr(check)
    assert "<table" in check._repr_html_()
    assert check.to_frame()["rejected"].sum() == len(check.rejected)


def test_a_graph_on_the_wrong_columns_is_falsified(random_graphs):
    world = random_graphs.random_world(22, columns=8, rows=1000)
    check = cf.check_graph(world.dag, world.data.set_axis(np.roll(world.data.columns, 3), axis=1))
    assert check.falsification.falsified


def test_a_declared_hidden_cause_excuses_a_dependence():
    hidden, a, *noise = np.random.default_rng(2).normal(size=(4, 2000))
    data = pd.DataFrame({"a": a, "m": a + hidden + noise[0], "w": a + hidden + noise[1]})
    assert cf.check_graph("a -> m, w", data, permutations=0).rejected
    assert not cf.check_graph("a -> m, w; m <-> w", data).independences
    with pytest.raises(DataError, match="no column 'x'"):
        cf.check_graph("a -> x", data)


@pytest.mark.parametrize(
    ("text", "method", "adjustment"),
    [
        ("z -> a, y; a -> m -> y; w -> y", "adjustment", ("z",)),
        ("a <-> z -> y; a -> y", "adjustment", ("z",)),
        ("a <-> z <-> y; a -> y", "adjustment", ()),
        ("a -> m -> y; a <-> y", "front door", ()),
        ("a -> y; a <-> y", None, ()),
        ("z -> a -> y; a <-> y", None, ()),  # an instrument identifies nothing without further assumptions
        ("a -> m -> y; a <-> m", None, ()),
        ("z -> a, y", "no path", ()),
    ],
)
def test_identification(text, method, adjustment):
    found = identify(text, "a", "y")
    assert (found.method, found.adjustment) == (method, adjustment)
    assert ("not identified" in repr(found)) == (method is None)
