"""Fitting a ridge softmax regression. scikit-learn's solvers take no offset, and need many more passes."""

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize

from causalfair.scm.design import Design

_RIDGE = 0.25
#: What each class is worth before any row is seen, so that an absent class is rare but finite.
_PRIOR_COUNT = 0.01
_ROUNDS, _STEPS_PER_ROUND = 3, 15
_CURVATURE_ROWS = 1000
_MOST_CURVATURE_WORK = 400_000_000
_NARROW = 16  # with no more columns than this, sampling rows costs more than it saves
_FIRST_STEP = 0.7  # of a Newton step


def softmax_regression(
    design: Design, classes: np.ndarray, start: np.ndarray, offset: np.ndarray | None
) -> np.ndarray:
    """Coefficients with a row for each column of the float32 `design`, and a column for each class."""
    if design.width == 1 and offset is None:
        return np.log((np.bincount(classes, minlength=start.shape[1]) + _PRIOR_COUNT) / len(classes))[None]
    problem, weights = _Problem(design, classes, offset), _centred(start.T)
    for _ in range(_ROUNDS):
        weights, settled = problem.descend(weights)
        if settled:
            break
    return weights.T.copy()


def _centred(weights: np.ndarray) -> np.ndarray:
    """Moving all classes alike changes no probability, and the ridge is least at a mean of 0."""
    return weights - weights.mean(axis=0)


class _Problem:
    """Weights have a row for each class, and so have the logits: each class then lies in one piece."""

    def __init__(self, design: Design, classes: np.ndarray, offset: np.ndarray | None) -> None:
        self.design = design
        self.offset = None if offset is None else np.ascontiguousarray(offset.T, dtype=np.float32)
        self.observed = classes * len(classes) + np.arange(len(classes))
        self.ridge = np.r_[0.01, np.full(design.width - 1, _RIDGE)]
        self.gram = design.gram()
        rarity = (1 / (np.diag(self.gram) + 5)).astype(np.float32)
        self.leverage = np.einsum("ji,ji,j->i", design.dense, design.dense, rarity[design.places])
        for each in design.coded:
            self.leverage += np.append(rarity[each.places], 0)[each.codes]

    def at(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The loss, its gradient, and each probability less what was observed."""
        logits = self.design.times(weights)
        if self.offset is not None:
            logits += self.offset
        logits -= logits.max(axis=0)
        own = logits.ravel()[self.observed].sum(dtype=float)
        errors = np.exp(np.maximum(logits, -30, out=logits), out=logits)
        totals = errors.sum(axis=0)
        errors /= totals
        errors.ravel()[self.observed] -= 1
        loss = np.log(totals).sum(dtype=float) - own + (self.ridge * weights**2).sum() / 2
        return loss, _centred(self.design.sums(errors) + self.ridge * weights), errors

    def descend(self, start: np.ndarray) -> tuple[np.ndarray, bool]:
        """Some steps of L-BFGS, in units that the curvature at `start` sets, and whether they sufficed."""
        first, gradient, errors = self.at(start)
        stretch = self._whitening(errors)
        # L-BFGS first tries a step of length 1.
        stretch *= _FIRST_STEP * np.linalg.norm(gradient[:, None, :] @ stretch)

        def weights_at(point: np.ndarray) -> np.ndarray:
            return start + _centred((stretch @ point.reshape(len(start), -1, 1))[:, :, 0])

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            value, slope = self.at(weights_at(point))[:2] if point.any() else (first, gradient)
            return value, (slope[:, None, :] @ stretch).ravel()

        # Chance alone moves the loss by half the number of coefficients; stop well inside that.
        options = {"maxiter": _STEPS_PER_ROUND, "ftol": (0.002 + 0.004 * start.size) / max(first, 1)}
        found = minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
        return weights_at(found.x), found.nit < _STEPS_PER_ROUND

    def _whitening(self, errors: np.ndarray) -> np.ndarray:
        """For each class, the inverse root of its block of the curvature.

        A row counts by half its error. That is the Hessian's p(1 - p) on average, and unlike it stays large
        where the model is sure and wrong, which keeps the steps from overshooting.
        """
        width = self.design.width
        rows = min(_CURVATURE_ROWS, max(_MOST_CURVATURE_WORK // (len(errors) * width**2), width))
        # A little of every row is added outright, for what the sample misses.
        floor = 0.05 * self.gram + np.diag(1e-4 * np.diag(self.gram))
        blocks = np.empty((len(errors), width, width))
        for block, curvature in zip(blocks, np.abs(errors) / 2, strict=True):
            sample = self._sample(curvature, rows)
            np.add(sample @ sample.T, curvature.mean() * floor, out=block)
            block.ravel()[:: width + 1] = 1.00001 * block.diagonal() + self.ridge  # float32 rounds
            block[:] = dtrtri(np.linalg.cholesky(block).T, lower=False)[0]
        return blocks

    def _sample(self, curvature: np.ndarray, count: int) -> np.ndarray:
        """About `count` rows, drawn by their importance and scaled to stand for all."""
        if len(curvature) <= 2 * count or self.design.width <= _NARROW:
            return self.design.rows(np.arange(len(curvature))) * np.sqrt(curvature)
        sizes = (curvature * self.leverage).astype(float) + 1e-30
        sizes *= count / sizes.sum()
        ends = np.cumsum(sizes).astype(np.int32)
        chosen = 1 + np.flatnonzero(ends[1:] != ends[:-1])
        sample = self.design.rows(chosen)
        sample *= np.sqrt(curvature[chosen] / np.minimum(sizes[chosen], 1)).astype(np.float32)
        return sample
