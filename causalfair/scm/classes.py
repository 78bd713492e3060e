"""The probabilities of classes given parents: a softmax regression, corrected by trees where needed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from causalfair.data.columns import Encoded
from causalfair.scm.selection import Parents, Pool
from causalfair.scm.support import never_together
from causalfair.scm.terms import Factor, Linear, Term, columns_in, design
from causalfair.scm.trees import Trees

_RIDGE = 0.25
_BAN = 25.0
#: What each class is worth before any row is seen, so that an absent class is rare but finite.
_PRIOR_COUNT = 0.01


@dataclass(frozen=True)
class Ban:
    """Classes that practically never occur with some values of one parent: a row of flags for each value."""

    values: Factor
    classes: np.ndarray


@dataclass(frozen=True)
class ClassModel:
    """The methods take an `offset`: logits of another model, which this one then corrects."""

    linear: Linear
    bans: tuple[Ban, ...] = ()
    trees: Trees | None = None

    @classmethod
    def choose(
        cls, pool: Pool, classes: np.ndarray, count: int, offset: np.ndarray | None = None
    ) -> "ClassModel":
        """The smooth part, with its terms chosen on the pool's rows."""
        rows, n = pool.parents.rows, len(classes)
        counts = np.bincount(classes, minlength=count) + _PRIOR_COUNT
        model = cls(Linear((), np.log(counts / n)[None] if offset is None else np.zeros((1, count))))
        model = model if offset is None else model.refit(rows, classes, (), offset)
        # Main effects first: until the logistic bend is fitted, every strong effect looks curved.
        for among in (pool.mains, None, None):
            surprise = _residuals(model.probabilities(rows, n, offset), classes)
            leniency = 1.0 if offset is None and among else None
            terms = pool.select(surprise, start=model.linear.terms, among=among, leniency=leniency)
            if terms != model.linear.terms:
                model = model.refit(rows, classes, terms, offset)
            elif among is None:
                break
        return model

    def finish(
        self,
        parents: Parents,
        classes: np.ndarray,
        offset: np.ndarray | None = None,
        *,
        also: Sequence[str] = (),
        bans: bool = True,
    ) -> "ClassModel":
        """Add bans and trees. The trees see the parents already in use, and those in `also`."""
        model = replace(self, bans=_bans(parents, classes, self.count)) if bans else self
        names = sorted({*model.parents, *also})
        unordered = [name for name in names if parents.factors[name][0].form == "levels"]
        unordered = [name for name in unordered if parents.factors[name][0].width > 2]
        logits = model._logits(parents.rows, parents.n, offset)
        return replace(model, trees=Trees.choose(parents.rows, classes, logits, names, unordered))

    def refit(
        self, rows: Encoded, classes: np.ndarray, kept: Sequence[Term], offset: np.ndarray | None = None
    ) -> "ClassModel":
        n, terms = len(classes), self.linear.with_terms(kept)
        weights = _softmax_regression(design(terms, rows, n), classes, self.linear.start_for(terms), offset)
        model = ClassModel(Linear(terms, weights), self.bans)
        if self.trees is None:
            return model
        return replace(model, trees=self.trees.refit(rows, classes, model._logits(rows, n, offset)))

    @property
    def count(self) -> int:
        return self.linear.coefficients.shape[1]

    @property
    def parents(self) -> tuple[str, ...]:
        used = {*columns_in(self.linear.terms), *(ban.values.column for ban in self.bans)}
        return tuple(sorted(used | set(self.trees.parents if self.trees else ())))

    @property
    def description(self) -> str:
        return "softmax with trees" if self.trees else "softmax"

    def probabilities(self, rows: Encoded, n: int, offset: np.ndarray | None = None) -> np.ndarray:
        logits = self._logits(rows, n, offset)
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(logits, -200, out=logits), out=logits)
        return odds / odds.sum(axis=1, keepdims=True)

    def _logits(self, rows: Encoded, n: int, offset: np.ndarray | None) -> np.ndarray:
        logits = self.linear(rows, n)
        if offset is not None:
            logits += offset
        for ban in self.bans:
            logits -= (_BAN * np.vstack([ban.classes, np.zeros(self.count)]))[ban.values.level_of(rows)]
        return logits if self.trees is None else logits + self.trees(rows)


def _residuals(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Pearson residuals, with a floor so that one row of a rare class cannot pass for evidence."""
    surprise = -probabilities
    surprise[np.arange(len(classes)), classes] += 1
    return surprise / np.sqrt(probabilities + 0.1 * probabilities.mean(axis=0) + 10 / len(classes))


def _bans(parents: Parents, classes: np.ndarray, count: int) -> tuple[Ban, ...]:
    bans = []
    for name, factors in parents.factors.items():
        if factors and factors[0].form == "levels":
            values = np.where(np.isnan(parents.rows[name]), np.inf, parents.rows[name])
            points, codes = np.unique(values, return_inverse=True)
            banned = never_together(codes, len(points), classes, count)
            if (some := banned.any(axis=1)).any():
                bans.append(Ban(Factor(name, "levels", tuple(points[some].tolist())), banned[some]))
    return tuple(bans)


def _softmax_regression(
    matrix: np.ndarray, classes: np.ndarray, start: np.ndarray, offset: np.ndarray | None
) -> np.ndarray:
    """Ridge coefficients. scikit-learn's solvers take no offset, and need several times the passes."""
    n, count = len(classes), start.shape[1]
    counts = np.bincount(classes, minlength=count)
    if matrix.shape[1] == 1 and offset is None:
        return np.log((counts + _PRIOR_COUNT) / n)[None]
    ridge = np.r_[1e-3, np.full(matrix.shape[1] - 1, _RIDGE)][:, None]
    # Whiten by the Hessian under no effect, so that L-BFGS needs few steps.
    sizes, directions = np.linalg.eigh(matrix.T @ matrix)
    stretch = 1 / np.sqrt(np.maximum(sizes, 0)[:, None] * (counts + 1) / n + _RIDGE)
    columns = np.ascontiguousarray(matrix.T, dtype=np.float32)
    shift = None if offset is None else np.ascontiguousarray(offset.T, dtype=np.float32)
    observed = classes * n + np.arange(n)

    def weights_at(point: np.ndarray) -> np.ndarray:
        return start + directions @ (point.reshape(start.shape) * stretch)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(point)
        logits = weights.T.astype(np.float32) @ columns
        if shift is not None:
            logits += shift
        logits -= logits.max(axis=0)
        value = -logits.ravel()[observed].sum(dtype=float)
        odds = np.exp(np.maximum(logits, -40, out=logits), out=logits)
        totals = odds.sum(axis=0)
        odds /= totals
        odds.ravel()[observed] -= 1
        gradient = columns @ odds.T + ridge * weights
        value += np.log(totals).sum(dtype=float) + (ridge * weights**2).sum() / 2
        return value, (directions.T @ gradient * stretch).ravel()

    options = {"maxiter": 40, "gtol": 0.03, "ftol": 1e-7}
    return weights_at(minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x)
