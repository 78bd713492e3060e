from itertools import combinations

import numpy as np
import pytest
from matplotlib import pyplot as plt
from matplotlib.colors import same_color
from matplotlib.patches import FancyBboxPatch, PathPatch

from causalfair.graph import CausalGraph, Evidence
from causalfair.report import style
from causalfair.report.graph import graph_picture


def drawn(ax, kind):
    return [patch for patch in ax.patches if type(patch) is kind]


@pytest.mark.parametrize(("size", "density"), [(30, 0.12), (30, 0.02), (12, 1)])
def test_no_edge_passes_through_a_node_and_labels_fit(size, density):
    rng = np.random.default_rng(size)
    names = [f"{'column name ' * rng.integers(3)}{number}" for number in range(size)]
    edges = [pair for pair in combinations(names, 2) if rng.random() < density]
    ax = graph_picture(CausalGraph(edges, nodes=names, hidden=[(names[1], names[-2])]), protected=names[2])
    ax.figure.draw_without_rendering()
    boxes = [box.get_window_extent() for box in drawn(ax, FancyBboxPatch)]
    assert (len(boxes), len(drawn(ax, PathPatch))) == (size, len(edges) + 1)
    assert not any(a.overlaps(b) for a, b in combinations([*boxes, ax.get_legend().get_window_extent()], 2))
    for line in drawn(ax, PathPatch):
        points = np.vstack([curve(np.linspace(0, 1, 30)) for curve, _ in line.get_path().iter_bezier()])
        assert not any(box.padded(-1).count_contains(ax.transData.transform(points)) for box in boxes)
    for box, text in zip(boxes, ax.texts, strict=True):
        assert box.count_contains(text.get_window_extent().corners()) == 4


def test_only_unfair_paths_are_red():
    graph = CausalGraph.from_text("age -> sex, pay; sex -> hours, job, hobby; hours, job -> pay")
    ax = graph.plot(plt.subplots()[1], protected="sex", target="pay", allowed="hours")
    lines = zip(graph.edges, drawn(ax, PathPatch), strict=True)
    assert {edge for edge, line in lines if same_color(line.get_edgecolor(), style.RED)} == {
        ("sex", "job"),
        ("job", "pay"),
    }
    plt.close(ax.figure)


def test_width_shows_stability_and_dashes_an_open_direction():
    known = Evidence(
        ("a", "b", "c"), stability={("a", "b"): 1, ("b", "c"): 0.3}, undecided=frozenset({("b", "c")})
    )
    sure, unsure = drawn(graph_picture(CausalGraph([("a", "b"), ("b", "c")], evidence=known)), PathPatch)
    assert sure.get_linewidth() > 2 * unsure.get_linewidth()
    assert sure.get_linestyle() == "solid" != unsure.get_linestyle()


def test_a_notebook_gets_a_picture_in_which_names_stay_text():
    known = Evidence(("$\\frac$", "b"), notes={"<script>": "is constant"})
    page = CausalGraph([known.order], evidence=known)._repr_html_()
    assert "data:image/png" in page
    assert "<script>" not in page
    assert not plt.get_fignums()
    assert "data:image/png" in CausalGraph()._repr_html_()
