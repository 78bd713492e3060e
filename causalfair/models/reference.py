"""The model that is trained when the user brings none: LightGBM on a table as it comes."""

from collections.abc import Mapping
from typing import Any, Self

import lightgbm
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from causalfair.data.columns import UNSEEN
from causalfair.data.inference import infer_columns, require_columns
from causalfair.errors import DataError
from causalfair.models.outcome import checked_task
from causalfair.work import REPEATABLE_TREES

_MOST_ROUNDS = 400
_FOLDS = 4
#: From this many rows on, one held-out fold is enough to choose the number of rounds.
_ONE_FOLD_ROWS = 4000


def reference_model(
    task: str, random_state: int = 0, types: Mapping[str, str] | None = None
) -> "ReferenceClassifier | ReferenceRegressor":
    """An unfitted estimator that takes text, categories and missing values, and needs no tuning.

    It is deterministic and uses one thread. Identifiers, free text, dates and constants are ignored.

    Parameters
    ----------
    task : {"classification", "regression"}
    random_state : int
        Splits the rows that choose the number of trees.
    types : dict, optional
        The kind of some columns, such as {"zip": "nominal"}.

    Examples
    --------
    >>> X = pd.DataFrame({"job": ["clerk", "chef", None] * 40})
    >>> model = reference_model("classification").fit(X, X["job"] == "chef")
    >>> model.predict(X[:3]).tolist()
    [False, True, False]
    """
    kinds = {"classification": ReferenceClassifier, "regression": ReferenceRegressor}
    checked_task(task)
    return kinds[task](random_state, types)


class _Reference(BaseEstimator):
    def __init__(self, random_state: int = 0, types: Mapping[str, str] | None = None) -> None:
        self.random_state = random_state
        self.types = types

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _fit(self, X: Any, y: np.ndarray, weights: Any, objective: dict[str, Any]) -> None:
        frame = _as_table(X)
        if len(frame) != len(y) or not len(y):
            raise DataError(f"There are {len(frame):,} rows and {len(y):,} outcomes. Give one for each row.")
        types = {name: kind for name, kind in (self.types or {}).items() if name in frame.columns}
        self.columns_ = [column for column in infer_columns(frame, types).values() if not column.inert]
        self.features_read_ = [column.name for column in self.columns_]
        self.n_features_in_ = frame.shape[1]
        self.names_ = list(frame.columns)
        if isinstance(X, pd.DataFrame) and list(X.columns) == self.names_:
            self.feature_names_in_ = np.array(self.names_, dtype=object)
        if weights is not None:
            weights = np.asarray(weights, dtype=float) / np.mean(weights)  # the penalties assume a mean of 1
        settings = _settings(len(y)) | objective
        nominal = [i for i, column in enumerate(self.columns_) if column.kind == "nominal"]
        rows = lightgbm.Dataset(
            self._encode(frame), y, weight=weights, categorical_feature=nominal, params=settings
        )
        self.booster_ = lightgbm.train(settings, rows, _rounds(settings, rows, len(y), self.random_state))

    def _encode(self, frame: pd.DataFrame) -> np.ndarray:
        matrix = np.zeros((len(frame), max(len(self.columns_), 1)))
        for position, column in enumerate(self.columns_):
            codes = column.encode(frame[column.name])
            matrix[:, position] = np.where(codes == UNSEEN, np.nan, codes) if column.levels else codes
        return matrix

    def _predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        frame = _as_table(X)
        if not isinstance(X, pd.DataFrame) or not hasattr(self, "feature_names_in_"):
            if frame.shape[1] != self.n_features_in_:
                raise DataError(f"Give the {self.n_features_in_} columns used in fit, not {frame.shape[1]}.")
            frame = frame.set_axis(self.names_, axis=1)
        require_columns(frame, self.features_read_, "an input of the model")
        return np.asarray(self.booster_.predict(self._encode(frame), num_threads=1))


class ReferenceClassifier(ClassifierMixin, _Reference):
    """See `reference_model`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.classes_, codes = np.unique(_known(y), return_inverse=True)
        count = len(self.classes_)
        if count < 2:
            raise DataError("The target has one value only, so there is nothing to learn. Give more rows.")
        objective = {"objective": "multiclass", "num_class": count} if count > 2 else {"objective": "binary"}
        self._fit(X, codes, sample_weight, objective)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        chances = self._predict(X)
        return chances if chances.ndim == 2 else np.column_stack([1 - chances, chances])

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class ReferenceRegressor(RegressorMixin, _Reference):
    """See `reference_model`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        values = _known(y).astype(float)
        # LightGBM keeps labels in single precision, which would blur values far from zero.
        self.centre_, self.scale_ = float(values.mean()), float(values.std()) or 1.0
        self._fit(X, (values - self.centre_) / self.scale_, sample_weight, {"objective": "regression"})
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._predict(X) * self.scale_ + self.centre_


def _as_table(X: Any) -> pd.DataFrame:
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).infer_objects()
    return frame if all(isinstance(name, str) for name in frame.columns) else frame.rename(columns=str)


def _known(y: Any) -> np.ndarray:
    values = np.asarray(y).ravel()
    if (missing := int(pd.isna(values).sum())) > 0:
        raise DataError(f"The target is missing in {missing:,} rows. Train on the rows that have it.")
    return np.array(values.tolist()) if values.dtype == object and not isinstance(values[0], str) else values


def _settings(rows: int) -> dict[str, Any]:
    leaf = int(np.clip(rows // 20, 1, 20))
    return {
        "learning_rate": 0.1,
        "num_leaves": int(np.clip(rows // 250, 4, 20)),
        "min_data_in_leaf": leaf,
        "min_data_per_group": leaf,
        "min_data_in_bin": min(leaf, 3),
        "cat_smooth": min(leaf, 10),
        "lambda_l2": 2.0,
        "feature_pre_filter": False,
        **REPEATABLE_TREES,
    }


def _rounds(settings: dict[str, Any], rows: lightgbm.Dataset, count: int, seed: int) -> int:
    """The number of trees that does best on held-out rows: more would add noise that looks like bias."""
    if count < 5 * _FOLDS:
        return 20
    fold = np.random.default_rng(seed).permutation(count) % _FOLDS
    used = 1 if count >= _ONE_FOLD_ROWS else _FOLDS
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(used)]
    stop = lightgbm.early_stopping(15, verbose=False, min_delta=1e-4)
    losses = lightgbm.cv(settings, rows, _MOST_ROUNDS, folds=folds, callbacks=[stop])
    return len(next(iter(losses.values())))  # type: ignore[arg-type]
