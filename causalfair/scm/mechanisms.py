"""The contract of a mechanism, and the mechanisms for categories and for missing values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from causalfair.data.columns import UNSEEN, Encoded, take
from causalfair.scm.classes import ClassModel
from causalfair.scm.noise import Noise
from causalfair.scm.ranked import Ranked
from causalfair.scm.support import class_codes
from causalfair.scm.terms import Term


class Mechanism(Protocol):
    """How one column follows from its parents and a person's noise. All values are encoded."""

    @property
    def parents(self) -> tuple[str, ...]:
        """The parents that it reads."""

    @property
    def random(self) -> bool:
        """Whether a value leaves its noise open, so that twins differ from draw to draw."""

    @property
    def description(self) -> str: ...

    def refit(self, rows: Encoded, y: np.ndarray, kept: Sequence[Term]) -> "Mechanism":
        """The same form, with the `kept` terms added, estimated on these rows."""

    def abduct(self, rows: Encoded, y: np.ndarray) -> np.ndarray:
        """What the observed values say of the noise: a row of numbers for each person."""

    def predict(self, rows: Encoded, belief: np.ndarray | None, noise: Noise) -> np.ndarray:
        """The values under new parents, for the people behind `belief`; with None, for new people."""


@dataclass(frozen=True)
class GumbelMax:
    """The categories race, each at the speed of its probability; the noise is how far each must run.

    That does not depend on the order of the categories. Missing is the last class.
    """

    random: ClassVar[bool] = True

    model: ClassModel
    levels: int

    @property
    def parents(self) -> tuple[str, ...]:
        return self.model.parents

    @property
    def description(self) -> str:
        return f"Gumbel-max on {self.model.description}"

    def refit(self, rows: Encoded, y: np.ndarray, kept: Sequence[Term]) -> "GumbelMax":
        return GumbelMax(self.model.refit(rows, class_codes(y, self.levels), kept), self.levels)

    def abduct(self, rows: Encoded, y: np.ndarray) -> np.ndarray:
        return np.vstack([y, self.model.probabilities(rows, len(y)).T]).T

    def predict(self, rows: Encoded, belief: np.ndarray | None, noise: Noise) -> np.ndarray:
        n, count = len(noise.positions), self.model.count
        distances = -np.log(noise.uniform(count))
        if belief is not None:
            own = class_codes(belief[:, 0], self.levels)
            unseen = (own == UNSEEN) | (own >= count)
            winner = np.arange(n), np.where(unseen, 0, own)
            # Given the winner, the race ended at an Exp(1) time, and every loser had Exp(1) left to run.
            time = distances[winner].copy()
            distances[winner] = 0.0
            distances += belief[:, 1:] * time[:, None]
        classes = (distances / self.model.probabilities(rows, n)).argmin(axis=1)
        values = np.where(classes == self.levels, np.nan, classes)
        return values if belief is None else np.where(unseen, belief[:, 0], values)


@dataclass(frozen=True)
class MaybeMissing:
    """Whether an ordered value is missing has a mechanism of its own. Class 1 of `gate` is missing."""

    gate: GumbelMax
    present: Ranked

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(sorted({*self.gate.parents, *self.present.parents}))

    @property
    def random(self) -> bool:
        return self.present.random or bool(self.gate.parents)

    @property
    def description(self) -> str:
        return f"missing or not; {self.present.description}"

    def refit(self, rows: Encoded, y: np.ndarray, kept: Sequence[Term]) -> "MaybeMissing":
        there = ~np.isnan(y)
        present = self.present.refit(take(rows, there), y[there], kept) if there.any() else self.present
        return MaybeMissing(self.gate.refit(rows, np.isnan(y).astype(float), kept), present)

    def abduct(self, rows: Encoded, y: np.ndarray) -> np.ndarray:
        there = ~np.isnan(y)
        ranks = np.tile([-np.inf, np.inf], (len(y), 1))
        if there.any():
            ranks[there] = self.present.abduct(take(rows, there), y[there])
        return np.hstack([ranks, self.gate.abduct(rows, np.isnan(y).astype(float))])

    def predict(self, rows: Encoded, belief: np.ndarray | None, noise: Noise) -> np.ndarray:
        ranks, gate = (None, None) if belief is None else (belief[:, :2], belief[:, 2:])
        missing = self.gate.predict(rows, gate, noise.of("missing")) == 1
        return np.where(missing, np.nan, self.present.predict(rows, ranks, noise))
