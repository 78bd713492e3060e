"""Taking tables as scikit-learn's estimators do, so that a row is read alike alone and in any batch."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from causalfair.data.frames import as_frame
from causalfair.data.inference import require_columns
from causalfair.errors import DataError
from causalfair.models.inputs import cast_without_loss
from causalfair.scm.storage import pack, unpack

FORMAT = 1


@dataclass(frozen=True)
class Dtypes:
    """The dtypes of the training table, as plain data. One row alone would often be given others."""

    names: dict[str, str]
    categories: dict[str, tuple[list[Any], bool]]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Dtypes":
        dtypes = frame.dtypes.to_dict()
        categories = {
            name: (dtype.categories.tolist(), bool(dtype.ordered))
            for name, dtype in dtypes.items()
            if isinstance(dtype, pd.CategoricalDtype)
        }
        return cls({name: str(dtype) for name, dtype in dtypes.items()}, categories)

    def restore(self, frame: pd.DataFrame) -> pd.DataFrame:
        cast = {}
        for name, own in frame.dtypes.items():
            if name in self.categories:
                cast[name] = cast_without_loss(frame[name], pd.CategoricalDtype(*self.categories[name]))
            elif self.names.get(name, str(own)) != str(own):
                cast[name] = cast_without_loss(frame[name], self.names[name])
        return frame.assign(**cast) if cast else frame


class HoldsMechanisms:
    """Saves the fields that are parts of an SCM in the SCM's own stored form, without what they cache."""

    def __getstate__(self) -> dict[str, Any]:
        names = [
            name for name, part in vars(self).items() if type(part).__module__.startswith("causalfair.scm.")
        ]
        return {**vars(self), **{name: json.dumps(pack(vars(self)[name])) for name in names}, "packed": names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        packed = {name: unpack(json.loads(state[name])) for name in state.pop("packed")}
        vars(self).update(state | packed)


class TableEstimator(BaseEstimator):
    """An estimator of DataFrames. An array's columns are called x0, x1, ..., and may be named by position."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (stored := state.pop("format", FORMAT)) > FORMAT:
            raise DataError(
                f"This model has format {stored}, and this release reads up to {FORMAT}. Upgrade causalfair."
            )
        super().__setstate__(state)

    def _training_table(self, X: Any) -> pd.DataFrame:
        frame = self._table(X, reset=True)
        if len(frame) < 2:
            raise DataError("There is only 1 sample. Train on a table with a row for each person.")
        self._record(frame, _has_names(X))
        return frame

    def _record(self, frame: pd.DataFrame, named: bool = True) -> None:
        self.n_features_in_, self.dtypes_ = frame.shape[1], Dtypes.of(frame)
        if named:
            self.feature_names_in_ = np.array(frame.columns, dtype=object)

    def _new_table(self, X: Any, needed: Iterable[str]) -> pd.DataFrame:
        """Named columns may come in any order, and those that are not `needed` may be absent."""
        check_is_fitted(self)
        if not hasattr(self, "feature_names_in_") or not _has_names(X):
            return self._table(np.asarray(X) if _has_names(X) else X, reset=False)
        frame = as_frame(X)
        require_columns(frame, needed, "which the fitted model reads")
        return frame

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        if _has_names(X):
            return as_frame(X)
        if isinstance(X, list):  # NumPy would turn the numbers of a mixed row into text
            X = np.array(X, dtype=object)
        array = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan")
        names = [f"x{i}" for i in range(array.shape[1])] if reset else list(self.dtypes_.names)
        return as_frame(array, names)


def by_name(frame: pd.DataFrame, columns: Any) -> list[str] | None:
    """One column or several, given by name or by position, as names."""
    if columns is None:
        return None
    given = [columns] if isinstance(columns, str | int | np.integer) else list(columns)
    if beyond := [key for key in given if not isinstance(key, str) and not 0 <= key < frame.shape[1]]:
        raise DataError(f"There is no column {beyond[0]} among {frame.shape[1]} feature(s). Count from 0.")
    return [key if isinstance(key, str) else frame.columns[key] for key in given]


def _has_names(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return any(isinstance(name, str) for name in X.columns)
    return hasattr(type(X), "schema") or bool(getattr(getattr(X, "dtype", None), "names", None))
