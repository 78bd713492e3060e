"""Obscuring a feature, after Adler et al. (2016): remove it, and all that each other column tells of it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded, encode
from causalfair.data.frames import as_frame
from causalfair.data.inference import infer_columns, require_columns
from causalfair.interventions.column_repair import ColumnRepair, Moves, require_share
from causalfair.names import as_names
from causalfair.scm.model import decode, require_settable
from causalfair.scm.noise import Noise
from causalfair.seeds import as_seed

# Repair within tiny groups flattens every column, whatever the feature is.
_LEAST_GROUP = 30
_LEAST_SHARE = 0.01
_MOST_BINS = 10


def groups_of(column: Column, values: np.ndarray) -> np.ndarray:
    """A group for each row: categories with the rare ones pooled, or bins of numbers. None is tiny."""
    least = min(max(_LEAST_GROUP, _LEAST_SHARE * len(values)), len(values) / 2)
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    missing = np.isnan(values)
    if not column.unordered and not missing.all():
        present = counts[: len(counts) - missing.any()]
        bins = _runs(present, max(least, present.sum() / _MOST_BINS), least)
        codes = np.append(bins, bins[-1] + 1)[codes]
        counts = np.bincount(codes)
    rare = counts[codes] < least
    if rare.all() or rare.sum() >= least:
        return np.where(rare, len(counts), codes)
    return np.where(rare, counts.argmax(), codes)


def _runs(counts: np.ndarray, size: float, least: float) -> np.ndarray:
    """A bin for each distinct value: runs of about `size` rows, the last no smaller than `least`."""
    ends, bins, done = np.cumsum(counts), np.zeros(len(counts), dtype=np.intp), 0
    while (last := int(np.searchsorted(ends, done + size))) < len(ends) and ends[-1] - ends[last] >= least:
        bins[last + 1 :] += 1
        done = ends[last]
    return bins


@dataclass(frozen=True)
class Obscuring:
    """Where some rows go as a feature is obscured."""

    moves: dict[str, Moves]

    @classmethod
    def against(
        cls, groups: np.ndarray, rows: Encoded, columns: Collection[Column], at: np.ndarray, noise: Noise
    ) -> "Obscuring":
        """Learn the repair of `columns` from all `rows`, and plan it for those numbered in `at`."""
        repairs = {column.name: ColumnRepair.fit(column, rows[column.name], groups) for column in columns}
        return cls({name: one.moves(rows[name][at], groups[at], noise) for name, one in repairs.items()})

    def removing(self, column: Column, values: np.ndarray, at: np.ndarray, noise: Noise) -> "Obscuring":
        """With the feature itself on its way to one value for all: the median, or the commonest category."""
        present = values[~np.isnan(values)]
        distinct, counts = np.unique(present, return_counts=True)
        numeric = not (column.unordered or column.inert)
        usual = np.quantile(present, 0.5, method="lower") if numeric else distinct[counts.argmax()]
        coins = noise.of(f"removing {column.name}").uniform()
        ladder = distinct if numeric else np.empty(0)
        own = Moves(values[at], np.full(len(at), usual), coins, ladder, True)
        return Obscuring({**self.moves, column.name: own})

    def at(self, amount: float) -> Encoded:
        return {name: moves.at(amount) for name, moves in self.moves.items()}


def obscure(
    data: pd.DataFrame,
    feature: str,
    amount: float = 1.0,
    *,
    keep: str | Collection[str] = (),
    types: Mapping[str, str] | None = None,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """A copy of `data` in which no single column tells anything of `feature`.

    Parameters
    ----------
    data
        The people.
    feature
        The column to obscure. It ends as one value for all.
    amount
        From 0, no change, to 1.
    keep
        Columns to leave as they are, such as the target.
    types
        Column types to override.
    random_state
        Breaks ties.

    Examples
    --------
    >>> people = pd.DataFrame({"sex": ["F", "F", "M", "M"], "pay": [0.5, 1.5, 2.5, 3.5]})
    >>> obscure(people, "sex")["pay"].tolist()
    [1.5, 2.5, 1.5, 2.5]
    """
    data, kept = as_frame(data), as_names(keep)
    require_columns(data, [feature, *kept])
    require_share(amount, "amount")
    columns = infer_columns(data, types)
    require_settable(columns[feature])
    rows, at = encode(data, columns), np.arange(len(data))
    noise = Noise(as_seed(random_state), at)
    others = [columns[name] for name in rows if name != feature and name not in kept]
    plan = Obscuring.against(groups_of(columns[feature], rows[feature]), rows, others, at, noise)
    return decode(data, plan.removing(columns[feature], rows[feature], at, noise).at(amount), columns)
