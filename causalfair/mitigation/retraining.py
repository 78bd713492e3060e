"""Fair predictors that train the estimator on other features: Kusner et al.'s three levels, and unawareness.

The estimator always gets the columns of the original table. A hidden one is set to a constant, not dropped,
so that a Pipeline that names it still runs.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, encode
from causalfair.graph import CausalGraph
from causalfair.interventions.tables import Dtypes, HoldsMechanisms
from causalfair.mitigation.averages import DRAWS, TwinAverage
from causalfair.mitigation.learners import Predictor
from causalfair.mitigation.residuals import LatentCause, Uncaused, residuals
from causalfair.mitigation.training import Training
from causalfair.scm.equations import Equations
from causalfair.scm.mechanisms import GumbelMax, MaybeMissing
from causalfair.scm.noise import Noise
from causalfair.scm.ranked import Ranked
from causalfair.scm.structure import find_ties


@dataclass(frozen=True)
class Mask:
    """Hides some columns of a table."""

    constants: dict[str, Any]
    dtypes: Dtypes

    @classmethod
    def of(cls, data: pd.DataFrame, hidden: Iterable[str]) -> "Mask":
        return cls({name: data[name].dropna().head(1).tolist()[0] for name in hidden}, Dtypes.of(data))

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        table = frame.assign(**self.constants)
        return self.dtypes.restore(table[[name for name in self.dtypes.names if name in table]])

    def shown(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if name not in self.constants and name in self.dtypes.names)


@dataclass(frozen=True)
class Masked:
    model: Predictor
    mask: Mask

    @classmethod
    def fit(cls, training: Training, hidden: Iterable[str]) -> "Masked":
        mask = Mask.of(training.population.data, hidden)
        return cls(training.train(mask(training.population.data)), mask)

    @property
    def reads(self) -> tuple[str, ...]:
        return self.mask.shown(self.model.reads)

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        return self.model.scores(self.mask(frame))


def unaware(training: Training) -> Masked:
    """Hide the attributes, and any column that only restates one."""
    people = training.population
    ties = find_ties(people.rows, people.columns, people.attributes)
    copies = [name for name, tie in ties.items() if tie.forward.parent in people.attributes]
    return Masked.fit(training, [*people.attributes, *copies])


def on_repaired(training: Training) -> TwinAverage:
    """Train on everyone's twin in the largest group, and score a person as that twin."""
    people = training.population
    largest = replace(people.groups, values=people.groups.values[:1], shares=np.ones(1))
    everyone = people.equations.people(people.rows, people.seed, np.arange(len(people.data)))
    twins = everyone.twins(largest.setting(np.zeros(len(people.data), int)), held=people.held)
    model = training.train(people.table_of(twins, people.data))
    return TwinAverage.of(model, people, largest)


def non_descendants(training: Training) -> Masked:
    return Masked.fit(training, [*training.population.attributes, *training.population.moved])


@dataclass(frozen=True)
class ResidualFeatures:
    """Puts each descendant's residual in its place."""

    mask: Mask
    columns: dict[str, Column]
    residuals: dict[str, Uncaused]

    def __call__(self, frame: pd.DataFrame, noise: Noise) -> pd.DataFrame:
        rows, table = encode(frame, self.columns), self.mask(frame)
        for name, residual in self.residuals.items():
            drawn = residual.draw(rows, rows[name], noise.of(name))
            table[name] = self.columns[name].decode(drawn, frame[name]) if residual.coded else drawn
        return table


@dataclass(frozen=True)
class OnResiduals:
    model: Predictor
    features: ResidualFeatures
    seed: int

    @classmethod
    def fit(cls, training: Training) -> "OnResiduals":
        people = training.population
        mechanisms = people.equations.mechanisms
        features = ResidualFeatures(
            Mask.of(people.data, [*people.attributes, *people.moved]),
            {name: people.columns[name] for name in people.equations.parents},
            {
                name: Uncaused.fit(mechanisms[name], people.columns[name], people.rows[name])
                for name in people.moved
                if isinstance(mechanisms[name], Ranked | GumbelMax | MaybeMissing)
            },
        )
        table = features(people.data, Noise(people.seed, np.arange(len(people.data))))
        return cls(training.train(table), features, people.seed)

    @property
    def reads(self) -> tuple[str, ...]:
        return (*self.model.reads, *self.features.columns)

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        random = any(residual.mechanism.random for residual in self.features.residuals.values())
        noises = (Noise(self.seed, np.full(len(frame), draw)) for draw in range(DRAWS if random else 1))
        return np.mean([self.model.scores(self.features(frame, noise)) for noise in noises], axis=0)


@dataclass(frozen=True)
class LatentFeatures(HoldsMechanisms):
    """Hides the descendants, and puts the posterior mean of their common cause in the column `place`."""

    mask: Mask
    columns: dict[str, Column]
    equations: Equations
    cause: LatentCause
    place: str

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        blocks = residuals(self.equations, list(self.equations.mechanisms), encode(frame, self.columns))
        return self.mask(frame).assign(**{self.place: self.cause(np.hstack(list(blocks.values())))})


@dataclass(frozen=True)
class OnLatentCause:
    model: Predictor
    features: LatentFeatures

    @classmethod
    def fit(cls, training: Training) -> Predictor:
        """The descendants are taken as independent readings of one hidden trait, given the other columns."""
        people = training.population
        effects = [name for name in people.moved if name not in people.equations.ties]
        causes = [*people.attributes, *people.unmoved]
        equations = people.equations_of(CausalGraph(product(causes, effects), nodes=causes))
        blocks = residuals(equations, list(equations.mechanisms), people.rows)
        if not blocks or training.y is None:
            return non_descendants(training)
        features = LatentFeatures(
            Mask.of(people.data, [*people.attributes, *people.moved]),
            {name: people.columns[name] for name in equations.parents},
            equations,
            LatentCause.fit(np.hstack(list(blocks.values())), training.y),
            next((name for name in effects if not people.columns[name].levels), "latent cause"),
        )
        return cls(training.train(features(people.data)), features)

    @property
    def reads(self) -> tuple[str, ...]:
        return (*self.model.reads, *self.features.columns)

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        return self.model.scores(self.features(frame))
