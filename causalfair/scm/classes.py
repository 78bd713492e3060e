"""The probabilities of classes given parents: a softmax regression, corrected by trees where needed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize

from causalfair.data.columns import Encoded, take
from causalfair.scm.selection import STRICT_LEVEL, Parents, Pool
from causalfair.scm.support import never_together
from causalfair.scm.terms import Factor, Linear, Term, as_keys, columns_in, design, term_width
from causalfair.scm.trees import Trees

_RIDGE = 0.25
_BAN = 25.0
_ALWAYS_AFFORDABLE = 20
_MOST_CURVATURE_WORK = 400_000_000
_NOMINATION_LEVEL = 0.3
#: With many rows, a term taken in error adds next to no noise, and many weak true ones add up.
_MANY_ROWS_LEVEL = 0.02
_TREE_CHOICE_ROWS = 12_000
_CURVATURE_ROWS = 3000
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
        cls, pool: Pool, parents: Parents, classes: np.ndarray, count: int, offset: np.ndarray | None = None
    ) -> "ClassModel":
        """The smooth part. The pool may hold only the first rows of `parents`."""
        head = slice(pool.parents.n)
        sample = classes[head], None if offset is None else offset[head]
        model = cls(Linear((), np.zeros((1, count)))).refit(pool.parents.rows, sample[0], (), sample[1])
        # Main effects first: until the logistic bend is fitted, every strong effect looks curved.
        simple = model._grown(pool, *sample, among=pool.mains)
        if pool.parents.n == parents.n:
            model = simple._grown(pool, *sample)
            return model if model is simple else model._grown(pool, *sample)
        # The sample nominates terms, and all the rows decide.
        nominees = pool.select(
            simple._surprise(pool, *sample), start=simple.linear.terms, level=_NOMINATION_LEVEL
        )
        narrow = [term for term in pool.terms if len(term) == 1 and term[0].width <= 5]
        wide = Pool(parents, list(dict.fromkeys([*nominees, *narrow])), np.float32)
        model = simple._grown(wide, classes, offset, level=_MANY_ROWS_LEVEL if simple.linear.terms else None)
        return simple.refit(parents.rows, classes, (), offset) if model is simple else model

    def _grown(
        self,
        pool: Pool,
        classes: np.ndarray,
        offset: np.ndarray | None,
        among: Sequence[Term] | None = None,
        level: float | None = None,
    ) -> "ClassModel":
        """With the terms that explain what this model leaves; itself if there are none."""
        level = level or (None if offset is None else STRICT_LEVEL)
        # Rows cannot fill a table of hundreds of classes by hundreds of categories.
        widest = max(2 * len(classes) / self.count, _ALWAYS_AFFORDABLE)
        among = [term for term in (pool.terms if among is None else among) if term_width(term) <= widest]
        terms = pool.select(
            self._surprise(pool, classes, offset), start=self.linear.terms, among=among, level=level
        )
        return self if terms == self.linear.terms else self.refit(pool.parents.rows, classes, terms, offset)

    def _surprise(self, pool: Pool, classes: np.ndarray, offset: np.ndarray | None) -> np.ndarray:
        return _residuals(self.probabilities(pool.parents.rows, len(classes), offset), classes)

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
        head, n = slice(_TREE_CHOICE_ROWS), min(parents.n, _TREE_CHOICE_ROWS)
        sample = take(parents.rows, head)
        logits = model._logits(sample, n, None if offset is None else offset[head])
        trees = Trees.choose(sample, classes[head], logits, names, unordered)
        if trees and n < parents.n:
            trees = trees.refit(parents.rows, classes, model._logits(parents.rows, parents.n, offset))
        return replace(model, trees=trees)

    def refit(
        self, rows: Encoded, classes: np.ndarray, kept: Sequence[Term], offset: np.ndarray | None = None
    ) -> "ClassModel":
        n, terms = len(classes), self.linear.with_terms(kept)
        weights = _softmax_regression(
            design(terms, rows, n, np.float32), classes, self.linear.start_for(terms), offset
        )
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
            values = as_keys(parents.rows[name])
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
    if matrix.shape[1] == 1 and offset is None:
        return np.log((np.bincount(classes, minlength=count) + _PRIOR_COUNT) / n)[None]
    ridge = np.r_[0.01, np.full(matrix.shape[1] - 1, _RIDGE)]
    columns = matrix.T
    shift = None if offset is None else np.ascontiguousarray(offset.T, dtype=np.float32)
    observed = classes * n + np.arange(n)

    def forward(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-likelihood and the probabilities, for weights with a row for each class."""
        logits = weights.astype(np.float32) @ columns
        if shift is not None:
            logits += shift
        logits -= logits.max(axis=0)
        own = logits.ravel()[observed].sum(dtype=float)
        odds = np.exp(np.maximum(logits, -30, out=logits), out=logits)
        totals = odds.sum(axis=0)
        odds /= totals
        return np.log(totals).sum(dtype=float) - own, odds

    def weights_at(point: np.ndarray) -> np.ndarray:
        return start.T + (stretch @ point.reshape(count, -1, 1))[:, :, 0]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(point)
        value, surprise = forward(weights)
        surprise.ravel()[observed] -= 1
        gradient = surprise @ matrix + ridge * weights
        return value + (ridge * weights**2).sum() / 2, (gradient[:, None, :] @ stretch).ravel()

    value, probabilities = forward(start.T)
    stretch = _whitening(matrix, probabilities, ridge)
    # Chance alone moves the log-likelihood by half the number of coefficients; stop well inside that.
    options = {"maxiter": 40, "ftol": (0.01 + 0.001 * start.size) / max(value, 1)}
    return weights_at(
        minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x
    ).T.copy()


def _whitening(matrix: np.ndarray, probabilities: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """For each class, the inverse root of its block of the Hessian. In those units L-BFGS needs few steps."""
    width = matrix.shape[1]
    affordable = max(_MOST_CURVATURE_WORK // (len(probabilities) * width**2), 2 * width)
    stride = 1 + len(matrix) // min(_CURVATURE_ROWS, affordable)
    sample, chances = np.asfortranarray(matrix[::stride]), probabilities[:, ::stride]
    # Rare categories may be missing from the sample, so a little of their curvature is added outright.
    floors = ridge + 0.02 * probabilities.mean(axis=1)[:, None] * np.einsum("ij,ij->j", matrix, matrix)
    blocks = []
    for chance, floor in zip(chances, floors, strict=True):
        weighted = sample * np.sqrt(stride * chance * (1 - chance / 2))[:, None]
        root = np.linalg.cholesky(weighted.T @ weighted + np.diag(floor))
        blocks.append(dtrtri(root, lower=True)[0].T)
    return np.array(blocks)
