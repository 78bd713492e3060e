"""Each column as a few well-scaled vectors, so that every kind is searched in the same way."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded, encode, take
from causalfair.data.frames import as_frame
from causalfair.data.ranks import normal_scores
from causalfair.data.sources import Rows

MOST_LEVELS = 16
_LEAST_COUNT = 8  # a rarer category is pooled with the other rare ones
_MOST_ENCODED_ROWS = 100_000
_KNOTS = (0.02, 0.2, 0.4, 0.6, 0.8, 0.98)
_HEAVY_TAILS = 12.0  # a kurtosis above which a few rows would decide every edge


@dataclass(frozen=True)
class Basis:
    """One column's vectors, as rows: centred, of unit variance and orthogonal to each other.

    `linear` stands for the column as a cause and as an effect. `curved` adds what a bent effect of it needs.
    """

    values: np.ndarray
    unordered: bool
    linear: np.ndarray
    curved: np.ndarray


def sample_rows(
    data: pd.DataFrame | Rows, columns: dict[str, Column], most: int, rng: np.random.Generator
) -> Encoded:
    """At most `most` encoded rows, shuffled in a way that does not depend on their order in the table."""
    if len(data) > _MOST_ENCODED_ROWS:
        data = data.take(np.sort(rng.choice(len(data), _MOST_ENCODED_ROWS, replace=False)))
    rows = encode(as_frame(data), columns)
    content = np.zeros(len(data), dtype=np.uint64)
    for values in rows.values():
        # Weighting by the column's own total tells (0, 1) from (1, 0) without using its name or position.
        hashes = pd.util.hash_array(np.nan_to_num(values, nan=-0.5))
        content += hashes * (hashes.sum() | np.uint64(1))
    return take(rows, np.argsort(content, kind="stable")[rng.permutation(len(data))[:most]])


def make_basis(values: np.ndarray, unordered: bool, most_levels: int = MOST_LEVELS) -> Basis:
    nothing = np.empty((0, len(values)))
    missing = np.isnan(values)
    if unordered or len(np.unique(values[~missing])) <= 2:
        return Basis(values, True, orthonormal(indicators(pooled_codes(values, most_levels))), nothing)
    present = values[~missing]
    main = main_scale(present)
    bends = list(_spline(main))
    if main is not present:
        bends.append(np.clip(present, *np.quantile(present, [0.001, 0.999])))
    if (spike := point_mass(present)) is not None:
        bends.append(present == spike)
    linear = _filled(main[None], missing)
    if missing.sum() >= _LEAST_COUNT:
        linear = np.vstack([linear, missing])
    linear = orthonormal(linear)
    return Basis(values, False, linear, orthonormal(_filled(np.array(bends, dtype=float), missing), linear))


def pooled_codes(values: np.ndarray, most: int = MOST_LEVELS) -> np.ndarray:
    """Codes from 0, most frequent first. Missing is a category, and the rare ones share a code."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    kept = max(1, min(int((counts >= _LEAST_COUNT).sum()), most - 1))
    codes = np.minimum(rank[codes], kept)
    if kept > 1 and (codes == kept).sum() < _LEAST_COUNT:
        codes[codes == kept] = 0
    return codes


def indicators(codes: np.ndarray) -> np.ndarray:
    """A 0/1 row for each code but the first."""
    return (codes == np.arange(1, codes.max() + 1)[:, None]).astype(float)


def orthonormal(vectors: np.ndarray, against: np.ndarray | None = None) -> np.ndarray:
    """Uncorrelated rows of unit variance that span what `vectors` add to a constant and to `against`."""
    size = vectors.shape[1]
    vectors = vectors - vectors.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("ij,ij->i", vectors, vectors) / size)
    vectors /= np.where(spread > 0, spread, 1)[:, None]
    if against is not None:
        vectors -= (vectors @ against.T / size) @ against
    variances, axes = np.linalg.eigh(vectors @ vectors.T / size)
    kept = variances > 1e-7
    return (axes[:, kept] / np.sqrt(variances[kept])).T @ vectors


def main_scale(values: np.ndarray) -> np.ndarray:
    """The values, or their logarithms if those look more normal; normal scores if the tails stay heavy."""
    scaled = values
    if values.min() > 0:
        logs = np.log(values)
        if np.log(values.std() / logs.std()) - logs.mean() > 0.03:  # the gain in likelihood, per row
            scaled = logs
    elif values.min() == 0:  # counts and amounts: linear near 0, logarithmic far from it
        unit = np.median(values[values > 0])
        bent = np.arcsinh(values / unit)
        if np.log(values.std() / bent.std()) - np.log(np.hypot(values, unit)).mean() > 0.03:
            scaled = bent
    standard = (scaled - scaled.mean()) / scaled.std()
    squares = standard * standard
    skewed = abs((squares * standard).mean()) > 2
    return normal_scores(values) if skewed or (squares * squares).mean() > _HEAVY_TAILS else scaled


def point_mass(values: np.ndarray) -> float | None:
    """The value on which an otherwise spread-out column piles up, such as an amount of 0."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= 12:
        return None
    top = int(counts.argmax())
    beside = max(counts[max(top - 1, 0) : top].sum(), counts[top + 1 : top + 2].sum())
    return float(distinct[top]) if counts[top] > max(0.03 * len(values), 5 * beside, _LEAST_COUNT) else None


def _spline(values: np.ndarray) -> np.ndarray:
    """The bent terms of a natural cubic spline (Hastie, Tibshirani and Friedman, equation 5.4)."""
    knots = np.unique(np.quantile(values, _KNOTS, method="nearest"))
    if len(knots) < 4:
        knots = np.unique(np.quantile(np.unique(values), [0, 0.33, 0.67, 1], method="nearest"))
    beyond = np.maximum(values - knots[:, None], 0)
    cubes = beyond * beyond * beyond
    scaled = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return scaled[:-1] - scaled[-1]


def _filled(vectors: np.ndarray, missing: np.ndarray) -> np.ndarray:
    filled = np.zeros((len(vectors), len(missing)))
    filled[:, ~missing] = vectors - vectors.mean(axis=1, keepdims=True)
    return filled
