"""The likelihood of an ordered probit with unequal spread, and the steps that maximise it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from causalfair.scm.design import Design

_LOCATION_RIDGE = 0.05
_SPREAD_RIDGE = 4.0
_MOST_LOG_SPREAD = 2.5
_FAR = 30.0


def spread_from(log_spread: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(log_spread, -_MOST_LOG_SPREAD, _MOST_LOG_SPREAD))


def normal_mass(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Phi(high) - Phi(low), taken in the lower tail, where it is exact."""
    flip = 1.0 - 2.0 * (low > 0)
    return flip * (ndtr(flip * high) - ndtr(flip * low))


@dataclass(frozen=True)
class Problem:
    """Each row's bin among `cuts` + 1, and the float32 designs of its location and its log spread."""

    bins: np.ndarray
    cuts: int
    means: Design
    spreads: Design

    @cached_property
    def ridge(self) -> np.ndarray:
        widths = [self.cuts, self.means.width, self.spreads.width]
        return np.repeat([1e-6, _LOCATION_RIDGE, _SPREAD_RIDGE], widths)

    def total(self, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """For each threshold, the sum of `lower` over the rows just above it and `upper` over those below."""
        size = self.cuts + 1
        return np.bincount(self.bins, lower, size)[1:] + np.bincount(self.bins, upper, size)[:-1]

    def totals(self, lower: np.ndarray, upper: np.ndarray, design: Design) -> np.ndarray:
        """`total` for each column of the design, weighted."""
        if not design.width:
            return np.empty((self.cuts, 0))
        n = len(self.bins)
        weights, at = np.zeros((self.cuts + 2, n), np.float32), self.bins * n + np.arange(n)
        weights.ravel()[at], weights.ravel()[at + n] = lower, upper
        return design.sums(weights[1:-1])


class State:
    """The penalised likelihood at one set of parameters. Each row's noise lies between `a` and `b`."""

    def __init__(self, problem: Problem, parameters: np.ndarray) -> None:
        self.problem, self.parameters = problem, parameters
        ends = [problem.cuts, problem.cuts + problem.means.width]
        self.parts = thresholds, location, log_spread = np.split(parameters, ends)
        self.location = problem.means.times(location).astype(float)
        self.inverse = spread_from(-problem.spreads.times(log_spread).astype(float))
        edges = np.concatenate([[-np.inf], thresholds, [np.inf]])
        self.a = np.clip((edges[:-1][problem.bins] - self.location) * self.inverse, -_FAR, _FAR - 1)
        self.b = np.clip((edges[1:][problem.bins] - self.location) * self.inverse, 1 - _FAR, _FAR)
        log_mass = np.log(np.maximum(normal_mass(self.a, self.b), 1e-300))
        # The floor keeps float32 clear of subnormal numbers, which are slow.
        self.ga, self.gb = (
            np.exp(np.maximum(-0.5 * z * z - log_mass, -20)) / np.sqrt(2 * np.pi) for z in (self.a, self.b)
        )
        rising = (np.diff(thresholds) > 0).all()
        self.value = log_mass.sum() - problem.ridge @ parameters**2 / 2 if rising else -np.inf

    def location_score(self) -> tuple[np.ndarray, np.ndarray]:
        slope = self.ga - self.gb
        information = np.maximum(slope**2 + self._spread_pull, 1e-4)
        return slope * self.inverse, information * self.inverse**2

    def spread_score(self) -> np.ndarray:
        """Each row's evidence of a wider spread, less what a shift of its location would explain."""
        wider, shifted = np.clip(-self._spread_pull, -6, 6), self.ga - self.gb
        return wider - shifted * (wider @ shifted) / max(shifted @ shifted, 1e-12)

    def gradient(self) -> np.ndarray:
        problem, lower, upper = self.problem, self.ga * self.inverse, self.gb * self.inverse
        parts = [
            problem.total(-lower, upper),
            problem.means.sums(lower - upper),
            -problem.spreads.sums(self._spread_pull),
        ]
        return np.concatenate(parts) - problem.ridge * self.parameters

    def curvature(self) -> np.ndarray:
        """The Gauss-Newton matrix."""
        problem, a, b, ga, gb, inverse = self.problem, self.a, self.b, self.ga, self.gb, self.inverse
        waa, wab, wbb = ga * (ga - a), -ga * gb, gb * (gb + b)
        x, z, square = problem.means, problem.spreads, inverse**2
        xa, xb = (waa + wab) * square, (wab + wbb) * square
        za, zb = waa * a + wab * b, wab * a + wbb * b
        neighbours = np.diag(np.bincount(problem.bins, wab * square, problem.cuts + 1)[1:-1], 1)
        tt = np.diag(problem.total(waa * square, wbb * square)) + neighbours + neighbours.T
        tx, tz = -problem.totals(xa, xb, x), -problem.totals(za * inverse, zb * inverse, z)
        xx, zz = x.gram(np.maximum(xa + xb, 0)), z.gram(np.maximum(za * a + zb * b, 0))
        xz = x.cross(z, (za + zb) * inverse)
        matrix = np.block([[tt, tx, tz], [tx.T, xx, xz], [tz.T, xz.T, zz]])
        return matrix + np.diag(problem.ridge + 1e-5 * np.abs(matrix.diagonal()))  # float32 rounds

    @cached_property
    def _spread_pull(self) -> np.ndarray:
        return self.b * self.gb - self.a * self.ga


def maximise(state: State) -> State:
    """Newton's method. The curvature is kept for as long as it foretells the gains."""
    curvature = None
    for _ in range(30):
        curvature = state.curvature() if curvature is None else curvature
        gradient = state.gradient()
        step = np.linalg.solve(curvature, gradient)
        promise = step @ gradient / 2
        trials = (State(state.problem, state.parameters + step / 2**halving) for halving in range(10))
        better = (
            next((trial for trial in trials if trial.value > state.value), None) if promise > 1e-3 else None
        )
        if better is None:
            break
        gain, state = better.value - state.value, better
        if min(promise, 5 * gain) < 0.1 + 0.005 * len(step):  # chance moves it by 0.5 for each
            break
        if abs(gain / promise - 1) > 0.3:
            curvature = None
    return state
