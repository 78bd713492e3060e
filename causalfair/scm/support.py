"""Which rows could be real: values in range, and no pair of categories that the data rule out."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from causalfair.data.columns import Column, Encoded, differs
from causalfair.scm.marginal import Domain

_LEAST_EXPECTED = 25
_MOST_SEEN_SHARE = 0.005
_MOST_LEVELS = 100


def never_together(first: np.ndarray, firsts: int, second: np.ndarray, seconds: int) -> np.ndarray:
    """Flags for the pairs of codes that chance would bring together often, yet that all but never occur.

    A few are forgiven, as errors of entry: Adult has one female husband.
    """
    seen = np.bincount(first * seconds + second, minlength=firsts * seconds).reshape(firsts, seconds)
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / len(first)
    return (expected >= _LEAST_EXPECTED) & (seen <= _MOST_SEEN_SHARE * expected)


@dataclass(frozen=True)
class Support:
    """What the real rows allow."""

    columns: Mapping[str, Column]
    domains: Mapping[str, Domain]
    forbidden: Mapping[tuple[str, str], np.ndarray]

    @classmethod
    def of(cls, rows: Encoded, columns: Mapping[str, Column]) -> "Support":
        domains = {
            name: Domain.of(values[~np.isnan(values)])
            for name, values in rows.items()
            if not columns[name].levels and not np.isnan(values).all()
        }
        small = [
            name for name in rows if columns[name].unordered and len(columns[name].levels) < _MOST_LEVELS
        ]
        codes = {
            name: (class_codes(rows[name], len(columns[name].levels)), len(columns[name].levels) + 1)
            for name in small
        }
        pairs = {(a, b): never_together(*codes[a], *codes[b]) for a, b in combinations(small, 2)}
        return cls(columns, domains, {pair: flags for pair, flags in pairs.items() if flags.any()})

    def impossible(self, changed: Encoded, factual: Encoded) -> np.ndarray:
        """The rows of `changed` that break the support in a way that their factual rows do not."""
        moved = {
            name: differs(changed[name], factual[name])
            for name in changed
            if changed[name] is not factual[name]
        }
        broken = np.zeros(len(next(iter(factual.values()))), dtype=bool)
        for name in moved.keys() & self.domains.keys():
            broken |= moved[name] & ~self.domains[name].holds(changed[name])
        for pair, flags in self.forbidden.items():
            if touched := [moved[name] for name in pair if name in moved]:
                first, second = (class_codes(changed[name], len(self.columns[name].levels)) for name in pair)
                broken |= np.any(touched, axis=0) & flags[first, second]
        return broken


def class_codes(values: np.ndarray, levels: int) -> np.ndarray:
    """Category codes as integers, with missing as one more class after the `levels`."""
    return np.where(np.isnan(values), levels, values).astype(np.intp)
