"""LightGBM and XGBoost, as scikit-learn estimators or bare boosters.

Both work on category codes. The codes are taken from the categories stored in the model, so a text
column, or a category dtype in another order, scores as it did in training.
"""

import json
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from causalfair.errors import ModelError, listed
from causalfair.models.base import Categories, Model
from causalfair.models.inputs import as_numbers
from causalfair.models.spelling import fold


class _Boosted(Model):
    def __init__(self, model: Any, names: list[str] | None, width: int, outputs: int | None) -> None:
        """`outputs` is the number of classes of a bare booster that classifies."""
        self.model, self.width = model, width
        self.features = None if names is None else tuple(names)
        self.estimator = hasattr(model, "fit")
        if hasattr(model, "predict_proba"):
            self.task, self.classes = "classification", tuple(np.asarray(model.classes_).tolist())
        elif outputs is not None:
            self.task, self.classes = "classification", tuple(range(max(outputs, 2)))

    @property
    def wrapped(self) -> Any:
        return self.model

    def _as_classes(self, answers: np.ndarray) -> np.ndarray:
        return np.column_stack([1 - answers, answers]) if self.classes and answers.ndim == 1 else answers


class LightGBM(_Boosted):
    def __init__(self, model: Any) -> None:
        self.booster = getattr(model, "booster_", model)
        self.header = self.booster.dump_model(num_iteration=1)
        names = self.header["feature_names"]
        named = names != [f"Column_{i}" for i in range(len(names))]
        objective = self.header.get("objective", "custom").split()[0]
        classifies = objective in ("binary", "multiclass", "multiclassova")
        super().__init__(
            model, names if named else None, len(names), self.header["num_class"] if classifies else None
        )
        if self.task is None and (self.estimator or objective not in ("custom", "cross_entropy")):
            self.task = "regression"
        self.description = type(model).__name__ if self.estimator else "LightGBM booster"

    def rewrite(self, column: str) -> str:
        return column.replace(" ", "_")

    def categories(self, columns: pd.DataFrame) -> Categories:
        """LightGBM stores the categories of its category columns in order, but not the columns' names."""
        stored = self.booster.pandas_categorical or []
        infos = [self.header["feature_infos"].get(name, {}) for name in self.header["feature_names"]]
        sure = [name for name in columns if not pd.api.types.is_numeric_dtype(columns[name])]
        split_as_such = [name for name, info in zip(columns, infos, strict=True) if info.get("values")]
        holding = [name for name in columns if any(_holds(columns[name], levels) for levels in stored)]
        for candidates in (sure, sure + split_as_such, sure + split_as_such + holding):
            names = [name for name in columns if name in candidates]
            if len(names) == len(stored):
                return {name: tuple(levels) for name, levels in zip(names, stored, strict=True)}
        raise ModelError(
            f"The model was trained on {len(stored)} category columns, and the data's text or category "
            f"columns are: {listed(sure) or 'none'}. Give each column the dtype that it had in training."
        )

    def answer(self, inputs: pd.DataFrame, categories: Categories) -> Any:
        matrix = _as_codes(inputs, categories)
        if self.estimator and callable(self.model.objective):  # its predict_proba gives margins
            raise ModelError("The model has its own objective. Give a function that returns its scores.")
        return self._as_classes(self.booster.predict(matrix))


class XGBoost(_Boosted):
    def __init__(self, model: Any) -> None:
        self.booster = model.get_booster() if hasattr(model, "get_booster") else model
        settings = json.loads(self.booster.save_config())["learner"]
        self.objective = settings["objective"]["name"]
        classifies = self.objective.startswith(("binary:", "multi:"))
        outputs = int(settings["learner_model_param"]["num_class"]) if classifies else None
        super().__init__(model, self.booster.feature_names, self.booster.num_features(), outputs)
        if self.task is None and (self.estimator or self.objective != "reg:logistic"):
            self.task = "regression"
        self.description = type(model).__name__ if self.estimator else "XGBoost booster"

    def categories(self, columns: pd.DataFrame) -> Categories:
        kinds = self.booster.feature_types or ["float"] * columns.shape[1]
        if "c" not in kinds:
            return {}
        trees = json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]
        stored = trees.get("gbtree", trees)["model"].get("cats", {}).get("enc") or [{}] * len(kinds)
        found = {
            name: _xgboost_categories(entry, columns[name])
            for name, kind, entry in zip(columns, kinds, stored, strict=True)
            if kind == "c"
        }
        return {name: levels for name, levels in found.items() if levels}

    def answer(self, inputs: pd.DataFrame, categories: Categories) -> Any:
        from xgboost import DMatrix

        margins = self.objective in ("binary:logitraw", "multi:softmax")
        best = self.booster.attr("best_iteration")  # set by early stopping
        rows = DMatrix(
            _as_codes(inputs, categories),
            missing=getattr(self.model, "missing", np.nan),
            feature_names=self.booster.feature_names,
            feature_types=self.booster.feature_types,
            enable_categorical=True,
        )
        rounds = (0, 0 if best is None else int(best) + 1)
        answers = self.booster.predict(rows, output_margin=margins, iteration_range=rounds).astype(float)
        if margins:
            answers = expit(answers) if answers.ndim == 1 else softmax(answers, axis=1)
        return self._as_classes(answers)


def _holds(values: pd.Series, levels: list[Any]) -> bool:
    distinct = values.dropna().unique()
    return 0 < len(distinct) <= len(levels) and {fold(v) for v in distinct.tolist()} <= set(map(fold, levels))


def _xgboost_categories(entry: dict[str, Any], values: pd.Series) -> tuple[Any, ...]:
    """One column's categories in the order of their codes; none for a column that already holds codes."""
    if entry.get("values") and "offsets" not in entry:
        return tuple(entry["values"])
    own = tuple(values.astype("category").cat.categories)
    if not entry.get("values"):  # stored from XGBoost 3.1 on
        if isinstance(values.dtype, pd.CategoricalDtype):
            return own
        if pd.api.types.is_numeric_dtype(values):
            return ()
    else:
        text, offsets = bytes(byte % 256 for byte in entry["values"]), entry["offsets"]
        if text.isascii():
            return tuple(text[start:stop].decode() for start, stop in pairwise(offsets))
        # XGBoost 3.2 counts characters as bytes, and so cuts other text short; what is left must fit.
        words = [str(level) for level in own]
        sizes = [[len(word) for word in words], [len(word.encode()) for word in words]]
        if "".join(words).encode().startswith(text) and np.diff(offsets).tolist() in sizes:
            return own
    raise ModelError(
        f"The model does not record the categories of {values.name!r} in full. "
        "Give the column the category dtype that it had in training."
    )


def _as_codes(inputs: pd.DataFrame, categories: Categories) -> np.ndarray:
    """The rows as numbers; a category that the model never saw is missing."""
    matrix = np.empty(inputs.shape)
    for position, (name, values) in enumerate(inputs.items()):
        if name in categories:
            codes = pd.Index(categories[str(name)], dtype=object).get_indexer(values.astype(object))
            matrix[:, position] = np.where(codes < 0, np.nan, codes)
        else:
            matrix[:, position] = as_numbers(values)
    return matrix
