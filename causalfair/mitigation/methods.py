"""The methods of `FairClassifier` and `FairRegressor`, by name."""

from collections.abc import Callable
from functools import partial

import numpy as np

from causalfair.errors import DataError, suggest
from causalfair.interventions.column_repair import require_share
from causalfair.mitigation import averages, retraining
from causalfair.mitigation.invariant import Imitation
from causalfair.mitigation.learners import Predictor
from causalfair.mitigation.training import Training

_MAKERS: dict[str, Callable[[Training], Predictor | Imitation]] = {
    "twins": averages.TwinAverage.fit,
    "invariant": partial(Imitation, aware=True),
    "invariant-unaware": partial(Imitation, aware=False),
    "residuals": retraining.OnResiduals.fit,
    "repair": retraining.on_repaired,
    "latent": retraining.OnLatentCause.fit,
    "non-descendants": retraining.non_descendants,
    "unaware": retraining.unaware,
    "swaps": averages.SwapAverage.fit,
}

METHODS = ("auto", *_MAKERS)

_TRIAL_PAIRS = 500


def check_options(method: str, strength: float, slack: float) -> None:
    if method not in METHODS:
        raise DataError(f"There is no method {method!r}. {suggest(method, METHODS)}")
    require_share(strength, "strength")
    require_share(slack, "slack")


def choose(training: Training, method: str, slack: float) -> str:
    """The method to use. "auto" takes the average over twins, if that is as fair as `slack` asks."""
    if method == "unaware" and training.prefit:
        return "swaps"
    if method != "auto":
        return method
    average = averages.TwinAverage.fit(training)
    if not average.random:
        return "twins"
    people, twins = training.twin_frames(_TRIAL_PAIRS)
    differences, spread = average.scores(twins) - average.scores(people), training.unfair_scores.std(axis=0)
    return "twins" if (np.abs(differences).mean(axis=0) <= slack / 2 * spread).all() else "invariant"


def build(training: Training, method: str, strength: float, slack: float) -> Predictor:
    if strength == 0:
        return training.unfair
    if method not in training.made:
        training.made[method] = _MAKERS[method](training)
    made = training.made[method]
    if isinstance(made, Imitation):
        return made.solve(strength, slack)
    return made if strength == 1 else averages.Blend(training.unfair, made, strength)
