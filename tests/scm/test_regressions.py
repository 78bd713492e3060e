"""The fitting routines, against plain linear algebra and scikit-learn."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.special import softmax
from scipy.stats import chi2
from sklearn.linear_model import LogisticRegression

from causalfair.scm.design import Design
from causalfair.scm.score_tests import Blocks, Fit
from causalfair.scm.softmax import softmax_regression
from causalfair.scm.terms import Factor

LINE, FEW = Factor("x", "linear"), Factor("few", "levels", (1.0, 2.0))
TOWN, JOB = (
    Factor("town", "levels", tuple(map(float, range(1, 70)))),
    Factor("job", "levels", tuple(map(float, range(65)))),
)
TERMS = [(LINE,), (TOWN,), (FEW,), (JOB,), (FEW, LINE)]


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    counts = {"few": 3, "town": 72, "job": 66}
    return {
        "x": rng.normal(size=n),
        **{name: rng.integers(k, size=n).astype(float) for name, k in counts.items()},
    }


def written_out(terms, rows):
    return Design.of(terms, rows, len(rows["x"]), most_dense=1000).dense


def test_coded_categories_act_as_their_indicators():
    rows, rng = table(500), np.random.default_rng(1)
    design, full = Design.of(TERMS, rows, 500), written_out(TERMS, rows)
    other, other_full = Design.of(TERMS[::-1], rows, 500), written_out(TERMS[::-1], rows)
    weights, coefficients, values = (
        rng.random(500),
        rng.normal(size=(3, len(full))),
        rng.normal(size=(3, 500)),
    )
    assert len(design.coded) == 2
    assert np.allclose(design.times(coefficients), coefficients @ full)
    assert np.allclose(design.sums(values), values @ full.T)
    assert np.allclose(design.gram(), full @ full.T)
    assert np.allclose(design.gram(weights), full * weights @ full.T)
    assert np.allclose(design.cross(other, values[0]), full * values[0] @ other_full.T)
    assert np.array_equal(design.rows(np.array([7, 3])), full[:, [7, 3]])
    for columns in (np.r_[0, 71:73, 2:71, 1], np.r_[0, 71:73, 1]):
        assert np.allclose(design.only(columns).gram(weights), full[columns] * weights @ full[columns].T)


@pytest.mark.parametrize("values", [np.linspace(-6, 9, 301), np.tile(np.arange(-6.0, 9), 100)])
def test_a_spline_is_scipys_natural_one_and_goes_on_straight(values):
    knots = (-2.0, -1.999, 0.0, 0.5, 4.0)
    spline, inside = CubicSpline(knots, np.eye(5)[:, 1:], bc_type="natural"), np.clip(values, -2, 4)
    expected = spline(inside) + spline(inside, 1) * (values - inside)[:, None]
    assert np.allclose(Factor("x", "spline", knots).block({"x": values}).T, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("n", "count", "terms"), [(600, 2, TERMS[::2]), (6000, 6, TERMS[::2]), (9000, 4, TERMS)]
)
def test_the_softmax_fit_is_scikit_learns_to_well_within_chance(n, count, terms):
    rows, rng = table(n), np.random.default_rng(2)
    full = written_out(terms, rows)
    truth = rng.normal(size=(len(full), count)) - np.r_[np.zeros(count - 1), 0.5]
    classes = (full.T @ truth + rng.gumbel(size=(n, count))).argmax(axis=1)
    found = softmax_regression(Design.of(terms, rows, n, np.float32), classes, np.zeros_like(truth), None)
    # Two classes share one vector there, and have half of it each here.
    peer = LogisticRegression(tol=1e-8, max_iter=2000).fit(
        full[1:].T * (8 if count == 2 else 4) ** 0.5, classes
    )
    theirs = peer.predict_proba(full[1:].T * (8 if count == 2 else 4) ** 0.5)
    divergence = (theirs * np.log(theirs / softmax(full.T @ found, axis=1))).sum()
    assert divergence < 0.05 * len(full) * (count - 1) / 2


@pytest.mark.parametrize("width", [1, 4, 40])
def test_a_score_statistic_is_the_drop_in_squares_and_counts_no_redundant_column(width):
    rng = np.random.default_rng(width)
    known, block = rng.normal(size=(300, 2)), rng.normal(size=(300, width))
    y = known[:, 0] + 0.3 * block[:, 0] + rng.normal(size=300)
    stack = np.column_stack([np.ones(300), known, block, block[:, 0] - known[:, 1], y])
    blocks = Blocks.of([2, width + 1])
    fit = Fit(stack.T @ stack, width + 4, 1.0, 1e-7).given(np.arange(3), rows=300)
    before, after = (np.linalg.lstsq(stack[:, :end], y)[1][0] for end in (3, 3 + width))
    assert fit.margins(blocks, [1], np.array([0.01])) == pytest.approx(
        before - after - chi2.isf(0.01, width), abs=1e-3
    )
