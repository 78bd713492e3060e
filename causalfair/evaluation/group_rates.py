"""Selection rates, impact ratios and error rates, by attribute and intersection."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, plain
from causalfair.data.frames import as_frame
from causalfair.errors import DataError, suggest
from causalfair.evaluation.categories import Categories, Cuts, per_row, protected_categories
from causalfair.evaluation.decisions import decide, read_decisions
from causalfair.evaluation.intervals import CONFIDENCE, UNDEFINED, Interval, shared_confidence, upper_level
from causalfair.evaluation.performance import backwards_auc
from causalfair.evaluation.rate_table import MISSING, RateTable
from causalfair.interventions.groups import crossings
from causalfair.models.outcome import Outcome, class_labels, resolve_outcome
from causalfair.shown import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View


@dataclass(frozen=True, eq=False, repr=False)
class GroupRates(Shown):
    """A `RateTable` for each attribute and intersection: `rates["sex"]`. Those of chunks add up with `+`.

    `rule` says who counts as selected.
    """

    tables: tuple[RateTable, ...]
    rule: str = "the favourable decision"
    confidence: float = CONFIDENCE

    def __getitem__(self, attribute: str) -> RateTable:
        tables = {table.attribute: table for table in self.tables}
        if attribute not in tables:
            raise DataError(f"There is no table for {attribute!r}. {suggest(attribute, tables)}")
        return tables[attribute]

    def __add__(self, other: "GroupRates") -> "GroupRates":
        if self.rule != other.rule or len(self.tables) != len(other.tables):
            raise DataError(
                f"Rates add up only with the same attributes and rule; these select by {self.rule} and by "
                f"{other.rule}. Give every chunk the same attributes and threshold."
            )
        return replace(self, tables=tuple(table + other[table.attribute] for table in self.tables))

    def lowest_ratio(self, confidence: float | None = None, *, include_small: bool = True) -> Interval:
        """The least impact ratio in any table, with bounds that allow for the search."""
        confidence = self.confidence if confidence is None else confidence
        shared = shared_confidence(confidence, len(self.tables))
        pairs = [
            [table.lowest_ratio(level, include_small=include_small) for level in (confidence, shared)]
            for table in self.tables
        ]
        known = [(own.value, own.low, wide.high) for own, wide in pairs if not math.isnan(own.value)]
        return Interval(*map(min, zip(*known, strict=True))) if known else UNDEFINED

    def to_frame(self) -> pd.DataFrame:
        """A row per group. Each rate has the columns NAME, NAME_low and NAME_high."""
        rows = []
        for table in self.tables:
            for group in table.groups:
                row: dict[str, Any] = {"attribute": table.attribute}
                for name, figure in table.figures(group, self.confidence).items():
                    if isinstance(figure, Interval):
                        row |= figure.columns(name)
                    elif name == "undefined":
                        row[name] = "; ".join(f"{rate}: {reason}" for rate, reason in figure.items())
                    else:
                        row[name] = figure
                rows.append(row | {"unknown_group": table.unknown})
        return pd.DataFrame(rows)

    def to_dict(self) -> dict[str, Any]:
        tables = [table.to_dict(self.confidence) for table in self.tables]
        return {"format": 1, "rule": self.rule, "confidence": self.confidence, "tables": tables}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "GroupRates":
        return cls(tuple(map(RateTable.from_dict, stored["tables"])), stored["rule"], stored["confidence"])

    def plot(self, ax: "Axes | None" = None, *, rate: str = "impact_ratio") -> "Axes":
        """Each group's impact ratio, or another rate, with its interval."""
        from causalfair.report.rate_plots import plot_rates

        return plot_rates(self, rate, ax)

    def _view(self) -> "View":
        from causalfair.report.rate_views import rates_view

        return rates_view(self)


def count_groups(
    groups: Mapping[str, tuple[np.ndarray, Sequence[Any]]],
    decisions: np.ndarray,
    scores: np.ndarray | None = None,
    labels: np.ndarray | None = None,
    *,
    rule: str = GroupRates.rule,
    confidence: float = CONFIDENCE,
) -> GroupRates:
    """Group rates from arrays.

    Parameters
    ----------
    groups : mapping
        For each attribute or intersection, its integer codes (-1 for unknown) and their labels.
    decisions, labels : arrays
        1 or True for favourable, 0 for not, NaN for missing. Give no labels for a regression.
    scores : array, optional
        Adds each group's mean score.

    Examples
    --------
    >>> rates = count_groups({"sex": (np.array([0, 0, 1, 1]), ["M", "F"])}, np.array([1, 1, 1, 0]))
    >>> rates["sex"].impact_ratio("F").value
    0.5
    """
    upper_level(confidence)
    cells = 3 * _states(decisions, "decisions") + (MISSING if labels is None else _states(labels, "labels"))
    tables = []
    for attribute, (codes, names) in groups.items():
        size = len(names) + 1
        places = np.asarray(codes, dtype=np.intp) % size
        counts = np.bincount(9 * places + cells, minlength=9 * size).reshape(size, 3, 3)
        sums = np.zeros((size, 3))
        if scores is not None:
            known = np.nan_to_num(scores)
            sums = np.column_stack(
                [np.bincount(places, x, size) for x in (~np.isnan(scores), known, known**2)]
            )
        tables.append(RateTable(attribute, tuple(map(plain, names)), counts, sums))
    return GroupRates(tuple(tables), rule, confidence)


def _states(values: np.ndarray, role: str) -> np.ndarray:
    values = np.asarray(values, dtype=float)
    if not ((values == 0) | (values == 1) | np.isnan(values)).all():
        raise DataError(f"{role} must be 1 for favourable, 0 for not, or NaN.")
    return np.nan_to_num(values, nan=MISSING).astype(np.intp)


def with_intersections(groups: Mapping[str, Categories]) -> dict[str, Categories]:
    """The attributes, each pair of them, and all of them together."""
    sets = [*((name,) for name in groups), *crossings(list(groups))]
    return {" × ".join(names): reduce(Categories.crossed, [groups[n] for n in names]) for names in sets}


def group_rates(
    data: Any,
    protected: str | Sequence[str],
    *,
    scores: Any = None,
    decisions: Any = None,
    target: str | None = None,
    favorable: Any = None,
    selected: Any = None,
    threshold: float | None = None,
    cuts: Cuts | None = None,
    confidence: float = CONFIDENCE,
) -> GroupRates:
    """Selection rates, impact ratios and error rates by group, with intervals.

    Parameters
    ----------
    data : DataFrame
    protected : str or list of str
        With several, their intersections get tables too.
    scores, decisions : column name or array, optional
        A higher score is better. With neither, the rates are those of the target itself.
    target : str, optional
        The observed outcomes, which error rates need.
    favorable : optional
        The outcome that people want.
    selected : value or list, optional
        The favourable decisions, if they are not written as the target is.
    threshold : float, optional
        The least score that is selected. By default 0.5 for probabilities; other scores count when they
        are above the median.
    cuts : dict, optional
        Where to split a numeric attribute, as in `{"age": [25, 60]}`. By default at its median.

    Examples
    --------
    >>> data = pd.DataFrame({"sex": list("FFFFMMMM"), "hired": [1, 0, 0, 0, 1, 1, 0, 0]})
    >>> group_rates(data, "sex", decisions="hired")["sex"].impact_ratio("F").value
    0.5
    """
    data = as_frame(data)
    groups = with_intersections(protected_categories(data, protected, cuts))
    if threshold is not None and (scores is None or decisions is not None):
        raise DataError("threshold turns scores into decisions. Give it with scores=, and no decisions=.")
    if scores is None and decisions is None:
        if target is None:
            raise DataError("Say what to count: give scores=, decisions= or target=.")
        decisions, target = target, None
    outcome = None if target is None else resolve_outcome(data, target, favorable)
    labels = class_labels(outcome, data)
    if scores is not None:
        column = per_row(data, scores, "scores")
        scores = Column(str(column.name), "continuous").encode(column)
    if decisions is None:
        chosen, rule = decide(scores, threshold, probabilities=outcome is None or labels is not None)
    else:
        chosen, rule = read_decisions(per_row(data, decisions, "decisions"), selected, favorable, outcome)
    if outcome and labels is not None and selected is None:
        _check_direction(chosen if decisions is not None else scores, labels, outcome, decisions is None)
    return count_groups(groups, chosen, scores, labels, rule=rule, confidence=confidence)


def _check_direction(values: np.ndarray, labels: np.ndarray, outcome: Outcome, are_scores: bool) -> None:
    if (area := backwards_auc(values, labels)) is not None:
        cure = "pass scores where higher is better" if are_scores else "name the good decision with selected="
        raise DataError(
            f"The {'scores' if are_scores else 'decisions'} run against {outcome.target} = "
            f"{outcome.favorable!r} (AUC {area:.2f}), so something is the wrong way round. Check favorable=, "
            f"or {cure}."
        )
