"""Whether the twins of one comparison can be trusted."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from causalfair.evaluation.doubly_robust import AdjustedEffect
from causalfair.evaluation.effects import Comparison
from causalfair.evaluation.intervals import Interval, finite, or_else
from causalfair.evaluation.overlap import Overlap

FEWEST_PEOPLE = 30
MOST_REALISM_AUC = 0.55
MOST_IMPOSSIBLE = 0.02
#: By how much the two estimates of the TCE may differ beyond chance, in units of the score.
MOST_DISAGREEMENT = 0.01


@dataclass(frozen=True)
class TwinCheck:
    """The checks of one group against its reference.

    Attributes
    ----------
    realism
        The AUC of a classifier that tells twins from real people; 0.5 is perfect.
    adjusted
        The doubly robust TCE, which needs no twins. None where two exact values are compared.
    twins_tce
        The twins' TCE over the same people, through every mediator, allowed or not.
    problems
        A sentence for each check that failed, under the name "size", "unidentified", "overlap", "realism",
        "impossible" or "agreement".
    """

    attribute: str
    group: Any
    reference: Any
    realism: Interval
    overlap: Overlap | None
    adjusted: AdjustedEffect | None
    twins_tce: float
    problems: Mapping[str, str]

    @property
    def comparison(self) -> Comparison:
        return self.attribute, self.group, self.reference

    @property
    def trusted(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        return {
            "attribute": self.attribute,
            "group": self.group,
            "reference": self.reference,
            "trusted": self.trusted,
            "problems": dict(self.problems),
            "realism": self.realism.to_dict(),
            "overlap": self.overlap and self.overlap.to_dict(),
            "twins_tce": finite(self.twins_tce),
            "adjusted": self.adjusted and self.adjusted.to_dict(),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "TwinCheck":
        return cls(
            stored["attribute"],
            stored["group"],
            stored["reference"],
            Interval.read(stored["realism"]),
            stored["overlap"] and Overlap.from_dict(stored["overlap"]),
            stored["adjusted"] and AdjustedEffect.from_dict(stored["adjusted"]),
            or_else(stored["twins_tce"], math.nan),
            stored["problems"],
        )


def size_problem(smallest: int) -> str | None:
    if smallest >= FEWEST_PEOPLE:
        return None
    return f"Each group needs at least {FEWEST_PEOPLE} people, and one has only {smallest}."


def realism_problem(realism: Interval) -> str | None:
    if not realism.low > MOST_REALISM_AUC:
        return None
    return (
        f"A classifier tells the twins from real people (AUC {realism.value:.2f}; 0.5 is perfect), "
        "so the graph lacks an edge or a mechanism fits badly."
    )


def impossible_problem(share: float) -> str | None:
    if share <= MOST_IMPOSSIBLE:
        return None
    return f"{share:.0%} of the twins combine values that never occur together, so the graph lacks an edge."


def agreement_problem(twins_tce: float, error: float, adjusted: AdjustedEffect, unit: float) -> str | None:
    if not abs(twins_tce - adjusted.value) > MOST_DISAGREEMENT * unit + 2.5 * math.hypot(
        error, adjusted.error
    ):
        return None
    return (
        f"The twins give a TCE of {twins_tce:+.3f}, but the doubly robust estimate, which needs no twins, "
        f"gives {adjusted.value:+.3f}."
    )
