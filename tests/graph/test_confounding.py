from itertools import chain, combinations

import networkx as nx
import numpy as np
import pytest

from causalfair.graph import CausalGraph


@pytest.mark.parametrize(
    ("text", "inputs", "effect", "twins"),
    [
        ("a -> m; a <-> m", "m", [("a", "m")], [("a", "m")]),
        ("a -> m -> y; a <-> y", "m", [], []),  # the model does not read y
        ("a -> m; z -> m; a <-> z", "m", [], []),  # adjusting for z closes the door
        ("a -> m; z -> m; z <-> m", "m", [], []),
        ("a -> m -> w; m <-> w", "mw", [], [("m", "w")]),
        ("a -> m; a -> w; m <-> w", "mw", [], []),  # neither is learned from the other
        ("a -> m; a <-> z <-> m", "m", [], []),
        ("a -> m; a <-> z <-> m", "mz", [("a", "z"), ("m", "z")], [("a", "z"), ("m", "z")]),
        ("a -> m; a <-> z", "z", [], []),  # nothing that the model reads can move
    ],
)
def test_textbook_cases(text, inputs, effect, twins):
    found = CausalGraph.from_text(text).hidden_confounding("a", list(inputs))
    assert (list(found.effect), list(found.twins), bool(found)) == (effect, twins, bool(twins))


def test_the_effect_is_flagged_exactly_when_no_adjustment_set_exists():
    rng, verdicts = np.random.default_rng(0), []
    pairs = list(combinations("pqamwy", 2))
    for _ in range(150):
        edges = [("a", "y"), *(pair for pair in pairs if rng.random() < 0.35)]
        graph = CausalGraph(edges, nodes=list("pqamwy"), hidden=[p for p in pairs if rng.random() < 0.15])
        cut = graph.to_dowhy()
        cut.remove_edges_from(list(cut.out_edges("a")))
        usable = sorted(set(graph.order) - graph.descendants("a") - {"a"})
        subsets = chain.from_iterable(combinations(usable, size) for size in range(len(usable) + 1))
        verdicts.append(any(nx.is_d_separator(cut, "a", "y", set(subset)) for subset in subsets))
        assert verdicts[-1] == (not graph.hidden_confounding("a", "y").effect)
    assert 20 < sum(verdicts) < 130
