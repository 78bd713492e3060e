"""`FairClassifier` and `FairRegressor`."""

from collections.abc import Mapping
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from causalfair.errors import DataError, ModelError
from causalfair.files import PathLike, replacing
from causalfair.graph import GraphLike
from causalfair.interventions.populations import Population
from causalfair.interventions.tables import TableEstimator, by_name
from causalfair.mitigation import methods
from causalfair.mitigation.learners import classes_of
from causalfair.mitigation.training import Training
from causalfair.models.base import blaming_the_model

_PARAMETERS = """Parameters
    ----------
    estimator
        Any scikit-learn estimator; by default, boosted trees that need no tuning. Text and missing values
        are encoded for one that refuses them.
    protected
        The protected column of `X`, or several. An array's columns go by position.
    method
        "twins" averages the estimator's scores over a person's twins in all groups. "invariant" imitates the
        estimator under a penalty on differences between twins, which also works for discrete mediators.
        "auto" takes the first if it is fair enough, and else the second. "residuals", "latent" and
        "non-descendants" are Kusner et al.'s levels 3, 2 and 1. "repair" trains on everyone's twin in the
        largest group. "unaware" hides the attribute and "swaps" averages over it; both leave its proxies.
        "invariant-unaware", "non-descendants", "unaware" and "swaps" predict without the attribute.
    strength
        From 0, the estimator as it is, to 1, the whole remedy.
    graph
        The causal graph. By default it is discovered from `X`.
    confounders
        The columns that the attribute cannot change. With neither these nor a graph, they are those whose
        names say that they are set at birth.
    allowed
        Mediators whose influence is accepted.
    prefit
        The estimator is already fitted, or is a function of a DataFrame. It is never trained again.
    slack
        The mean difference between twins that the invariant methods leave at full strength, as a share of
        the standard deviation of the estimator's scores.
    types
        Column types to override, such as ``{"zip": "nominal"}``.
    random_state
        Seeds the SCM, and the estimator if its own seed is None.
    n_jobs
        Threads for fitting the SCM. It changes no result.

    Attributes
    ----------
    method_ : str
        The method used.
    needs_attribute_ : bool
        Whether a prediction reads a protected attribute, which some laws forbid.
    reads_ : tuple of str
        The columns that a prediction reads.
"""


class _Fair(TableEstimator):
    def __init__(
        self,
        estimator: Any = None,
        protected: Any = None,
        *,
        method: str = "auto",
        strength: float = 1.0,
        graph: GraphLike | None = None,
        confounders: Any = None,
        allowed: Any = None,
        prefit: bool = False,
        slack: float = 0.07,
        types: Mapping[str, str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.protected = protected
        self.method = method
        self.strength = strength
        self.graph = graph
        self.confounders = confounders
        self.allowed = allowed
        self.prefit = prefit
        self.slack = slack
        self.types = types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from `X`, which holds the protected column. A fitted estimator needs no `y`."""
        return self.fit_to(self.training(X, y))

    def training(self, X: Any, y: Any = None) -> Training:
        """The rows, the SCM and the unfair model, which `fit_to` can share among methods and strengths."""
        methods.check_options(self.method, self.strength, self.slack)
        frame = self._training_table(X)
        if y is None and not self._wraps:
            raise DataError("This model requires y to be passed, but the target y is None. Call fit(X, y).")
        targets, classes = self._targets(None if y is None else checked_targets(y, len(frame)))
        population = Population(
            frame,
            by_name(frame, self.protected),
            graph=self.graph,
            confounders=by_name(frame, self.confounders),
            allowed=by_name(frame, self.allowed),
            types=self.types,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        return Training(population, targets, classes, self.estimator, self._wraps)

    def fit_to(self, training: Training) -> Self:
        """As `fit`, from what `training` returned."""
        if not hasattr(self, "dtypes_"):
            self._record(training.population.data)
        method = methods.choose(training, self.method, self.slack)
        self.predictor_, self.method_ = methods.build(training, method, self.strength, self.slack), method
        self.reads_ = tuple(name for name in training.population.data if name in self.predictor_.reads)
        self.needs_attribute_ = not set(self.reads_).isdisjoint(training.population.attributes)
        if training.classes is not None:
            self.classes_, self.cut_off_ = training.classes, training.cut_off
        return self

    def save(self, path: PathLike) -> None:
        """Write a skops file. ``cf.load_model(path, trust=True).wrapped`` is the model again."""
        check_is_fitted(self)
        stored = copy(self)
        stored.graph = None  # its work is done, and the fitted mechanisms hold what prediction needs
        if self._wraps:
            stored.estimator = None  # the predictor holds it, if it needs it
        cure = "Use the method 'invariant', which does not hold the model that it imitates."
        save_model(stored, path, cure)

    def __sklearn_clone__(self) -> Self:
        if not self._wraps:
            return super().__sklearn_clone__()
        return type(self)(**self.get_params(deep=False))  # a clone of the estimator would be unfitted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    @property
    def features_read_(self) -> tuple[str, ...]:
        """The inputs that an audit gives it. An unread identifier would bar a certificate."""
        return self.reads_ or tuple(self.dtypes_.names)[:1]

    @property
    def _wraps(self) -> bool:
        given = self.estimator is not None and not hasattr(self.estimator, "fit")
        return bool(self.prefit) or given or isinstance(self.estimator, FrozenEstimator)

    def _targets(self, y: np.ndarray | None) -> tuple[np.ndarray | None, np.ndarray | None]:
        raise NotImplementedError

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        frame = self._new_table(X, self.reads_)
        return self.predictor_.scores(self.dtypes_.restore(frame[list(self.reads_)]))


class FairClassifier(ClassifierMixin, _Fair):
    __doc__ = f"""A classifier that scores a person and their twin in another group alike.

    {_PARAMETERS}
    Examples
    --------
    >>> from causalfair.data.case_studies import make_case
    >>> case = make_case("fair_observable", 2000)
    >>> model = FairClassifier(protected="A").fit(case.data[case.features], case.data["Y"])
    >>> gaps = model.predict_proba(case.twins(1)) - model.predict_proba(case.twins(0))
    >>> bool(abs(gaps).mean() < 0.03)
    True
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # where the attribute decides the class, it must be
        return tags

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row's probabilities are the same alone, in any batch and on every call."""
        return self._scores(X)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class, unless the estimator has a threshold of its own."""
        scores = self._scores(X)
        if (cut_off := self.cut_off_) is None:
            return self.classes_[scores.argmax(axis=1)]
        chosen = list(self.classes_).index(cut_off[0])
        return self.classes_[np.where(scores[:, chosen] >= cut_off[1], chosen, 1 - chosen)]

    def _targets(self, y: np.ndarray | None) -> tuple[np.ndarray | None, np.ndarray | None]:
        if self._wraps and ((known := classes_of(self.estimator)) or y is None):
            return None, np.array(known or (0, 1))
        assert y is not None
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise DataError("The target has one class only, so there is nothing to learn. Give more rows.")
        return codes, classes


class FairRegressor(RegressorMixin, _Fair):
    __doc__ = f"""A regressor that predicts alike for a person and their twin in another group.

    {_PARAMETERS}
    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({{"sex": rng.choice(["F", "M"], 2000)}})
    >>> X["hours"] = 35 + 5 * (X["sex"] == "M") + rng.normal(0, 4, 2000)
    >>> pay = FairRegressor(protected="sex").fit(X, 20 * X["hours"]).predict(X)
    >>> bool(abs(pay[X["sex"] == "M"].mean() - pay[X["sex"] == "F"].mean()) < 5)
    True
    """

    def predict(self, X: Any) -> np.ndarray:
        """A row's prediction is the same alone, in any batch and on every call."""
        return self._scores(X)[:, 0]

    def _targets(self, y: np.ndarray | None) -> tuple[np.ndarray | None, None]:
        if hasattr(self.estimator, "__sklearn_tags__") and is_classifier(self.estimator):
            raise ModelError(f"{type(self.estimator).__name__} is a classifier. Use FairClassifier.")
        try:
            return None if y is None else y.astype(float), None
        except ValueError as error:
            raise DataError(f"y should hold numbers ({error}). For classes, use FairClassifier.") from error


def save_model(model: Any, path: PathLike, cure: str) -> None:
    """Write a skops file that is known to load again."""
    if not str(path).lower().endswith(".skops"):
        raise DataError(f"A model is saved in the skops format. End the name {str(path)!r} with .skops.")
    import skops.io

    with replacing(path) as scratch, blaming_the_model("The model cannot be saved", cure):
        skops.io.dump(model, scratch, compression=8)
        skops.io.load(scratch, trusted=skops.io.get_untrusted_types(file=scratch))


def checked_targets(y: Any, rows: int) -> np.ndarray:
    values = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
    if len(values) != rows:
        raise DataError(f"There are {rows:,} rows and {len(values):,} outcomes. Give one for each row.")
    if gaps := int(pd.isna(values).sum()) + int(np.isinf(values).sum() if values.dtype.kind == "f" else 0):
        raise DataError(f"The target is NaN or infinite in {gaps:,} rows. Train on the rows that have it.")
    return np.array(values.tolist()) if values.dtype == object and not isinstance(values[0], str) else values
