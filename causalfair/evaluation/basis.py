"""Encoded rows as inputs for the learners: a basis of curves, and a plain table for trees."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded
from causalfair.scm.terms import FAR_SPANS

_MOST_LEVELS = 60
_MOST_CROSSED = 8
#: Columns share about this many terms, which bounds the cost of a wide table.
_WIDTH = 400


@dataclass(frozen=True, eq=False)
class Features:
    """`basis[patterns[i]]` holds the terms of row i: equal rows are stored, and fitted, once.

    Term 0 is the constant. Terms with the same number in `blocks` share a penalty.
    """

    basis: np.ndarray
    blocks: np.ndarray
    patterns: np.ndarray
    table: np.ndarray
    nominal: list[int]

    @classmethod
    def of(cls, rows: Encoded, columns: Mapping[str, Column], names: Iterable[str], n: int) -> "Features":
        """The named columns of `n` rows. Identifiers, free text and constants are passed over."""
        used = [columns[name] for name in sorted(set(names)) if not columns[name].inert]
        patterns = np.zeros(n, dtype=np.intp)
        for column in used:
            codes, seen = pd.factorize(rows[column.name], use_na_sentinel=False)
            patterns = pd.factorize(patterns * len(seen) + codes)[0]
        examples = np.empty(patterns.max() + 1, dtype=np.intp)
        examples[patterns] = np.arange(n)
        terms = [np.ones((1, len(examples))), *_terms(rows, used, examples)]
        terms = [term for term in terms if len(term)]
        table = np.empty((n, len(used)))
        for place, column in enumerate(used):
            table[:, place] = rows[column.name]
            if column.unordered:
                table[table[:, place] < 0, place] = np.nan
        return cls(
            np.ascontiguousarray(np.concatenate(terms).T),
            np.repeat(np.arange(len(terms)), [len(term) for term in terms]),
            patterns,
            table,
            [place for place, column in enumerate(used) if column.kind == "nominal"],
        )


def _terms(rows: Encoded, used: list[Column], examples: np.ndarray) -> Iterator[np.ndarray]:
    """Blocks of terms, each of shape (terms, patterns)."""
    room = max(_WIDTH // max(len(used), 1), 2)
    crossed = []
    for column in used:
        values = rows[column.name]
        if column.unordered:
            marks = _marks(values, values[examples], min(_MOST_LEVELS, 3 * room))
            yield marks
            crossed += [marks[0] - marks[0].mean()] if len(marks) else []
            continue
        missing = np.isnan(values)
        if missing.any():
            yield missing[None, examples].astype(float)
        known = np.sort(values[~missing])
        if len(known) and known[0] < known[-1]:
            x = np.where(missing[examples], known[len(known) // 2], values[examples])
            yield (x[None] - known.mean()) / known.std()
            # Products of far outliers would be further out still.
            ends = known[len(known) // 1000], known[-1 - len(known) // 1000]
            tame = np.clip(x, *ends)
            if 0 < FAR_SPANS * (ends[1] - ends[0]) < known[-1] - known[0]:  # the line above is flat elsewhere
                known = np.clip(known, *ends)
                yield (tame[None] - known.mean()) / known.std()
            crossed.append((tame - known.mean()) / (tame.std() or 1))
            if room > 4:
                yield crossed[-1][None] ** 2 / 2
            yield _ramps(known, x, min(room - 1, 4 if len(known) < 1000 else 8))
    if 1 < len(crossed) <= _MOST_CROSSED:
        yield np.array([a * b for a, b in combinations(crossed, 2)])


def _marks(values: np.ndarray, x: np.ndarray, most: int) -> np.ndarray:
    """Indicators of the commonest categories; missing is one."""
    counts = np.bincount(np.nan_to_num(values, nan=-1).astype(np.intp) + 1)
    levels = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))] - 1
    needed = len(levels) if len(levels) > 2 else len(levels) - 1
    return (np.nan_to_num(x, nan=-1) == levels[:needed, None]).astype(float)


def _ramps(known: np.ndarray, x: np.ndarray, count: int) -> np.ndarray:
    """Steps from 0 to 1 between knots. A value that many rows share gets knots on both sides."""
    knots = known[np.linspace(0, len(known) - 1, count + 1).astype(int)]
    if len(np.unique(knots)) < len(knots):
        distinct = np.unique(known)
        spike = np.searchsorted(distinct, np.median(knots[1:][np.diff(knots) == 0]))
        places = np.append(np.linspace(0, len(distinct) - 1, count // 2 + 1), [spike - 1, spike + 1])
        knots = np.union1d(knots, distinct[np.clip(places.astype(int), 0, len(distinct) - 1)])
    if len(knots) < 3:
        return np.empty((0, len(x)))
    return np.clip((x - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1) - 0.5
