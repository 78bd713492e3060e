"""The methods that a ranking adds on request, each as columns of its table."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from causalfair.data.columns import Encoded
from causalfair.errors import DataError, suggest
from causalfair.evaluation.ranking import internals, removal, shapley
from causalfair.evaluation.ranking.causes import Causes, twins_of
from causalfair.evaluation.ranking.estimates import Estimate
from causalfair.evaluation.ranking.impacts import Setup
from causalfair.evaluation.ranking.retraining import retrain
from causalfair.evaluation.ranking.study import Study
from causalfair.names import as_names

METHODS = ("obscuring", "permutation", "coefficients", "trees", "shap", "retrain")
_SHAP_PEOPLE = 200
_SHAP_PERMUTATIONS = 1


def choose_methods(methods: str | Iterable[str] | None, target: str | None) -> tuple[list[str], list[str]]:
    """The methods and notes on them, before any slow work. "all" is all of those that can run."""
    names = as_names(methods)
    for name in names:
        if name not in (*METHODS, "all"):
            raise DataError(f"There is no method {name!r}. {suggest(name, (*METHODS, 'all'))}")
    if "retrain" in names and target is None:
        raise DataError("Retraining needs the outcomes. Name them with target= (--target).")
    notes = shapley.missing_shap() if "all" in names else []
    unable = {"shap": bool(notes), "retrain": target is None}
    chosen = [name for name in METHODS if name in names or ("all" in names and not unable.get(name))]
    if "shap" in chosen:
        shapley.import_shap()
    return chosen, notes


def calls_per_row(study: Study, methods: Sequence[str]) -> int:
    """At most how many calls to the model these methods take for each row of the sample."""
    count = len(study.features)
    calls = 2 * count * bool(methods) + 2 * len(removal.AMOUNTS) * count * ("obscuring" in methods)
    if "shap" in methods:
        coalitions = max(shapley.evaluations(k, _SHAP_PERMUTATIONS) for k in range(count + 1))
        calls += coalitions * len(shapley.background_of(study))
    return calls


@dataclass
class Methods:
    """Runs the methods, and gathers `figures` by feature and column, and `details` by method."""

    setup: Setup
    causes: Causes
    swaps: Encoded
    protected: Sequence[str]
    figures: dict[str, dict[str, Any]]
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def run(self, method: str) -> None:
        getattr(self, f"_{method}")()

    @cached_property
    def _read(self) -> list[str]:
        return removal.read_features(self.setup.sample)

    def _add(self, column: str, values: dict[str, Any]) -> None:
        for name, value in values.items():
            self.figures[name][column] = value

    def _obscuring(self) -> None:
        values, self.details["obscuring"] = removal.obscuring(self.setup)
        self._add("obscuring", values)

    def _permutation(self) -> None:
        self._add("permutation", removal.permutation(self.setup))

    def _coefficients(self) -> None:
        values, details = internals.coefficients(self.setup.sample, self._read)
        self._add("coefficients", values)
        self.details["coefficients"] = details
        if not math.isnan(fit := details.get("r_squared", math.nan)):
            self.notes.append(
                f"The coefficients are those of a linear copy of the model, with R² = {fit:.2f}."
            )

    def _trees(self) -> None:
        values, self.details["trees"] = internals.tree_shares(self.setup.sample, self._read)
        for name, figures in values.items():
            self.figures[name] |= figures
        if self.details["trees"]["source"] != "model":
            self.notes.append("The tree importances are those of a random forest that copies the model.")

    def _shap(self) -> None:
        sample = self.setup.sample
        count = min(_SHAP_PEOPLE, len(np.unique(sample.at)))
        background = shapley.background_of(sample.study)
        values = shapley.shap_values(
            sample.study, sample.at[:count], self._read, _SHAP_PERMUTATIONS, background
        )
        setup = replace(self.setup, donors=len(background))
        # A rare value may be missing from so few people, so a feature that is read is never surely at 0.
        unmet = 3 / count * float(np.nanmax(np.abs(values), initial=0))
        sizes = {
            name: setup.mean(np.abs(one)) if one.any() else Estimate(0.0, unmet)
            for name, one in zip(self._read, values.T, strict=True)
        }
        self._add("shap", {name: sizes.get(name, Estimate(0.0)).interval(0) for name in self.figures})
        self.details["shap"] = {"people": count, "background": len(background)}

    def _retrain(self) -> None:
        twins = dict(zip(self.swaps, twins_of(self.causes.main, self.setup.sample, self.swaps), strict=True))
        values, self.details["retrain"] = retrain(self.setup, self._read, twins, self.protected)
        self._add("retrain", values)
        self.notes.append(f"Drop and retrain used {self.details['retrain']['source']}.")
