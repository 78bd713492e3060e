"""P(y <= v | parents) = Phi((threshold(v) - location(parents)) / spread(parents)): an ordered probit.

The thresholds are free, so it fits counts, levels, spikes and any monotone distortion of a bell curve.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from causalfair.data.columns import Encoded
from causalfair.scm.marginal import KNOTS_PER_COEFFICIENT, Domain, Marginal, extend, normal_scores
from causalfair.scm.selection import STRICT_LEVEL, Pool
from causalfair.scm.terms import Linear, Term, columns_in, design

_LOCATION_RIDGE = 0.05
_SPREAD_RIDGE = 4.0
_MOST_LOG_SPREAD = 2.5
_FAR = 30.0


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
            terms = pool.select(working, weights=information, variance=1.0)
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
    ) -> "tuple[Cumulative, _State]":
        n, marginal = len(y), Marginal.of(y)
        cuts = marginal.cuts(int(np.clip(n / 25, 12, 24)), n)
        knots = ndtri(marginal.step(cuts)[1])
        means, spreads = design(terms, rows, n)[:, 1:], design(spread_terms, rows, n)[:, 1:]
        parameters = np.r_[knots, np.zeros(means.shape[1] + spreads.shape[1])]
        if start is not None and set(start.location.terms) <= set(terms):
            parameters = np.r_[
                extend(knots, start.knots, start.thresholds),
                start.location.start_for(terms)[1:],
                start.log_spread.start_for(spread_terms)[1:],
            ]
        state = _maximise(_State(np.searchsorted(cuts, y), means, spreads, parameters))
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
        return np.column_stack([self.location(rows, n), _spread(self.log_spread(rows, n))])

    def step(self, fitted: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = (extend(ndtri(share), self.knots, self.thresholds) for share in self.marginal.step(y))
        return (low - fitted[:, 0]) / fitted[:, 1], (high - fitted[:, 0]) / fitted[:, 1]

    def value(self, fitted: np.ndarray, scores: np.ndarray) -> np.ndarray:
        latent = fitted[:, 0] + fitted[:, 1] * scores
        return self.domain.snap(self.marginal.quantile(ndtr(extend(latent, self.thresholds, self.knots))))


def _spread(log_spread: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(log_spread, -_MOST_LOG_SPREAD, _MOST_LOG_SPREAD))


def normal_mass(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Phi(high) - Phi(low), taken in the lower tail, where it is exact."""
    flip = np.where(low > 0, -1.0, 1.0)
    return flip * (ndtr(flip * high) - ndtr(flip * low))


class _State:
    """The penalised likelihood at one set of parameters. Each row's noise lies between `a` and `b`."""

    def __init__(self, bins: np.ndarray, means: np.ndarray, spreads: np.ndarray, parameters: np.ndarray):
        self.bins, self.means, self.spreads, self.parameters = bins, means, spreads, parameters
        widths = [len(parameters) - means.shape[1] - spreads.shape[1], means.shape[1], spreads.shape[1]]
        self.parts = thresholds, location, log_spread = np.split(parameters, np.cumsum(widths[:2]))
        self.ridge = np.repeat([1e-6, _LOCATION_RIDGE, _SPREAD_RIDGE], widths)
        self.location, self.spread = means @ location, _spread(spreads @ log_spread)
        edges = np.r_[-np.inf, thresholds, np.inf]
        self.a = np.clip((edges[bins] - self.location) / self.spread, -_FAR, _FAR - 1)
        self.b = np.clip((edges[bins + 1] - self.location) / self.spread, 1 - _FAR, _FAR)
        mass = np.maximum(normal_mass(self.a, self.b), 1e-300)
        self.ga, self.gb = (np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / mass for z in (self.a, self.b))
        rising = (np.diff(thresholds) > 0).all()
        self.value = np.log(mass).sum() - self.ridge @ parameters**2 / 2 if rising else -np.inf

    def moved(self, step: np.ndarray) -> "_State":
        return _State(self.bins, self.means, self.spreads, self.parameters + step)

    def location_score(self) -> tuple[np.ndarray, np.ndarray]:
        slope = self.ga - self.gb
        information = np.maximum(slope**2 + self.spread_pull(), 1e-4)
        return slope / self.spread, information / self.spread**2

    def spread_pull(self) -> np.ndarray:
        return self.b * self.gb - self.a * self.ga

    def spread_score(self) -> np.ndarray:
        """Each row's evidence of a wider spread, less what a shift of its location would explain."""
        wider, shifted = np.clip(-self.spread_pull(), -6, 6), self.ga - self.gb
        return wider - shifted * (wider @ shifted) / max(shifted @ shifted, 1e-12)

    def newton_step(self) -> tuple[np.ndarray, float]:
        """The Gauss-Newton step, and twice the gain that it promises."""
        a, b, ga, gb, inverse = self.a, self.b, self.ga, self.gb, 1 / self.spread
        waa, wab, wbb = ga * (ga - a), -ga * gb, gb * (gb + b)
        n, cuts = len(a), len(self.parts[0])
        places = np.column_stack([self.bins, self.bins + 1]).ravel()

        def at_thresholds(lower: np.ndarray, upper: np.ndarray) -> sparse.csc_array:
            entries = np.column_stack([lower * inverse, upper * inverse]).ravel()
            return sparse.csc_array((entries, places, np.arange(0, 2 * n + 1, 2)), shape=(cuts + 2, n))

        def total(bins: np.ndarray, values: np.ndarray) -> np.ndarray:
            return np.bincount(bins, values, cuts + 2)[1:-1]

        x, z = self.means, self.spreads
        xa, xb = (waa + wab) * inverse, (wab + wbb) * inverse
        za, zb = waa * a + wab * b, wab * a + wbb * b
        neighbours = np.diag(total(self.bins, wab * inverse**2)[:-1], 1)
        own = total(self.bins, waa * inverse**2) + total(self.bins + 1, wbb * inverse**2)
        tx, tz = -(at_thresholds(xa, xb) @ x)[1:-1], -(at_thresholds(za, zb) @ z)[1:-1]
        weighted = x * np.sqrt(np.maximum((xa + xb) * inverse, 0))[:, None]
        xz = x.T @ (z * ((za + zb) * inverse)[:, None])
        hessian = np.block(
            [
                [np.diag(own) + neighbours + neighbours.T, tx, tz],
                [tx.T, weighted.T @ weighted, xz],
                [tz.T, xz.T, z.T @ (z * (za * a + zb * b)[:, None])],
            ]
        )
        gradient = np.r_[
            total(self.bins + 1, gb * inverse) - total(self.bins, ga * inverse),
            x.T @ ((ga - gb) * inverse),
            -z.T @ self.spread_pull(),
        ]
        gradient -= self.ridge * self.parameters
        step = np.linalg.solve(hessian + np.diag(self.ridge), gradient)
        return step, float(step @ gradient)


def _maximise(state: _State) -> _State:
    for _ in range(30):
        step, promise = state.newton_step()
        trials = (state.moved(step / 2**halving) for halving in range(10))
        better = next((trial for trial in trials if trial.value > state.value), None)
        if better is None:
            break
        gain, state = better.value - state.value, better
        if min(promise, 10 * gain) < 0.2:
            break
    return state
