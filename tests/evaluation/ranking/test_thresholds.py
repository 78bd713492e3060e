import json

import pytest
import skops.io
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import causalfair as cf
from causalfair.errors import DataError

GRAPH = "sex -> hours; skill"
SHE = {"sex": "F", "hours": 34.0, "skill": 0.0}


@pytest.fixture(scope="module")
def data(planted):
    return planted.data[["sex", "hours", "skill", "hired"]][:600]


@pytest.fixture(scope="module")
def strict(data):
    return FixedThresholdClassifier(LogisticRegression(), threshold=0.8).fit(
        data[["hours", "skill"]], data["hired"]
    )


def test_an_explanation_counts_the_models_own_decisions(strict, data):
    own, stated = (
        cf.explain(strict, data, SHE, "sex", target="hired", graph=GRAPH, methods="lime", threshold=threshold)
        for threshold in (None, 0.5)
    )
    assert own.score < 0.5 < own.twin_scores.mean() < 0.8
    assert (own.threshold, own.flipped, stated.flipped) == (0.8, 0, 1)


def test_the_boundary_is_the_models_own(strict, data):
    options = {"target": "hired", "graph": GRAPH, "people": 5}
    assert cf.decision_boundary(strict, data, "hours", "skill", "sex", **options).threshold == 0.8
    other = cf.decision_boundary(strict, data, "hours", "skill", "sex", favorable=0, **options)
    assert other.threshold == pytest.approx(0.2)
    with pytest.raises(DataError, match="threshold must be above 0"):
        cf.decision_boundary(strict, data, "hours", "skill", "sex", threshold=80, **options)


def test_a_regressor_has_a_boundary_where_one_is_stated(chain):
    found = cf.decision_boundary(chain.model, chain.data, "b", "c", "a", graph=chain.graph, threshold=0)
    assert "boundary" in [text.get_text() for text in found.plot().get_legend().get_texts()]


def test_a_ranking_counts_the_models_own_decisions(strict, data, cli, tmp_path):
    ranking = cf.rank_features(strict, data, "hired", graph=GRAPH, methods="obscuring")
    at_half = cf.rank_features(strict, data, "hired", graph=GRAPH, methods="obscuring", threshold=0.5)
    assert ranking.settings["threshold"] == 0.8
    assert ranking.figures["hours"]["obscuring"] != at_half.figures["hours"]["obscuring"]
    data.to_csv(table := tmp_path / "people.csv", index=False)
    skops.io.dump(strict, model := tmp_path / "model.skops")
    assert cli("rank", table, "--target", "hired", "--model", model, "--out", tmp_path)[0] == 0
    assert json.loads((tmp_path / "ranking.json").read_text(encoding="utf-8"))["settings"]["threshold"] == 0.8
