"""How far apart two sets of scores are: person by person, or as distributions. None grows with the rows."""

import numpy as np
from scipy.special import rel_entr
from scipy.stats import wasserstein_distance

from causalfair.errors import DataError, suggest

DIVERGENCES = ("hellinger", "jensen-shannon", "total-variation", "wasserstein")
BINS = 20


def require_divergence(name: str) -> None:
    if name not in DIVERGENCES:
        raise DataError(f"There is no divergence {name!r}. {suggest(name, DIVERGENCES)}")


def between_shares(name: str, p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """The distance, from 0 to 1, between distributions that lie along the first axis.

    Jensen-Shannon is the square root of the divergence in bits. Wasserstein spreads the classes evenly
    from 0 to 1.

    Examples
    --------
    >>> float(between_shares("total-variation", np.array([0.5, 0.5]), np.array([0.25, 0.75])))
    0.25
    """
    require_divergence(name)
    if name == "hellinger":
        return np.sqrt(((np.sqrt(p) - np.sqrt(q)) ** 2).sum(axis=0) / 2)
    if name == "jensen-shannon":
        middle = (p + q) / 2
        nats = (rel_entr(p, middle) + rel_entr(q, middle)).sum(axis=0) / 2
        return np.sqrt(np.maximum(nats, 0) / np.log(2))
    if name == "total-variation":
        return np.abs(p - q).sum(axis=0) / 2
    return np.abs(np.cumsum(p - q, axis=0)[:-1]).mean(axis=0)


def paired(name: str, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each person, the distance between the yes-or-no outcomes that two probabilities stand for.

    Wasserstein is the absolute change, so it serves a regressor's predictions too.

    Examples
    --------
    >>> paired("hellinger", np.array([0.0, 0.3]), np.array([1.0, 0.3])).tolist()
    [1.0, 0.0]
    """
    if name == "wasserstein":
        return np.abs(after - before)
    before, after = np.clip(before, 0, 1), np.clip(after, 0, 1)
    return between_shares(name, np.stack([1 - before, before]), np.stack([1 - after, after]))


def between_distributions(name: str, before: np.ndarray, after: np.ndarray) -> float:
    """The distance between two samples of scores, in which opposite changes cancel.

    Wasserstein is exact. The others compare the shares of each score, or if there are more than 20, of 20
    bins that hold equally many of the pooled scores.

    Examples
    --------
    >>> between_distributions("hellinger", np.array([0.2, 0.9]), np.array([0.9, 0.2]))
    0.0
    """
    if name == "wasserstein":
        return float(wasserstein_distance(before, after))
    pooled = np.r_[before, after]
    edges = np.unique(pooled)
    if len(edges) > BINS:
        edges = np.unique(np.quantile(pooled, np.arange(1, BINS) / BINS, method="lower"))
    p, q = (
        np.bincount(np.searchsorted(edges, scores), minlength=len(edges) + 1) / len(scores)
        for scores in (before, after)
    )
    return float(between_shares(name, p, q))
