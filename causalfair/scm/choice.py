"""Choosing a column's mechanism from its type and from what fits."""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import median_filter

from causalfair.data.columns import Column
from causalfair.data.ranks import normal_scores
from causalfair.errors import DataError, suggest
from causalfair.scm.classes import ClassModel
from causalfair.scm.cumulative import Cumulative
from causalfair.scm.exact import Lookup, WeightedSum
from causalfair.scm.location_scale import LocationScale, Transform, transforms_for
from causalfair.scm.marginal import Domain, Marginal
from causalfair.scm.mechanisms import GumbelMax, MaybeMissing, Mechanism
from causalfair.scm.probit import normal_mass
from causalfair.scm.ranked import Bins, Distribution, Hurdle, Ranked
from causalfair.scm.selection import CHOICE_ROWS, Parents, Pool
from causalfair.scm.support import class_codes

FORMS = ("auto", "linear", "location-scale", "cumulative", "hurdle", "gumbel-max")

_LEAST_SMOOTH_VALUES = 20
_RANK_CUTS = np.array([0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97])
#: The log-likelihood per row that a correction of the shape must add. Its noise costs exact twins more
#: than twins that are draws anyway.
_LEAST_CORRECTION = {"random": 0.001, "exact": 0.008}


def choose_mechanism(
    column: Column, y: np.ndarray, parents: Parents, columns: Mapping[str, Column], form: str = "auto"
) -> Mechanism:
    """Fit the mechanism of one column. `form` is one of FORMS."""
    if form not in FORMS:
        raise DataError(f"There is no mechanism {form!r} for {column.name!r}. {suggest(form, FORMS)}")
    if form != "auto" and column.unordered != (form == "gumbel-max"):
        kind = "ordered" if column.unordered else "nominal"
        raise DataError(
            f"The mechanism {form!r} does not suit the {column.kind} column {column.name!r}. "
            f"Set types={{{column.name!r}: {kind!r}}} as well, or choose another."
        )
    if form == "auto" and (exact := _exact(column, y, parents, columns)):
        return exact
    if column.unordered:
        levels = len(column.levels)
        count = levels + bool(np.isnan(y).any())
        return GumbelMax(choose_classes(parents, class_codes(y, levels), count), levels)
    missing = np.isnan(y)
    if not missing.any():
        return choose_ranked(parents, y, form)
    gate = GumbelMax(choose_classes(parents, missing.astype(np.intp), 2), 2)
    return MaybeMissing(gate, choose_ranked(parents.take(np.flatnonzero(~missing)), y[~missing], form))


def _exact(
    column: Column, y: np.ndarray, parents: Parents, columns: Mapping[str, Column]
) -> Mechanism | None:
    numeric = [name for name in parents.rows if columns[name].kind != "nominal"]
    if column.kind != "nominal" and (total := WeightedSum.find(parents.rows, numeric, y)):
        return total
    lookups = (Lookup.find(columns[name], x, column, y) for name, x in parents.rows.items())
    return next(filter(None, lookups), None)


def choose_classes(parents: Parents, classes: np.ndarray, count: int) -> ClassModel:
    sample, head = parents.head(), classes[:CHOICE_ROWS]
    counts = np.bincount(head, minlength=count)
    common = np.argsort(-counts, kind="stable")[:30]
    marks = (head[:, None] == common) / np.sqrt(counts[common] + 10)
    return ClassModel.choose(Pool.around(sample, marks), parents, classes, count).finish(parents, classes)


def choose_ranked(parents: Parents, y: np.ndarray, form: str = "auto") -> Ranked:
    domain, marginal = Domain.of(y), Marginal.of(y)
    random = bool(domain.spacing or marginal.masses.any())
    if np.ptp(y) == 0:
        return Ranked(LocationScale.fit({}, y, Transform("none"), domain, (), ()), random=False)
    if np.ptp(y[:CHOICE_ROWS]) == 0:  # nearly constant: the sample must hold the exceptions
        order = np.argsort(y == y[0], kind="stable")
        parents, y = parents.take(order), y[order]
    sample, head = parents.head(), y[:CHOICE_ROWS]
    candidates = _candidates(y, domain, form)
    pool = _pool(sample, head, candidates)
    base = _best_distribution(pool, head, domain, candidates)
    if sample.n < parents.n:
        base = base.refit(parents.rows, y, ())
    if form != "auto" or not pool.terms:
        return Ranked(base, random)
    return _corrected(Ranked(base, random), pool, parents, y, marginal)


def _pool(parents: Parents, y: np.ndarray, candidates: list[Transform | str]) -> Pool:
    scores = normal_scores(y)
    # A smooth column may be all but determined by its parents, and float32 would lose the rest.
    dtype = np.float64 if any(isinstance(candidate, Transform) for candidate in candidates) else np.float32
    return Pool.around(parents, np.column_stack([scores, (scores**2 - 1) / 3]), dtype)


def _candidates(y: np.ndarray, domain: Domain, form: str) -> list[Transform | str]:
    """The distributions worth fitting; a transform stands for a location-scale model."""
    transforms: list[Transform | str] = [*transforms_for(y, domain)]
    if form != "auto":
        return transforms if form == "location-scale" else [form]
    _, counts = np.unique(y, return_counts=True)
    heaps = counts > 5 + 3 * median_filter(counts, 5, mode="mirror")
    smooth = len(counts) >= _LEAST_SMOOTH_VALUES and counts[heaps].sum() < 0.15 * len(y)
    hurdle = len(counts) >= 8 and counts[0] >= 0.15 * len(y) and len(y) - counts[0] >= 50
    return [*(transforms if smooth else []), "cumulative", *(["hurdle"] if hurdle else [])]


def _best_distribution(
    pool: Pool, y: np.ndarray, domain: Domain, candidates: list[Transform | str]
) -> Distribution:
    fits = [_fit(candidate, pool, y, domain) for candidate in candidates]
    if len(fits) == 1:
        return fits[0]
    # The probability of each row's narrow cell compares densities and point masses on one scale.
    values, counts = np.unique(y, return_counts=True)
    cell = np.floor(np.cumsum(counts) * min(200, len(y) / 4) / len(y))
    spike = counts >= max(5, 0.005 * len(y))
    cuts = values[:-1][(np.diff(cell) > 0) | spike[:-1] | spike[1:]]
    if not len(cuts):
        return fits[0]
    place = np.searchsorted(cuts, y)

    def merit(fit: Distribution) -> float:
        fitted = fit.predict(pool.parents.rows, len(y))
        low = np.where(place > 0, fit.step(fitted, cuts[place - 1])[1], -np.inf)
        high = np.where(
            place < len(cuts), fit.step(fitted, cuts[np.minimum(place, len(cuts) - 1)])[1], np.inf
        )
        return float(np.log(np.maximum(normal_mass(low, high), 1e-7)).sum() - fit.size * np.log(len(y)) / 2)

    return max(fits, key=merit)


def _fit(candidate: Transform | str, pool: Pool, y: np.ndarray, domain: Domain) -> Distribution:
    if isinstance(candidate, Transform):
        return LocationScale.choose(pool, y, candidate, domain)
    if candidate == "linear":
        return LocationScale.fit(pool.parents.rows, y, Transform("none"), domain, pool.mains, ())
    above = np.flatnonzero(y > y.min())
    if candidate == "cumulative" or len(np.unique(y[above])) < 3:
        return Cumulative.choose(pool, y, domain)
    amounts, inner = y[above], Domain.of(y[above])
    candidates = [choice for choice in _candidates(amounts, inner, "auto") if choice != "hurdle"]
    amount = _best_distribution(
        _pool(pool.parents.take(above), amounts, candidates), amounts, inner, candidates
    )
    assert not isinstance(amount, Hurdle)
    return Hurdle(
        float(y.min()), ClassModel.choose(pool, pool.parents, (y > y.min()).astype(np.intp), 2), amount
    )


def _corrected(plain: Ranked, pool: Pool, parents: Parents, y: np.ndarray, marginal: Marginal) -> Ranked:
    """Correct the distribution's shape, if the data clearly ask for it."""
    spiky = marginal.masses.max() >= 0.05
    bins = (
        Bins(marginal.cuts(int(np.clip(len(y) / 1000, 10, 20)), len(y)), True)
        if spiky
        else Bins(_RANK_CUTS, False)
    )
    classes, offset = bins.problem(plain.base, parents.rows, y)
    model = ClassModel.choose(pool, parents, classes, offset.shape[1], offset)
    model = model.finish(parents, classes, offset, also=plain.parents, bans=spiky)
    gain = model.gain(parents.rows, classes, offset) - model.linear.coefficients.size / 2
    earned = gain > _LEAST_CORRECTION["random" if plain.random else "exact"] * len(y)
    # A ban in a tail only restates the smooth fit; one on most of the range is a rule.
    ruled = any((ban.classes.sum(axis=1) > model.count / 2).any() for ban in model.bans)
    return Ranked(plain.base, plain.random, bins, model) if earned or ruled else plain
