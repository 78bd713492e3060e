import numpy as np
import pytest
from scipy import stats
from scipy.spatial import distance

from causalfair.errors import DataError
from causalfair.evaluation.divergences import DIVERGENCES, between_distributions, between_shares, paired

ORACLES = {
    "hellinger": lambda p, q: distance.euclidean(np.sqrt(p), np.sqrt(q)) / np.sqrt(2),
    "jensen-shannon": lambda p, q: distance.jensenshannon(p, q, base=2),
    "total-variation": lambda p, q: distance.cityblock(p, q) / 2,
    "wasserstein": lambda p, q: stats.wasserstein_distance(*[np.linspace(0, 1, len(p))] * 2, p, q),
}


@pytest.mark.parametrize("name", DIVERGENCES)
def test_shares_and_pairs_agree_with_scipy(name):
    rng = np.random.default_rng(0)
    p, q = rng.dirichlet(np.ones(6), 2)
    assert between_shares(name, p, q) == pytest.approx(ORACLES[name](p, q))
    before, after = np.r_[rng.random(20), 0, 1, 0], np.r_[rng.random(20), 1, 1, 0.5]
    expected = [ORACLES[name]([1 - a, a], [1 - b, b]) for a, b in zip(before, after, strict=True)]
    assert paired(name, before, after) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hellinger", np.sqrt(1 - np.exp(-1 / 8))),
        ("total-variation", 2 * stats.norm.cdf(0.5) - 1),
        ("wasserstein", 1.0),
    ],
)
def test_two_normals_a_unit_apart(name, expected):
    before, after = np.random.default_rng(1).normal([[0], [1]], size=(2, 40_000))
    assert between_distributions(name, before, after) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("name", DIVERGENCES)
def test_more_of_the_same_rows_change_nothing(name):
    before, after = np.random.default_rng(2).beta([[2], [3]], 2, size=(2, 1000))
    more = np.tile(before, 30), np.tile(after, 30)
    assert paired(name, *more).mean() == pytest.approx(paired(name, before, after).mean())
    expected = between_distributions(name, before, after)
    assert between_distributions(name, *more) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("name", DIVERGENCES)
def test_opposite_flips_cancel_only_between_distributions(name):
    before = np.array([0.0, 1.0] * 10)
    assert paired(name, before, 1 - before).mean() == pytest.approx(1)
    assert between_distributions(name, before, 1 - before) == 0


@pytest.mark.parametrize("name", DIVERGENCES)
@pytest.mark.parametrize("usual", [0.0, 1.0])
def test_a_rare_decision_is_not_lost_in_a_bin(name, usual):
    before, after = np.full((2, 1000), usual)
    after[:20] = 1 - usual
    assert between_distributions(name, before, after) == pytest.approx(ORACLES[name]([1, 0], [0.98, 0.02]))


def test_an_unknown_divergence_gets_a_suggestion():
    with pytest.raises(DataError, match="Did you mean 'hellinger'"):
        paired("helinger", np.zeros(1), np.ones(1))
