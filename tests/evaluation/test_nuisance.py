import numpy as np
import pytest
from scipy.special import expit

from causalfair.data.columns import Column
from causalfair.evaluation.basis import Features
from causalfair.evaluation.nuisance import cross_fit, make_folds


def fit(x, y, among=None):
    rows = {f"x{i}": values for i, values in enumerate(x)}
    features = Features.of(rows, {name: Column(name, "continuous") for name in rows}, rows, len(y))
    return cross_fit(features, y, make_folds(np.zeros(len(y)), 0), among=among)


@pytest.mark.parametrize(
    ("n", "shape", "unexplained"),
    [
        (100, lambda x: x[0] - x[1], 0.1),
        (4000, lambda x: x[0] - x[1], 0.003),
        (4000, lambda x: np.sin(2 * x[0]) + x[1] * x[2], 0.05),
        (4000, lambda x: 3.0 * ((x[0] > 0) & (x[1] > 0) & (x[2] > 0)), 0.12),
    ],
)
def test_learns_means(n, shape, unexplained):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, n))
    truth = shape(x)
    assert np.mean((fit(x, truth + rng.normal(size=n)) - truth) ** 2) < unexplained * truth.var()


def test_learns_probabilities_with_missing_inputs():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 4000))
    x[0, :800] = np.nan
    truth = expit(np.nan_to_num(x[0], nan=2) + x[1] ** 2 - 1)
    assert np.abs(fit(x, (rng.random(4000) < truth).astype(float)) - truth).mean() < 0.025


def test_no_inputs_give_the_mean_of_the_chosen_rows():
    y = np.arange(100) % 2 * 10.0
    assert fit([], y, among=y > 0) == pytest.approx(10)


def test_a_row_never_sees_its_own_outcome():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(3, 200)), (rng.random(200) < 0.5).astype(float)
    flipped = np.append(1 - y[0], y[1:])
    assert fit(x, y)[0] == fit(x, flipped)[0]
