"""Mechanisms for ordered values: a person keeps their rank in the distribution given their parents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from causalfair.data.columns import Encoded, take
from causalfair.scm.classes import ClassModel
from causalfair.scm.cumulative import Cumulative
from causalfair.scm.location_scale import LocationScale
from causalfair.scm.noise import Noise
from causalfair.scm.terms import Term

_TINY = 1e-15


@dataclass(frozen=True)
class Hurdle:
    """A point mass at `floor` (usually 0) with its own probability, and a distribution above it."""

    floor: float
    gate: ClassModel
    amount: LocationScale | Cumulative

    def refit(self, rows: Encoded, y: np.ndarray, kept: Sequence[Term]) -> "Hurdle":
        above = y > self.floor
        amount = self.amount
        if len(np.unique(y[above])) > 5:
            amount = amount.refit(take(rows, above), y[above], kept)
        return Hurdle(self.floor, self.gate.refit(rows, above.astype(np.intp), kept), amount)

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(sorted({*self.gate.parents, *self.amount.parents}))

    @property
    def description(self) -> str:
        return f"point mass at {self.floor:g}, then {self.amount.description}"

    @property
    def size(self) -> float:
        return len(self.gate.linear.coefficients) + self.amount.size

    def predict(self, rows: Encoded, n: int) -> np.ndarray:
        above = np.clip(self.gate.probabilities(rows, n)[:, 1], _TINY, 1 - _TINY)
        return np.array([*self.amount.predict(rows, n).T, above]).T

    def step(self, fitted: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        above = fitted[:, -1]
        low, high = (-ndtri(above * ndtr(-score)) for score in self.amount.step(fitted, y))
        return np.where(y > self.floor, low, -np.inf), np.where(y > self.floor, high, -ndtri(above))

    def shares(self, fitted: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        amounts = self.amount.shares(fitted, cuts)
        amounts[cuts <= self.floor] = 0.0
        return 1 - fitted[:, -1] * (1 - amounts)

    def value(self, fitted: np.ndarray, scores: np.ndarray) -> np.ndarray:
        beyond = ndtr(-scores) / fitted[:, -1]
        amount = self.amount.value(fitted, -ndtri(np.clip(beyond, _TINY, 1 - _TINY)))
        return np.where(beyond < 1, amount, self.floor)


#: A conditional CDF, in normal scores: `predict` gives each row's parameters, `step` the scores between
#: which a value lies, and `value` inverts that. `shares` is the CDF itself, as [cut, row].
Distribution = LocationScale | Cumulative | Hurdle


@dataclass(frozen=True)
class Bins:
    """Where a distribution is cut for correcting: at values if the column has spikes, else at ranks."""

    cuts: np.ndarray
    at_values: bool

    def edges(self, base: Distribution, fitted: np.ndarray) -> np.ndarray:
        """Each row's CDF at the bins' edges, from 0 to 1."""
        edges = np.empty((len(self.cuts) + 2, len(fitted)))
        edges[0], edges[-1] = 0.0, 1.0
        edges[1:-1] = base.shares(fitted, self.cuts) if self.at_values else self.cuts[:, None]
        return edges.T

    def problem(self, base: Distribution, rows: Encoded, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's bin, and the logits that `base` gives the bins."""
        fitted = base.predict(rows, len(y))
        place = y if self.at_values else sum(ndtr(score) for score in base.step(fitted, y)) / 2
        return np.searchsorted(self.cuts, place), _logits(self.edges(base, fitted), np.float32)


def _logits(edges: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    masses: np.ndarray = np.diff(edges, axis=1).astype(dtype, copy=False)
    return np.log(np.maximum(masses, 1e-9, out=masses), out=masses)


@dataclass(frozen=True)
class Ranked:
    """The noise is the person's rank. Where their value spans a step of ranks, one is drawn inside it.

    `correction` moves probability between `bins`, where the smooth `base` gets the shape wrong.
    """

    base: Distribution
    random: bool
    bins: Bins | None = None
    correction: ClassModel | None = None

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(sorted({*self.base.parents, *(self.correction.parents if self.correction else ())}))

    @property
    def description(self) -> str:
        corrected = f", corrected by {self.correction.description}" if self.correction else ""
        return f"rank in {self.base.description}{corrected}"

    def refit(self, rows: Encoded, y: np.ndarray, kept: Sequence[Term]) -> "Ranked":
        if np.ptp(y) == 0:
            return self
        base = self.base.refit(rows, y, kept)
        if self.bins is None or self.correction is None:
            return Ranked(base, self.random)
        classes, offset = self.bins.problem(base, rows, y)
        return Ranked(base, self.random, self.bins, self.correction.refit(rows, classes, (), offset))

    def abduct(self, rows: Encoded, y: np.ndarray) -> np.ndarray:
        fitted = self.base.predict(rows, len(y))
        step = self.base.step(fitted, y)
        if edges := self._edges(rows, fitted):
            step = (_move(step[0], *edges), _move(step[1], *edges))
        return np.array(step).T

    def predict(self, rows: Encoded, belief: np.ndarray | None, noise: Noise) -> np.ndarray:
        n = len(noise.positions)
        low, high = (np.full(n, -np.inf), np.full(n, np.inf)) if belief is None else belief.T
        scores = _score_between(low, high, noise)
        fitted = self.base.predict(rows, n)
        if edges := self._edges(rows, fitted):
            scores = _move(scores, *edges[::-1])
        return self.base.value(fitted, scores)

    def _edges(self, rows: Encoded, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The CDF at the bins' edges, before and after the correction."""
        if self.bins is None or self.correction is None:
            return None
        before = self.bins.edges(self.base, fitted)
        after = np.zeros_like(before)
        for i, masses in enumerate(self.correction.probabilities(rows, len(fitted), _logits(before)).T):
            np.add(after[:, i], masses, out=after[:, i + 1])  # several times quicker than cumsum
        return before, after


def _score_between(low: np.ndarray, high: np.ndarray, noise: Noise) -> np.ndarray:
    wide = np.flatnonzero(low < high)
    flip = np.where(low[wide] > 0, -1.0, 1.0)  # the lower tail keeps its precision
    start, end = ndtr(flip * low[wide]), ndtr(flip * high[wide])
    share = 0.5 + flip * (noise.take(wide).uniform() - 0.5)
    scores = low.copy()
    drawn = flip * ndtri(np.clip(start + share * (end - start), 1e-300, 1 - 1e-16))
    scores[wide] = np.clip(drawn, low[wide], high[wide])
    return scores


def _move(scores: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Carry ranks from one CDF to another that shares its shape inside each bin."""
    ranks, n = ndtr(scores), len(scores)
    at = (before[:, 1:-1] < ranks[:, None]).sum(axis=1, dtype=np.uint8).astype(np.intp) * n + np.arange(n)
    (start, end), (low, high) = ((edges.T.take(at), edges.T.take(at + n)) for edges in (before, after))
    moved = low + np.clip((ranks - start) / np.maximum(end - start, 1e-300), 0, 1) * (high - low)
    return ndtri(np.clip(moved, _TINY, 1 - _TINY))
