"""What an audit was asked to do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import match_value, plain
from causalfair.data.inference import require_columns
from causalfair.errors import DataError, listed
from causalfair.names import Names, as_names
from causalfair.seeds import as_seed

Points = float | Sequence[float] | Mapping[str, float | Sequence[float]]


@dataclass(frozen=True)
class Settings:
    """The options of `audit` that decide its figures, as plain data."""

    protected: list[str]
    target: str | None = None
    reference: Any = None
    confounders: list[str] | None = None
    allowed: list[str] = field(default_factory=list)
    cuts: dict[str, list[float]] = field(default_factory=dict)
    compare: dict[str, list[float]] = field(default_factory=dict)
    intersections: bool = True
    threshold: float | None = None
    types: dict[str, str] = field(default_factory=dict)
    draws: int | None = None
    max_rows: int | None = None
    plausible_graphs: int = 3
    random_state: int = 0

    @classmethod
    def of(
        cls,
        data: pd.DataFrame,
        *,
        protected: Names,
        reference: Any = None,
        confounders: Names | None = None,
        allowed: Names | None = (),
        cuts: Points | None = None,
        compare: Points | None = None,
        types: Mapping[str, str] | None = None,
        random_state: int | None = 0,
        **rest: Any,
    ) -> "Settings":
        """Settings from options as users write them, checked against the data."""
        attributes = as_names(protected)
        require_columns(data, attributes, "a protected attribute")
        if (target := rest.get("target")) is not None:
            require_columns(data, [target], "the target")
        settings = cls(
            protected=attributes,
            reference={k: plain(v) for k, v in reference.items()}
            if isinstance(reference, Mapping)
            else plain(reference),
            confounders=None if confounders is None else as_names(confounders),
            allowed=as_names(allowed),
            cuts=_by_attribute(cuts, attributes, data, "cuts"),
            compare=_by_attribute(compare, attributes, data, "compare"),
            types=dict(types or {}),
            random_state=as_seed(random_state),
            **{name: plain(value) for name, value in rest.items()},
        )
        settings._check(data)
        return settings

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _check(self, data: pd.DataFrame) -> None:
        if not self.protected:
            raise DataError(f"Name a protected attribute. The columns are {listed(data.columns, 40)}.")
        roles = {
            "the target": as_names(self.target),
            "a protected attribute": self.protected,
            "an allowed mediator": self.allowed,
            "a confounder": self.confounders or [],
        }
        taken: dict[str, str] = {}
        for role, names in roles.items():
            require_columns(data, names, role)
            for name in names:
                # With several attributes, one may well be named as a confounder of another.
                among_attributes = (
                    role == "a confounder" and name in self.protected and len(self.protected) > 1
                )
                if taken.setdefault(name, role) != role and not among_attributes:
                    raise DataError(f"{name!r} cannot be both {taken[name]} and {role}. Choose one.")
        if isinstance(self.reference, dict) and (others := self.reference.keys() - self.protected):
            raise DataError(f"reference names {listed(sorted(others))}, which is not a protected attribute.")
        for name, least in (("draws", 1), ("max_rows", 20), ("plausible_graphs", 0)):
            if (value := getattr(self, name)) is not None and (not isinstance(value, int) or value < least):
                raise DataError(f"{name} must be a whole number from {least} up, not {value!r}.")
        if self.threshold is not None and not (
            isinstance(self.threshold, Real) and math.isfinite(self.threshold)
        ):
            raise DataError(f"threshold must be a number, not {self.threshold!r}.")


def _by_attribute(
    points: Points | None, attributes: list[str], data: pd.DataFrame, option: str
) -> dict[str, list[float]]:
    if points is None:
        return {}
    if not isinstance(points, Mapping):
        numeric = [n for n in attributes if pd.api.types.is_numeric_dtype(data[n]) and data[n].nunique() > 2]
        if len(numeric) != 1:
            raise DataError(
                f"Say which numeric attribute {option} is for, as in {option}={{'age': [25, 60]}}."
            )
        points = {numeric[0]: points}
    if others := points.keys() - attributes:
        raise DataError(f"{option} names {listed(sorted(others))}, which is not a protected attribute.")
    return {name: [plain(value) for value in np.atleast_1d(values)] for name, values in points.items()}


def references_among(reference: Any, labels: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    """The reference by attribute, given their groups. A lone value is that of whichever have it."""
    if reference is None or isinstance(reference, dict):
        return reference or {}
    value = match_value(reference, [label for each in labels.values() for label in each], " or ".join(labels))
    return {name: value for name, each in labels.items() if value in each}
