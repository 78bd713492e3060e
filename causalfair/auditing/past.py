"""What a column of past scores or decisions shows, when the model cannot be asked anything."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from causalfair import __version__
from causalfair.auditing.settings import Settings, references_among
from causalfair.auditing.steps import open_table
from causalfair.data.columns import Column
from causalfair.data.inference import infer_columns, require_columns
from causalfair.data.leaks import leaking_columns
from causalfair.discovery.defaults import default_confounders
from causalfair.errors import DataError, listed
from causalfair.evaluation.categories import Categories, Cuts, protected_categories
from causalfair.evaluation.decisions import decide, read_decisions
from causalfair.evaluation.decomposition import LEAST_ROWS, Decomposition, decompose
from causalfair.evaluation.group_rates import GroupRates, count_groups, with_intersections
from causalfair.evaluation.performance import backwards_auc
from causalfair.files import PathLike, to_json, write_texts
from causalfair.graph import CausalGraph, GraphLike, as_graph
from causalfair.models import Outcome, resolve_outcome
from causalfair.models.favorable import may_name_harm
from causalfair.models.outcome import class_labels
from causalfair.names import Names
from causalfair.shown import Shown
from causalfair.work import showing_progress, tracked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View

FILES = ("past_scores.json", "past_scores.html")
NO_PERSONS = (
    "There are no per-person figures: no twins, swaps, MAE or flip rate, and so no certificate. Those need "
    "the model's scores for changed rows. If its owner can score a file, use cf.plan_audit (--write-rows)."
)
_MOST_SPLITS = 10  # for each attribute
_MOST_BANDS = 10  # a finer column that the scores give away is more likely their main input

Better = Literal["higher", "lower"]


@dataclass(frozen=True, eq=False, repr=False)
class PastAudit(Shown):
    """The group tables of a column of scores or decisions, and each group's gap split into its parts."""

    column: str
    group_rates: GroupRates
    decompositions: tuple[Decomposition, ...]
    protected: list[str]
    rows: dict[str, Any]
    types: dict[str, str]
    warnings: list[str]
    notes: list[str]

    def to_frame(self) -> pd.DataFrame:
        """A row for each group and each part of its gap."""
        return pd.DataFrame(
            {"attribute": split.attribute, "group": split.group, "reference": split.reference, **part}
            for split in self.decompositions
            for part in split.to_frame().reset_index().to_dict("records")
        )

    def to_dict(self) -> dict[str, Any]:
        nested = {
            "group_rates": self.group_rates.to_dict(),
            "decompositions": [split.to_dict() for split in self.decompositions],
        }
        return {"format": 1, "version": __version__, "limits": NO_PERSONS, **vars(self), **nested}

    def save(self, folder: PathLike) -> None:
        """Write past_scores.json and past_scores.html, both or neither. They hold no person's row."""
        from causalfair.report.past_views import past_page

        texts = to_json(self.to_dict()), past_page(self)
        write_texts({Path(folder, name): text for name, text in zip(FILES, texts, strict=True)})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each group's impact ratio, with its interval."""
        return self.group_rates.plot(ax)

    def _view(self) -> "View":
        from causalfair.report.past_views import past_view

        return past_view(self)


def audit_past_scores(
    scores: str,
    data: pd.DataFrame,
    protected: Names,
    target: str | None = None,
    *,
    favorable: Any = None,
    selected: Any = None,
    better: Better | None = None,
    threshold: float | None = None,
    reference: Any = None,
    graph: GraphLike | None = None,
    confounders: Names | None = None,
    cuts: Cuts | None = None,
    types: Mapping[str, str] | None = None,
    random_state: int | None = 0,
) -> PastAudit:
    """Audit a column of past scores or decisions: group tables and decomposed gaps, but no twins.

    The options that are not listed are those of `audit`.

    Parameters
    ----------
    scores
        The column's name. Text, or numbers with two values, are decisions.
    selected
        The favourable decision or decisions, where the values do not make that clear.
    better
        Whether a "higher" or a "lower" score is good for a person. By default a higher one, but it is asked
        for where the column's name suggests a risk.
    threshold
        The worst score that is still a favourable decision. Default: 0.5 for probabilities, and otherwise
        any score better than the median.

    Examples
    --------
    >>> data = pd.DataFrame({"sex": list("FM") * 50, "points": [40, 50, 42, 52] * 25})
    >>> past = audit_past_scores("points", data, "sex", reference="M", confounders=[])
    >>> past.decompositions[0].gap.value, past.group_rates["sex"].impact_ratio("F").value
    (-10.0, 0.0)
    """
    data, origin, types = open_table(data, types)
    if not isinstance(scores, str):
        raise DataError("Give the name of the column of past scores first, and then the data.")
    require_columns(data, [scores], "the past scores")
    target = None if target == scores else target
    given = {"reference": reference, "confounders": confounders, "threshold": threshold, "types": types}
    settings = Settings.of(data, protected=protected, target=target, random_state=random_state, **given)
    if scores in (*settings.protected, *(settings.confounders or ())):
        raise DataError(f"{scores!r} holds the past scores, so it can have no other role. Name another.")
    outcome = None if target is None else resolve_outcome(data, target, favorable)
    labels = class_labels(outcome, data)
    past = _read(data[scores], outcome, favorable, selected, better, threshold)
    _check_direction(past, labels, outcome)
    groups, columns = protected_categories(data, settings.protected, cuts, types), infer_columns(data, types)
    rates = count_groups(with_intersections(groups), past.decisions, past.scores, labels, rule=past.rule)
    graph = None if graph is None else as_graph(graph)
    table = data.assign(**{scores: past.values})
    derived = _derived(table, scores, settings) if graph is None else []
    kept = {name: column for name, column in columns.items() if name not in derived}
    gaps = _Gaps(table[list(kept)], scores, kept, settings, graph, cuts)
    pairs, notes = _pairs(groups, ~np.isnan(past.values), settings.reference)
    with showing_progress():
        splits = [gaps.split(*pair) for pair in tracked(pairs, "Splitting the gaps", len(pairs))]
    if past.scores is None:
        splits = [replace(split, outcome=f"share with {past.rule}") for split in splits]
    blank = int(np.isnan(past.values).sum())
    aside = {**origin.set_aside, **({f"with no value for {scores}": blank} if blank else {})}
    return PastAudit(
        column=scores,
        group_rates=rates,
        decompositions=tuple(splits),
        protected=settings.protected,
        rows={"read": origin.read, "used": len(data) - blank, "set_aside": aside},
        types={name: column.kind for name, column in columns.items()},
        warnings=gaps.warnings(splits, derived),
        notes=[*origin.notes, *notes],
    )


@dataclass(frozen=True)
class _Past:
    """`scores` is None for a column of decisions. `sign` times `values` is higher where it is better."""

    decisions: np.ndarray
    rule: str
    scores: np.ndarray | None = None
    sign: int = 1

    @property
    def values(self) -> np.ndarray:
        return self.decisions if self.scores is None else self.scores


def _read(
    values: pd.Series,
    outcome: Outcome | None,
    favorable: Any,
    selected: Any,
    better: Better | None,
    threshold: float | None,
) -> _Past:
    name, numeric = str(values.name), pd.api.types.is_numeric_dtype(values)
    if better not in (None, "higher", "lower"):
        raise DataError(f"better= (--better) is 'higher' or 'lower', not {better!r}.")
    as_scores = better is not None or threshold is not None
    named = selected is not None or (favorable is not None and outcome is None)
    if as_scores and (named or not numeric):
        raise DataError(
            f"{name!r} is read as decisions, and better= (--better) and threshold= (--threshold) are for "
            "scores. Leave them out, and name the favourable decisions with selected= (--selected)."
        )
    if not as_scores and (named or not numeric or values.nunique() <= 2):
        return _Past(*read_decisions(values, selected, favorable, outcome))
    if better is None and may_name_harm(name):
        raise DataError(
            f"Is a higher or a lower {name!r} good for a person? Say which with better= (--better)."
        )
    scores = Column(name, "continuous").encode(values)
    decisions, rule = decide(
        scores, threshold, outcome is None or outcome.task == "classification", lower=better == "lower"
    )
    return _Past(decisions, rule, scores, -1 if better == "lower" else 1)


def _check_direction(past: _Past, labels: np.ndarray | None, outcome: Outcome | None) -> None:
    if (
        outcome
        and labels is not None
        and (area := backwards_auc(past.sign * past.values, labels)) is not None
    ):
        option = "selected= (--selected)" if past.scores is None else "better= (--better)"
        raise DataError(
            f"Being selected, by {past.rule}, runs against {outcome.target} = {outcome.favorable!r} (AUC "
            f"{area:.2f}), so something is the wrong way round. Check {option} and favorable= (--favorable)."
        )


def _derived(data: pd.DataFrame, scores: str, settings: Settings) -> list[str]:
    """The columns that follow from the scores, as a band or a decision does. They are no mediators."""
    fixed = default_confounders(data.columns) if settings.confounders is None else settings.confounders
    roles = {scores, settings.target, *settings.protected, *fixed}
    coarse = [name for name in data.columns if name not in roles and data[name].nunique() <= _MOST_BANDS]
    return [name for name in coarse if leaking_columns(data, name, [scores])]


def _pairs(
    groups: Mapping[str, Categories], known: np.ndarray, reference: Any
) -> tuple[list[tuple[str, Any, Any]], list[str]]:
    """Each attribute, group and reference whose gap can be split, and notes on the other groups."""
    reference = references_among(reference, {name: each.labels for name, each in groups.items()})
    pairs, notes = [], []
    for name, each in groups.items():
        sizes = Categories(each.codes[known], each.labels).sizes()
        base = each.code_of(reference[name], name) if name in reference else int(sizes.argmax())
        others = [code for code in np.argsort(-sizes, kind="stable") if code != base]
        split = [code for code in others if min(sizes[code], sizes[base]) >= LEAST_ROWS][:_MOST_SPLITS]
        pairs += [(name, each.labels[code], each.labels[base]) for code in split]
        if rest := [each.labels[code] for code in others if code not in split]:
            notes.append(
                f"{name}: no gap was split for {listed(rest)}. That is done for the {_MOST_SPLITS} largest "
                f"groups, where they and the reference have {LEAST_ROWS} people. cf.decompose pools groups."
            )
    return pairs, notes


@dataclass(frozen=True)
class _Gaps:
    """`data` has the past scores, or the decisions as 0 and 1, in the column `name`."""

    data: pd.DataFrame
    name: str
    columns: Mapping[str, Column]
    settings: Settings
    graph: CausalGraph | None
    cuts: Cuts | None

    def split(self, attribute: str, group: Any, reference: Any) -> Decomposition:
        settings, graph, cuts = self.settings, self.graph, self.cuts
        if graph is not None and self.name in graph:  # what follows from the scores cannot explain them
            graph = graph.without(graph.descendants(self.name) - {settings.target})
        return decompose(
            self.data,
            attribute,
            settings.target,
            group=group,
            reference=reference,
            confounders=self._confounders(attribute),
            graph=graph,
            scores=self.name,
            cuts={n: cuts[n] for n in cuts if n == attribute} if isinstance(cuts, Mapping) else cuts,
            types={
                name: kind
                for name, kind in settings.types.items()
                if name != self.name and name in self.columns
            },
            random_state=settings.random_state,
        )

    def warnings(self, splits: list[Decomposition], derived: list[str]) -> list[str]:
        found, mediators = [], dict.fromkeys(name for split in splits for name in split.mediators)
        if splits and self.graph is None and self.settings.confounders is None:
            found.append(
                "No confounders were named, and data cannot tell them from mediators, so they were chosen by "
                "their names. Name them (confounders=, --confounders) or give a graph."
            )
        if splits and derived:
            found.append(
                f"Left out of the split: {listed(derived)}, which can all but be read from {self.name!r} and "
                "so seems to be computed from it. If it is a cause of it instead, give a graph."
            )
        if leaks := leaking_columns(self.data, self.name, mediators):
            found.append(
                f"{self.name!r} can all but be read from {listed(leaks)}, so the gap will look indirect. "
                "Leave out (--drop) any column that is the same judgement in another form."
            )
        return found

    def _confounders(self, attribute: str) -> list[str] | None:
        """As in an audit, the other protected attributes are held fixed."""
        if self.graph is not None and self.settings.confounders is None:
            return None
        named = self.settings.confounders
        held = default_confounders(self.columns, [attribute]) if named is None else named
        barred = (attribute, self.name, self.settings.target)
        return [
            name
            for name in dict.fromkeys([*held, *self.settings.protected])
            if name not in barred and not self.columns[name].inert
        ]
