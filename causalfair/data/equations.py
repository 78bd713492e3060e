"""Random structural equations, from which synthetic worlds are built.

Every equation has one noise term. Numbers rise with it, and categories take the largest of a logit plus
Gumbel noise, so a person's twin is well defined. A pilot sample keeps each term on a sensible scale.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import scipy  # scipy.stats loads on first use, so a real data set does not wait for it
from scipy import special

from causalfair.data.columns import Encoded

Term = Callable[[Encoded], np.ndarray]
Curve = Callable[[np.ndarray], np.ndarray]
Item = TypeVar("Item")

ATTRIBUTE = "attribute"

_BENDS: tuple[Curve, ...] = (
    lambda x: np.tanh(1.5 * x),
    lambda x: x**2 / (1 + 0.05 * x**2),
    lambda x: np.sin(1.5 * x),
    lambda x: np.logaddexp(0, 3 * x),
    lambda x: np.sqrt(0.2 + x**2),
    lambda x: np.exp(-(x**2)),
    lambda x: x + 0.8 * np.sin(2 * x),
)

# Each maps a location-scale value to the column's support, and back.
_IDENTITY: tuple[Curve, Curve] = (lambda x: x, lambda y: y)
_SKEWING_LINKS: tuple[tuple[Curve, Curve], ...] = (
    (lambda x: np.exp(0.5 * x), lambda y: 2 * np.log(y)),
    (lambda x: 1000 * np.exp(0.35 * x), lambda y: np.log(y / 1000) / 0.35),
    (lambda x: np.logaddexp(0, x), lambda y: y + np.log(-np.expm1(-y))),
    (lambda x: special.expit(0.6 * x - 1.5), lambda y: (special.logit(y) + 1.5) / 0.6),
)


@dataclass(frozen=True)
class Equation:
    """One column as a function of its parents and its own noise."""

    name: str
    parents: tuple[str, ...]
    draw_noise: Callable[[np.random.Generator, int], np.ndarray]
    solve: Callable[[Encoded, np.ndarray], np.ndarray]
    recover_noise: Term | None = None  # only a continuous column gives its noise away
    levels: tuple[str, ...] = ()
    whole: bool = False
    skewed: bool = False


def uniform_noise(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.uniform(1e-12, 1 - 1e-12, n)


def normal_noise(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.normal(size=n)


class Designer:
    """Draws equations one after another, each able to use the columns drawn before it."""

    def __init__(self, rng: np.random.Generator, pilot_rows: int = 4000) -> None:
        self.rng = rng
        self.pilot_rows = pilot_rows
        self.pilot: Encoded = {}
        self.equations: dict[str, Equation] = {}

    def add(self, equation: Equation) -> None:
        self.equations[equation.name] = equation
        self.pilot[equation.name] = equation.solve(self.pilot, equation.draw_noise(self.rng, self.pilot_rows))

    def pick(self, choices: Sequence[Item]) -> Item:
        return choices[int(self.rng.integers(len(choices)))]

    def weight(self, low: float, high: float) -> float:
        return float(self.pick([-1, 1]) * self.rng.uniform(low, high))

    def standardised(self, term: Term) -> Term:
        values = term(self.pilot)
        mean, spread = values.mean(), values.std() or 1.0
        return lambda rows: (term(rows) - mean) / spread

    def signal(self, name: str) -> Term:
        """A column as a number of mean 0 and spread 1, without the long tail that a child would blow up."""
        equation = self.equations[name]
        if equation.levels:
            worth = self.rng.permutation(len(equation.levels)) + self.rng.uniform(
                0, 0.5, len(equation.levels)
            )
            return self.standardised(lambda rows: np.interp(rows[name], np.arange(len(worth)), worth))
        if equation.skewed:
            unit = np.median(np.abs(self.pilot[name][self.pilot[name] != 0]))
            return self.standardised(lambda rows: np.arcsinh(rows[name] / unit))
        return self.standardised(lambda rows: rows[name])

    def index(self, parents: Sequence[str], curved: bool = False) -> Term:
        """A random function of the parents, with a mean near 0 and a spread near 1."""
        terms = [self._main_effect(name, curved) for name in parents]
        if curved and len(parents) > 1:
            terms.append(self._interaction(parents[0], self.pick(parents[1:])))
        if curved and len(parents) > 2 and self.rng.random() < 0.5:
            terms.append(self._interaction(parents[-2], parents[-1]))
        return weighted_sum(terms)

    def _main_effect(self, name: str, curved: bool) -> tuple[float, Term]:
        if name == ATTRIBUTE:
            return self.weight(0.6, 1.3), lambda rows: rows[name] - 0.5
        signal, bend = self.signal(name), self.pick(_BENDS)
        if curved and len(np.unique(self.pilot[name])) > 6:
            return self.weight(0.5, 0.9), self.standardised(lambda rows: bend(signal(rows)))
        return self.weight(0.3, 0.7), signal

    def _interaction(self, first: str, second: str) -> tuple[float, Term]:
        a, b = self.signal(first), self.signal(second)
        return self.weight(0.25, 0.5), lambda rows: 2 * np.tanh(a(rows) / 2) * b(rows)

    def symmetric_shape(self) -> Any:
        return self.pick(
            [
                scipy.stats.norm(),
                scipy.stats.norm(),
                scipy.stats.logistic(),
                scipy.stats.t(7),
                scipy.stats.triang(0.5),
            ]
        )

    def skewed_shape(self) -> Any:
        shape = self.rng.uniform(1.5, 4)
        return self.pick(
            [
                scipy.stats.gamma(shape),
                scipy.stats.lognorm(1 / shape),
                scipy.stats.gumbel_r(),
                scipy.stats.skewnorm(6),
            ]
        )


def weighted_sum(terms: Sequence[tuple[float, Term]]) -> Term:
    def total(rows: Encoded) -> np.ndarray:
        zeros = np.zeros(len(next(iter(rows.values()))))
        return sum((weight * term(rows) for weight, term in terms), zeros)

    return total


def _unit_noise(shape: Any) -> Callable[[np.random.Generator, int], np.ndarray]:
    mean, spread = shape.mean(), shape.std()
    return lambda rng, n: (shape.rvs(n, random_state=rng) - mean) / spread


def _location_scale(
    name: str, parents: tuple[str, ...], location: Term, scale: Term, shape: Any, link: tuple[Curve, Curve]
) -> Equation:
    forward, back = link
    return Equation(
        name,
        parents,
        _unit_noise(shape),
        lambda rows, noise: forward(location(rows) + scale(rows) * noise),
        lambda rows: (back(rows[name]) - location(rows)) / scale(rows),
        skewed=link is not _IDENTITY,
    )


def linear(design: Designer, name: str, parents: tuple[str, ...], curved: bool = False) -> Equation:
    spread = np.array(design.rng.uniform(0.5, 0.9) if curved else design.rng.uniform(0.7, 1.2))
    location = design.index(parents, curved)
    return _location_scale(name, parents, location, lambda _: spread, design.symmetric_shape(), _IDENTITY)


def curved(design: Designer, name: str, parents: tuple[str, ...]) -> Equation:
    return linear(design, name, parents, curved=True)


def skewed(design: Designer, name: str, parents: tuple[str, ...]) -> Equation:
    """A long tail, from the noise or from a link, and a spread that depends on the parents."""
    location, widening = design.index(parents), design.index(parents[:2])
    if design.rng.random() < 0.35:
        shape, link, strength = design.skewed_shape(), _IDENTITY, design.rng.uniform(0.5, 0.8)
    else:
        shape = design.pick(
            [scipy.stats.norm(), scipy.stats.norm(), scipy.stats.logistic(), scipy.stats.skewnorm(3)]
        )
        link, strength = design.pick(_SKEWING_LINKS), design.rng.uniform(0.25, 0.5)
    return _location_scale(
        name, parents, location, lambda rows: 0.9 * np.exp(strength * np.tanh(widening(rows))), shape, link
    )


def count(design: Designer, name: str, parents: tuple[str, ...]) -> Equation:
    index, typical, size = design.index(parents), design.rng.uniform(1.5, 8), design.rng.uniform(2, 6)
    quantile = design.pick(
        [
            lambda u, mean: scipy.stats.poisson.ppf(u, mean),
            lambda u, mean: scipy.stats.nbinom.ppf(u, size, size / (size + mean)),
            lambda u, mean: np.floor(mean * np.exp(0.5 * special.ndtri(u))),
        ]
    )
    return Equation(
        name,
        parents,
        uniform_noise,
        lambda rows, u: quantile(u, typical * np.exp(0.45 * index(rows))),
        whole=True,
        skewed=True,
    )


def ordered(design: Designer, name: str, parents: tuple[str, ...]) -> Equation:
    """Levels 1 to k: thresholds on a latent number, or a binomial quantile."""
    index, steps = design.index(parents), int(design.rng.integers(3, 7))
    if design.rng.random() < 0.35:

        def binomial(rows: Encoded, u: np.ndarray) -> np.ndarray:
            return 1 + scipy.stats.binom.ppf(u, steps, special.expit(0.8 * index(rows)))

        return Equation(name, parents, uniform_noise, binomial, whole=True)
    noise = _unit_noise(design.pick([scipy.stats.norm(), scipy.stats.logistic(), scipy.stats.gumbel_r()]))
    latent = index(design.pilot) + noise(design.rng, design.pilot_rows)
    cuts = np.quantile(latent, np.cumsum(design.rng.dirichlet(np.full(steps + 1, 6)))[:-1])
    return Equation(
        name, parents, noise, lambda rows, e: 1.0 + np.digitize(index(rows) + e, cuts), whole=True
    )


def amount(design: Designer, name: str, parents: tuple[str, ...]) -> Equation:
    """Mostly zero, else positive: what a latent number has above a threshold, or a hurdle's quantile."""
    index, zeros, shape = design.index(parents), design.rng.uniform(0.6, 0.85), design.rng.uniform(1.5, 3)
    cut = np.quantile(index(design.pilot) + normal_noise(design.rng, design.pilot_rows), zeros)

    def excess(rows: Encoded, u: np.ndarray) -> np.ndarray:
        return 1000 * np.expm1(0.6 * np.maximum(index(rows) + special.ndtri(u) - cut, 0))

    def hurdle(rows: Encoded, u: np.ndarray) -> np.ndarray:
        level = index(rows)
        none = special.expit(special.logit(zeros) - 1.2 * level)
        return 500 * np.exp(0.3 * level) * special.gammaincinv(shape, np.maximum(u - none, 0) / (1 - none))

    return Equation(name, parents, uniform_noise, design.pick([excess, hurdle]), skewed=True)


def nominal(design: Designer, name: str, parents: tuple[str, ...]) -> Equation:
    levels = ("red", "green", "blue", "amber", "grey", "pink")[: design.rng.integers(3, 7)]
    logits = [design.index(parents) for _ in levels]
    popularity = design.rng.normal(0, 0.4, len(levels))

    def choose(rows: Encoded, gumbel: np.ndarray) -> np.ndarray:
        utility = popularity + np.column_stack([logit(rows) for logit in logits]) + gumbel
        return utility.argmax(axis=1).astype(float)

    return Equation(name, parents, lambda rng, n: rng.gumbel(size=(n, len(levels))), choose, levels=levels)
