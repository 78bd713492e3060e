"""What the remedies learn from. Each costly part is made once, so that several remedies can share it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import Encoded, plain, take
from causalfair.errors import ModelError
from causalfair.interventions.populations import Population
from causalfair.mitigation.learners import Given, Predictor, Trained
from causalfair.models.adapters import adapt, has_threshold

_MOST_PAIRS = 24_000
_PAIRS_PER_PERSON = 12
_LEAST_CELL = 60


@dataclass(frozen=True)
class Pairs:
    """People, by row number, each with one twin in another group.

    `cells` numbers the pairs by the two groups. Those too few to measure on their own share a number.
    """

    people: np.ndarray
    twins: Encoded
    cells: np.ndarray

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.cells, values) / np.bincount(self.cells)


@dataclass(frozen=True, eq=False)
class Training:
    """`y` holds numbers, or positions in `classes`."""

    population: Population
    y: np.ndarray | None
    classes: np.ndarray | None
    estimator: Any = None
    prefit: bool = False
    #: What each method has made of these rows; it serves every strength.
    made: dict[str, Any] = field(default_factory=dict)

    @property
    def unfair(self) -> Predictor:
        """The model with no remedy."""
        frame = self.population.data
        if "unfair" not in self.made:
            self.made["unfair"] = (
                Given.of(self.estimator, frame, self.classes) if self.prefit else self.train(frame)
            )
        return self.made["unfair"]

    @cached_property
    def unfair_scores(self) -> np.ndarray:
        return self.unfair.scores(self.population.data)

    @property
    def cut_off(self) -> tuple[Any, float] | None:
        """The class that the estimator chooses from some probability up, and that probability."""
        if self.classes is None or not (self.prefit or has_threshold(self.estimator)):
            return None
        if isinstance(unfair := self.unfair, Trained):
            return adapt(unfair.estimator).cut_off
        assert isinstance(unfair, Given)
        least = unfair.scorers[0].threshold
        return None if least is None else (plain(self.classes[unfair.scored]), least)

    def train(self, frame: pd.DataFrame) -> Trained:
        if self.prefit or self.y is None:
            raise ModelError(
                "This method trains the estimator on other features, so it cannot wrap a fitted model. "
                "Use the method 'auto', 'twins', 'swaps' or 'invariant', or give an estimator to train."
            )
        classifies = self.classes is not None
        y = self.y if self.classes is None else self._labels(self.classes)
        return Trained.fit(self.estimator, frame, y, classifies, self.population.seed, self.population.types)

    def _labels(self, classes: np.ndarray) -> Any:
        """An estimator gets the real labels only if it may name them: XGBoost takes nothing but positions."""
        settings: Mapping[str, Any] = {} if self.estimator is None else self.estimator.get_params()
        names_labels = any(isinstance(settings[name], Mapping) for name in settings if "class_weight" in name)
        return classes[self.y] if names_labels or has_threshold(self.estimator) else self.y

    @cached_property
    def pairs(self) -> Pairs:
        """Small groups get more than their share of the pairs, since the worst group decides a verdict."""
        population, rng = self.population, np.random.default_rng([self.population.seed, 1])
        members, count = population.groups.members(population.rows), len(population.groups)
        size = min(_MOST_PAIRS, _PAIRS_PER_PERSON * len(members))
        weights = np.bincount(members)[members] ** -0.5
        people = rng.choice(len(members), size, p=weights / weights.sum())
        races = np.sqrt(population.groups.shares) / rng.exponential(size=(size, count))
        others = np.where(members[people, None] == np.arange(count), -1, races).argmax(axis=1)
        chosen = population.equations.people(
            take(population.rows, people), population.seed + 1, np.arange(size)
        )
        twins = chosen.twins(population.groups.setting(others), held=population.held)
        cells = members[people] * count + others
        cells = np.where(np.bincount(cells)[cells] < _LEAST_CELL, -1, cells)
        return Pairs(people, twins, np.unique(cells, return_inverse=True)[1])

    def twin_frames(self, count: int) -> Iterable[pd.DataFrame]:
        """The people of the first `count` pairs, and their twins, as tables."""
        people = self.population.data.iloc[self.pairs.people[:count]]
        return people, self.population.table_of(take(self.pairs.twins, slice(count)), people)
