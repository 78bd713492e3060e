"""The remedies that `mitigate` tries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from causalfair.mitigation.estimators import FairClassifier, FairRegressor
from causalfair.mitigation.training import Training


@dataclass(frozen=True)
class Remedy:
    """`fit(training, **options)` gives a fitted model with `needs_attribute_`, or None if it does not apply.

    A `tunable` one takes `strength` and `slack`, and is also tried at the least strength that passes.
    """

    fit: Callable[..., Any]
    tunable: bool = False
    retrains: bool = False


def fair_model(training: Training, method: str, **options: Any) -> FairClassifier | FairRegressor:
    """A fair estimator whose settings would fit it again, made from what `training` already holds."""
    people = training.population
    kind = FairRegressor if training.classes is None else FairClassifier
    settings = {"method": method, "prefit": training.prefit, **people.options, **options}
    return kind(training.estimator, list(people.attributes), **settings).fit_to(training)


def _method(name: str, **fixed: Any) -> Callable[..., Any]:
    return lambda training, **options: fair_model(training, name, **fixed, **options)


#: The model as it is, against which the others are read.
NO_REMEDY = "none"

REMEDIES = {
    NO_REMEDY: Remedy(_method("twins", strength=0.0)),
    "unaware": Remedy(_method("unaware")),
    "non-descendants": Remedy(_method("non-descendants"), retrains=True),
    "latent": Remedy(_method("latent"), retrains=True),
    "residuals": Remedy(_method("residuals"), retrains=True),
    "repair": Remedy(_method("repair"), retrains=True),
    "twins": Remedy(_method("twins")),
    "invariant": Remedy(_method("invariant"), tunable=True),
    "invariant-unaware": Remedy(_method("invariant-unaware"), tunable=True),
}
