"""Each feature's direct and total impact: one intervention, without and with its consequences."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from causalfair.data.columns import Encoded
from causalfair.evaluation.intervals import Interval, upper_level
from causalfair.evaluation.ranking.causes import Causes, twins_of
from causalfair.evaluation.ranking.estimates import Estimate, Measure, Pair, mean_of
from causalfair.evaluation.ranking.losses import Loss
from causalfair.evaluation.ranking.study import Sample

#: Many features and mechanisms are searched, so what stands out by less than this is put down to chance.
_DEVIATIONS = 4.0


@dataclass(frozen=True)
class Setup:
    """What all the methods of one ranking share. `checked` rows serve the double swaps and the other SCMs."""

    sample: Sample
    measure: Measure
    ratio: float
    distortion: float | None
    checked: int
    confidence: float
    threshold: float | None
    donors: float = math.inf

    @property
    def turn(self) -> np.ndarray:
        """Each row is swapped from this ratio on, so a smaller ratio's rows are among a larger one's."""
        ranks = np.argsort(np.argsort(self.sample.noise.of("ratio").uniform()))
        return (ranks + 0.5) / len(ranks)

    def swaps(self) -> Encoded:
        sample, chosen = self.sample, self.turn < self.ratio
        drawn = {
            name: sides.exchange(
                sample.rows[name], sample.noise.of("swap").of(name).uniform(), self.distortion
            )
            for name, sides in sample.study.sides.items()
        }
        return {name: np.where(chosen, values, sample.rows[name]) for name, values in drawn.items()}

    def divergence(self, pairs: Sequence[Pair]) -> Estimate:
        return self.measure.estimate(
            pairs, self.sample.person, self.confidence, self.sample.study.seed, self.donors
        )

    def mean(self, values: np.ndarray) -> Estimate:
        return mean_of(values, self.sample.person, self.confidence, self.donors)

    @property
    def loss(self) -> Loss | None:
        """1-AUC or the RMSE, if there is a target."""
        study = self.sample.study
        if study.labels is None:
            return None
        name = "one_minus_auc" if study.classifies else "rmse"
        return Loss(name, study.labels[self.sample.at], self.sample.person, self.confidence, self.threshold)


@dataclass(frozen=True)
class Scores:
    """The scores once a feature is intervened on. Those under other SCMs cover only the checked rows."""

    swap: np.ndarray
    twin: np.ndarray
    halves: list[np.ndarray]
    inclusive: list[np.ndarray]
    rivals: list[np.ndarray]


def score_interventions(setup: Setup, causes: Causes, swaps: Encoded) -> dict[str, Scores]:
    sample = setup.sample
    changes = [{name: values} for name, values in swaps.items()] + twins_of(causes.main, sample, swaps)
    for equations in causes.others:
        changes += twins_of(equations, sample, swaps, setup.checked)
    scores, found = sample.score(changes), {}
    halves, rivals = len(causes.halves), len(causes.others) - len(causes.rivals)
    for place, name in enumerate(swaps):
        swap, twin, *others = scores[place :: len(swaps)]
        found[name] = Scores(swap, twin, others[:halves], others[halves:rivals], others[rivals:])
    return found


def impacts(setup: Setup, name: str, values: np.ndarray, scores: Scores) -> dict[str, Any]:
    """One feature's figures."""
    sample, measure = setup.sample, setup.measure
    own, sides = sample.scores, sample.study.sides[name]
    if sides.column.kind == "binary":  # whoever gives the other value, it is the same
        setup = replace(setup, donors=math.inf)
    most = math.inf if measure.name == "wasserstein" and not sample.study.classifies else 1.0
    direct = setup.divergence([(own, scores.swap)]).interval(0, most)

    def total_of(twin: np.ndarray) -> float:
        return measure.value(own[: len(twin)], twin)

    estimate = setup.divergence([(own, scores.twin)])
    total = with_scm_error(setup, estimate, total_of, scores, measure).interval(0, most)
    rivals = [max(total.value + shift, 0) for shift in _shifts(total_of, scores.twin, scores.rivals)]
    figures = {
        "direct": direct,
        "total": total,
        "total_min": min([total.value, *rivals]),
        "total_max": max([total.value, *rivals]),
        "missed": max(1 - direct.value / total.value, 0.0) if total.low > 0 else math.nan,
        **_effects(setup, sides.contrast(sample.rows[name], values), scores),
        "comparison": sides.comparison,
    }
    if not sides.comparison:
        figures["tce"] = Interval(math.nan, math.nan, math.nan)
    if loss := setup.loss:
        error = with_scm_error(setup, loss.of(scores.twin), lambda twin: loss.of(twin).value, scores)
        figures[loss.name] = error.interval(0, math.inf if loss.name == "rmse" else 1)
    return figures


def _effects(setup: Setup, weights: np.ndarray, scores: Scores) -> Mapping[str, Interval]:
    """The TCE and the counterfactual MAE, over the rows whose value changed sides."""
    own = setup.sample.scores
    if np.isnan(weights).all():
        return {"tce": Interval(0.0, 0.0, 0.0), "mae": Interval(0.0, 0.0, 0.0)}

    def signed(twin: np.ndarray) -> Estimate:
        return setup.mean(weights[: len(twin)] * (twin - own[: len(twin)]))

    def absolute(twin: np.ndarray) -> Estimate:
        return setup.mean(np.abs(weights[: len(twin)] * (twin - own[: len(twin)])))

    size = Measure("wasserstein", True)
    tce = with_scm_error(setup, signed(scores.twin), lambda twin: signed(twin).value, scores)
    mae = with_scm_error(setup, absolute(scores.twin), lambda twin: absolute(twin).value, scores, size)
    mae = replace(mae, bias=mae.bias / np.mean(~np.isnan(weights)))
    return {"tce": tce.interval(), "mae": mae.interval(0)}


def _shifts(figure: Callable[[np.ndarray], float], twin: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    """How other SCMs change a figure, on the rows that both cover."""
    own = figure(twin[: len(others[0])]) if others else 0.0
    return np.nan_to_num([figure(other) - own for other in others])


def with_scm_error(
    setup: Setup,
    estimate: Estimate,
    figure: Callable[[np.ndarray], float],
    scores: Scores,
    distance: Measure | None = None,
) -> Estimate:
    """Add the SCM's estimation error. A figure that is a `distance` is also raised by that error."""
    if not scores.halves:
        return estimate
    halves, inclusive = (_shifts(figure, scores.twin, fits) for fits in (scores.halves, scores.inclusive))
    reach = math.hypot(estimate.reach, _reach(halves, setup.confidence))
    # The causes that selection dropped may be real. The interval also covers the fit that keeps them.
    dropped, again = inclusive[0], inclusive[1:] - halves[: len(inclusive) - 1]
    further = math.hypot(reach, _reach(again - dropped, setup.confidence)) - reach if reach < math.inf else 0
    bias = max(further - dropped, 0)
    if distance is not None:
        bias = max(bias, _owed_to_chance(distance, scores, setup.checked))
    return Estimate(estimate.value, reach, estimate.bias + float(bias), float(max(further + dropped, 0)))


def _reach(shifts: np.ndarray, confidence: float) -> float:
    """A fit on half the rows lies as far from the full fit as that lies from the truth."""
    return float(stdtrit(len(shifts), upper_level(confidence))) * math.sqrt(np.mean(shifts**2))


def _owed_to_chance(distance: Measure, scores: Scores, checked: int) -> float:
    """How much of what twins add to a swap may be error. If the feature moved nothing, all of it would be."""
    swap, twin = scores.swap[:checked], scores.twin[:checked]
    wobbles = np.array([distance.value(twin, half) for half in scores.halves])
    chance = wobbles.mean() + max(_DEVIATIONS * wobbles.std(ddof=1), wobbles.mean())
    chance, added = max(chance, distance.value(twin, scores.inclusive[0])), distance.value(swap, twin)
    return float(np.nan_to_num(added - math.sqrt(max(added**2 - chance**2, 0))))
