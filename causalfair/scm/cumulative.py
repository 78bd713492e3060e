"""P(y <= v | parents) = Phi((threshold(v) - location(parents)) / spread(parents)): an ordered probit.

The thresholds are free, so it fits counts, levels, spikes and any monotone distortion of a bell curve.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from causalfair.data.columns import Encoded
from causalfair.data.ranks import normal_scores
from causalfair.scm.design import Design, Linear
from causalfair.scm.marginal import KNOTS_PER_COEFFICIENT, Domain, Marginal, extend
from causalfair.scm.probit import Problem, State, maximise, spread_from
from causalfair.scm.selection import STRICT_LEVEL, Pool
from causalfair.scm.terms import Term, columns_in


@dataclass(frozen=True)
class Cumulative:
    """`thresholds` are fitted at the marginal normal scores `knots`, and interpolated between them."""

    marginal: Marginal
    domain: Domain
    knots: np.ndarray
    thresholds: np.ndarray
    location: Linear
    log_spread: Linear

    @classmethod
    def choose(cls, pool: Pool, y: np.ndarray, domain: Domain) -> "Cumulative":
        rows = pool.parents.rows
        fit, state = cls.fit(rows, y, domain, pool.select(normal_scores(y)), ())
        for _ in range(3):
            slope, information = state.location_score()
            working = state.location + slope / information
            terms = pool.select(working, weights=information, variance=1.0, among=pool.near(fit.parents))
            if set(terms) != set(fit.location.terms):
                fit, state = cls.fit(rows, y, domain, terms, fit.log_spread.terms, fit)
            spread_terms = pool.select(state.spread_score(), start=fit.log_spread.terms, level=STRICT_LEVEL)
            if set(spread_terms) == set(fit.log_spread.terms):
                break
            fit, state = cls.fit(rows, y, domain, terms, spread_terms, fit)
        return fit

    @classmethod
    def fit(
        cls,
        rows: Encoded,
        y: np.ndarray,
        domain: Domain,
        terms: Sequence[Term],
        spread_terms: Sequence[Term],
        start: "Cumulative | None" = None,
    ) -> "tuple[Cumulative, State]":
        n, marginal = len(y), Marginal.of(y)
        cuts = marginal.cuts(int(np.clip(n / 25, 12, 24)), n)
        knots = ndtri(marginal.step(cuts)[1])
        means, spreads = (
            Design.of(each, rows, n, np.float32, intercept=False) for each in (terms, spread_terms)
        )
        parameters = np.r_[knots, np.zeros(means.width + spreads.width)]
        if start is not None and set(start.location.terms) <= set(terms):
            parameters = np.r_[
                extend(knots, start.knots, start.thresholds),
                start.location.start_for(terms)[1:],
                start.log_spread.start_for(spread_terms)[1:],
            ]
        state = maximise(State(Problem(np.searchsorted(cuts, y), len(cuts), means, spreads), parameters))
        thresholds, location, log_spread = state.parts
        linear = Linear(tuple(terms), np.r_[0, location]), Linear(tuple(spread_terms), np.r_[0, log_spread])
        return cls(marginal, domain, knots, thresholds, *linear), state

    def refit(self, rows: Encoded, y: np.ndarray, kept: Sequence[Term]) -> "Cumulative":
        return self.fit(rows, y, self.domain, self.location.with_terms(kept), self.log_spread.terms, self)[0]

    @property
    def parents(self) -> tuple[str, ...]:
        return columns_in(self.location.terms + self.log_spread.terms)

    @property
    def description(self) -> str:
        return "ordered probit with unequal spread" if self.log_spread.terms else "ordered probit"

    @property
    def size(self) -> float:
        bumps = 2 + len(self.marginal.values) / KNOTS_PER_COEFFICIENT
        return len(self.location.coefficients) + len(self.log_spread.coefficients) + bumps

    def predict(self, rows: Encoded, n: int) -> np.ndarray:
        return np.array([self.location(rows, n), spread_from(self.log_spread(rows, n))]).T

    def step(self, fitted: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = (extend(ndtri(share), self.knots, self.thresholds) for share in self.marginal.step(y))
        return (low - fitted[:, 0]) / fitted[:, 1], (high - fitted[:, 0]) / fitted[:, 1]

    def shares(self, fitted: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        scores = (
            extend(ndtri(self.marginal.step(cuts)[1]), self.knots, self.thresholds)[:, None] - fitted[:, 0]
        )
        scores /= fitted[:, 1]
        return ndtr(scores, out=scores)

    def value(self, fitted: np.ndarray, scores: np.ndarray) -> np.ndarray:
        latent = fitted[:, 0] + fitted[:, 1] * scores
        return self.domain.snap(self.marginal.quantile(ndtr(extend(latent, self.thresholds, self.knots))))
