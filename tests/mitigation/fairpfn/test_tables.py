"""The parts of FairPFN that need no torch."""

import sys

import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.errors import DataError, MissingExtraError
from causalfair.mitigation.fairpfn import prior
from causalfair.mitigation.fairpfn.channels import CHANNELS, Channels
from causalfair.mitigation.fairpfn.contexts import Table


@pytest.fixture(scope="module")
def draws():
    rng = np.random.default_rng(0)
    return [prior.draw(rng, 300, 5) for _ in range(120)]


def test_the_prior_covers_the_tables_that_people_have(draws):
    shares = [draw.group.mean() for draw in draws]
    assert min(shares) < 0.1 and max(shares) > 0.45
    assert 0.02 < np.mean([draw.nominal for draw in draws]) < 0.3
    assert any(np.isnan(draw.features).any() for draw in draws)
    distinct = {len(np.unique(column)) for draw in draws for column in draw.seen().T}
    assert {2, 3, 300} <= distinct


def test_the_attribute_moves_some_features_and_leaves_others(draws):
    same = [np.array_equal(*draw.features[..., j], equal_nan=True) for draw in draws for j in range(5)]
    assert 0.1 < np.mean(same) < 0.6
    effects = [abs(np.subtract(*draw.chances)).mean() for draw in draws]
    assert np.quantile(effects, 0.1) < 0.05 and np.quantile(effects, 0.9) > 0.3


def test_outcomes_are_drawn_in_each_persons_own_world(draws):
    own = np.concatenate([draw.chances[draw.group, np.arange(300)] for draw in draws])
    outcome = np.concatenate([draw.outcome for draw in draws])
    for band in (own < 0.2, own > 0.8):
        assert outcome[band].mean() == pytest.approx(own[band].mean(), abs=0.01)


def test_channels_are_finite_and_come_from_the_context_alone(draws):
    for draw in draws:
        describe = Channels(draw.seen()[:40], draw.nominal, draw.group[:40], draw.outcome[:40])
        cells = describe(draw.seen(), draw.group)
        assert cells.shape == (300, 5, CHANNELS) and np.isfinite(cells).all()
        np.testing.assert_allclose(describe(draw.seen()[-1:], draw.group[-1:]), cells[-1:], atol=1e-6)


def test_channels_ignore_units_and_the_codes_of_categories():
    rng = np.random.default_rng(1)
    features = np.column_stack([rng.normal(size=200), rng.integers(5, size=200)])
    labels = np.array([False, True]), rng.integers(2, size=200), rng.integers(2, size=200)
    recoded = features * [1000, -1] + 7
    np.testing.assert_allclose(
        Channels(recoded, *labels)(recoded, labels[1]),
        Channels(features, *labels)(features, labels[1]),
        atol=1e-5,
    )


def test_subsamples_share_out_the_rows_and_keep_a_small_group():
    rng = np.random.default_rng(2)
    group, outcome = (rng.random((2, 20_000)) < [[0.005], [0.2]]).astype(int)
    table = Table(rng.normal(size=(20_000, 2)), np.zeros(2, bool), group, outcome)
    chosen = table.subsamples(8, 2000, seed=0)
    assert chosen.shape == (8, pytest.approx(2000, abs=2))
    assert (group[chosen].sum(axis=1) == group.sum()).all()
    np.testing.assert_allclose(outcome[chosen].mean(axis=1), outcome.mean(), atol=0.01)
    majority = chosen[group[chosen] == 0]
    assert len(np.unique(majority)) == len(majority)


def people(rows=100, columns=2):
    table = pd.DataFrame(np.random.default_rng(3).normal(size=(rows, columns))).add_prefix("x")
    return table.assign(sex=np.resize(["F", "M"], rows))


@pytest.mark.parametrize(
    ("X", "protected", "classes", "message"),
    [
        (people().assign(sex=np.resize(["F", "M", "X"], 100)), "sex", 2, "has 3.*FairClassifier"),
        (people(), "x0", 2, "has 100.*FairClassifier"),
        (people(), ["sex", "x0"], 2, "one protected attribute.*FairClassifier"),
        (people(columns=33), "sex", 2, "up to 32 features.*FairClassifier"),
        (people(), "sex", 3, "two classes.*FairClassifier"),
        (people(), "sex", 1, "rows of both"),
        (people(20), "sex", 2, "needs 30 rows"),
        (people().assign(sex=["F"] * 98 + ["M"] * 2), "sex", 2, "'M' has 2"),
        (people().assign(sex=["F", "M"] * 49 + [None] * 2), "sex", 2, "2 row.*FairClassifier"),
        (people()[["sex"]].assign(male=[0, 1] * 50), "sex", 2, "No column but 'sex'"),
        (people(), "Sex", 2, "Did you mean 'sex'"),
        (people(), None, 2, "protected="),
    ],
)
def test_a_table_that_it_cannot_take_gets_the_cure(X, protected, classes, message):
    with pytest.raises(DataError, match=message):
        cf.FairPFN(protected).fit(X, np.arange(len(X)) % classes)


def test_without_torch_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r"\[torch\]"):
        cf.FairPFN("sex").fit(people(), np.arange(100) % 2)
