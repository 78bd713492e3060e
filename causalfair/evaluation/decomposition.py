"""A gap between two groups, split into its direct, indirect and spurious parts. It needs no model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, encode
from causalfair.data.frames import as_frame
from causalfair.data.inference import infer_columns, require_columns
from causalfair.errors import DataError, listed
from causalfair.evaluation.categories import Categories, Cuts, per_row, protected_categories
from causalfair.evaluation.gap_parts import Gap
from causalfair.evaluation.gap_roles import GapRoles, assign_roles
from causalfair.evaluation.intervals import CONFIDENCE, Interval, upper_level
from causalfair.evaluation.overlap import Overlap
from causalfair.graph import as_graph
from causalfair.models.outcome import resolve_outcome
from causalfair.names import as_names
from causalfair.seeds import as_seed
from causalfair.shown import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View

PARTS = ("gap", "direct", "indirect", "spurious")
LEAST_ROWS = 10
MOST_ROWS = 50_000  # of each side: memory grows by some kilobytes a row


@dataclass(frozen=True, repr=False)
class Decomposition(Shown):
    """`gap` (the group's mean less the reference's) = `direct` + `indirect` + `spurious`.

    `unidentified` names the parts that the data cannot settle, and whose values are not to be trusted.
    Where overlap is lacking, their intervals span any usual outcome of the people with no counterpart. Where
    the graph declares a hidden common cause, they have no bounds.
    """

    gap: Interval
    direct: Interval
    indirect: Interval
    spurious: Interval
    attribute: str
    group: Any
    reference: Any
    outcome: str
    confounders: list[str]
    mediators: list[str]
    overlap: Overlap
    unidentified: list[str]
    rows: dict[str, int]
    notes: list[str]
    confidence: float

    @property
    def identified(self) -> bool:
        return not self.unidentified

    def to_frame(self) -> pd.DataFrame:
        rows = [vars(getattr(self, part)) | {"identified": part not in self.unidentified} for part in PARTS]
        return pd.DataFrame(rows, pd.Index(PARTS, name="part"))

    def to_dict(self) -> dict[str, Any]:
        nested = {name: getattr(self, name).to_dict() for name in (*PARTS, "overlap")}
        return {"format": 1, "identified": self.identified, **vars(self), **nested}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The gap and its parts, with their intervals."""
        from causalfair.report.gap_views import plot_decomposition

        return plot_decomposition(self, ax)

    def _view(self) -> "View":
        from causalfair.report.gap_views import decomposition_view

        return decomposition_view(self)


def decompose(
    data: Any,
    protected: str | Sequence[str],
    target: str | None = None,
    *,
    group: Any = None,
    reference: Any = None,
    confounders: Sequence[str] | None = None,
    mediators: Sequence[str] | None = None,
    graph: Any = None,
    scores: Any = None,
    favorable: Any = None,
    cuts: Cuts | None = None,
    types: Mapping[str, str] | None = None,
    confidence: float = CONFIDENCE,
    random_state: int | None = 0,
) -> Decomposition:
    """Split the gap in an outcome or a score into direct, indirect and spurious parts.

    Parameters
    ----------
    data : DataFrame
    protected : str
    target : str
        The outcome: its mean if it holds numbers, or else the share with the `favorable` value.
    group, reference : value or list of values, optional
        The reference is by default the largest group, and the group everyone else.
    confounders : list of str, optional
        Columns that the attribute cannot change. By default, those plainly set at birth.
    mediators : list of str, optional
        Columns through which the attribute may act. By default, all the others.
    graph : CausalGraph, edge list or networkx graph, optional
        Gives both roles. The outcome's own descendants are left out.
    scores : column name or array, optional
        Split the gap in these instead. The target is then only kept out of the mediators.
    cuts : dict, optional
        Where to split a numeric attribute, as in `{"age": 40}`. By default at its median.

    Examples
    --------
    >>> data = pd.DataFrame({"sex": list("FM") * 50, "pay": [40, 50, 42, 52] * 25})
    >>> split = decompose(data, "sex", "pay", group="F", confounders=[])
    >>> split.gap.value, split.indirect.value
    (-10.0, 0.0)
    """
    data, seed = as_frame(data), as_seed(random_state)
    upper_level(confidence)
    attributes = protected_categories(data, protected, cuts, types)
    if len(attributes) > 1:
        raise DataError(f"A gap is split for one attribute at a time. Choose one of {listed(attributes)}.")
    [(attribute, groups)] = attributes.items()
    y, outcome = _outcome(data, target, scores, favorable)
    ends = [name for name in (target, scores if isinstance(scores, str) else None) if name is not None]
    if attribute in ends:
        raise DataError(f"{attribute!r} cannot be both the attribute and the outcome. Name another column.")
    copies = [] if scores is None else _copies(data.drop(columns=attribute), y, as_names(mediators))
    columns = infer_columns(data, types)
    split_column, graph = target if scores is None else None, None if graph is None else as_graph(graph)
    roles = assign_roles(data, columns, attribute, split_column, ends + copies, confounders, mediators, graph)
    held, moved = roles.confounders, roles.mediators
    (group, in_group), (reference, in_reference) = _sides(groups, attribute, group, reference)
    known = ~np.isnan(y)
    sides = [np.flatnonzero(side & known) for side in (in_group, in_reference)]
    rows = {
        "read": len(data),
        "group": len(sides[0]),
        "reference": len(sides[1]),
        "unknown_group": int((groups.codes < 0).sum()),
        "other_groups": int(((groups.codes >= 0) & ~in_group & ~in_reference).sum()),
        "unknown_outcome": int(((in_group | in_reference) & ~known).sum()),
    }
    if min(rows["group"], rows["reference"]) < LEAST_ROWS:
        raise DataError(
            f"Splitting a gap takes {LEAST_ROWS} rows with an outcome on each side; {group!r} has "
            f"{rows['group']} and {reference!r} has {rows['reference']}. Pool groups by listing several."
        )
    rng = np.random.default_rng(seed)
    drawn = [rng.permutation(side)[:MOST_ROWS] for side in sides]
    used = np.sort(np.concatenate(drawn))
    encoded = encode(data.take(used), {name: columns[name] for name in held + moved})
    split = _split(Gap(encoded, columns, in_group[used], y[used], seed), roles, confidence)
    if len(used) < rows["group"] + rows["reference"]:
        split["notes"].append(
            f"The figures are those of a random {len(drawn[0]):,} of the group and {len(drawn[1]):,} of the "
            f"reference. In all their rows the gap is {y[sides[0]].mean() - y[sides[1]].mean():.4g}."
        )
    return Decomposition(
        attribute=attribute,
        group=group,
        reference=reference,
        outcome=outcome,
        confounders=held,
        mediators=moved,
        rows=rows,
        confidence=confidence,
        **split,
    )


def _split(gap: Gap, roles: GapRoles, confidence: float) -> dict[str, Any]:
    """The fields of a Decomposition that are estimated."""
    held, moved = roles.confounders, roles.mediators
    group, reference = gap.observed(gap.in_group), gap.observed(~gap.in_group)
    confounded = gap.matched(held) if held else group
    mediated = gap.matched(held + moved) if moved else confounded
    ends = (group, reference), (mediated, reference), (confounded, mediated), (group, confounded)
    found = {part: gap.difference(a, b, confidence) for part, (a, b) in zip(PARTS, ends, strict=True)}
    found |= {part: Interval(found[part].value, -math.inf, math.inf) for part in roles.spoiled}
    unidentified = [
        part
        for part, (a, b) in zip(PARTS, ends, strict=True)
        if a is not b and not (a.overlap.ok and b.overlap.ok)
    ]
    overlap = mediated.overlap if confounded.overlap.ok else confounded.overlap
    warnings = []
    if unidentified:
        culprits = gap.giveaways(held + moved)
        blame = f"{listed(culprits)} all but gives" if culprits else "Together the columns all but give"
        warnings.append(
            f"The split is not identified. {overlap} {blame} the group away. "
            "Leave out such columns or merge their values; a mediator left out counts as direct."
        )
    unidentified = [part for part in PARTS if part in unidentified + roles.spoiled]
    return {**found, "overlap": overlap, "unidentified": unidentified, "notes": warnings + roles.notes}


def _copies(data: pd.DataFrame, scores: np.ndarray, mediators: list[str]) -> list[str]:
    """The columns that hold the scores themselves, unless they are named as mediators."""
    numbers = data.select_dtypes(["number", "bool"]).drop(columns=mediators, errors="ignore")
    return [
        name
        for name, values in numbers.items()
        if np.array_equal(values.to_numpy(dtype=float, na_value=np.nan), scores, equal_nan=True)
    ]


def _outcome(data: pd.DataFrame, target: str | None, scores: Any, favorable: Any) -> tuple[np.ndarray, str]:
    require_columns(data, as_names(target), "the target")
    if scores is not None:
        values = per_row(data, scores, "scores")
    elif target is None:
        raise DataError("Say which gap to split: give target= or scores=.")
    else:
        values = data[target]
        if favorable is not None or pd.api.types.infer_dtype(values.dropna().tolist()[:1000]) == "string":
            outcome = resolve_outcome(data, target, favorable)
            return np.asarray(outcome.labels(data)), f"share with {target} = {outcome.favorable}"
    return Column(str(values.name), "continuous").encode(values), f"mean of {values.name}"


def _sides(groups: Categories, attribute: str, group: Any, reference: Any) -> list[tuple[Any, np.ndarray]]:
    """The name and the rows of the group, and of the reference."""

    def codes(given: Any) -> list[int]:
        values = [] if given is None else given if pd.api.types.is_list_like(given) else [given]
        return sorted({groups.code_of(value, attribute) for value in values})

    own, other, sizes = codes(group), codes(reference), groups.sizes()
    free = [code for code in np.argsort(-sizes, kind="stable").tolist() if code not in own + other]
    other = other or free[:1]
    own = own or [code for code in free if code not in other]
    if not own or not other or set(own) & set(other):
        raise DataError(f"The group and the reference must be different values of {listed(groups.labels)}.")
    names: list[Any] = [
        groups.labels[side[0]] if len(side) == 1 else " or ".join(str(groups.labels[code]) for code in side)
        for side in (own, other)
    ]
    if len(own) > 2 and len(own) + len(other) == len(sizes):
        names[0] = f"other than {names[1]}"
    return [(name, np.isin(groups.codes, side)) for name, side in zip(names, (own, other), strict=True)]
