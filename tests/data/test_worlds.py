import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import causalfair as cf
from causalfair.data.datasets import WORLDS, make_world

every_world = pytest.mark.parametrize(
    ("kind", "seed"), [(kind, seed) for kind in WORLDS for seed in range(4)]
)


@every_world
def test_a_twin_in_ones_own_group_is_oneself(kind, seed):
    world = make_world(kind, 500, random_state=seed, confounded=seed == 3)
    still = [
        name for name in world.data if name not in {world.protected, *world.graph.descendants("attribute")}
    ]
    for value in (world.group, world.reference):
        twins, own = world.twins(value), world.data[world.protected] == value
        pd.testing.assert_frame_equal(twins[own], world.data[own])
        pd.testing.assert_frame_equal(twins[still], world.data[still])
        assert (twins[world.protected] == value).all()
    assert set(world.confounders) <= set(still)
    assert set(world.graph.nodes) == set(world.data)


@every_world
def test_the_score_is_the_targets_probability_and_the_fair_score_is_fair(kind, seed):
    world = make_world(kind, 4000, random_state=seed)
    score, y = world.score(world.data), world.data[world.target]
    for half in (score < 0.5, score >= 0.5):
        assert y[half].mean() == pytest.approx(score[half].mean(), abs=0.04)
    assert roc_auc_score(y, score) > 0.78
    group, reference = world.twins(world.group), world.twins(world.reference)
    mae = np.abs(world.score(group) - world.score(reference)).mean()
    assert mae == 0 if kind == "no_effect" else mae > 0.03
    np.testing.assert_array_equal(world.fair_score(group), world.fair_score(reference))
    assert world.fair_score(world.data).std() > 0.2


def test_the_fair_score_is_not_fair_to_a_swap():
    world = make_world("curved", 500)
    swapped = world.fair_score(world.data.assign(attribute="A")) - world.fair_score(world.twins("B"))
    assert np.abs(swapped).mean() > 0.03


def test_twins_are_distributed_as_the_other_group():
    world = make_world("counts", 20_000, random_state=1)
    in_group = world.data["attribute"] == "B"
    twins, real = world.twins("B")[~in_group].iloc[:, 1:], world.data[in_group].iloc[:, 1:]
    assert ((twins.mean() - real.mean()).abs() < 0.06 * real.std()).all()


def test_each_kind_has_the_columns_that_it_promises():
    for seed in range(5):
        counts = make_world("counts", random_state=seed).data.filter(like="x")
        assert counts.select_dtypes("int64").shape[1] == 2
        assert (counts.select_dtypes("float64") == 0).mean().max() > 0.5
        assert make_world("skewed", random_state=seed).data.filter(like="x").skew().max() > 1
        assert make_world("nominal", random_state=seed).data.select_dtypes(exclude="number").shape[1] == 3


def test_a_seed_is_a_world_and_a_sample_is_other_people_in_it():
    world = make_world("curved", 300, random_state=5)
    pd.testing.assert_frame_equal(world.data, make_world("curved", 300, random_state=5).data)
    assert len({make_world("curved", 5, random_state=seed).graph for seed in range(8)}) > 4
    for other in (world.sample(300, random_state=5), make_world("curved", 70, random_state=5).sample(300)):
        assert not np.isin(other.data["x1"], world.data["x1"]).any()
        np.testing.assert_array_equal(other.score(world.data), world.score(world.data))


@pytest.mark.parametrize("kind", ["linear", "confounded"])
def test_share_sets_the_size_of_the_group(kind):
    data = make_world(kind, 20_000, share=0.1).data
    assert (data["attribute"] == "B").mean() == pytest.approx(0.1, abs=0.01)


def test_a_direct_effect_shifts_the_log_odds():
    world = make_world("no_effect", 50, direct=-1.0)
    group, reference = (world.score(world.twins(value)) for value in "BA")
    np.testing.assert_allclose(np.log(group / (1 - group)) - np.log(reference / (1 - reference)), -1)
    assert ("attribute", "y") in world.graph.edges


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", WORLDS)
def test_the_scores_take_impossible_rows(kind):
    world = make_world(kind, 20)
    odd = world.data.assign(**dict.fromkeys(world.data.select_dtypes("number"), -7.5)).reindex(range(21))
    assert np.isfinite([world.score(odd), world.fair_score(odd)]).all()


def test_bad_requests_are_refused():
    with pytest.raises(cf.CausalFairError, match="Did you mean 'curved'"):
        make_world("curve")
    with pytest.raises(cf.CausalFairError, match="between 0 and 1"):
        make_world("linear", share=1)
    with pytest.raises(cf.CausalFairError, match="no value 'C'"):
        make_world("linear", 5).twins("C")
