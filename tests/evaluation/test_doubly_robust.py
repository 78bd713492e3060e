import json

import numpy as np
import pytest
from scipy.special import expit

from causalfair.data.columns import Column
from causalfair.evaluation.doubly_robust import AdjustedEffect, adjusted_effect


def people(n, seed=0, offset=0.0, strength=1.0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    return z, rng.random(n) < expit(offset + strength * z), rng.normal(size=n)


def effect(z, in_group, y, kind="continuous"):
    return adjusted_effect({"z": z}, {"z": Column("z", kind)}, ["z"], in_group, y, seed=0)


def test_intervals_cover_a_confounded_effect():
    found = []
    for seed in range(100):
        z, a, noise = people(400, seed)
        found.append(effect(z, a, 0.3 * a + z + np.sin(2 * z) + noise))
    assert np.mean([abs(f.value - 0.3) < 1.96 * f.error for f in found]) >= 0.9
    assert np.mean([f.error for f in found]) < 1.25 * np.std([f.value for f in found])


def test_no_confounders_give_the_difference_of_means():
    _, a, y = people(2000)
    found = adjusted_effect({}, {}, [], a, y, seed=0)
    assert found.value == pytest.approx(y[a].mean() - y[~a].mean(), abs=1e-3)
    assert found.error == pytest.approx(np.sqrt(y[a].var() / a.sum() + y[~a].var() / (~a).sum()), rel=0.02)


def test_robustness_is_that_of_least_squares():
    z, a, noise = people(5000)
    y, x = 0.5 * a + z + noise, np.column_stack([a, z, np.ones(5000)])
    slopes, (unexplained,), *_ = np.linalg.lstsq(x, y)
    f2 = slopes[0] ** 2 / (unexplained * np.linalg.inv(x.T @ x)[0, 0])
    assert effect(z, a, y).robustness == pytest.approx((np.sqrt(f2**2 + 4 * f2) - f2) / 2, abs=0.015)


def test_wasserstein_sees_what_the_mean_does_not():
    z, a, noise = people(10_000)
    found = effect(z, a, z + np.where(a, np.sqrt(8), np.sqrt(3)) * noise)  # spreads of 3 and 2
    truth = np.sqrt(2 / np.pi)
    assert abs(found.value) < 3 * found.error
    assert found.wasserstein == pytest.approx(truth, abs=0.08)
    assert 0 < found.wasserstein_low(0.999) < found.wasserstein_low(0.95) < truth
    assert found.wasserstein_low(0.95) > truth / 2


def test_wasserstein_bound_is_zero_for_a_fair_model():
    found = [effect(z, a, expit(z + noise)) for z, a, noise in (people(500, s, -2.5) for s in range(100))]
    assert np.mean([f.wasserstein for f in found]) > 0.03
    assert np.mean([f.wasserstein_low(0.95) > 0 for f in found]) <= 0.05


@pytest.mark.parametrize("offset", [0, -4.7])
def test_overlap_fails_only_when_a_confounder_gives_the_group_away(offset):
    z, a, y = people(5000, offset=offset, strength=0.5)
    assert effect(z, a, y).overlap.ok
    for giveaway in (effect(z + 7 * a, a, y), effect(a * 1.0, a, y, "binary")):
        assert not giveaway.overlap.ok
        assert "too little on 'z'" in giveaway.overlap.sentence


@pytest.mark.parametrize("members", [1, 2, 50])
def test_stored_numbers_give_the_same_bounds(members):
    z, _, y = people(100)
    a = np.arange(100) < members
    found = effect(z, a, y + a)
    restored = AdjustedEffect.from_dict(json.loads(json.dumps(found.to_dict(), allow_nan=False)))
    assert restored == found
    assert restored.wasserstein_low(0.99) == found.wasserstein_low(0.99)
    assert np.isinf(found.error) == (members == 1)


def test_a_constant_score_has_no_effect():
    z, a, _ = people(200)
    found = effect(z, a, np.full(200, 0.3))
    assert (found.value, found.wasserstein_low(), found.robustness) == (0, 0, 0)
