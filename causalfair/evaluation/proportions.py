"""Intervals for a share and for a ratio of shares, from counts alone."""

import math

from scipy.special import ndtri

from causalfair.evaluation.intervals import UNDEFINED, Interval, upper_level

#: A number of hits, and the number of people that it is out of.
Count = tuple[float, float]


def share(count: Count, confidence: float) -> Interval:
    """Wilson's score interval."""
    hits, total = count
    if not total:
        return UNDEFINED
    z = float(ndtri(upper_level(confidence)))
    centre = (hits + z * z / 2) / (total + z * z)
    reach = z * math.sqrt(hits * (total - hits) / total + z * z / 4) / (total + z * z)
    return Interval(hits / total, centre - reach if hits else 0.0, centre + reach if hits < total else 1.0)


def ratio_bounds(above: Count, below: Count, confidence: float) -> tuple[float, float]:
    """Bounds on one share over another, by Donner and Zou's combination of their Wilson intervals."""
    a, b = share(above, confidence), share(below, confidence)
    inverse = _least_ratio(b, a)
    return _least_ratio(a, b), 1 / inverse if inverse else math.inf


def _least_ratio(a: Interval, b: Interval) -> float:
    # The smaller root r of (a - r·b)² = (a - a.low)² + r²(b.high - b)², in a form with no 0/0.
    if not a.value:
        return 0.0
    product, constant = a.value * b.value, a.low * (2 * a.value - a.low)
    return constant / (product + math.sqrt(max(product**2 - constant * b.high * (2 * b.value - b.high), 0)))
