import json

import pandas as pd
import pytest

import causalfair as cf
from causalfair.errors import DataError
from causalfair.report.ranking_plots import plot_kinds, plot_ranking
from causalfair.report.style import page_axes


def test_every_plot_is_drawn_from_stored_json_on_given_axes(ranking):
    stored = json.loads(json.dumps(ranking.to_dict(), allow_nan=False))
    assert len(plot_kinds(stored)) == 8
    for kind in plot_kinds(stored):
        ax = page_axes(8, 4)
        assert plot_ranking(stored, kind, ax, top=3) is ax
        assert ax.has_data()
    bars = plot_ranking(stored, ax=page_axes(8, 4)).containers[0]
    assert [bar.get_width() for bar in bars] == ranking.to_frame()["total"].tolist()


def test_a_plot_that_does_not_exist(ranking):
    with pytest.raises(DataError, match="Did you mean 'impacts'"):
        ranking.plot("impact")


@pytest.mark.filterwarnings("error")
def test_a_users_text_stays_text(chain, tmp_path):
    names = {"a": "<script>a</script>", "b": r"=$\b$", "c": "\x1b[31m性別"}
    back = {new: old for old, new in names.items()}
    graph = [(names[a], names[b]) for a, b in chain.graph]
    data = chain.data.rename(columns=names)
    found = cf.rank_features(
        lambda rows: chain.model(rows.rename(columns=back)), data, graph=graph, max_rows=50
    )
    found.save(tmp_path)
    for page in (found._repr_html_(), (tmp_path / "ranking.html").read_text(encoding="utf-8")):
        assert "<script>" not in page
        assert "&lt;script&gt;" in page
    assert "\x1b" not in repr(found)
    assert r"'=$\b$" in pd.read_csv(tmp_path / "ranking.csv")["feature"].tolist()
