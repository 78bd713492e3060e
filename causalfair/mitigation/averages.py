"""Fair predictors that average the unfair model's scores, and so need no retraining."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, encode, take
from causalfair.interventions.populations import Groups, Population
from causalfair.interventions.tables import Dtypes, HoldsMechanisms
from causalfair.mitigation.learners import Predictor
from causalfair.mitigation.training import Training
from causalfair.scm.equations import Equations
from causalfair.scm.model import decode

#: Any fixed set of groups gives a person and their twin the same average, so the rarest can be left out.
_MOST_GROUPS = 8
DRAWS = 8
_BATCH_ROWS = 65_536


@dataclass(frozen=True)
class Blend:
    """A share `strength` of the fair score, and the rest of the unfair one."""

    unfair: Predictor
    fair: Predictor
    strength: float

    @property
    def reads(self) -> tuple[str, ...]:
        return (*self.unfair.reads, *self.fair.reads)

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        return self.strength * self.fair.scores(frame) + (1 - self.strength) * self.unfair.scores(frame)


@dataclass(frozen=True)
class TwinAverage(HoldsMechanisms):
    """The model's score, averaged over a person's twins in all groups, weighted by the groups' shares."""

    model: Predictor
    equations: Equations
    columns: dict[str, Column]
    groups: Groups
    held: tuple[str, ...]
    seed: int

    @classmethod
    def fit(cls, training: Training) -> "TwinAverage":
        return cls.of(training.unfair, training.population, training.population.groups)

    @classmethod
    def of(cls, model: Predictor, people: Population, groups: Groups) -> "TwinAverage":
        columns = {name: people.columns[name] for name in people.equations.parents}
        return cls(model, people.equations, columns, groups, people.held, people.seed)

    @property
    def reads(self) -> tuple[str, ...]:
        return (*self.model.reads, *self.columns)

    @property
    def moved(self) -> list[str]:
        return self.equations.descendants(self.groups.attributes, self.held)

    @property
    def random(self) -> bool:
        return any(self.equations.mechanisms[name].random for name in self.moved)

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        shares = self.groups.shares[:_MOST_GROUPS]
        draws = DRAWS if self.random else 1
        size = _BATCH_ROWS // (len(shares) * draws)
        batches = (frame.iloc[start : start + size] for start in range(0, len(frame), size))
        return np.vstack([self._average(batch, shares / shares.sum(), draws) for batch in batches])

    def _average(self, frame: pd.DataFrame, shares: np.ndarray, draws: int) -> np.ndarray:
        person, group, draw = np.indices((len(frame), len(shares), draws)).reshape(3, -1)
        rows, setting = encode(frame, self.columns), self.groups.setting(group)
        # In the own group, every draw is the person.
        own = np.all([values == rows[name][person] for name, values in setting.items()], axis=0)
        weights = np.where(own, draw == 0, 1 / draws) * shares[group]
        at = np.flatnonzero(weights)
        # Noise goes by position, so a position for each draw gives every person the same draws.
        people = self.equations.people(rows, self.seed, np.arange(len(frame))).take(person[at], draw[at])
        twins = people.twins(take(setting, at), held=self.held)
        changed = {name: twins[name] for name in (*setting, *self.moved)}
        scores = self.model.scores(
            decode(frame.iloc[person[at]].reset_index(drop=True), changed, self.columns)
        )
        return np.column_stack([np.bincount(person[at], weights[at] * column) for column in scores.T])


@dataclass(frozen=True)
class SwapAverage:
    """The model's score, averaged over the values of the attributes. Proxies pass untouched."""

    model: Predictor
    #: Each group's values of the attributes, as one column of the table holds them.
    settings: tuple[dict[str, Any], ...]
    shares: np.ndarray
    dtypes: Dtypes

    @classmethod
    def fit(cls, training: Training) -> "SwapAverage":
        people = training.population
        shares = people.groups.shares[:_MOST_GROUPS]
        attributes = people.data[list(people.attributes)].iloc[np.zeros(len(shares), int)]
        values = decode(attributes, people.groups.setting(np.arange(len(shares))), people.columns)
        settings = tuple(values.to_dict("records"))
        return cls(training.unfair, settings, shares / shares.sum(), Dtypes.of(attributes))

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(name for name in self.model.reads if name not in self.settings[0])

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        swaps = (self.dtypes.restore(frame.assign(**setting)) for setting in self.settings)
        return np.average([self.model.scores(swapped) for swapped in swaps], axis=0, weights=self.shares)
