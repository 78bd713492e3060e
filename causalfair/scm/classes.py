"""The probabilities of classes given parents: a softmax regression, corrected by trees where needed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causalfair.data.columns import Encoded, take
from causalfair.scm.design import Design, Linear
from causalfair.scm.selection import STRICT_LEVEL, Parents, Pool
from causalfair.scm.softmax import softmax_regression
from causalfair.scm.support import never_together
from causalfair.scm.terms import Factor, Term, as_keys, columns_in, term_width
from causalfair.scm.trees import Trees

_BAN = 25.0
_ALWAYS_AFFORDABLE = 20
_NOMINATION_LEVEL = 0.3
#: With many rows, a term taken in error adds next to no noise, and many weak true ones add up.
_MANY_ROWS_LEVEL = 0.02
_TREE_CHOICE_ROWS = 12_000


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
        wide = Pool(parents, list(dict.fromkeys([*nominees, *narrow])))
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
        logits = self._logits(pool.parents.rows, len(classes), offset, np.float32)
        return _residuals(_softmax(logits), classes)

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
        logits = model._logits(sample, n, None if offset is None else offset[head], np.float32)
        trees = Trees.choose(sample, classes[head], logits, names, unordered)
        if trees and n < parents.n:
            trees = trees.refit(parents.rows, classes, model._logits(parents.rows, parents.n, offset))
        return replace(model, trees=trees)

    def refit(
        self, rows: Encoded, classes: np.ndarray, kept: Sequence[Term], offset: np.ndarray | None = None
    ) -> "ClassModel":
        n, terms = len(classes), self.linear.with_terms(kept)
        weights = softmax_regression(
            Design.of(terms, rows, n, np.float32), classes, self.linear.start_for(terms), offset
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
        return _softmax(self._logits(rows, n, offset))

    def gain(self, rows: Encoded, classes: np.ndarray, offset: np.ndarray) -> float:
        """The log-likelihood that this adds to `offset`."""
        own = np.arange(len(classes)), classes
        chances = _softmax(self._logits(rows, len(classes), offset, np.float32))[own]
        return float(np.log(chances).sum(dtype=float) - offset[own].sum(dtype=float))

    def _logits(
        self, rows: Encoded, n: int, offset: np.ndarray | None, dtype: type = np.float64
    ) -> np.ndarray:
        logits = self.linear(rows, n, dtype)
        if offset is not None:
            logits += offset
        for ban in self.bans:
            level = ban.values.level_of(rows)
            for banned in np.flatnonzero(ban.classes.any(axis=0)):
                logits[:, banned] -= np.append(_BAN * ban.classes[:, banned], 0)[level]
        if self.trees is not None:
            logits += self.trees(rows)
        return logits


def _softmax(logits: np.ndarray) -> np.ndarray:
    """In place. No probability is 0, since the race divides by them."""
    logits -= logits.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(logits, -200 if logits.dtype == float else -40, out=logits), out=logits)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def _residuals(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Pearson residuals, with a floor so that one row of a rare class cannot pass for evidence."""
    surprise = -probabilities
    surprise[np.arange(len(classes)), classes] += 1
    probabilities += 0.1 * probabilities.mean(axis=0) + 10 / len(classes)
    surprise /= np.sqrt(probabilities, out=probabilities)
    return surprise


def _bans(parents: Parents, classes: np.ndarray, count: int) -> tuple[Ban, ...]:
    bans = []
    for name, factors in parents.factors.items():
        if factors and factors[0].form == "levels":
            codes, points = pd.factorize(as_keys(parents.rows[name]), sort=True)
            banned = never_together(codes, len(points), classes, count)
            if (some := banned.any(axis=1)).any():
                bans.append(Ban(Factor(name, "levels", tuple(points[some].tolist())), banned[some]))
    return tuple(bans)
