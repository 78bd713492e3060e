import copy
import pickle

import networkx as nx
import numpy as np
import pytest

from causalfair.errors import GraphError
from causalfair.graph import CausalGraph, Evidence, as_graph

EDGES = [("age", "sex"), ("age", "pay"), ("sex", "hours"), ("hours", "pay"), ("sex", "job"), ("job", "pay")]


def discovered(**changes):
    known = {
        "order": ("age", "sex", "job", "hours", "pay"),
        "barred": frozenset({("sex", "pay")}),
        "stability": {("job", "hours"): 0.6, ("hours", "job"): 0.3},
        "undecided": frozenset({("job", "hours")}),
        "protected": ("sex",),
        "target": "pay",
        "confounders": ("age",),
    }
    other = CausalGraph(
        [("hours", "job")], evidence=Evidence(**known | {"order": ("age", "sex", "hours", "job", "pay")})
    )
    return CausalGraph(
        [("job", "hours"), ("hours", "pay")], evidence=Evidence(**known | changes), alternatives=[other]
    )


def test_the_order_does_not_depend_on_how_edges_are_listed():
    assert CausalGraph(EDGES) == CausalGraph(EDGES[::-1] + EDGES)
    assert CausalGraph(EDGES[::-1]).order == ("age", "sex", "hours", "job", "pay")


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([("a", "b"), ("b", "c"), ("c", "a")], "cycle: a -> b -> c -> a"),
        ([("a", "a")], "cycle: a -> a"),
        (["ab"], "not a valid edge"),
        ([("a", "b", "c")], "not a valid edge"),
        ([(1, 2)], "not a valid edge"),
        (7, "Expected a list"),
        (nx.path_graph(["a", "b"]), "no direction"),
        ("missing.json", "Check the path"),
    ],
)
def test_a_bad_graph_is_named(graph, message):
    with pytest.raises(GraphError, match=message):
        as_graph(graph)


def test_a_discovered_graph_moves_every_later_column_that_is_not_barred():
    graph = discovered()
    assert graph.descendants("sex") == set()
    assert graph.possible_descendants("sex") == {"job", "hours", "pay"}
    assert graph.possible_parents("pay") == ("age", "job", "hours")
    assert graph.assumed_confounders is None
    assert discovered(assumed=True).assumed_confounders == ("age",)
    assert graph.to_frame().to_numpy().tolist() == [["job", "hours", 0.9, True], ["hours", "pay", 0.0, False]]


def test_without_reaches_the_order_and_the_alternatives():
    graph = discovered().without(["pay", "not there"])
    assert graph.order == ("age", "sex", "job", "hours")
    assert graph.alternatives[0].order == ("age", "sex", "hours", "job")
    assert graph.evidence.target is None


def test_a_discovered_graph_survives_saving_and_copying(tmp_path):
    graph = discovered().edit(hidden=[("job", "pay")])
    graph.save(tmp_path / "graph.json")
    assert CausalGraph.load(tmp_path / "graph.json") == graph
    assert copy.deepcopy(graph) == pickle.loads(pickle.dumps(graph)) == graph


def test_an_edge_against_the_saved_order_is_refused():
    stored = discovered().to_dict()
    stored["edges"].append(["job", "sex"])
    with pytest.raises(GraphError, match="disagree with its causal order"):
        CausalGraph.from_dict(stored)


def test_roles():
    graph = CausalGraph([*EDGES, ("age", "grey")], nodes=["shoe"])
    assert graph.roles("sex", "pay") == {
        "age": "confounder",
        "sex": "protected",
        "hours": "mediator",
        "job": "mediator",
        "pay": "target",
        "grey": "unrelated",
        "shoe": "unrelated",
    }
    assert discovered().roles()["job"] == "mediator"
    with pytest.raises(GraphError, match="Did you mean 'sex'"):
        graph.roles("Sex")


def test_paths_avoid_allowed_mediators():
    graph = CausalGraph(EDGES)
    assert sorted(graph.paths("sex", "pay")) == [("sex", "hours", "pay"), ("sex", "job", "pay")]
    assert list(graph.paths("sex", ["sex", "job", "hours"], allowed="hours")) == [("sex",), ("sex", "job")]
    assert list(graph.paths("pay", "sex")) == []


def test_edit_and_diff_agree():
    graph = CausalGraph(EDGES)
    edited = graph.edit(
        add=[("pay", "tax")], remove=[("age", "sex")], reverse=[("job", "pay")], hidden=[("sex", "age")]
    )
    change = graph.diff(edited)
    assert (change.added, change.removed, change.reversed) == (
        (("pay", "tax"),),
        (("age", "sex"),),
        (("job", "pay"),),
    )
    assert (change.added_hidden, change.added_columns, change.distance) == ((("age", "sex"),), ("tax",), 3)
    assert "reversed: job -> pay" in repr(change)
    assert not graph.diff(EDGES)
    with pytest.raises(GraphError, match="It has job -> pay"):
        graph.edit(remove=[("pay", "job")])


def test_editing_a_discovered_graph_changes_what_twins_use():
    turned = discovered().edit(reverse=[("job", "hours")])
    assert turned.order == ("age", "sex", "hours", "job", "pay")
    assert not turned.evidence.undecided
    assert not turned.alternatives
    assert not discovered().edit(add=[("job", "hours")]).alternatives
    assert "sex" not in discovered().edit(remove=[("sex", "job")]).possible_parents("job")
    assert "sex" in discovered().edit(add=[("sex", "pay")]).possible_parents("pay")


def test_an_edit_cannot_freeze_a_mediator_unseen():
    with pytest.raises(GraphError, match="puts 'job' before a protected attribute"):
        discovered().edit(add=[("job", "age")])


def test_conversions_keep_hidden_causes():
    graph = CausalGraph(EDGES, nodes=["alone"], hidden=[("job", "hours")])
    assert as_graph(graph.to_networkx()) == as_graph(graph.to_dowhy()) == as_graph(graph.to_pgmpy()) == graph
    assert graph.to_pgmpy().latents == {"hidden(hours, job)"}


def test_a_printed_graph_lists_its_edges():
    printed = str(CausalGraph([("sex", "hours")], hidden=[("hours", "pay")]))
    assert "sex -> hours" in printed and "hours <-> pay" in printed


def test_records_are_not_taken_for_pairs():
    with pytest.raises(GraphError, match="not a valid edge"):
        CausalGraph([{"from": "sex", "to": "pay"}])


def test_attributes_may_come_as_an_array():
    graph = CausalGraph([("sex", "pay"), ("race", "pay")])
    assert graph.roles(np.array(["sex", "race"])) == graph.roles(["sex", "race"])
