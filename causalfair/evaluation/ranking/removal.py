"""Importance as the accuracy that a fixed model loses: by shuffling a feature, or by obscuring it."""

from dataclasses import replace
from typing import Any

import numpy as np

from causalfair.data.columns import take
from causalfair.evaluation.decisions import selected_at
from causalfair.evaluation.intervals import Interval
from causalfair.evaluation.ranking.impacts import Setup
from causalfair.evaluation.ranking.losses import Loss
from causalfair.evaluation.ranking.study import FITTING_ROWS, Sample
from causalfair.interventions.obscuring import Obscuring, groups_of
from causalfair.scm.noise import Noise
from causalfair.work import tracked

AMOUNTS = (0.25, 0.5, 0.75, 1.0)
_NONE = Interval(0.0, 0.0, 0.0)


def shuffled_scores(sample: Sample) -> dict[str, np.ndarray]:
    """The scores with each feature in turn taken from other people."""
    names = sample.study.features
    return dict(zip(names, sample.score([{n: sample.borrowed(n, "shuffle")} for n in names]), strict=True))


def read_features(sample: Sample) -> list[str]:
    """The features that the score is seen to depend on. A method that fits or samples gives the rest 0."""
    names, scores = sample.study.features, shuffled_scores(sample)
    uniform = sample.noise.of("swap")
    swapped = sample.score(
        [{n: sample.study.sides[n].exchange(sample.rows[n], uniform.of(n).uniform())} for n in names]
    )
    return [
        name
        for name, swap in zip(names, swapped, strict=True)
        if (np.abs(np.array([scores[name], swap]) - sample.scores) > 0).any()
    ]


def permutation(setup: Setup) -> dict[str, Interval]:
    """The rise in 1-AUC, or in RMSE, when each feature is shuffled."""
    loss, own = _loss(setup), setup.sample.scores
    return {name: loss.rise(own, new).interval() for name, new in shuffled_scores(setup.sample).items()}


def obscuring(setup: Setup) -> tuple[dict[str, Interval], dict[str, Any]]:
    """The rise in balanced error, or in RMSE, when each feature is obscured; and its curve over the amount.

    Repair does some harm whatever the groups are, so what the same groups do once shuffled is subtracted.
    """
    sample, study = setup.sample, setup.sample.study
    loss = _loss(setup)
    loss = replace(loss, name="balanced_error") if study.classifies else loss
    fitted = np.union1d(study.shuffled[:FITTING_ROWS], sample.at)
    rows, at = take(study.rows, fitted), np.searchsorted(fitted, sample.at)
    curves = {}
    for name in tracked(study.features, "Obscuring", len(study.features)):
        column = study.columns[name]
        if column.kind == "constant":
            curves[name] = [_NONE] * len(AMOUNTS)
            continue
        others = [study.columns[n] for n in study.inputs if n != name and not study.columns[n].inert]
        groups = np.zeros(len(fitted), int) if column.inert else groups_of(column, rows[name])
        random = groups[np.argsort(Noise(study.seed, fitted).of("control").of(name).uniform())]
        real, control = (Obscuring.against(g, rows, others, at, sample.noise) for g in (groups, random))
        real = real.removing(column, rows[name], at, sample.noise)
        scores = sample.score([plan.at(amount) for amount in AMOUNTS for plan in (control, real)])
        curves[name] = [loss.rise(*pair).interval() for pair in zip(scores[::2], scores[1::2], strict=True)]
    curve = {name: [_NONE, *points] for name, points in curves.items()}
    details = {"loss": loss.name, "amounts": [0.0, *AMOUNTS], "curves": curve}
    return {name: points[-1] for name, points in curves.items()}, details


def _loss(setup: Setup) -> Loss:
    """With no target, the model's own answers stand for the truth."""
    if setup.loss is not None:
        return setup.loss
    sample = setup.sample
    if setup.threshold is None or not sample.study.classifies:
        return Loss("rmse", sample.scores, sample.person, setup.confidence)
    decisions = selected_at(sample.scores, setup.threshold)
    return Loss("one_minus_auc", decisions, sample.person, setup.confidence, setup.threshold)
