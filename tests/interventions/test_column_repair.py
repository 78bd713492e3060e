import numpy as np
import pytest
from scipy.stats import ks_2samp

from causalfair.data.columns import UNSEEN, Column
from causalfair.errors import DataError
from causalfair.interventions.column_repair import ColumnRepair
from causalfair.scm.noise import Noise

N = 20_000


def plan(column, values, groups):
    """Fit on the first half of the rows, and plan the repair of the second."""
    repair = ColumnRepair.fit(column, values[:N], groups[:N])
    return repair.moves(values[N:], groups[N:], Noise(0, np.arange(N))), groups[N:]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_gaussians_move_to_the_median_group(rng):
    groups = rng.integers(3, size=2 * N)
    noise = rng.normal(size=2 * N)
    values = np.array([0, 1, 5])[groups] + np.array([1, 1, 1])[groups] * noise
    moves, _ = plan(Column("x", "continuous"), values, groups)
    assert np.abs(moves.at(1) - (1 + noise[N:])).mean() < 0.03
    np.testing.assert_allclose(moves.at(0.25), 0.75 * values[N:] + 0.25 * moves.at(1))
    np.testing.assert_array_equal(moves.at(0), values[N:])


@pytest.mark.parametrize("method", ["geometric", "combinatorial"])
def test_tied_counts_end_alike_and_stay_real(rng, method):
    groups = rng.integers(2, size=2 * N)
    values = rng.poisson(0.3 + 2 * groups) * 5.0
    moves, groups = plan(Column("x", "count"), values, groups)
    gaps = []
    for amount in (0, 0.3, 0.6, 1):
        repaired = moves.at(amount, method)
        assert np.isin(repaired, values).all()
        gaps.append(repaired[groups == 1].mean() - repaired[groups == 0].mean())
    np.testing.assert_allclose(gaps, [10, 7, 4, 0], atol=0.3)
    assert ks_2samp(repaired[groups == 0], repaired[groups == 1]).statistic < 0.025


def test_combinatorial_counts_steps_and_geometric_units():
    values, groups = np.array([0.0, 1, 2, 3, 1000]), np.arange(5)
    moves = ColumnRepair.fit(Column("x", "count"), values, groups).moves(values, groups, Noise(0, groups))
    assert moves.at(1).tolist() == [2] * 5
    assert moves.at(0.5, "combinatorial")[[0, 4]].tolist() == [1, 3]


def test_as_few_categories_change_as_can(rng):
    groups = rng.integers(2, size=2 * N)
    shares = np.array([[0.7, 0.2, 0.1], [0.1, 0.4, 0.5]])
    values = (rng.random((2 * N, 1)) > shares.cumsum(axis=1)[groups]).sum(axis=1).astype(float)
    values[values == 2] = np.nan
    moves, groups = plan(Column("x", "binary", ("a", "b")), values, groups)
    before, after, half = (np.nan_to_num(moves.at(amount), nan=2).astype(int) for amount in (0, 1, 0.5))
    for group in (0, 1):
        reached = np.bincount(after[groups == group]) / (groups == group).sum()
        np.testing.assert_allclose(reached, shares.mean(axis=0), atol=0.02)
    assert (before != after).mean() == pytest.approx(0.3, abs=0.015)  # the total variation distance
    assert (before != half).mean() == pytest.approx(0.15, abs=0.015)


def test_missing_numbers_stop_giving_the_group_away(rng):
    groups = rng.integers(2, size=2 * N)
    values = np.where(rng.random(2 * N) < 0.4 * groups, np.nan, rng.normal(groups))
    moves, groups = plan(Column("x", "continuous"), values, groups)
    for group in (0, 1):
        repaired = moves.at(1)[groups == group]
        assert np.isnan(repaired).mean() == pytest.approx(0.2, abs=0.015)
        assert np.nanmean(repaired) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("kind", ["nominal", "ordered"])
def test_new_categories_and_groups_pass(kind):
    repair = ColumnRepair.fit(Column("x", kind, ("a", "b", "c")), np.arange(3.0), np.array([3, 5, 9]))
    repaired = repair.moves(np.array([UNSEEN, 1.0]), np.array([3, 77]), Noise(0, np.arange(2))).at(1)
    assert repaired.tolist() == [UNSEEN, 1.0]


def test_bad_options_are_refused():
    values, groups = np.arange(4.0), np.array([0, 0, 1, 1])
    moves = ColumnRepair.fit(Column("x", "count"), values, groups).moves(values, groups, Noise(0, groups))
    with pytest.raises(DataError, match="between 0 and 1"):
        moves.at(50)
    with pytest.raises(DataError, match="Did you mean 'geometric'"):
        moves.at(1, "geometrical")
