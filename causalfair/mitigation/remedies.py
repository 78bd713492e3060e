"""The remedies that `mitigate` tries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from causalfair.errors import DataError, MissingExtraError
from causalfair.mitigation.estimators import FairClassifier, FairRegressor
from causalfair.mitigation.fairpfn.estimator import FairPFN
from causalfair.mitigation.training import Training


@dataclass(frozen=True)
class Remedy:
    """`fit(training, **options)` gives a fitted model with `needs_attribute_`, or says why it does not apply.

    A `tunable` one takes `strength` and `slack`, and is also tried at the least strength that passes. One
    that `holds_rows` would put people's data in the saved model, so it is chosen only when named.
    """

    fit: Callable[..., Any]
    tunable: bool = False
    retrains: bool = False
    holds_rows: bool = False


def fair_model(training: Training, method: str, **options: Any) -> FairClassifier | FairRegressor:
    """A fair estimator whose settings would fit it again, made from what `training` already holds."""
    people = training.population
    kind = FairRegressor if training.classes is None else FairClassifier
    settings = {"method": method, "prefit": training.prefit, **people.options, **options}
    return kind(training.estimator, list(people.attributes), **settings).fit_to(training)


def _method(name: str, **fixed: Any) -> Callable[..., Any]:
    return lambda training, **options: fair_model(training, name, **fixed, **options)


def _fairpfn(training: Training) -> FairPFN | str:
    people = training.population
    if training.classes is None or training.y is None:
        return "It predicts classes, not numbers."
    if training.estimator is not None:
        return "It cannot use your estimator."
    model = FairPFN(list(people.attributes), types=people.options["types"], random_state=people.seed)
    try:
        return model.fit(people.data, training.classes[training.y])
    except (DataError, MissingExtraError) as error:
        return str(error)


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
    "fairpfn": Remedy(_fairpfn, retrains=True, holds_rows=True),
}
