"""A short, seeded form of benchmarks/calibration.py: no graph is given, and the truth is known."""

import numpy as np
import pytest

import causalfair as cf
from causalfair.data.worlds import WORLDS


def audit(world, score):
    return cf.audit(score, world.data, "attribute", reference="A", confounders=world.confounders)


def truth(world):
    """The TCE and the MAE over everyone, and the worst MAE that a certificate judges."""
    crowd = world.sample(40_000)
    change = world.score(crowd.twins("B")) - world.score(crowd.twins("A"))
    own = np.abs(change[crowd.data["attribute"] == "B"]).mean()
    return change.mean(), np.abs(change).mean(), max(np.abs(change).mean(), own)


def test_wrong_verdicts_are_rare_and_intervals_cover():
    covered, wrong = [], []
    for seed, kind in enumerate(WORLDS):
        world = cf.datasets.make_world(kind, 600, random_state=seed)
        result, (tce, mae, worst) = audit(world, world.score), truth(world)
        figures = ((result.effect().tce, tce), (result.effect().mae, mae))
        covered += [figure.low <= true <= figure.high for figure, true in figures]
        # Setting the limit just under the truth is the same as a model just over the limit.
        wrong.append(worst > 0 and cf.certify(result, tolerance=0.98 * worst).verdict == "certified")
        wrong.append(cf.certify(audit(world, world.fair_score), tolerance=0.01).verdict == "violated")
    assert sum(covered) >= len(covered) - 2 and sum(wrong) <= 1


@pytest.mark.parametrize("kind", ["confounded", "nominal"])
def test_half_and_twice_the_tolerance_are_told_apart(kind):
    world = cf.datasets.make_world(kind, 10_000, random_state=11)
    shrink = 0.025 / truth(world)[2]
    result = audit(world, lambda rows: 0.5 + shrink * (world.score(rows) - 0.5))
    assert [cf.certify(result, tolerance=limit).verdict for limit in (0.05, 0.0125)] == [
        "certified",
        "violated",
    ]


@pytest.mark.slow
def test_adult_without_sex_passes_the_swap_test_and_is_violated():
    from causalfair.models.reference import reference_model

    adult = cf.datasets.load("adult")
    model = reference_model("classification", 0, {})
    model.fit(adult.data.drop(columns=["sex", adult.target]), adult.data[adult.target])
    result = cf.audit(
        model,
        adult.data,
        "sex",
        adult.target,
        favorable=adult.favorable,
        confounders=["age", "race", "native_country"],
    )
    certificate = cf.certify(result, tolerance=0.05)
    assert result.effect(method="swap").mae.value == 0
    assert certificate.verdict == "violated" and certificate.under_every_scm
