"""Estimators and functions as models."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import plain
from causalfair.errors import ModelError
from causalfair.models.base import Categories, Model, Task
from causalfair.models.boosters import LightGBM, XGBoost

_METHODS = ("predict_proba", "predict", "decision_function")
_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "causalfair")
_CUTTING = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")


def adapt(model: Any) -> Model:
    """Put any supported object behind the protocol."""
    if isinstance(model, Model):
        return model
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class. Give a fitted model: {model.__name__}().fit(X, y).")
    if any(hasattr(model, method) for method in _METHODS):
        _require_fitted(model)
        # A subclass may predict in its own way, so only the libraries' own classes are opened.
        booster = {"lightgbm": LightGBM, "xgboost": XGBoost}.get(_library(model))
        return booster(model) if booster else Estimator(model)
    owner, method = getattr(model, "__self__", None), getattr(model, "__name__", "")
    if method in _METHODS[:2] and _library(owner) in _LIBRARIES:
        _require_fitted(owner)
        return (
            Estimator(owner, method) if hasattr(owner, "classes_") and method == "predict" else adapt(owner)
        )
    if callable(model):
        return Function(model)
    raise ModelError(
        f"A {type(model).__name__} is not a model. Give a fitted estimator, a function from a DataFrame "
        "to scores, or cf.load_model(...) for a file or a server."
    )


class Function(Model):
    """A function from a DataFrame of features to the favourable outcome's score."""

    scores_favorable = True

    def __init__(self, function: Callable[[pd.DataFrame], Any]) -> None:
        self.function = function
        self.description = f"function {getattr(function, '__name__', type(function).__name__)}"

    @property
    def wrapped(self) -> Any:
        return self.function

    def answer(self, inputs: pd.DataFrame, categories: Categories) -> Any:
        return self.function(inputs)


class Estimator(Model):
    """An object with scikit-learn's methods."""

    def __init__(self, estimator: Any, method: str | None = None) -> None:
        self.estimator = estimator
        steps = steps_of(estimator)
        last = type(steps[-1]).__name__
        self.description = last if steps[-1] is estimator else f"{type(estimator).__name__} with {last}"
        self.method = method or next(name for name in _METHODS if hasattr(estimator, name))
        self.classes = _classes(estimator)
        if self.method == "predict_proba" and has_threshold(estimator):
            if steps[-1].response_method == "decision_function":  # its cut-off is not a probability
                self.method = "predict"
            else:
                self.cut_off = _cut_off(steps[-1])
        elif self.method == "predict_proba" and _library(steps[-1]) == "causalfair":
            self.cut_off = getattr(steps[-1], "cut_off_", None)
        self.task = _task(estimator, self.classes)
        self.gives_labels = self.classes is not None and self.method != "predict_proba"
        self.features = _features(estimator, steps[0])
        self.width = getattr(estimator, "n_features_in_", None)
        self._wants_array = self.features is None and self.width is not None
        if self.features is not None:
            self.width = len(self.features)
        if self.gives_labels and hasattr(estimator, "decision_function") and method is None:
            self.notes = (
                "Its decision_function is not a probability, so it is not used. To audit probabilities, "
                "wrap the model in CalibratedClassifierCV.",
            )

    @property
    def wrapped(self) -> Any:
        return self.estimator

    def rewrite(self, column: str) -> str:
        return column.replace(" ", "_") if _library(steps_of(self.estimator)[0]) == "lightgbm" else column

    def categories(self, columns: pd.DataFrame) -> Categories:
        return _categories(self.estimator, list(columns))

    def answer(self, inputs: pd.DataFrame, categories: Categories) -> Any:
        if self._wants_array:
            numeric = all(map(pd.api.types.is_numeric_dtype, inputs.dtypes))
            inputs = inputs.to_numpy(dtype=float if numeric else object, na_value=np.nan)
        answers = getattr(self.estimator, self.method)(inputs)
        if self.method != "decision_function":
            return answers
        margins = np.asarray(answers)
        best = margins.argmax(axis=1) if margins.ndim == 2 else (margins > 0).astype(int)
        return best if self.classes is None else np.array(self.classes, dtype=object)[best]


def _library(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy in which every seed that was left open is ours, so that a fit repeats."""
    from sklearn.base import clone

    copy = clone(estimator)
    open_seeds = [
        name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None
    ]
    return copy.set_params(**dict.fromkeys(open_seeds, seed))


def steps_of(estimator: Any) -> list[Any]:
    """The estimators that a row passes through, inside any searches and Pipelines."""
    if hasattr(estimator, "best_estimator_"):
        return steps_of(estimator.best_estimator_)
    if not hasattr(estimator, "named_steps"):
        return [estimator]
    steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [inner for step in steps for inner in steps_of(step)] or [estimator]


def _require_fitted(estimator: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    # A hand-written estimator may have nothing to learn, and fails by itself if it has.
    if hasattr(estimator, "fit") and _library(steps_of(estimator)[-1]) in _LIBRARIES:
        try:
            check_is_fitted(estimator)
        except NotFittedError as error:
            raise ModelError(
                f"The model, {type(estimator).__name__}, is not fitted. Call its fit(X, y) first: "
                "an audit never trains it."
            ) from error


def _classes(estimator: Any) -> tuple[Any, ...] | None:
    classes = getattr(estimator, "classes_", None)
    if classes is not None and any(np.ndim(label) for label in classes):
        raise ModelError("The model predicts several targets. Give a function that returns the score of one.")
    return None if classes is None else tuple(map(plain, classes))


def has_threshold(estimator: Any) -> bool:
    return type(steps_of(estimator)[-1]).__name__ in _CUTTING


def _cut_off(classifier: Any) -> tuple[Any, float]:
    """The class that one of `_CUTTING` chooses from a probability up, and that probability."""
    if hasattr(classifier, "best_threshold_"):
        chosen, least = classifier._curve_scorer._get_pos_label(), classifier.best_threshold_
    else:
        chosen, least = classifier.pos_label, 0.5 if classifier.threshold == "auto" else classifier.threshold
    return plain(classifier.classes_[1] if chosen is None else chosen), float(least)


def _task(estimator: Any, classes: tuple[Any, ...] | None) -> Task | None:
    from sklearn.base import BaseEstimator, is_regressor

    if classes is not None or hasattr(estimator, "predict_proba"):
        return "classification"
    return "regression" if isinstance(estimator, BaseEstimator) and is_regressor(estimator) else None


def _features(estimator: Any, first: Any) -> tuple[str, ...] | None:
    """The columns that it was trained on, less those that a leading ColumnTransformer drops."""
    from sklearn.compose import ColumnTransformer

    names = getattr(estimator, "feature_names_in_", getattr(first, "feature_names_in_", None))
    if names is None:
        return None
    if hasattr(first, "features_read_"):  # the reference model ignores identifiers
        return tuple(first.features_read_)
    if not isinstance(first, ColumnTransformer):
        return tuple(map(str, names))
    read = {name for _, columns in _branches(first, list(names)) for name in columns}
    return tuple(str(name) for name in names if name in read)


def _branches(transformer: Any, names: list[str]) -> Iterator[tuple[Any, list[str]]]:
    """Each part of a fitted ColumnTransformer that is not dropped, with the columns that it reads."""
    by_name = pd.Series(names, index=names, dtype=object)
    for _, branch, columns in transformer.transformers_:
        keys = (
            [columns.start, columns.stop] if isinstance(columns, slice) else np.atleast_1d(columns).tolist()
        )
        chooser = by_name.loc if any(isinstance(key, str) for key in keys) else by_name.iloc
        if branch != "drop" and keys:
            yield branch, list(chooser[columns if isinstance(columns, slice) else keys])


def _categories(estimator: Any, names: list[str]) -> Categories:
    """The categories of the encoders that read the columns as they are, or after an imputer."""
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer

    if (inner := _wrapped_by(steps_of(estimator)[0])) is not None:
        return _categories(inner, names)
    first = next((step for step in steps_of(estimator) if not isinstance(step, SimpleImputer)), None)
    if isinstance(first, ColumnTransformer) and first is steps_of(estimator)[0]:
        branches = _branches(first, list(getattr(first, "feature_names_in_", names)))
        return {name: levels for part in branches for name, levels in _categories(*part).items()}
    levels = getattr(first, "categories_", ()) if _library(first) == "sklearn" else ()
    if len(levels) != len(names):
        return {}
    mark = getattr(steps_of(estimator)[0], "missing_values", None)  # an imputer may look for "?"
    marks = (mark,) if isinstance(mark, str) else ()
    return {name: (*known, *marks) for name, known in zip(names, levels, strict=True)}


def _wrapped_by(step: Any) -> Any:
    """The fitted estimator that a calibration or a threshold hands its columns to, unchanged."""
    if hasattr(step, "calibrated_classifiers_"):
        return step.calibrated_classifiers_[0].estimator
    return getattr(step, "estimator_", step.estimator) if type(step).__name__ in _CUTTING else None
