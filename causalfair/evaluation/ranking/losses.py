"""How wrong a set of scores is, and how much more wrong a change makes it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from causalfair.evaluation.ranking.estimates import Estimate, mean_of


@dataclass(frozen=True)
class Loss:
    """1-AUC, the balanced error rate at `threshold`, or the RMSE, against a sample's labels."""

    name: str
    labels: np.ndarray
    person: np.ndarray
    confidence: float
    threshold: float | None = 0.5

    def of(self, scores: np.ndarray) -> Estimate:
        return mean_of(self._parts(scores), self.person, self.confidence)

    def rise(self, before: np.ndarray, after: np.ndarray) -> Estimate:
        unread = np.where(np.isnan(before + after), np.nan, 0)
        parts = self._parts(after + unread) - self._parts(before + unread)
        return mean_of(parts, self.person, self.confidence)

    def _parts(self, scores: np.ndarray) -> np.ndarray:
        """The loss plus each row's influence on it: their mean is the loss, and their spread its error."""
        parts, labels = np.full(len(scores), math.nan), self.labels[: len(scores)]
        known = ~np.isnan(scores + labels)
        scores, labels = scores[known], labels[known]
        if self.name == "rmse" and known.any():
            squares = (scores - labels) ** 2
            root = math.sqrt(squares.mean())
            parts[known] = (root + squares / root) / 2 if root else 0.0
        elif self.name != "rmse" and 0 < labels.sum() < len(labels):
            good = labels == 1
            wrong = _outranked(scores, good) if self.name == "one_minus_auc" else self._missed(scores, good)
            rates, share = (
                (wrong[good].mean(), wrong[~good].mean()),
                np.where(good, good.mean(), (~good).mean()),
            )
            weight = 1.0 if self.name == "one_minus_auc" else 0.5
            parts[known] = np.mean(rates) + weight * (wrong - np.where(good, *rates)) / share
        return parts

    def _missed(self, scores: np.ndarray, good: np.ndarray) -> np.ndarray:
        return ((scores >= self.threshold) != good).astype(float)


def _outranked(scores: np.ndarray, good: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class that lies on the wrong side of it (DeLong's placements)."""
    below = rankdata(scores)
    below[good] -= rankdata(scores[good])
    below[~good] -= rankdata(scores[~good])
    return np.where(good, 1 - below / (~good).sum(), below / good.sum())
