"""The likelihood of a column given its parents, row by row, under the kind of model that makes twins.

The covariance score cannot tell a -> b from b -> a unless the effect is curved. This one can where the noise
is not normal, the spread varies, or a column is a count or a category: the true direction then has a simple
model and the reverse does not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import ndtr, ndtri

from causalfair.data.ranks import normal_scores
from causalfair.discovery import regressions
from causalfair.discovery.features import Basis, point_mass, pooled_codes
from causalfair.discovery.regressions import Fit, least_squares
from causalfair.discovery.score import Parents, chance_gain

_MOST_STEPS = 30  # an ordered column with more values than this is taken as continuous
_MOST_CLASSES = 10
_LEAST_ROWS = 30
_MOST_PRODUCTS = 10
_WIDEST_PRODUCT = 6
_KNOTS = 11


@dataclass(frozen=True)
class Evaluation:
    """Each row's log-likelihood, and the price of the parameters beyond one linear effect for each parent."""

    rows: np.ndarray
    price: float

    @property
    def total(self) -> float:
        return float(self.rows.sum()) - self.price


Model = Callable[[np.ndarray, list[np.ndarray]], Evaluation]
Scale = tuple[np.ndarray, np.ndarray, float]  # the values on it, the log-slope of the map, its price
Part = tuple[np.ndarray, Model]  # the rows that a model covers, in the order that it wants them


def work_of(rows: int, width: int) -> int:
    """The rough cost of one fit. Searches count work, not seconds, so that results repeat."""
    return (rows + 800) * (width + 8)


class Likelihood:
    """Evaluates families on the first `rows` rows, and remembers the answers."""

    def __init__(self, bases: Sequence[Basis], rows: int) -> None:
        self._bases = bases
        self.rows = min(rows, len(bases[0].values))
        self.work = 0
        self._gains: dict[tuple[int, Parents, int], float] = {}
        self._parts: dict[int, list[Part]] = {}
        self._known: dict[tuple[int, Parents], Evaluation] = {}

    def __call__(self, effect: int, parents: Parents) -> Evaluation:
        if (effect, parents) not in self._known:
            if effect not in self._parts:
                self._parts[effect] = _parts(self._bases[effect], np.arange(self.rows))
            self._known[effect, parents] = self._evaluate(self._parts[effect], parents)
        return self._known[effect, parents]

    def gain(self, effect: int, parents: Parents, cause: int) -> float:
        """What one parent adds. Rows that lack another parent are left out: there, any proxy for it helps."""
        others = tuple(parent for parent in parents if parent != cause)
        complete = np.flatnonzero(self.complete(others))
        if not self.rows / 2 < len(complete) < self.rows:
            return self(effect, parents).total - self(effect, others).total
        if (effect, parents, cause) not in self._gains:
            parts = _parts(self._bases[effect], complete)
            with_it, without = self._evaluate(parts, parents), self._evaluate(parts, others)
            self._gains[effect, parents, cause] = with_it.total - without.total
        return self._gains[effect, parents, cause]

    def complete(self, columns: Parents) -> np.ndarray:
        """The rows in which none of these columns is missing."""
        present = np.ones(self.rows, dtype=bool)
        for column in columns:
            present &= ~np.isnan(self._bases[column].values[: self.rows])
        return present

    def _evaluate(self, parts: list[Part], parents: Parents) -> Evaluation:
        linear = [self._bases[parent].linear[:, : self.rows] for parent in parents]
        extras = [self._bases[parent].curved[:, : self.rows] for parent in parents]
        pairs = sorted(combinations(linear, 2), key=lambda pair: len(pair[0]) * len(pair[1]))
        for a, b in pairs[:_MOST_PRODUCTS]:
            if len(a) * len(b) <= _WIDEST_PRODUCT:
                extras.append((a[:, None] * b).reshape(-1, self.rows))
        design = np.vstack([np.empty((0, self.rows)), *linear])
        extras = [extra for extra in extras if len(extra)]
        self.work += work_of(self.rows, len(design) + sum(map(len, extras)) // 2)
        return _joined(parts, design, extras)


def _parts(basis: Basis, rows: np.ndarray) -> list[Part]:
    """A column as a state (its category, or whether it is missing) and, where there is one, an amount."""
    values = basis.values[rows]
    if basis.unordered:
        return _categories(pooled_codes(values, _MOST_CLASSES), rows)
    missing = np.isnan(values)
    parts = _categories(pooled_codes(missing), rows)
    values, rows = values[~missing], rows[~missing]
    if len(rows) < _LEAST_ROWS:
        return parts
    piled = values == point_mass(values)
    if not piled.any() or (~piled).sum() < _LEAST_ROWS:
        return parts + _amount(values, rows)
    # A pile, such as amounts of 0, is either a hurdle with causes of its own or one step of a single scale.
    within = np.arange(len(rows))
    hurdle = _categories(piled.astype(int), within) + _amount(values[~piled], within[~piled])
    readings = [(way, _joined(way, np.empty((0, len(rows))), [])) for way in (hurdle, _steps(values, within))]
    return [*parts, (rows, partial(_best_reading, readings))]


def _joined(parts: list[Part], design: np.ndarray, extras: list[np.ndarray]) -> Evaluation:
    rows, price = np.zeros(design.shape[1]), 0.0
    for where, model in parts:
        part = model(design.take(where, axis=1), [extra.take(where, axis=1) for extra in extras])
        rows[where] += part.rows
        price += part.price
    return Evaluation(rows, price)


def _best_reading(
    readings: list[tuple[list[Part], Evaluation]], design: np.ndarray, extras: list[np.ndarray]
) -> Evaluation:
    """The readings measure different things, so each counts from its own fit without parents."""
    fits = [(_joined(parts, design, extras), alone) for parts, alone in readings]
    gains = [Evaluation(fit.rows - alone.rows, fit.price - alone.price) for fit, alone in fits]
    return max(gains, key=lambda gain: gain.total)


def _amount(values: np.ndarray, rows: np.ndarray) -> list[Part]:
    counts = np.unique(values, return_counts=True)[1]
    if len(counts) > _MOST_STEPS and counts.max() < 0.1 * len(rows):
        return [(rows, partial(_continuous, _scales(values)))]
    return _steps(values, rows)


def _steps(values: np.ndarray, rows: np.ndarray) -> list[Part]:
    steps = np.round(np.clip(normal_scores(values), -2.8, 2.8) * 5)
    return _categories(np.unique(steps, return_inverse=True)[1], rows, ordered=True)


def _categories(codes: np.ndarray, rows: np.ndarray, ordered: bool = False) -> list[Part]:
    if codes.max() == 0:
        return []
    by_code = np.argsort(codes, kind="stable")
    return [(rows[by_code], partial(_ordered if ordered or codes.max() == 1 else _unordered, codes[by_code]))]


def _ordered(levels: np.ndarray, design: np.ndarray, extras: list[np.ndarray]) -> Evaluation:
    fit, design, price = _extended(
        lambda terms: regressions.ordered_fit(terms, levels, regressions.probit), design, extras
    )
    other = regressions.ordered_fit(design, levels, regressions.logit) if len(design) else fit
    return Evaluation(max(fit.rows, other.rows, key=np.sum), price)


def _unordered(levels: np.ndarray, design: np.ndarray, extras: list[np.ndarray]) -> Evaluation:
    fit, _, price = _extended(lambda terms: regressions.unordered_fit(terms, levels), design, extras)
    return Evaluation(fit.rows, price)


def _continuous(scales: list[Scale], design: np.ndarray, extras: list[np.ndarray]) -> Evaluation:
    """The best of the plain scales, and of the blend of them that suits these parents."""

    def on(
        response: np.ndarray, log_slope: np.ndarray, price: float
    ) -> tuple[Evaluation, np.ndarray, np.ndarray]:
        fit, terms, log_spread = _location_scale(response, design, extras)
        return Evaluation(fit.rows + log_slope, fit.price + price), terms, log_spread

    best, terms, log_spread = max((on(*scale) for scale in scales), key=lambda option: option[0].total)
    if len(scales) < 3:
        return best
    responses, log_slopes, prices = map(np.array, zip(*scales, strict=True))
    weights = np.exp(-log_spread)
    left = (responses - least_squares(terms, responses, weights * weights)) * weights
    blend = regressions.best_blend(left, np.exp(log_slopes))
    blended = on(blend @ responses, np.log(blend @ np.exp(log_slopes)), prices.max() + 1)[0]
    return max(best, blended, key=lambda option: option.total)


def _location_scale(
    response: np.ndarray, linear: np.ndarray, extras: list[np.ndarray]
) -> tuple[Evaluation, np.ndarray, np.ndarray]:
    """The fit, the terms of its location, and each row's log-spread."""

    def plain(terms: np.ndarray) -> Fit:
        index = least_squares(terms, response)
        return Fit(regressions.normal_density(response - index), (response - index)[None], index)

    fit, design, price = _extended(plain, linear, extras)
    options = [(fit.residuals[0], np.zeros(len(response)), price)]
    candidates = [linear, *extras] if len(linear) else []
    spreading, extra_price = _useful(linear[:0], candidates, np.abs(fit.residuals))
    if spreading:
        log_spread = regressions.fitted_spread(np.vstack(spreading), fit.residuals[0])
        weights = np.exp(-log_spread)
        residuals = (response - least_squares(design, response, weights * weights)) * weights
        options.append((residuals, log_spread, price + extra_price))
    fits = []
    for residuals, log_spread, paid in options:
        fits.append(Evaluation(regressions.normal_density(residuals) - log_spread, paid))
        fits.append(Evaluation(regressions.kernel_density(residuals) - log_spread, paid + 2))
    return max(fits, key=lambda option: option.total), design, options[-1][1]


def _extended(
    fitter: Callable[[np.ndarray], Fit], design: np.ndarray, extras: list[np.ndarray]
) -> tuple[Fit, np.ndarray, float]:
    """Fit the design, then again with those extra terms that pay. Returns the fit, its design and price."""
    fit = fitter(design)
    if fit.index is not None and len(design) > 1:
        index = np.clip((fit.index - fit.index.mean()) / (fit.index.std() + 1e-12), -4, 4)
        extras = [*extras, np.array([index * index, index * index * index])]  # a bent link
    useful, price = _useful(design, extras, fit.residuals)
    if useful:
        wider = np.vstack([design, *useful])
        better = fitter(wider)
        if better.rows.sum() - price > fit.rows.sum():
            return better, wider, price
    return fit, design, 0.0


def _useful(
    design: np.ndarray, groups: list[np.ndarray], residuals: np.ndarray
) -> tuple[list[np.ndarray], float]:
    """The groups of terms that explain enough of the residuals, chosen greedily, and their price."""
    if not groups:
        return [], 0.0
    size, count = residuals.shape[1], len(residuals)
    stack = np.vstack([np.ones(size), design, *groups, residuals])
    left = stack @ stack.T / size + 1e-8 * np.eye(len(stack))
    ends = np.cumsum([1 + len(design), *map(len, groups)]).tolist()
    spans = [slice(start, end) for start, end in pairwise(ends)]
    prices = [chance_gain(len(group) * count, 0.01) for group in groups]

    def without(span: slice) -> np.ndarray:
        return left - left[:, span] @ np.linalg.solve(left[span, span], left[span])

    def profit(group: int) -> float:
        shared = left[spans[group], -count:]
        explained = shared.T @ np.linalg.solve(left[spans[group], spans[group]], shared)
        return size / 2 * float((explained * precision).sum()) - prices[group]

    left = without(slice(0, ends[0]))
    chosen, hopeful = [], list(range(len(groups)))
    while hopeful:
        precision = np.linalg.inv(left[-count:, -count:])
        profits = {group: profit(group) for group in hopeful}
        best = max(hopeful, key=profits.__getitem__)
        if profits[best] <= 0:
            break
        chosen.append(best)
        hopeful.remove(best)
        left = without(spans[best])
    return [groups[group] for group in chosen], sum(prices[group] for group in chosen)


def _scales(values: np.ndarray) -> list[Scale]:
    """The scales on which noise may be additive: plain, logarithmic, and one that makes the values normal."""
    distinct = np.unique(values)
    if len(distinct) < len(values) / 2:
        # Rounded values are spread over their step, or a density could peak on them without limit.
        evenly = (np.arange(len(values)) * 0.6180339887498949) % 1 - 0.5
        values = values + evenly * np.median(np.diff(distinct))
    scales = [(values, np.zeros(len(values)), 0.0)]
    if values.min() > 0 and values.max() > 2 * values.min():
        scales.append((np.log(values), -np.log(values), 0.0))
    best, log_slope, _ = max(
        scales, key=lambda s: (regressions.normal_density(s[0] - s[0].mean()) + s[1]).sum()
    )
    scores = np.linspace(-1, 1, _KNOTS) * ndtri(1 - 0.5 / len(values))
    knots, first = np.unique(np.quantile(best, [0, *ndtr(scores[1:-1]), 1]), return_index=True)
    curve = PchipInterpolator(knots, scores[first])
    slope = np.maximum(curve(best, 1), 0.1 / np.ptp(knots))
    scales.append((curve(best), log_slope + np.log(slope), _KNOTS / 2 + 2))
    return [((v - v.mean()) / v.std(), slope - np.log(v.std()), price) for v, slope, price in scales]
