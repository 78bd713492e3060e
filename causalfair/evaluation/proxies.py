"""The proxy scan: how well each feature, and the worst pairs, give a protected attribute away."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from causalfair.data.frames import as_frame
from causalfair.errors import DataError
from causalfair.evaluation.categories import Categories, Cuts, protected_categories
from causalfair.evaluation.cell_tables import Cells, telling_pairs
from causalfair.evaluation.clues import Clues
from causalfair.evaluation.intervals import CONFIDENCE, Interval, shared_confidence, upper_level
from causalfair.evaluation.nuisance import make_folds
from causalfair.seeds import as_seed
from causalfair.shown import Shown
from causalfair.work import tracked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View

LEAST_GROUP = 10
_FOLDS = 5
#: Pairs are chosen on the first folds and scored on the rest, so the search cannot flatter them.
_SEARCH_FOLDS = 2
_MOST_GROUPS = 20


@dataclass(frozen=True)
class Proxy:
    """The held-out AUC with which one or two features tell a group from everyone else; 0.5 is chance.

    `gain` is what a pair adds to its better feature. `found` says that the AUC is above chance, allowing
    for the number of figures in the scan.
    """

    attribute: str
    group: Any
    features: tuple[str, ...]
    auc: Interval
    error: float
    gain: float | None = None
    found: bool = False

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"features": list(self.features), "auc": self.auc.to_dict()}


@dataclass(frozen=True, repr=False)
class ProxyScan(Shown):
    """`proxies` has the surest first. `unread` columns and `too_small` groups were not scanned."""

    proxies: tuple[Proxy, ...]
    unread: tuple[str, ...]
    too_small: dict[str, list[Any]]
    unknown: dict[str, int]
    confidence: float

    def strongest(self, attribute: str, size: int = 1) -> list[Proxy]:
        """Each feature (or with `size=2` each pair) once, for the group that it gives away most surely."""
        best: dict[tuple[str, ...], Proxy] = {}
        for proxy in self.proxies:
            if proxy.attribute == attribute and len(proxy.features) == size:
                best.setdefault(proxy.features, proxy)
        return list(best.values())

    def to_frame(self) -> pd.DataFrame:
        """A row for each attribute, group and feature; `partner` is the second feature of a pair."""
        return pd.DataFrame(
            {
                "attribute": proxy.attribute,
                "group": proxy.group,
                "feature": proxy.features[0],
                "partner": proxy.features[1] if len(proxy.features) > 1 else None,
                "auc": proxy.auc.value,
                "low": proxy.auc.low,
                "high": proxy.auc.high,
                "error": proxy.error,
                "gain": math.nan if proxy.gain is None else proxy.gain,
                "found": proxy.found,
            }
            for proxy in self.proxies
        )

    def to_dict(self) -> dict[str, Any]:
        proxies = [proxy.to_dict() for proxy in self.proxies]
        return {"format": 1, **vars(self), "proxies": proxies, "unread": list(self.unread)}

    def plot(self, ax: "Axes | None" = None, *, top: int = 10) -> "Axes":
        """Each attribute's `top` features and its most telling pairs."""
        from causalfair.report.proxy_views import plot_proxies

        return plot_proxies(self, top, ax)

    def _view(self) -> "View":
        from causalfair.report.proxy_views import proxies_view

        return proxies_view(self)


def scan_proxies(
    data: Any,
    protected: str | Sequence[str],
    *,
    target: str | None = None,
    features: Sequence[str] | None = None,
    pairs: int = 5,
    cuts: Cuts | None = None,
    types: Mapping[str, str] | None = None,
    confidence: float = CONFIDENCE,
    random_state: int | None = 0,
) -> ProxyScan:
    """Measure on held-out rows how well each feature, and the worst pairs, predict each attribute.

    Parameters
    ----------
    data : DataFrame
    protected : str or list of str
    target : str, optional
        A column to leave out.
    features : list of str, optional
        By default, every other column.
    pairs : int
        Score this many pairs that tell most, and as many that add most to their better feature.
    cuts : dict, optional
        Where to split a numeric attribute, as in `{"age": [25, 60]}`. By default at its median.

    Examples
    --------
    >>> data = pd.DataFrame({"sex": list("FM") * 50, "shoe": [38, 43] * 50, "team": list("aabb") * 25})
    >>> scan_proxies(data, "sex").strongest("sex")[0].features
    ('shoe',)
    """
    data, seed = as_frame(data), as_seed(random_state)
    upper_level(confidence)
    if pairs < 0:
        raise DataError(f"pairs cannot be {pairs}. Give 0 to scan single features only.")
    attributes = protected_categories(data, protected, cuts, types)
    clues = Clues.of(data, attributes, target, features, types)
    cells = {name: Cells.of(clues.columns[name], clues.rows[name]) for name in sorted(clues.columns)}
    proxies, too_small = [], {}
    for attribute, groups in attributes.items():
        scan = _Scan(attribute, groups, confidence, seed)
        too_small[attribute] = scan.too_small
        proxies += scan.run(cells, pairs, seed)
    if not proxies:
        raise DataError(
            f"Nothing can be scanned: it takes two groups of {LEAST_GROUP} rows, and a feature that is not "
            "free text. Give more rows or columns."
        )
    needed = ndtri(shared_confidence(upper_level(confidence), len(proxies)))
    proxies = [replace(p, found=bool(p.auc.value - needed * p.error > 0.5)) for p in proxies]
    unknown = {name: int((groups.codes < 0).sum()) for name, groups in attributes.items()}
    ranked = sorted(proxies, key=lambda proxy: (-proxy.auc.low, -proxy.auc.value))
    return ProxyScan(tuple(ranked), clues.unread, too_small, unknown, confidence)


class _Scan:
    """The folds and groups of one attribute."""

    def __init__(self, attribute: str, groups: Categories, confidence: float, seed: int) -> None:
        sizes = groups.sizes()
        order = np.argsort(-sizes, kind="stable")
        large = [
            code for code in order[:_MOST_GROUPS] if LEAST_GROUP <= sizes[code] <= sizes.sum() - LEAST_GROUP
        ]
        self.too_small = [groups.labels[code] for code in order[1:] if code not in large and sizes[code]]
        scanned = large[1:] if np.count_nonzero(sizes) == 2 else large  # two groups have one AUC
        self.labels = [groups.labels[code] for code in scanned]
        self.attribute, self.confidence = attribute, confidence
        self.rows = np.flatnonzero(groups.codes >= 0)
        places = np.full(len(sizes), len(scanned))
        places[scanned] = np.arange(len(scanned))
        self.groups = places[groups.codes]
        self.folds = make_folds(self.groups[self.rows], seed, _FOLDS)

    def run(self, cells: dict[str, Cells], pairs: int, seed: int) -> list[Proxy]:
        if not self.labels:
            return []
        names, proxies = list(cells), []
        for name in tracked(names, f"Scanning for proxies of {self.attribute}", len(names)):
            proxies += self._proxies((name,), *self._auc(cells[name]))
        searched = np.random.default_rng(seed).permutation(self.rows[self.folds < _SEARCH_FOLDS])
        for places in telling_pairs(list(cells.values()), self.groups, searched, pairs) if pairs else []:
            first, second = (names[place] for place in places)
            areas, errors = self._auc(cells[first].crossed(cells[second]), _SEARCH_FOLDS)
            alone = np.maximum(*(self._auc(cells[name], _SEARCH_FOLDS)[0] for name in (first, second)))
            found = zip(
                self._proxies((first, second), areas, errors), areas - np.maximum(alone, 0.5), strict=True
            )
            proxies += [replace(proxy, gain=float(gain)) for proxy, gain in found]
        return proxies

    def _proxies(self, names: tuple[str, ...], areas: np.ndarray, errors: np.ndarray) -> list[Proxy]:
        return [
            Proxy(self.attribute, label, names, Interval.normal(area, error, self.confidence, (0, 1)), error)
            for label, area, error in zip(self.labels, areas.tolist(), errors.tolist(), strict=True)
        ]

    def _auc(self, cells: Cells, first_fold: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Each group's AUC, averaged over the held-out folds from `first_fold`, and its standard error."""
        shape = len(cells.partitions[0]), _FOLDS, len(self.labels) + 1
        places = np.ravel_multi_index((cells.codes[self.rows], self.folds, self.groups[self.rows]), shape)
        counts = np.bincount(places, minlength=math.prod(shape)).reshape(shape).astype(float)
        held, learned = counts[:, first_fold:], (counts.sum(axis=1, keepdims=True) - counts)[:, first_fold:]
        odds = cells.log_odds(*_problems(learned))
        hits, totals = _problems(held)
        figures = [_auc_of_cells(*problem) for problem in zip(odds.T, hits.T, (totals - hits).T, strict=True)]
        areas, variances = np.reshape(figures, (held.shape[1], -1, 2)).mean(axis=0).T
        # Folds train each other's tables. For a noise column that doubles the variance of their mean.
        return areas, np.sqrt(2 * variances / held.shape[1])


def _problems(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hits and totals by cell, with a column for each fold and scanned group."""
    totals = np.repeat(counts.sum(axis=2), counts.shape[2] - 1, axis=1)
    return counts[:, :, :-1].reshape(len(counts), -1), totals


def _auc_of_cells(scores: np.ndarray, hits: np.ndarray, misses: np.ndarray) -> tuple[float, float]:
    """The AUC and DeLong's variance, for rows counted by cell."""
    ranks = np.unique(scores, return_inverse=True)[1]
    ones, zeros = np.bincount(ranks, hits) / hits.sum(), np.bincount(ranks, misses) / misses.sum()
    wins, losses = np.cumsum(zeros) - zeros / 2, 1 - np.cumsum(ones) + ones / 2
    area = ones @ wins
    # A few rows can all agree by luck, so each side borrows one row with the variance of chance.
    sides = (ones @ (wins - area) ** 2, hits.sum()), (zeros @ (losses - area) ** 2, misses.sum())
    return area, sum((spread + 1 / (12 * n)) / n for spread, n in sides)
