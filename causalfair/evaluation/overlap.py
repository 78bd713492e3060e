"""Whether each group holds people like those of the other, so that the two can be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from causalfair.errors import listed

#: A row has practically no counterpart where the other group is under this share of its usual frequency.
RARE = 0.04
_MOST_OF_ALL = 0.05
_MOST_OF_ONE_GROUP = 0.25


@dataclass(frozen=True)
class Overlap:
    """`share` of all rows have practically no counterpart; `worst_share` is that of the worse-off group."""

    ok: bool
    share: float
    worst_share: float
    sentence: str

    @classmethod
    def of(cls, propensity: np.ndarray, in_group: np.ndarray, names: Sequence[str]) -> "Overlap":
        """Judge the chances of being in the group, given the named columns, against the group's size."""
        size = in_group.mean()
        alone = np.minimum(propensity / size, (1 - propensity) / (1 - size)) < RARE
        share, worst = float(alone.mean()), float(max(alone[in_group].mean(), alone[~in_group].mean()))
        ok = share <= _MOST_OF_ALL and worst <= _MOST_OF_ONE_GROUP
        if not names:
            return cls(ok, share, worst, "No column is adjusted for, so every row has counterparts.")
        counted = f"{share:.1%} of the rows"
        if worst > _MOST_OF_ONE_GROUP >= 5 * share:
            counted = f"{worst:.1%} of one group's rows"
        verdict = "The groups overlap" if ok else "The groups overlap too little"
        fact = f"{counted} have practically no counterpart in the other group"
        return cls(ok, share, worst, f"{verdict} on {listed(names, most=6)}: {fact}.")

    @classmethod
    def of_reference(cls, alone: np.ndarray, names: Sequence[str]) -> "Overlap":
        """For a figure over the reference's people only; `alone` marks those with no counterpart."""
        share = float(alone.mean())
        fact = f"{share:.1%} of the reference's rows have practically no counterpart in the group"
        return cls(share <= _MOST_OF_ALL, share, share, f"On {listed(names, most=4) or 'no column'}, {fact}.")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Overlap":
        return cls(**stored)

    def __str__(self) -> str:
        return self.sentence


def trimmed(propensity: np.ndarray, in_group: np.ndarray) -> np.ndarray:
    """Propensities kept far enough from 0 and 1 that no single row's weight decides a figure."""
    size = in_group.mean()
    return np.clip(propensity, size * RARE / 2, 1 - (1 - size) * RARE / 2)


def unmatched_reference(propensity: np.ndarray, in_group: np.ndarray) -> np.ndarray:
    """Which of the reference's rows the group cannot be weighted up to, given that weights are trimmed."""
    return (propensity < trimmed(propensity, in_group))[~in_group]
