import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.linear_model import LogisticRegression

from causalfair.discovery import regressions


@pytest.mark.parametrize(
    ("link", "noise"), [(regressions.probit, stats.norm), (regressions.logit, stats.logistic)]
)
def test_the_ordered_fit_reaches_the_maximum(link, noise):
    rng = np.random.default_rng(0)
    design = rng.normal(size=(2, 800))
    levels = np.digitize([1, -0.5] @ design + rng.normal(size=800), [-1, 0.2, 1.5])
    design, levels = design[:, np.argsort(levels)], np.sort(levels)

    def loss(guess):
        cuts, index = np.array([-np.inf, *np.sort(guess[2:]), np.inf]), guess[:2] @ design
        return -np.log(noise.cdf(cuts[levels + 1] - index) - noise.cdf(cuts[levels] - index) + 1e-300).sum()

    best = optimize.minimize(loss, [0, 0, -1, 0, 1], method="Powell").fun
    assert regressions.ordered_fit(design, levels, link).rows.sum() == pytest.approx(-best, abs=0.5)


def test_the_unordered_fit_agrees_with_scikit_learn():
    rng = np.random.default_rng(1)
    design = rng.normal(size=(3, 1500))
    levels = (rng.normal(size=(4, 3)) @ design + rng.gumbel(size=(4, 1500))).argmax(axis=0)
    unpenalised = LogisticRegression().fit(design.T, levels, sample_weight=np.full(1500, 1e6))
    expected = unpenalised.predict_log_proba(design.T)[range(1500), levels]
    assert regressions.unordered_fit(design, levels).rows.sum() == pytest.approx(expected.sum(), abs=1)


@pytest.mark.parametrize("shape", [stats.norm(), stats.laplace(), stats.gumbel_r(), stats.t(4)])
def test_the_kernel_density_gives_the_true_likelihood(shape):
    values = shape.rvs(5000, random_state=2)
    found = regressions.kernel_density(values - values.mean())
    assert found.mean() == pytest.approx(shape.logpdf(values).mean(), abs=0.01)
