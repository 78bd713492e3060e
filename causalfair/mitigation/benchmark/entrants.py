"""The methods that the benchmark compares. Each takes a task, and returns a function from rows to scores."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.base import clone

from causalfair.errors import ModelError
from causalfair.mitigation.benchmark.tasks import Task
from causalfair.mitigation.fairpfn.estimator import FairPFN
from causalfair.mitigation.remedies import fair_model
from causalfair.scm.noise import Noise

Score = Callable[[pd.DataFrame], np.ndarray]
#: It may raise MissingExtraError, and is then left out with a note.
Entrant = Callable[[Task], Score]

#: The unfair model, averaged over the twins that the others are judged on. It is always run.
ORACLE = "oracle"


def score_of(model: Any) -> Score:
    """The probability of class 1, or the decision of a model that gives none."""
    if hasattr(model, "predict_proba"):
        return lambda rows: np.asarray(model.predict_proba(rows))[:, 1]
    return model.predict if hasattr(model, "predict") else model


def _baseline(method: str, **options: Any) -> Entrant:
    return lambda task: score_of(fair_model(task.with_graph, method, **options))


def _without_graph(method: str) -> Entrant:
    return lambda task: score_of(fair_model(task.without_graph, method))


def _constant(task: Task) -> Score:
    return lambda rows: np.full(len(rows), task.y.mean())


def _random(task: Task) -> Score:
    return lambda rows: Noise(task.seed, pd.util.hash_pandas_object(rows, index=False).to_numpy()).uniform()


def _exponentiated_gradient(task: Task) -> Score:
    """fairlearn's randomised classifier for demographic parity. Its score is its chance of saying yes."""
    from fairlearn.reductions import DemographicParity, ExponentiatedGradient

    def numbers(rows: pd.DataFrame) -> pd.DataFrame:
        texts = task.X.select_dtypes(exclude="number")
        return pd.get_dummies(
            rows.astype({name: pd.CategoricalDtype(texts[name].dropna().unique()) for name in texts})
        )

    model = ExponentiatedGradient(_same_trees(task) if task.base is None else task.base, DemographicParity())
    model.fit(numbers(task.X), task.y, sensitive_features=task.X[task.protected])
    weights = model.weights_[model.weights_ > 0]
    return lambda rows: (
        weights.to_numpy() @ [model.predictors_[i].predict(numbers(rows)) for i in weights.index]
    )


def _same_trees(task: Task) -> LGBMClassifier:
    """The default learner at the size that the unfair model chose, which spares dozens of searches."""
    booster = task.with_graph.unfair.estimator.booster_  # type: ignore[attr-defined]
    return LGBMClassifier(
        n_estimators=booster.current_iteration(),
        num_leaves=booster.params["num_leaves"],
        min_child_samples=booster.params["min_data_in_leaf"],
        reg_lambda=booster.params["lambda_l2"],
        force_row_wise=True,
        n_jobs=1,
        verbose=-1,
    )


ENTRANTS: dict[str, Entrant] = {
    "unfair": _baseline("twins", strength=0.0),
    "unaware": _baseline("unaware"),
    "swap average": _baseline("swaps"),
    "constant": _constant,
    "random": _random,
    "exponentiated gradient": _exponentiated_gradient,
    "level 1": _baseline("non-descendants"),
    "level 2": _baseline("latent"),
    "level 3": _baseline("residuals"),
    "FairClassifier": _without_graph("auto"),
    "FairPFN": lambda task: score_of(FairPFN(task.protected, random_state=task.seed).fit(task.X, task.y)),
}


def own_entrant(estimator: Any) -> Entrant:
    """A user's estimator, or their function of (X, y, protected) that returns a fitted model."""
    if not hasattr(estimator, "fit"):
        if not callable(estimator):
            raise ModelError(
                f"A {type(estimator).__name__} cannot be benchmarked. Give an estimator, or a "
                "function of (X, y, protected) that returns a fitted one."
            )
        return lambda task: score_of(estimator(task.X.copy(), task.y.copy(), task.protected))

    def fit(task: Task) -> Score:
        model = clone(estimator)
        named = [name for name in model.get_params() if name.split("__")[-1] == "protected"]
        return score_of(
            model.set_params(**dict.fromkeys(named, task.protected)).fit(task.X.copy(), task.y.copy())
        )

    return fit
