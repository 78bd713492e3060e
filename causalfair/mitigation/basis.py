"""The terms of an invariant model: curves, categories, their products with the groups, and residuals."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded
from causalfair.interventions.populations import Population
from causalfair.interventions.tables import HoldsMechanisms
from causalfair.mitigation.residuals import residuals
from causalfair.models import reference_model
from causalfair.scm.equations import Equations
from causalfair.scm.terms import as_keys

_MOST_MAIN_TERMS = 300
_MOST_PRODUCTS = 200
_MOST_SEGMENTS = 8
_MOST_LEVELS = 20
_SCORE_KNOTS = np.array([-5.0, -1.6, -0.7, 0.0, 0.7, 1.6, 5.0])


@dataclass(frozen=True)
class Curve:
    """Ramps between `knots`, and an indicator for each value in `marks`. Infinity marks a missing value."""

    knots: np.ndarray
    marks: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, unordered: bool, width: int) -> "Curve":
        distinct, counts = np.unique(as_keys(values), return_counts=True)
        if unordered:
            return cls(
                np.empty(0), distinct[np.argsort(-counts, kind="stable")][1 : min(3 * width, _MOST_LEVELS)]
            )
        there = np.isfinite(distinct)
        # A spike counts for little, or the 91% of capital gains that are 0 would take every knot.
        mass = np.minimum(counts[there], len(values) / 200).cumsum()
        at = np.searchsorted(mass, np.linspace(0, mass[-1], min(width, _MOST_SEGMENTS) + 1))
        return cls(np.unique(distinct[np.minimum(at, len(mass) - 1)]), distinct[~there])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = as_keys(values)[:, None]
        return np.hstack(
            [np.clip((values - self.knots[:-1]) / np.diff(self.knots), 0, 1), values == self.marks]
        )


@dataclass(frozen=True)
class Basis(HoldsMechanisms):
    """With no `attributes` it reads neither them nor residuals, which need them.

    `steady` is a boosted model of the columns and residuals that twins share. It supplies their interactions.
    """

    columns: dict[str, Column]
    curves: dict[str, Curve]
    attributes: tuple[str, ...]
    moved: tuple[str, ...]
    equations: Equations | None
    ranked: tuple[str, ...]
    multipliers: int = 0
    steady: Any = None

    @classmethod
    def fit(cls, people: Population, rows: Encoded, margins: np.ndarray, aware: bool) -> "Basis":
        """`margins` are the unfair model's scores of `rows`, on the scale of the sum of the terms."""
        equations, attributes = people.equations, people.attributes if aware else ()
        names = [name for name in (*attributes, *people.unmoved, *people.moved) if name not in equations.ties]
        width = max(2, min(_MOST_MAIN_TERMS, len(margins) // 5) // max(len(names), 1))
        curves = {name: Curve.of(rows[name], people.columns[name].unordered, width) for name in names}
        moved = tuple(name for name in people.moved if name in curves)
        ranked = tuple(name for name in moved if aware and not people.columns[name].unordered)
        read = [name for name in people.rows if name in names or (ranked and name in equations.parents)]
        columns = {name: people.columns[name] for name in read}
        moved_width = sum(len(curves[name].knots[1:]) + len(curves[name].marks) for name in moved)
        multipliers = max(1, _MOST_PRODUCTS // max(moved_width, 1))
        basis = cls(columns, curves, attributes, moved, equations if ranked else None, ranked, multipliers)
        shared = basis._shared(rows, basis._ranks(rows))
        if shared.shape[1] < 2:
            return basis
        return replace(basis, steady=reference_model("regression", people.seed).fit(shared, margins))

    def __call__(self, rows: Encoded, n: int) -> np.ndarray:
        """A column of ones, and then the terms."""
        blocks = {name: curve(rows[name]) for name, curve in self.curves.items()}
        terms = [np.ones((n, 1)), *blocks.values()]
        if self.attributes:
            groups = np.hstack([blocks[name] for name in self.attributes if name in blocks])[
                :, : self.multipliers
            ]
            terms += [group[:, None] * blocks[name] for group in groups.T for name in self.moved]
        ranks = self._ranks(rows)
        terms += map(Curve(_SCORE_KNOTS, np.empty(0)), ranks.values())
        if self.steady is not None:
            terms.append(self.steady.predict(self._shared(rows, ranks))[:, None])
        return np.hstack(terms)

    def _ranks(self, rows: Encoded) -> Encoded:
        blocks = {} if self.equations is None else residuals(self.equations, self.ranked, rows)
        return {name: block[:, 0] for name, block in blocks.items()}

    def _shared(self, rows: Encoded, ranks: Encoded) -> pd.DataFrame:
        kept = [name for name in self.curves if name not in (*self.attributes, *self.moved)]
        values = [pd.Categorical(rows[name]) if self.columns[name].unordered else rows[name] for name in kept]
        values += [ranks[name] for name in ranks if self.columns[name].kind == "continuous"]
        return pd.DataFrame({f"x{i}": column for i, column in enumerate(values)})
