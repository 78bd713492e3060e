"""The benchmark's data: one split of one data set, with the twins that it is judged on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data import datasets
from causalfair.data.case_studies import CASES, make_case
from causalfair.graph import CausalGraph
from causalfair.mitigation.estimators import FairClassifier
from causalfair.mitigation.training import Training
from causalfair.scm import SCM

FOLDS = 5
_REAL_DRAWS = 2
_GROUPS = ("White", "Black")

#: The paper's graphs. Race and sex are roots, and cause each of these columns too.
_REAL_CAUSES = {
    "law_school": {"UGPA": (), "LSAT": ("UGPA",)},
    "adult": {
        "marital_status": (),
        "education_num": (),
        "hours_per_week": ("marital_status", "education_num"),
        "occupation": ("marital_status", "education_num"),
    },
}
REAL = tuple(_REAL_CAUSES)
NAMES = (*CASES, *REAL)


@dataclass(frozen=True, eq=False)
class Task:
    """`twins` has the test rows in the reference and in the other group, each stacked over the draws.

    `base` is the learner of the baselines. Only they may read `graph`, and only the oracle `twins`.
    """

    protected: str
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray
    twins: tuple[pd.DataFrame, pd.DataFrame]
    graph: CausalGraph
    base: Any
    seed: int

    @cached_property
    def with_graph(self) -> Training:
        model = FairClassifier(self.base, self.protected, graph=self.graph, random_state=self.seed, n_jobs=1)
        return model.training(self.X, self.y)

    @cached_property
    def without_graph(self) -> Training:
        training = FairClassifier(self.base, self.protected, random_state=self.seed, n_jobs=1).training(
            self.X, self.y
        )
        return replace(training, made={"unfair": self.with_graph.unfair})

    @property
    def share(self) -> float:
        """The share of the training rows that are not in the reference group."""
        return float((self.X[self.protected] != self.twins[0][self.protected].iloc[0]).mean())


def make_task(name: str, number: int, base: Any, seed: int) -> Task:
    """The data set `number` of a case study, or that fold of a real set."""
    return _real_task(name, number, base, seed) if name in REAL else _case_task(name, number, base, seed)


def _case_task(name: str, number: int, base: Any, seed: int) -> Task:
    case = make_case(name, random_state=seed * 1_000_000 + number)
    X, y, split = case.data[case.features], case.data[case.target].to_numpy(), len(case.data) * 2 // 3
    reference, group = (case.twins(value)[case.features][split:] for value in (case.reference, case.group))
    graph = case.graph.without(case.target)
    return Task(
        case.protected, X[:split], y[:split], X[split:], y[split:], (reference, group), graph, base, seed
    )


def _real_task(name: str, fold: int, base: Any, seed: int) -> Task:
    """The twins come from an SCM of the test rows, which no method has seen."""
    X, y = real_rows(name)
    test = np.random.default_rng(seed).permutation(len(X)) % FOLDS == fold
    causes = _REAL_CAUSES[name]
    graph = CausalGraph((cause, effect) for effect in causes for cause in ("race", "sex", *causes[effect]))
    scm = SCM(graph, attributes="race", random_state=seed + 1, n_jobs=1).fit(X[test])
    reference, group = (
        scm.counterfactual(X[test], {"race": value}, draws=_REAL_DRAWS).reset_index(drop=True)
        for value in _GROUPS
    )
    return Task("race", X[~test], y[~test], X[test], y[test], (reference, group), graph, base, seed)


def real_rows(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The White and Black people, with the paper's columns. Law School's grade is cut at its median."""
    dataset = datasets.load(name)
    data = dataset.data[dataset.data["race"].isin(_GROUPS)].reset_index(drop=True)
    outcome = data[dataset.target]
    favourable = outcome > outcome.median() if dataset.favorable is None else outcome == dataset.favorable
    return data[["race", "sex", *_REAL_CAUSES[name]]], favourable.to_numpy(dtype=int)
