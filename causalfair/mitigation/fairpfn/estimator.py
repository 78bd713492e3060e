"""`FairPFN`, the scikit-learn classifier. This module imports without torch."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from causalfair.data.columns import UNSEEN, Column
from causalfair.data.inference import infer_columns, require_columns
from causalfair.errors import DataError, import_extra, listed
from causalfair.files import PathLike
from causalfair.interventions.tables import TableEstimator, by_name
from causalfair.mitigation.estimators import checked_targets, save_model
from causalfair.mitigation.fairpfn.contexts import MOST_COLUMNS, SHORTEST_CONTEXT, Table, longest_context
from causalfair.mitigation.fairpfn.prior import FEWEST_IN_GROUP
from causalfair.seeds import as_seed

_MIRRORS = 4
_INSTEAD = "Use FairClassifier"


class FairPFN(ClassifierMixin, TableEstimator):
    """A pretrained transformer that predicts fair outcomes from a table of biased ones, with no graph.

    The score is a person's chance of the outcome, averaged over them and their twin by the groups' shares.
    The attribute and the outcome are binary. The attribute is taken to have no causes, so every difference
    between the groups counts as its effect. It needs the `torch` extra.

    Parameters
    ----------
    protected
        The protected column of `X`. An array's columns go by position.
    subsamples
        The most contexts to average over, for a table that is longer than one context.
    types
        Column types to override, such as ``{"zip": "nominal"}``.
    weights
        A file that the training command wrote. By default, the shipped weights.
    random_state
        Seeds the subsamples.

    Attributes
    ----------
    reads_ : tuple of str
        The columns that a prediction reads. Identifiers, text, dates and copies of the attribute are not.
    rows_used_ : int
        How many rows are in some context.
    needs_attribute_ : bool
        Always true: a prediction reads the protected attribute, which some laws forbid.

    Examples
    --------
    >>> from causalfair.data.case_studies import make_case
    >>> case = make_case("fair_observable", 1000)
    >>> model = FairPFN(protected="A").fit(case.data[case.features], case.data["Y"])
    >>> gaps = model.predict_proba(case.twins(1)) - model.predict_proba(case.twins(0))
    >>> bool(abs(gaps).mean() < 0.04)
    True
    """

    def __init__(
        self,
        protected: Any = None,
        *,
        subsamples: int = 8,
        types: Mapping[str, str] | None = None,
        weights: PathLike | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.protected = protected
        self.subsamples = subsamples
        self.types = types
        self.weights = weights
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Store `X`, which holds the protected column, and `y` as the context. Nothing is trained."""
        if not isinstance(self.subsamples, int | np.integer) or self.subsamples < 1:
            raise DataError(f"subsamples must be a whole number from 1 up, unlike {self.subsamples!r}.")
        frame = self._training_table(X)
        classes, outcome = _two_classes(y, len(frame))
        attribute, columns = _read_columns(frame, self.protected, self.types)
        _require_torch()

        self.attribute_, self.columns_, self.classes_ = attribute, columns, classes
        self.reads_, self.needs_attribute_ = (attribute.name, *(column.name for column in columns)), True
        self.rarer_class_ = int(np.bincount(outcome).argmin())
        features, group = self._encode(frame)
        nominal = np.array([column.kind == "nominal" for column in columns])
        table = Table(features, nominal, group, (outcome == self.rarer_class_).astype(int))
        length = longest_context(len(columns))
        count = min(self.subsamples, _MIRRORS * -(-len(frame) // length))
        chosen = table.subsamples(count, length, as_seed(self.random_state))
        used, positions = np.unique(chosen, return_inverse=True)
        self.share_, self.rows_used_ = float(group.mean()), len(used)
        self.table_, self.contexts_ = table.take(used), positions.reshape(chosen.shape)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row's probabilities do not depend on the other rows of `X`."""
        check_is_fitted(self)
        features, group = self._encode(self._new_table(X, self.reads_))
        _require_torch()
        from causalfair.mitigation.fairpfn.prediction import WEIGHTS, fair_chances

        contexts = [self.table_.take(rows) for rows in self.contexts_]
        rarer = fair_chances(contexts, self.share_, features, group, Path(self.weights or WEIGHTS))
        return np.column_stack([1 - rarer, rarer] if self.rarer_class_ else [rarer, 1 - rarer])

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: PathLike) -> None:
        """Write a skops file. It holds the context, which is people's rows: keep it as you keep the data."""
        check_is_fitted(self)
        save_model(self, path, "Give its settings as plain text and numbers.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "contexts_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True  # where the attribute decides the class, it must be
        return tags

    def _encode(self, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        features = np.column_stack([_encoded(column, frame[column.name]) for column in self.columns_])
        return features, _groups(self.attribute_, frame)


def _read_columns(
    frame: pd.DataFrame, protected: Any, types: Mapping[str, str] | None = None
) -> tuple[Column, tuple[Column, ...]]:
    """The attribute and the features of a table, or an error that says why FairPFN cannot take it."""
    names = by_name(frame, protected)
    if not names:
        raise DataError(f"Name the protected attribute with protected=. The columns are {listed(frame)}.")
    require_columns(frame, names, "the protected attribute")
    if len(names) > 1:
        raise DataError(f"FairPFN takes one protected attribute, not {len(names)}. {_INSTEAD}.")
    if len(frame) < SHORTEST_CONTEXT:
        raise DataError(f"FairPFN needs {SHORTEST_CONTEXT} rows, and there are {len(frame)}. {_INSTEAD}.")
    columns = infer_columns(frame, types)
    del columns[names[0]]
    attribute = _attribute(frame[names[0]])
    group = _groups(attribute, frame)
    features = [_settled(columns[name], frame[name]) for name in sorted(columns) if not columns[name].inert]
    features = [column for column in features if _varies_within(group, column.encode(frame[column.name]))]
    if not features:
        raise DataError(f"No column but {attribute.name!r} can be predicted from. Add numbers or categories.")
    if len(features) > MOST_COLUMNS:
        raise DataError(
            f"FairPFN reads up to {MOST_COLUMNS} features, and there are {len(features)}. {_INSTEAD}, "
            "or give categories as they are before one-hot encoding."
        )
    return attribute, tuple(features)


def _attribute(values: pd.Series) -> Column:
    counts = values.value_counts().loc[lambda counts: counts > 0]
    if len(counts) != 2:
        raise DataError(
            f"FairPFN takes a protected attribute with two values, and {values.name!r} has {len(counts)}: "
            f"{listed(counts.index, most=5)}. {_INSTEAD}, or keep two groups."
        )
    if counts.min() < FEWEST_IN_GROUP:
        raise DataError(
            f"FairPFN needs {FEWEST_IN_GROUP} rows of each group, and {listed([counts.idxmin()])} has "
            f"{counts.min()}. Give more rows."
        )
    return _settled(infer_columns(values.to_frame(), {str(values.name): "binary"})[str(values.name)], values)


def _settled(column: Column, values: pd.Series) -> Column:
    """Equally frequent categories go by their text, so that no code depends on the order of the rows."""
    if not column.unordered:
        return column
    codes = column.encode(values)
    counts = dict(zip(column.levels, np.bincount(codes[codes >= 0].astype(int)), strict=True))
    return replace(column, levels=tuple(sorted(counts, key=lambda level: (-counts[level], str(level)))))


def _varies_within(group: np.ndarray, values: np.ndarray) -> bool:
    return any(len(np.unique(values[group == code])) > 1 for code in (0, 1))


def _groups(attribute: Column, frame: pd.DataFrame) -> np.ndarray:
    codes = attribute.encode(frame[attribute.name])
    if (unknown := ~(codes >= 0)).any():
        raise DataError(
            f"FairPFN needs each row's {attribute.name!r} to be one of {listed(attribute.levels)}, but "
            f"{unknown.sum():,} row(s) have {listed(frame[attribute.name][unknown].unique(), most=3)}. "
            f"{_INSTEAD}, which takes missing and other groups."
        )
    return codes.astype(int)


def _encoded(column: Column, values: pd.Series) -> np.ndarray:
    """A new level has no place on a scale, so there it counts as missing."""
    codes = column.encode(values)
    return np.where(codes == UNSEEN, np.nan, codes) if column.levels and column.kind != "nominal" else codes


def _two_classes(y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    if y is None:
        raise DataError("This model requires y to be passed, but the target y is None. Call fit(X, y).")
    classes, codes = np.unique(checked_targets(y, rows), return_inverse=True)
    if len(classes) != 2:
        cure = f"{_INSTEAD} or FairRegressor" if len(classes) > 2 else "Give rows of both"
        raise DataError(f"FairPFN takes a target with two classes, and this has {len(classes)}. {cure}.")
    return classes, codes


def _require_torch() -> None:
    for module in ("torch", "safetensors"):
        import_extra(module, "torch")
