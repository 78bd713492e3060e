"""The groups of a protected attribute, and what it means to put a person into another one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import Any, TypeVar

import numpy as np

from causalfair.data.columns import Column, Encoded, match_value
from causalfair.data.limits import check_groups
from causalfair.errors import DataError, listed
from causalfair.scm.marginal import Domain, Marginal
from causalfair.scm.noise import Noise

UNKNOWN = -1
_MOST_NUMERIC_GROUPS = 12

Attribute = TypeVar("Attribute")


@dataclass(frozen=True)
class Split:
    """One attribute's groups. `kind` is one of:

    - "values": each of `points` (encoded) is a group;
    - "bands": `points` are cut points, and a twin keeps their rank within the band;
    - "compare": everybody is set to each of the two `points`, and belongs to the nearer one.
    """

    name: str
    kind: str
    labels: tuple[Any, ...]
    points: np.ndarray
    bands: tuple[Marginal, ...] = ()
    domain: Domain | None = None

    def codes(self, values: np.ndarray) -> np.ndarray:
        edges = self.points if self.kind == "bands" else (self.points[1:] + self.points[:-1]) / 2
        return np.where(np.isnan(values), UNKNOWN, np.searchsorted(edges, values))

    def setting(self, group: int, values: np.ndarray, noise: Noise) -> np.ndarray:
        if self.domain is None:
            return np.full(len(values), self.points[group])
        codes, moved, draws = self.codes(values), values.copy(), noise.of(self.name).of("band").uniform()
        for code, band in enumerate(self.bands):
            if code != group:
                here = codes == code
                low, high = band.step(values[here])
                moved[here] = self.domain.snap(self.bands[group].quantile(low + draws[here] * (high - low)))
        return moved


def split_attribute(
    column: Column, values: np.ndarray, cuts: Sequence[float] | None, compare: Sequence[float] | None
) -> Split:
    """Categories and short scales are groups as they are. Other numbers are cut, by default at the median."""
    name, seen = column.name, values[~np.isnan(values)]
    distinct = np.unique(seen)
    if len(distinct) < 2:
        raise DataError(f"{name!r} has only one group in these rows, so there is nothing to compare.")
    if column.levels and (cuts is not None or compare is not None):
        raise DataError(
            f"{name!r} holds categories, which are its groups. Leave out cuts and compare for it."
        )
    if cuts is not None and compare is not None:
        raise DataError(f"Give {name!r} either cut points or two values to compare, not both.")
    if compare is not None:
        points = np.unique([column.encode_value(value) for value in compare])
        if len(points) != 2 or not distinct[0] <= points[0] < points[1] <= distinct[-1]:
            raise DataError(
                f"To compare {name!r}, give two different values from {distinct[0]:g} to {distinct[-1]:g}, "
                f"not {listed(compare)}."
            )
        return Split(name, "compare", tuple(map(_number, points)), points)
    if cuts is None and (column.levels or len(distinct) <= _MOST_NUMERIC_GROUPS):
        check_groups(name, len(distinct))
        labels = (column.levels[int(code)] if column.levels else _number(code) for code in distinct)
        return Split(name, "values", tuple(labels), distinct)
    median = min(float(np.quantile(seen, 0.5, method="lower")), distinct[-2])
    return _bands(name, seen, [median] if cuts is None else [column.encode_value(cut) for cut in cuts])


def _bands(name: str, seen: np.ndarray, cuts: Sequence[float]) -> Split:
    points = np.unique(cuts)
    codes, shown = np.searchsorted(points, seen), [f"{point:.10g}" for point in points]
    if not len(points) or np.bincount(codes, minlength=len(points) + 1).min() == 0:
        raise DataError(
            f"Cutting {name!r} at {', '.join(shown) or 'no point'} leaves a group empty. "
            f"Its values run from {seen.min():g} to {seen.max():g}."
        )
    check_groups(name, len(points) + 1)
    labels = [f"up to {shown[0]}", *(f"over {a} up to {b}" for a, b in pairwise(shown)), f"over {shown[-1]}"]
    bands = tuple(Marginal.of(seen[codes == code]) for code in range(len(labels)))
    return Split(name, "bands", tuple(labels), points, bands, Domain.of(seen))


def _number(value: float) -> float | int:
    return int(value) if value % 1 == 0 else float(value)


@dataclass(frozen=True)
class Grouping:
    """The groups of an attribute or an intersection. A row of `members` has a group's code in each split."""

    splits: tuple[Split, ...]
    members: np.ndarray
    sizes: np.ndarray
    reference: int

    @classmethod
    def of(cls, splits: Sequence[Split], rows: Encoded, references: Mapping[str, Any]) -> "Grouping":
        """The groups that occur. The reference is the largest that agrees with `references`."""
        shape = [len(split.labels) for split in splits]
        joint = _joint_codes(splits, rows)
        present, sizes = np.unique(joint[joint >= 0], return_counts=True)
        members = np.column_stack(np.unravel_index(present, shape))
        agrees = np.ones(len(members), dtype=int)
        for i, split in enumerate(splits):
            if split.name in references:
                wanted = match_value(references[split.name], split.labels, split.name)
                agrees += members[:, i] == split.labels.index(wanted)
        reference = int(np.argmax(agrees * (sizes.sum() + 1) + sizes)) if len(sizes) else 0
        return cls(tuple(splits), members, sizes, reference)

    @property
    def attributes(self) -> list[str]:
        return [split.name for split in self.splits]

    @property
    def name(self) -> str:
        return " × ".join(self.attributes)

    @property
    def labels(self) -> list[Any]:
        parts = [[split.labels[i] for split, i in zip(self.splits, row, strict=True)] for row in self.members]
        return [part[0] if len(part) == 1 else " × ".join(map(str, part)) for part in parts]

    @property
    def random(self) -> bool:
        return any(split.kind == "bands" for split in self.splits)

    @property
    def has_members(self) -> bool:
        """Whether real people have the values that are compared."""
        return all(split.kind != "compare" for split in self.splits)

    def as_bands(self, rows: Encoded) -> "Grouping":
        """The same groups, with each compared value replaced by the band of people nearest to it."""
        splits = [
            _bands(split.name, rows[split.name][~np.isnan(rows[split.name])], [split.points.mean()])
            if split.kind == "compare"
            else split
            for split in self.splits
        ]
        return replace(self, splits=tuple(splits))

    def codes(self, rows: Encoded) -> np.ndarray:
        present = np.ravel_multi_index(tuple(self.members.T), [len(split.labels) for split in self.splits])
        joint = _joint_codes(self.splits, rows)
        return np.where(joint < 0, UNKNOWN, np.searchsorted(present, joint))

    def setting(self, group: int, rows: Encoded, noise: Noise) -> Encoded:
        """The attributes' values that put every row into `group`."""
        return {
            split.name: split.setting(code, rows[split.name], noise)
            for split, code in zip(self.splits, self.members[group], strict=True)
        }


def crossings(attributes: Sequence[Attribute]) -> list[tuple[Attribute, ...]]:
    """The intersections to look at: each pair of attributes, and all of them together."""
    return [*combinations(attributes, 2), *([tuple(attributes)] if len(attributes) > 2 else [])]


def _joint_codes(splits: Sequence[Split], rows: Encoded) -> np.ndarray:
    codes = np.array([split.codes(rows[split.name]) for split in splits])
    joint = np.ravel_multi_index(tuple(codes), [len(split.labels) for split in splits], mode="clip")
    return np.where((codes == UNKNOWN).any(axis=0), UNKNOWN, joint)
