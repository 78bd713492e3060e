"""transform(y) = location(parents) + spread(parents) * noise, with the noise's shape left free."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from causalfair.data.columns import Encoded
from causalfair.data.ranks import normal_scores
from causalfair.scm.design import Design, Linear
from causalfair.scm.marginal import KNOTS_PER_COEFFICIENT, Domain, extend
from causalfair.scm.selection import STRICT_LEVEL, Pool
from causalfair.scm.terms import Term, columns_in


@dataclass(frozen=True)
class Transform:
    """A rising map of the column onto the whole line: "none", "root", "log", or "logit" up to `top`."""

    name: str
    shift: float = 0.0
    top: float = 1.0

    def __call__(self, y: np.ndarray) -> np.ndarray:
        if self.name == "none":
            return y
        y = np.maximum(y + self.shift, 1e-300)
        if self.name == "logit":
            return logit(np.minimum(y / (self.top + 2 * self.shift), 1 - 1e-16))
        return np.log(y) if self.name == "log" else np.sqrt(y)

    def undo(self, x: np.ndarray) -> np.ndarray:
        if self.name == "none":
            return x
        if self.name == "logit":
            return expit(x) * (self.top + 2 * self.shift) - self.shift
        return (np.exp(np.minimum(x, 700)) if self.name == "log" else np.maximum(x, 0) ** 2) - self.shift


def transforms_for(y: np.ndarray, domain: Domain) -> list[Transform]:
    """The transforms worth trying, the plainest first."""
    low, high = y.min(), y.max()
    shift = domain.spacing if low == 0 else 0.0
    if low + shift <= 0:
        return [Transform("none")]
    transforms = [Transform("none"), Transform("log", shift), Transform("root", shift)]
    for top in (1.0, 100.0):
        shift = domain.spacing if low == 0 or high == top else 0.0
        if 0.5 * top < high < top + shift:
            transforms.append(Transform("logit", shift, top))
    return transforms


@dataclass(frozen=True)
class LocationScale:
    """`residuals` are the noise's quantiles at the normal scores `scores`."""

    transform: Transform
    domain: Domain
    location: Linear
    log_spread: Linear
    spread_range: tuple[float, float]
    residuals: np.ndarray
    scores: np.ndarray

    @classmethod
    def choose(cls, pool: Pool, y: np.ndarray, transform: Transform, domain: Domain) -> "LocationScale":
        rows, x = pool.parents.rows, transform(y)
        x = (x - x.mean()) / x.std()
        fit = cls.fit(rows, y, transform, domain, pool.select(x), ())
        for _ in range(2):
            size = normal_scores(np.abs(transform(y) - fit.predict(rows, len(y))[:, 0]))
            spread_terms = pool.select(size, level=STRICT_LEVEL)
            if set(spread_terms) == set(fit.log_spread.terms):
                break
            fit = cls.fit(rows, y, transform, domain, fit.location.terms, spread_terms)
            terms = pool.select(
                x, weights=fit.predict(rows, len(y))[:, 1] ** -2, among=pool.near(fit.parents)
            )
            fit = cls.fit(rows, y, transform, domain, terms, spread_terms)
        return fit

    @classmethod
    def fit(
        cls,
        rows: Encoded,
        y: np.ndarray,
        transform: Transform,
        domain: Domain,
        terms: Sequence[Term],
        spread_terms: Sequence[Term],
    ) -> "LocationScale":
        n, x = len(y), transform(y)
        means, spreads = Design.of(terms, rows, n), Design.of(spread_terms, rows, n)
        least = 1e-9 * x.std() + 1e-150
        location = _least_squares(means, means.gram(), x)
        log_spread = np.zeros(spreads.width)
        log_spread[0] = np.log(np.abs(x - means.times(location)).mean() + least)
        fitted, limits = np.full(n, log_spread[0]), (log_spread[0], log_spread[0])
        spread_gram = spreads.gram()
        for _ in range(4 if spread_terms else 0):
            size = np.abs(x - means.times(location)) + least
            for _ in range(2):  # Fisher scoring of a gamma regression; the ridge calms rare categories
                surprise = (
                    np.minimum(size * np.exp(-np.clip(spreads.times(log_spread), *_widen(limits))), 8) - 1
                )
                log_spread += _least_squares(spreads, spread_gram, surprise, ridge=3.0)
                limits = tuple(np.quantile(spreads.times(log_spread), [0.002, 0.998]))
            fitted = np.clip(spreads.times(log_spread), *limits)
            weights = np.exp(2 * np.minimum(np.median(fitted) - fitted, 3.0))
            location = _least_squares(means, means.gram(weights), x * weights)
        reach = ndtri(1 - 0.5 / max(n, 2))
        scores = np.linspace(-reach, reach, int(np.clip(n ** (1 / 3) + 4, 5, 25)))
        residuals = np.quantile((x - means.times(location)) * np.exp(-fitted), ndtr(scores), method="hazen")
        return cls(
            transform,
            domain,
            Linear(tuple(terms), location),
            Linear(tuple(spread_terms), log_spread),
            (float(limits[0]), float(limits[1])),
            residuals + 1e-7 * scores,  # strictly rising, so that it can be inverted
            scores,
        )

    def refit(self, rows: Encoded, y: np.ndarray, kept: Sequence[Term]) -> "LocationScale":
        terms = self.location.with_terms(kept)
        return self.fit(rows, y, self.transform, self.domain, terms, self.log_spread.terms)

    @property
    def parents(self) -> tuple[str, ...]:
        return columns_in(self.location.terms + self.log_spread.terms)

    @property
    def description(self) -> str:
        shape = "location and spread" if self.log_spread.terms else "location"
        return shape if self.transform.name == "none" else f"{shape} of the {self.transform.name}"

    @property
    def size(self) -> float:
        bumps = (self.transform.name != "none") + len(self.scores) / KNOTS_PER_COEFFICIENT
        return len(self.location.coefficients) + len(self.log_spread.coefficients) + bumps

    def predict(self, rows: Encoded, n: int) -> np.ndarray:
        spread = np.exp(np.clip(self.log_spread(rows, n), *self.spread_range))
        return np.array([self.location(rows, n), spread]).T

    def step(self, fitted: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        half = self.domain.spacing / 2
        high = self._score(fitted, y + half)
        low = self._score(fitted, y - half) if half else high
        return np.where(y == self.domain.low, -np.inf, low), np.where(y == self.domain.high, np.inf, high)

    def shares(self, fitted: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        shares = ndtr(self._score(fitted, cuts[:, None] + self.domain.spacing / 2))
        shares[cuts == self.domain.high] = 1.0
        return shares

    def value(self, fitted: np.ndarray, scores: np.ndarray) -> np.ndarray:
        noise = extend(scores, self.scores, self.residuals)
        return self.domain.snap(self.transform.undo(fitted[:, 0] + fitted[:, 1] * noise))

    def _score(self, fitted: np.ndarray, y: np.ndarray) -> np.ndarray:
        return extend((self.transform(y) - fitted[:, 0]) / fitted[:, 1], self.residuals, self.scores)


def _widen(limits: tuple[float, ...]) -> tuple[float, float]:
    return limits[0] - 1, limits[1] + 1


def _least_squares(design: Design, gram: np.ndarray, y: np.ndarray, ridge: float = 1e-6) -> np.ndarray:
    penalties = np.maximum(ridge, 1e-13 * gram.diagonal())  # a smaller one would be lost in rounding
    penalties[0] = 0.0
    return np.linalg.solve(gram + np.diag(penalties), design.sums(y))
