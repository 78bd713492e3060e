"""The user's estimator, trained here or already fitted, as something that scores tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from causalfair.data.columns import Column, plain
from causalfair.data.inference import infer_columns
from causalfair.errors import ModelError, listed
from causalfair.models import Outcome, Scorer, as_scorer, reference_model
from causalfair.models.adapters import adapt, seeded_copy
from causalfair.models.base import blaming_the_model
from causalfair.models.favorable import clear_favorable

_MOST_CATEGORIES = 50


class Predictor(Protocol):
    """Scores rows: a column for each class, or one for a regression."""

    @property
    def reads(self) -> tuple[str, ...]:
        """The columns that it needs."""

    def scores(self, frame: pd.DataFrame) -> np.ndarray: ...


@dataclass(frozen=True)
class Trained:
    """A copy of the estimator, trained here. `encoding` is set if it could not take the table as it is."""

    estimator: Any
    reads: tuple[str, ...]
    classifies: bool
    encoding: tuple[Column, ...] | None = None

    @classmethod
    def fit(
        cls,
        estimator: Any,
        frame: pd.DataFrame,
        y: np.ndarray,
        classifies: bool,
        seed: int,
        types: Mapping[str, str],
    ) -> "Trained":
        names = tuple(frame.columns)
        types = {name: kind for name, kind in types.items() if frame[name].nunique() > 1}  # not the hidden
        if estimator is None:
            model = reference_model("classification" if classifies else "regression", seed, types).fit(
                frame, y
            )
            return cls(model, tuple(column.name for column in model.columns_), classifies)
        with blaming_the_model("The estimator cannot be trained", "Check that it can fit these rows alone."):
            estimator = seeded_copy(estimator, seed)
            try:
                return cls(clone(estimator).fit(frame, y), names, classifies)
            except (TypeError, ValueError):
                if all(map(pd.api.types.is_numeric_dtype, frame.dtypes)) and frame.notna().all(axis=None):
                    raise
            # Most estimators refuse text and missing values, and a protected attribute is usually text.
            columns = tuple(column for column in infer_columns(frame, types).values() if not column.inert)
            model = make_pipeline(_encoder(columns), estimator).fit(_codes(frame, columns), y)
            return cls(model, tuple(column.name for column in columns), classifies, columns)

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        inputs = frame[list(self.reads)] if self.encoding is None else _codes(frame, self.encoding)
        if not self.classifies:
            return np.asarray(self.estimator.predict(inputs), dtype=float).reshape(-1, 1)
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(inputs), dtype=float)
        return 1.0 * (np.asarray(self.estimator.predict(inputs))[:, None] == self.estimator.classes_)


def _codes(frame: pd.DataFrame, columns: tuple[Column, ...]) -> np.ndarray:
    return np.column_stack(
        [column.encode(frame[column.name]) for column in columns] or [np.zeros(len(frame))]
    )


def _encoder(columns: tuple[Column, ...]) -> ColumnTransformer:
    nominal = [i for i, column in enumerate(columns) if column.kind == "nominal"]
    categories = OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False)
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(with_mean=False))
    return ColumnTransformer([("categories", categories, nominal)], remainder=numbers)


@dataclass(frozen=True)
class Given:
    """A model that was fitted elsewhere. With two classes it has one scorer, for the class at `scored`."""

    scorers: tuple[Scorer, ...]
    reads: tuple[str, ...]
    scored: int | None = None

    @classmethod
    def of(cls, model: Any, frame: pd.DataFrame, classes: np.ndarray | None) -> "Given":
        model = unfrozen(model)
        if classes is None:
            outcomes, scored = [Outcome(None, "regression")], None
        else:
            labels = tuple(map(plain, classes))
            scored = labels.index(_scored_class(model, labels)) if len(labels) == 2 else None
            wanted = labels if scored is None else [labels[scored]]
            outcomes = [Outcome(None, "classification", label, labels) for label in wanted]
        scorers = [model if isinstance(model, Scorer) else as_scorer(model, frame, each) for each in outcomes]
        if len(scorers) > 1 and (isinstance(model, Scorer) or adapt(model).classes is None):
            raise ModelError("This model gives one score, so y must have two classes. Make y yes or no.")
        return cls(tuple(scorers), scorers[0].features or tuple(frame.columns), scored)

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        scores = np.column_stack([scorer.score(frame) for scorer in self.scorers])
        if self.scored is None:
            return scores
        return np.hstack([1 - scores, scores] if self.scored else [scores, 1 - scores])


def unfrozen(model: Any) -> Any:
    return model.estimator if isinstance(model, FrozenEstimator) else model


def classes_of(model: Any) -> tuple[Any, ...] | None:
    """The classes of a fitted model, if it says."""
    return None if isinstance(model, Scorer) else adapt(unfrozen(model)).classes


def _scored_class(model: Any, labels: tuple[Any, ...]) -> Any:
    if isinstance(model, Scorer):
        return model.outcome.favorable  # type: ignore[attr-defined]
    if classes_of(model) is not None or not adapt(model).scores_favorable:
        return labels[1]
    if (favorable := clear_favorable("", labels)) is None:
        raise ModelError(
            f"The model scores the favourable outcome, and it is unclear which of {listed(labels)} that is. "
            "Give y as 1 for favourable and 0 for the other."
        )
    return favorable
