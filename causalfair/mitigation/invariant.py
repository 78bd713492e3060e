"""A model that imitates the unfair one under a penalty on its differences between people and their twins.

Averaging over twins fails where mediators are discrete, since a twin's twin is then not the person. The
penalty needs no such identity. The result is recalibrated before it is measured: squeezing all scores
toward their mean would shrink every difference, and leave each ranking and decision as unfair as before.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, logit

from causalfair.data.columns import encode, take
from causalfair.mitigation.averages import TwinAverage
from causalfair.mitigation.basis import Basis
from causalfair.mitigation.training import Pairs, Training

_MOST_ROWS = 30_000
_BATCH_ROWS = 16_384
_ROUNDS = 30
_EDGE = 1e-3
#: Differences of the margin below this are penalised as squares, and above it by their size.
_KINK = 0.05
_MEAN_PENALTY = 15.0
_PENALTIES = (1e-4, 300.0)


@dataclass(frozen=True)
class Invariant:
    """`weights` has a column for each score that is modelled; of two classes, that is the second's."""

    basis: Basis
    weights: np.ndarray
    classifies: bool

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(self.basis.columns)

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        rows, everyone = encode(frame, self.basis.columns), np.arange(len(frame))
        batches = np.split(everyone, everyone[_BATCH_ROWS::_BATCH_ROWS])
        margins = np.vstack([self.basis(take(rows, at), len(at)) @ self.weights for at in batches])
        if not self.classifies:
            return margins
        chances = expit(margins)
        if chances.shape[1] == 1:
            return np.hstack([1 - chances, chances])
        return chances / chances.sum(axis=1, keepdims=True)


class Imitation:
    """The matrices from which invariant models of any strength are solved."""

    def __init__(self, training: Training, aware: bool) -> None:
        people, self.pairs = training.population, training.pairs
        self.classifies = training.classes is not None
        at = np.random.default_rng(people.seed).permutation(len(people.data))[:_MOST_ROWS]
        scores = training.unfair_scores[at]
        self.centre, self.scale = scores.mean(), scores.std() or 1.0
        self.unfair = self.fair = self._as_targets(scores)
        if people.allowed:
            # Imitating the unfair scores would bring the forbidden effect back through the allowed columns.
            self.fair = self._as_targets(TwinAverage.fit(training).scores(people.data.iloc[at]))
        margins = logit(self.fair[:, -1]) if self.classifies else self.fair[:, 0]
        self.basis = Basis.fit(people, take(people.rows, at), margins, aware)
        count = len(self.pairs.people)
        self.design = self.basis(take(people.rows, at), len(at)).astype(np.float32)
        self.persons = self.basis(take(people.rows, self.pairs.people), count).astype(np.float32)
        self.changes = self.basis(self.pairs.twins, count).astype(np.float32) - self.persons

    def solve(self, strength: float, slack: float) -> Invariant:
        targets, floors = strength * self.fair + (1 - strength) * self.unfair, slack * self.unfair.std(axis=0)
        problems = zip((_Problem(self, target, self.pairs) for target in targets.T), floors, strict=True)
        weights = np.column_stack([problem.solve(strength, floor) for problem, floor in problems])
        if not self.classifies:
            weights *= self.scale
            weights[0] += self.centre
        return Invariant(self.basis, weights, self.classifies)

    def _as_targets(self, scores: np.ndarray) -> np.ndarray:
        if not self.classifies:
            return (scores - self.centre) / self.scale
        return np.clip(scores[:, 1:] if scores.shape[1] == 2 else scores, _EDGE, 1 - _EDGE)


@dataclass(frozen=True)
class _Problem:
    """Newton steps, with the penalty of each pair of groups raised or lowered until it meets the goal."""

    data: Imitation
    target: np.ndarray
    pairs: Pairs

    def solve(self, strength: float, floor: float) -> np.ndarray:
        """`floor` is the mean difference between twins to leave at full strength."""
        free = self._unpenalised(np.ones(self.data.design.shape[1], bool))
        before = self.pairs.means(np.abs(self._differences(free)[0])).max()
        goal = max(floor + (1 - strength) * max(before - floor, 0), 1e-9)
        weights, calibrated, penalties = free, free, np.full(self.pairs.cells.max() + 1, 0.3)
        for done in range(_ROUNDS):
            weights = self._step(weights, self._penalty(calibrated, penalties, strength))
            calibrated = self._calibrated(weights)
            left = self.pairs.means(np.abs(self._differences(calibrated)[0])) / goal
            if done >= 5 and (0.97 < left.max() < 1.02 or (left.max() < 1 and penalties.max() < 0.01)):
                break
            penalties = np.clip(penalties * np.clip(left, 0.3, 3) ** 0.6, *_PENALTIES)
        if left.max() < 1.25:
            return calibrated
        # No use of the moved columns is steady enough, so only the terms that twins share are left.
        return self._unpenalised(np.count_nonzero(self.data.changes, axis=0) == 0)

    def _unpenalised(self, used: np.ndarray) -> np.ndarray:
        weights = np.zeros(len(used))
        for _ in range(5 if self.data.classifies else 1):
            weights = self._step(weights, np.diag(np.where(used, 0, 1e12))) * used
        return weights

    def _step(self, weights: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        design, n = self.data.design, len(self.target)
        scores, slopes = self._link(design @ weights.astype(np.float32))
        weighted = design * np.sqrt(slopes)[:, None]
        ridge = np.r_[1e-6, np.ones(len(weights) - 1)] * np.mean(slopes) * 2 / n
        penalty = penalty + np.diag(ridge + 1e-6 * np.diag(penalty))  # beyond single precision's rounding
        gradient = design.T @ (self.target - scores).astype(np.float32) / n - penalty @ weights
        return weights + np.linalg.solve(weighted.T @ weighted / n + penalty, gradient)

    def _penalty(self, weights: np.ndarray, penalties: np.ndarray, strength: float) -> np.ndarray:
        """A quadratic that touches the mean absolute difference at `weights`, plus the squared mean ones."""
        changes, cells = self.data.changes, self.pairs.cells
        _, margins, slopes = self._differences(weights)
        weighted = (
            changes
            * np.sqrt(penalties[cells] * slopes / (np.abs(margins) + _KINK), dtype=np.float32)[:, None]
        )
        sizes = np.bincount(cells)
        means = (csr_array((slopes, (cells, np.arange(len(cells))))) @ changes) / sizes[:, None]
        pull = _MEAN_PENALTY * strength**4 / slopes.mean()
        return (weighted.T @ weighted + pull * (means.T * sizes) @ means) / len(cells)

    def _differences(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair: the difference in score, that in margin, and the slope that links them."""
        weights = weights.astype(np.float32)
        own, change = self.data.persons @ weights, self.data.changes @ weights
        (score, slope), (twin, _) = self._link(own), self._link(own + change)
        slope = np.divide(twin - score, change, out=slope, where=np.abs(change) > 1e-2)
        return twin - score, change, np.maximum(slope, 1e-6)

    def _calibrated(self, weights: np.ndarray) -> np.ndarray:
        """The multiple of the margin, plus a constant, that fits the target best."""
        margins = (self.data.design @ weights.astype(np.float32)).astype(float)
        centre = margins.mean()
        line, fitted = np.column_stack([np.ones_like(margins), margins - centre]), np.array([centre, 1.0])
        for _ in range(5):
            scores, slopes = self._link(line @ fitted)
            fitted += np.linalg.solve(
                (line.T * slopes) @ line + 1e-4 * np.eye(2), line.T @ (self.target - scores)
            )
        calibrated = fitted[1] * weights
        calibrated[0] += fitted[0] - fitted[1] * centre
        return calibrated

    def _link(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self.data.classifies:
            return margins, np.ones_like(margins)
        scores = expit(margins)
        return scores, np.maximum(scores * (1 - scores), 1e-4)
