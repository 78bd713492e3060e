"""Quick learners of a mean or a probability, and their cross-fitting.

A penalised additive model comes first, since it is accurate on few rows and on smooth data. Boosted trees
then correct it, but only if rows that they did not see show a gain.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from causalfair.evaluation.basis import Features
from causalfair.work import REPEATABLE_TREES

_LEAST_TREE_ROWS = 400
_MOST_NEWTON_STEPS = 25


@dataclass(frozen=True)
class Trees:
    """How hard the trees try. `evidence` is the held-out gain that they must show, in standard errors.

    With `alone` they start from the mean, and not from the additive model.
    """

    leaves: int = 12
    rate: float = 0.25
    rounds: int = 120
    patience: int = 4
    evidence: float = 1.5
    alone: bool = False


QUICK_TREES = Trees()


def make_folds(strata: np.ndarray, seed: int, count: int | None = None) -> np.ndarray:
    """A fold number for each row, with every stratum spread evenly. Big strata need fewer folds."""
    if count is None:
        least = np.unique(strata, return_counts=True)[1].min()
        count = 5 if least < 1000 else 3
    order = np.random.default_rng(seed).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty(len(strata), dtype=np.intp)
    folds[order] = np.arange(len(strata)) % count
    return folds


def cross_fit(
    features: Features, y: np.ndarray, folds: np.ndarray, *, among: np.ndarray | None = None, seed: int = 0
) -> np.ndarray:
    """For every row, E[y | features] as learned from the rows `among` (a mask) of the other folds.

    A `y` of only 0 and 1 is fitted as a probability.
    """
    among = np.ones(len(y), dtype=bool) if among is None else among
    learner = Learner(features, y, seed)
    predictions = np.empty(len(y))
    for fold in range(folds.max() + 1):
        held, train = np.flatnonzero(folds == fold), np.flatnonzero(among & (folds != fold))
        predictions[held] = learner.predict(train if len(train) else np.flatnonzero(among), held)
    return predictions


class Learner:
    """Fits one target on any subset of the rows. Once trees have failed to help, it stops trying them."""

    def __init__(self, features: Features, y: np.ndarray, seed: int, trees: Trees | None = QUICK_TREES):
        self.features, self.seed = features, seed
        self.trees = trees if features.table.shape[1] else None
        self._helped = False
        self.binary = bool(((y == 0) | (y == 1)).all())
        self.centre, self.scale = (0.0, 1.0) if self.binary else (float(y.mean()), float(y.std()) or 1.0)
        self.y = (y - self.centre) / self.scale

    def predict(self, train: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Fit on the rows at `train`, and predict those at `wanted`."""
        seen = self.y[train]
        if self.features.basis.shape[1] == 1 or np.ptp(seen) == 0:
            return np.full(len(wanted), self.centre + self.scale * seen.mean())
        if self.trees and self.trees.alone:
            linear = np.full(len(self.y), logit(seen.mean()) if self.binary else seen.mean())
        else:
            linear = self._additive(train)[self.features.patterns]
        link = linear[wanted] + self._correction(linear, train, wanted)
        if self.binary:
            return expit(link)
        return self.centre + self.scale * np.clip(link, self.y.min(), self.y.max())

    def _additive(self, train: np.ndarray) -> np.ndarray:
        basis, patterns, y = self.features.basis, self.features.patterns[train], self.y[train]
        counts = np.bincount(patterns)
        present = np.flatnonzero(counts)
        x, counts, sums = basis[present], counts[present], np.bincount(patterns, y)[present]
        if self.binary:
            return basis @ _logistic(x, counts, sums, self.features.blocks)
        return basis @ _ridge(x, counts, sums, float(y @ y), self.features.blocks)

    def _correction(self, linear: np.ndarray, train: np.ndarray, wanted: np.ndarray) -> np.ndarray | float:
        if self.trees is None or len(train) < _LEAST_TREE_ROWS:
            return 0.0
        import lightgbm

        table, y, trees = self.features.table, self.y, self.trees
        check, fit = np.split(np.random.default_rng(self.seed).permutation(train), [len(train) // 5])
        settings = {
            "objective": "binary" if self.binary else "l2",
            "num_leaves": trees.leaves,
            "learning_rate": trees.rate,
            "lambda_l2": 5.0,
            "max_bin": 127,
            "bin_construct_sample_cnt": 20_000,
            "seed": self.seed % 2**31,
            **REPEATABLE_TREES,
            "force_row_wise": False,
            "force_col_wise": True,
        }
        fitted = lightgbm.Dataset(
            table[fit], y[fit], init_score=linear[fit], categorical_feature=self.features.nominal
        )
        checked = fitted.create_valid(table[check], y[check], init_score=linear[check])
        stop = lightgbm.early_stopping(trees.patience, verbose=False)
        booster = lightgbm.train(
            settings, fitted, trees.rounds, [checked], callbacks=[stop], keep_training_booster=True
        )

        def shift(at: np.ndarray) -> np.ndarray:
            return np.asarray(booster.predict(table[at], raw_score=True, num_threads=1))

        gain = self._loss(linear[check], y[check]) - self._loss(linear[check] + shift(check), y[check])
        if gain.mean() > (0 if self._helped else trees.evidence * gain.std() / np.sqrt(len(check))):
            self._helped = True
            return shift(wanted)
        self.trees = trees if self._helped or trees.alone else None
        return 0.0

    def _loss(self, link: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, link) - y * link if self.binary else (y - link) ** 2


def _ridge(
    x: np.ndarray, counts: np.ndarray, sums: np.ndarray, squares: float, blocks: np.ndarray
) -> np.ndarray:
    gram, moments, n = _gram(x, counts), sums @ x, counts.sum()
    penalties = np.where(blocks > 0, 1.0, 0.0)
    for _ in range(6):
        inverse = np.linalg.inv(gram + np.diag(penalties))
        weights = inverse @ moments
        freedom = 1 - penalties * inverse.diagonal()
        unexplained = max(squares - weights @ moments - penalties @ weights**2, 1e-12 * n)
        noise = unexplained / max(n - freedom.sum(), 1)
        least = 1e-8 * n if n > 2 * len(blocks) else 0.1  # with few rows, never fit them exactly
        penalties = _penalties(weights, noise * freedom, blocks, least)
    return np.linalg.solve(gram + np.diag(penalties), moments)


def _logistic(x: np.ndarray, counts: np.ndarray, sums: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    weights = np.zeros(len(blocks))
    weights[0] = logit(sums.sum() / counts.sum())
    penalties = np.where(blocks > 0, 2.0, 0.0)

    def cost(trial: np.ndarray, link: np.ndarray) -> float:
        softplus = np.maximum(link, 0) + np.log1p(np.exp(-np.abs(link)))
        return float(counts @ softplus - sums @ link + penalties @ trial**2 / 2)

    link = x @ weights
    for _ in range(_MOST_NEWTON_STEPS):
        chance = expit(link)
        gram = _gram(x, counts * (chance * (1 - chance) + 1e-9))
        moments = gram @ weights + (sums - counts * chance) @ x
        for _ in range(2):
            inverse = np.linalg.inv(gram + np.diag(penalties))
            penalties = _penalties(inverse @ moments, 1 - penalties * inverse.diagonal(), blocks, 0.01)
        step = np.linalg.solve(gram + np.diag(penalties), moments) - weights
        before, moved = cost(weights, link), x @ step
        # A full step overshoots when a rare group is nearly given away.
        sizes = (0.5**halvings for halvings in range(12))
        size = next((s for s in sizes if cost(weights + s * step, link + s * moved) <= before), 0.0)
        weights, link = weights + size * step, link + size * moved
        if size**2 * (step @ gram @ step) < 0.1:  # well inside the sampling error
            break
    return weights


def _gram(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scaled = x * np.sqrt(weights)[:, None]
    return scaled.T @ scaled


def _penalties(weights: np.ndarray, freedom: np.ndarray, blocks: np.ndarray, least: float) -> np.ndarray:
    """MacKay's update of each block's penalty toward the greatest marginal likelihood."""
    best = (np.bincount(blocks, freedom) + 1e-9) / (np.bincount(blocks, weights**2) + 1e-15)
    return np.where(blocks > 0, np.clip(best, least, 1e7)[blocks], 0.0)
