"""Kusner et al.'s levels 2 and 3: what is left of the features once the attribute's effect is taken out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr
from scipy.stats import norm

from causalfair.data.columns import Column, Encoded
from causalfair.interventions.tables import HoldsMechanisms
from causalfair.scm.classes import ClassModel
from causalfair.scm.design import Linear
from causalfair.scm.equations import Equations
from causalfair.scm.mechanisms import GumbelMax, MaybeMissing, Mechanism
from causalfair.scm.noise import Noise
from causalfair.scm.ranked import Ranked

_MOST_CLASSES = 20
_FARTHEST = 5.0
_ROUNDS = 200
_RANKS = ndtr(np.linspace(-3.5, 3.5, 281))


def residuals(equations: Equations, names: Sequence[str], rows: Encoded) -> dict[str, np.ndarray]:
    """Each column's expected noise given its value and its parents, as one or more columns of numbers.

    A column that others determine has no noise, and is left out.
    """
    blocks = {name: _residual(equations.mechanisms[name], rows, rows[name]) for name in names}
    return {name: block for name, block in blocks.items() if block is not None}


def _residual(mechanism: Mechanism, rows: Encoded, values: np.ndarray) -> np.ndarray | None:
    if isinstance(mechanism, Ranked):
        return _mean_between(*mechanism.abduct(rows, values).T)[:, None]
    if isinstance(mechanism, MaybeMissing):
        score = _mean_between(*mechanism.abduct(rows, values)[:, :2].T)
        return np.column_stack([score, _surprise(mechanism.gate, rows, np.isnan(values).astype(float))])
    return _surprise(mechanism, rows, values) if isinstance(mechanism, GumbelMax) else None


def _surprise(mechanism: GumbelMax, rows: Encoded, values: np.ndarray) -> np.ndarray:
    """Each class's indicator less its probability. The first class is implied by the others."""
    chances = mechanism.abduct(rows, values)[:, 1:]
    own = np.nan_to_num(values, nan=mechanism.levels)[:, None] == np.arange(chances.shape[1])
    return (own - chances)[:, 1 : _MOST_CLASSES + 1]


def _mean_between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The mean of a standard normal score that is known to lie in an interval."""
    low, high = np.clip(low, -_FARTHEST, _FARTHEST), np.clip(high, -_FARTHEST, _FARTHEST)
    mass = ndtr(high) - ndtr(low)
    return np.where(high - low > 1e-6, (norm.pdf(low) - norm.pdf(high)) / np.maximum(mass, 1e-300), low)


@dataclass(frozen=True)
class Uncaused(HoldsMechanisms):
    """The value that a person's noise gives a column whose distribution is everyone's, whatever its causes.

    It is the residual in the column's own units or categories. A discrete value leaves the noise open, so
    this is a draw: the expected residual of such a value would give its causes away to any tree.
    """

    mechanism: Mechanism
    #: The race of the categories, or of "present" against "missing".
    classes: GumbelMax
    quantiles: np.ndarray
    coded: bool

    @classmethod
    def fit(cls, mechanism: Mechanism, column: Column, values: np.ndarray) -> "Uncaused":
        gate = mechanism.gate if isinstance(mechanism, MaybeMissing) else mechanism
        levels, count = (gate.levels, gate.model.count) if isinstance(gate, GumbelMax) else (2, 2)
        own = np.nan_to_num(values, nan=levels) if column.unordered else np.isnan(values)
        counts = np.bincount(own.astype(np.intp), minlength=count)[:count] + 1e-9
        classes = GumbelMax(ClassModel(Linear((), np.log(counts)[None])), levels)
        quantiles = np.nanquantile(values, _RANKS, method="nearest")
        return cls(mechanism, classes, quantiles, bool(column.levels))

    def draw(self, rows: Encoded, values: np.ndarray, noise: Noise) -> np.ndarray:
        belief = self.mechanism.abduct(rows, values)
        if isinstance(self.mechanism, GumbelMax):
            return self.classes.predict({}, belief, noise)
        low, high = ndtr(belief[:, :2].T)
        ranks = low + noise.uniform() * (high - low)
        drawn = np.interp(ranks, _RANKS, self.quantiles)
        drawn = drawn.round() if self.coded else drawn
        if isinstance(self.mechanism, MaybeMissing):
            drawn[self.classes.predict({}, belief[:, 2:], noise.of("missing")) == 1] = np.nan
        return drawn


@dataclass(frozen=True)
class LatentCause:
    """One Gaussian factor behind the residuals. Its posterior mean is a weighted sum of them."""

    weights: np.ndarray
    centres: np.ndarray

    @classmethod
    def fit(cls, indicators: np.ndarray, outcome: np.ndarray) -> "LatentCause":
        """The outcome helps to tell the loadings, as two features alone cannot; it is never read again."""
        table = np.column_stack([indicators, outcome])
        scales = np.maximum(table.std(axis=0), 1e-12)
        table = (table - table.mean(axis=0)) / scales
        loadings, noises = _one_factor(table.T @ table / len(table))
        pull = (loadings / noises)[:-1]
        return cls(pull / (1 + pull @ loadings[:-1]) / scales[:-1], indicators.mean(axis=0))

    def __call__(self, indicators: np.ndarray) -> np.ndarray:
        return (indicators - self.centres) @ self.weights


def _one_factor(correlations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Loadings and noise variances, by EM from a factor that goes with the last column.

    scikit-learn's FactorAnalysis starts from the first principal component, which among one-hot residuals
    is the contrast between two categories of one column.
    """
    loadings, noises = 0.7 * correlations[-1], np.ones(len(correlations))
    for _ in range(_ROUNDS):
        variance = 1 / (1 + loadings @ (loadings / noises))
        weights = variance * loadings / noises
        shared = correlations @ weights
        loadings = shared / (variance + weights @ shared)
        noises = np.maximum(np.diag(correlations) - loadings * shared, 0.05)
    return loadings, noises
