import pytest

import causalfair as cf
from causalfair.data.worlds import make_world


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "people.csv"
    make_world("curved", 800).data.rename(columns={"x1": "hours per week"}).to_csv(path, index=False)
    return path


def test_it_prints_and_saves_the_graph(cli, table, tmp_path):
    knowledge = [
        "--require",
        "x4 -> x3",
        "--forbid",
        "attribute -> y",
        "--tier",
        "x2",
        "--tier",
        "hours per week",
    ]
    status, printed, _ = cli(
        "discover", table, "--protected", "attribute", *knowledge, "--out", tmp_path / "out"
    )
    graph = cf.CausalGraph.load(tmp_path / "out" / "graph.json")
    assert status == 0
    assert printed.startswith("No confounders were named")
    assert all(f"{cause} -> {effect}" in printed for cause, effect in graph.edges)
    assert ("x4", "x3") in graph.edges
    assert "attribute" not in graph.possible_parents("y")
    assert "x2" in graph.possible_parents("hours per week")
    assert not graph.diff(tmp_path / "out" / "graph.txt")
    assert (tmp_path / "out" / "graph.png").read_bytes().startswith(b"\x89PNG")


def test_it_checks_a_graph(cli, table, tmp_path):
    (tmp_path / "mine.txt").write_text("attribute -> x2\nhours per week -> y\n")
    status, printed, _ = cli("discover", table, "--check", tmp_path / "mine.txt")
    assert status == 0
    assert "attribute -> hours per week" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--require", "x2"], "takes an edge in quotes"),
        (["--require", "y -> x2", "--target", "y"], "clashes"),
        (["--method", "magic"], "Choose from"),
        (["--out", "graph.xml"], "End its name with"),
        (["--check", "mine.txt", "--out", "mine.txt"], "mine.txt"),
    ],
)
def test_bad_input_writes_nothing(cli, table, arguments, message, monkeypatch):
    monkeypatch.chdir(table.parent)
    (table.parent / "mine.txt").write_text("x2 -> x3")
    status, _, error = cli("discover", table, "--out", "out", *arguments)
    assert status == 2
    assert message in error
    assert sorted(path.name for path in table.parent.iterdir()) == ["mine.txt", "people.csv"]
    assert (table.parent / "mine.txt").read_text() == "x2 -> x3"


@pytest.mark.filterwarnings("error")
def test_names_that_the_font_lacks_bring_no_warning(cli, tmp_path):
    make_world("linear", 200).data.rename(columns={"attribute": "性別"}).to_csv(
        tmp_path / "p.csv", index=False
    )
    for command in ("discover", "decompose"):
        assert (
            cli(command, tmp_path / "p.csv", "--protected", "性別", "--target", "y", "--out", tmp_path)[0]
            == 0
        )
