from itertools import pairwise

import pytest

from causalfair.errors import GraphError
from causalfair.graph import CausalGraph

NAMES = [
    "marital-status",
    "hours per week",
    "âge",
    "性别",
    'the "x"',
    "a, b",
    "p -> q",
    "# kids",
    "c:\\",
    "node",
]
NAMES += ["dag {", " padded ", "two\nlines", "1.5", "[x]", "a;b"]


@pytest.mark.parametrize("ending", [".txt", ".dot", ".dagitty", ".json"])
def test_any_name_survives_any_format(ending, tmp_path):
    graph = CausalGraph(pairwise(NAMES), nodes=["on its own"], hidden=[(NAMES[0], NAMES[4])])
    graph.save(tmp_path / f"graph{ending}")
    assert CausalGraph.load(tmp_path / f"graph{ending}") == graph


@pytest.mark.parametrize(
    "text",
    [
        "# a comment\nsex -> marital-status -> pay  # another\r\n\r\npay <- sex\nsex <-> âge\n",
        "sex->marital-status,pay; marital-status → pay; âge ↔ sex",
        'strict digraph "G" { rankdir=LR; node [label="]"]; // note\n sex -> {"marital-status" pay}'
        ' /* x -> y */ subgraph s { pay -> "marital-status" [dir=back] } sex -> âge [dir="both"]; }',
        'dag {\nbb="0,0,1,1"\nsex [exposure,pos="-1.2,0.5"]\nU [latent]\nU -> sex\nâge <- U\n'
        'sex -> marital-status -> pay\nsex -> V -> pay [pos="1,2"]\nV [latent]\n}',
        '{"edges": [["sex", "marital-status"], ["marital-status", "pay"], ["sex", "pay"]],'
        ' "hidden": [["sex", "âge"]]}',
    ],
)
def test_files_as_people_and_other_tools_write_them(text, tmp_path):
    (tmp_path / "graph").write_bytes(text.encode("utf-8-sig"))
    edges = [("sex", "marital-status"), ("marital-status", "pay"), ("sex", "pay")]
    assert CausalGraph.load(tmp_path / "graph") == CausalGraph(edges, hidden=[("sex", "âge")])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pgmpy_reads_our_dagitty():
    from pgmpy.base import DAG

    graph = CausalGraph([("sex", "marital-status"), ("marital-status", "hours per week")])
    assert set(DAG.from_dagitty(graph.to_text("dagitty")).edges) == set(graph.edges)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -> b\nb ->\nc -> d", "line 2 .*A name is missing"),
        ("a -> b\nb -- c\nc -> d", "line 2 .*Give each edge a direction"),
        ("a -> b\n-> c", "line 2 .*A name is missing"),
        ("graph { a -- b }", "Give each edge a direction"),
        ('a -> "b', "line 1 .*no partner"),
        ("digraph { a -> b", "closing brace"),
        ("digraph { a -> b } digraph { c -> d }", "one graph"),
        ("sex,hours\nhours,pay", "no arrows"),
        ("", "no arrows"),
        ('{"edges": [', "not valid JSON"),
        ('{"effects": []}', "not a saved graph"),
        ('{"format": 2, "edges": []}', "Upgrade"),
    ],
)
def test_bad_text_says_where_and_why(text, message):
    with pytest.raises(GraphError, match=message):
        CausalGraph.from_text(text)


def test_an_unknown_ending_writes_nothing(tmp_path):
    with pytest.raises(GraphError, match=r"\.dagitty"):
        CausalGraph([("a", "b")]).save(tmp_path / "graph.xml")
    assert not list(tmp_path.iterdir())
