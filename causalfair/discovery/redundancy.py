"""Columns that are exact functions of others: copies, recodings, bands, sums and ratios."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from causalfair.data.columns import Column, Encoded
from causalfair.data.exactness import holds_in_bulk, may_be_codes
from causalfair.errors import listed

_SCREEN_ROWS = 1500
_LEAST_EVIDENCE = 30.0  # in nats: how unlikely the agreement must be by chance
_EXACT = 2e-6  # the share of variance that rounding may leave unexplained


@dataclass(frozen=True)
class Derived:
    """`column` is a function of `sources`. If `mutual`, its one source is a function of it too."""

    column: str
    sources: tuple[str, ...]
    mutual: bool = False

    def __str__(self) -> str:
        return f"{'repeats' if self.mutual else 'is a function of'} {listed(self.sources)}"


def find_derived(
    rows: Encoded, columns: Mapping[str, Column], lateness: Callable[[str], int]
) -> list[Derived]:
    """At most one finding for each column, without cycles.

    Where the data cannot say which column is the derived one, it is that with the greatest `lateness`.
    """
    functions = _single_sources(rows, columns)
    found: dict[str, Derived] = {}
    by_priority = sorted(rows, key=lambda name: (lateness(name), columns[name].unordered, name))
    for place, name in enumerate(by_priority):
        for source in by_priority[:place]:
            if source not in found and {(source, name), (name, source)} <= functions:
                found[name] = Derived(name, (source,), mutual=True)
                break
    originals = [name for name in by_priority if name not in found]
    for name in originals:
        sources = [s for s in originals if (s, name) in functions and (name, s) not in functions]
        if sources:
            found[name] = Derived(name, (sources[0],))
    for transform in (_as_numbers, _as_logarithms):
        vectors = {name: transform(rows[name], columns[name]) for name in originals if name not in found}
        usable = {name: vector for name, vector in vectors.items() if vector is not None}
        for derived in _sums(usable, lateness):
            if not any(derived.column in _roots(source, found) for source in derived.sources):
                found[derived.column] = derived
    return list(found.values())


def _roots(name: str, found: Mapping[str, Derived]) -> set[str]:
    sources = found[name].sources if name in found else ()
    return {name}.union(*(_roots(source, found) for source in sources))


def _single_sources(rows: Encoded, columns: Mapping[str, Column]) -> set[tuple[str, str]]:
    """The pairs (a, b) in which b is a function of a."""
    names = list(rows)
    ranks = np.array([np.unique(rows[name], return_inverse=True)[1] for name in names], dtype=np.int32)
    screen = np.ascontiguousarray(ranks[:, :_SCREEN_ROWS].T)
    distinct = np.array([len(np.unique(column)) for column in screen.T])
    pairs = set()
    for a, source in enumerate(names):
        steps = np.diff(screen[np.argsort(screen[:, a], kind="stable")], axis=0)
        tied = steps[:, a] == 0
        ups, downs = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
        banded = (ups + downs < distinct) & ((ups + downs < len(steps)) | (np.minimum(ups, downs) <= 1))
        possible = ~steps[tied].any(axis=0) & (banded | (tied.sum() >= _LEAST_EVIDENCE))
        possible[a], ordered = False, not columns[source].unordered
        codes = possible.any() and (not ordered or may_be_codes(rows[source]))
        for b in np.flatnonzero(possible):
            if _is_function(ranks[a], ranks[b], ordered, bool(codes)):
                pairs.add((source, names[b]))
    return pairs


def _is_function(source: np.ndarray, result: np.ndarray, ordered: bool, codes: bool) -> bool:
    """Agreement between rows with an equal source is evidence only if that holds `codes`."""
    order = np.argsort(source, kind="stable")
    result = result[order]
    tied, steps = np.diff(source[order]) == 0, np.diff(result)
    if steps[tied].any() or not steps.any():
        return False
    counts = np.bincount(result)
    surprise = -np.log(counts / len(result))[result[1:]]
    surprise[tied] *= codes
    if surprise[tied].sum() >= _LEAST_EVIDENCE:
        return True
    if not ordered or (steps != 0).sum() >= len(counts):
        return False
    monotone = min((steps > 0).sum(), (steps < 0).sum()) <= 1  # missing values sort last in both
    return bool(surprise[(steps == 0) | monotone].sum() >= _LEAST_EVIDENCE)


def _as_numbers(values: np.ndarray, column: Column) -> np.ndarray | None:
    return None if column.kind == "nominal" or np.isnan(values).mean() > 0.3 else values


def _as_logarithms(values: np.ndarray, column: Column) -> np.ndarray | None:
    usable = not column.levels and np.isnan(values).mean() <= 0.3 and np.nanmin(values) > 0
    return np.log(values) if usable else None


def _sums(vectors: Encoded, lateness: Callable[[str], int]) -> Iterator[Derived]:
    """The columns that are weighted sums of others."""
    names = sorted(vectors, key=lambda name: np.isnan(vectors[name]).sum())
    complete: np.ndarray | None = None
    for count, name in enumerate(names):
        narrowed = ~np.isnan(vectors[name]) if complete is None else complete & ~np.isnan(vectors[name])
        if narrowed.sum() < 2 * count + 20:
            names = names[:count]
            break
        complete = narrowed
    names = [name for name in names if np.ptp(vectors[name][complete]) > 0]
    if len(names) < 2:
        return
    table = np.array([vectors[name][complete] for name in names])
    correlation = np.corrcoef(table)
    free: list[int] = []
    for new in range(len(names)):
        weights = np.linalg.solve(correlation[np.ix_(free, free)], correlation[free, new])
        relation = {old: weight for old, weight in zip(free, weights, strict=True) if abs(weight) > 2e-3}
        free.append(new)
        if 1 - weights @ correlation[free[:-1], new] > _EXACT:
            continue
        scaled = table[free] / table[free].std(axis=1, keepdims=True)
        exact = holds_in_bulk(scaled[-1] - weights @ scaled[:-1], scaled[-1])
        relation[new] = 1.0
        # Taking out the column of greatest weight leaves the most nearly independent sources.
        total = max(relation, key=lambda i: (lateness(names[i]), round(abs(relation[i]), 6), names[i]))
        free.remove(total)
        # Two flags can share their one rare row by chance.
        if exact and np.ptp(np.sort(table[total])[2:-2]) > 0:
            sources = tuple(sorted(names[i] for i in relation if i != total))
            yield Derived(names[total], sources, mutual=len(sources) == 1)
