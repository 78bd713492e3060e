import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from causalfair.evaluation.performance import Performance, performance


def test_auc_and_delongs_error_match_the_sum_over_pairs():
    rng = np.random.default_rng(0)
    labels = (rng.random(300) < 0.3).astype(float)
    scores = (labels + rng.normal(size=300)).round(1)
    found = performance(np.append(scores, 9), np.append(labels, np.nan), "classification")["one_minus_auc"]
    wins = (np.sign(scores[labels == 1][:, None] - scores[labels == 0]) + 1) / 2
    variance = sum(means.var(ddof=1) / len(means) for means in (wins.mean(axis=0), wins.mean(axis=1)))
    assert found.value == pytest.approx(1 - roc_auc_score(labels, scores))
    assert found.error == pytest.approx(np.sqrt(variance))
    assert Performance.from_dict("one_minus_auc", found.to_dict(), 0.99) == found.at(0.99)
    assert found.at(0.99).low < found.low < found.value < found.high < found.at(0.99).high


def test_rmse_intervals_cover():
    rng = np.random.default_rng(0)
    found = [performance(2 * rng.normal(size=200), np.zeros(200), "regression")["rmse"] for _ in range(400)]
    assert 0.92 < np.mean([f.low < 2 < f.high for f in found]) < 0.98


def test_degenerate_labels():
    scores = np.array([0.1, 0.2, 0.8, 0.9])
    assert performance(scores, None, "classification") == {}
    assert str(performance(scores, np.ones(4), "classification")["one_minus_auc"]) == "undefined"
    perfect = performance(scores, scores > 0.5, "classification")["one_minus_auc"]
    assert perfect.value == 0
    assert perfect.high > 0.5
