import numpy as np
import pytest

from causalfair.data.columns import Column
from causalfair.interventions.exchanges import Sides

NUMBER = Column("x", "continuous")


def exchanged(column, values, limit=None):
    sides = Sides.of(column, values)
    return sides, sides.exchange(values, np.random.default_rng(0).random(len(values)), limit)


def test_a_number_goes_to_a_real_value_of_the_other_half():
    values = np.random.default_rng(0).normal(size=1000)
    _, drawn = exchanged(NUMBER, values)
    assert ((drawn > np.median(values)) != (values > np.median(values))).all()
    assert np.isin(drawn, values).all()


@pytest.mark.parametrize("usual", [0.0, 100.0])
def test_a_column_that_is_mostly_one_value_still_has_two_halves(usual):
    values = np.r_[np.full(95, usual), 1, 2, 3, 4, 5]
    _, drawn = exchanged(NUMBER, values)
    assert ((drawn == usual) != (values == usual)).all()


def test_missing_values_are_filled_and_never_made():
    _, drawn = exchanged(NUMBER, np.r_[np.arange(10.0), np.nan, np.nan])
    assert not np.isnan(drawn).any()


def test_a_lone_value_trades_places_with_missing():
    values = np.array([0, 0, 0, np.nan])
    sides, drawn = exchanged(Column("flag", "binary", ("yes",)), values)
    assert (np.isnan(drawn) != np.isnan(values)).all()
    assert sides.comparison == "missing vs yes"


def test_the_distortion_limit_does_not_depend_on_the_unit():
    values = np.arange(101.0)
    _, drawn = exchanged(NUMBER, values, 0.3)
    assert 0 < np.abs(drawn - values).max() <= 30
    assert exchanged(NUMBER, values * 1024, 0.3)[1] == pytest.approx(drawn * 1024)


def test_the_contrast_compares_the_other_categories_with_the_largest():
    values = np.repeat([0.0, 1, 2], [50_000, 30_000, 20_000])
    sides, drawn = exchanged(Column("job", "nominal", ("a", "b", "c")), values)
    pay = np.array([1.0, 2, 7])
    change = pay[drawn.astype(int)] - pay[values.astype(int)]
    assert (drawn != values).all()
    assert np.mean(sides.contrast(values, drawn) * change) == pytest.approx(0.6 * 1 + 0.4 * 6, abs=0.03)
    assert sides.comparison == "others vs a"
