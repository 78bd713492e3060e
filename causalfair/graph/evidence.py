"""What a discovered graph knows beyond its arrows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

from causalfair.errors import listed
from causalfair.graph.edges import Edge


@dataclass(frozen=True)
class Evidence:
    """How a graph was discovered, and what the data left open.

    Attributes
    ----------
    order
        The causal order. Any column may cause any later one, unless the pair is in `barred`.
    barred
        The edges that background knowledge forbids.
    stability
        For each edge found in any resample, the share of resamples that have it in that direction.
    undecided
        The edges whose direction the data leave open.
    protected, target, confounders
        The roles that the search was given. `assumed` says that the confounders were chosen by name.
    notes
        For each column that was set aside or found to repeat others, a phrase that says so.
    """

    order: tuple[str, ...]
    barred: frozenset[Edge] = frozenset()
    stability: Mapping[Edge, float] = field(default_factory=dict)
    undecided: frozenset[Edge] = frozenset()
    protected: tuple[str, ...] = ()
    target: str | None = None
    confounders: tuple[str, ...] = ()
    assumed: bool = False
    notes: Mapping[str, str] = field(default_factory=dict)
    method: str = ""
    rows: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "stability", MappingProxyType(dict(self.stability)))
        object.__setattr__(self, "notes", MappingProxyType(dict(self.notes)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Evidence.from_dict, (self.to_dict(),)

    def support(self, edge: Edge) -> float:
        """The share of resamples that join the two columns, in either direction; NaN without resamples."""
        if not self.stability:
            return float("nan")
        return round(self.stability.get(edge, 0.0) + self.stability.get((edge[1], edge[0]), 0.0), 9)

    def remarks(self) -> list[str]:
        remarks = []
        if self.assumed:
            held = f"{listed(self.confounders, 40)}, going by the names" if self.confounders else "nothing"
            remarks.append(
                f"No confounders were named, and data cannot tell them from mediators. Held fixed: {held}. "
                "Every other column is taken to be a mediator."
            )
        for name, note in sorted(self.notes.items()):
            remarks.append(f"{name!r} {note}{'' if name in self.order else ', so it is not in the graph'}.")
        return remarks

    def without(self, gone: Collection[str]) -> "Evidence":
        def kept(edge: Edge) -> bool:
            return edge[0] not in gone and edge[1] not in gone

        return replace(
            self,
            order=tuple(name for name in self.order if name not in gone),
            barred=frozenset(filter(kept, self.barred)),
            stability={edge: share for edge, share in self.stability.items() if kept(edge)},
            undecided=frozenset(filter(kept, self.undecided)),
            protected=tuple(name for name in self.protected if name not in gone),
            target=None if self.target in gone else self.target,
            confounders=tuple(name for name in self.confounders if name not in gone),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "order": list(self.order),
            "barred": sorted(map(list, self.barred)),
            "stability": [[*edge, share] for edge, share in sorted(self.stability.items())],
            "undecided": sorted(map(list, self.undecided)),
            "protected": list(self.protected),
            "target": self.target,
            "confounders": list(self.confounders),
            "assumed": self.assumed,
            "notes": dict(sorted(self.notes.items())),
            "method": self.method,
            "rows": self.rows,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Evidence":
        return cls(
            order=tuple(stored["order"]),
            barred=frozenset((a, b) for a, b in stored["barred"]),
            stability={(a, b): float(share) for a, b, share in stored["stability"]},
            undecided=frozenset((a, b) for a, b in stored["undecided"]),
            protected=tuple(stored["protected"]),
            target=stored["target"],
            confounders=tuple(stored["confounders"]),
            assumed=bool(stored["assumed"]),
            notes=stored["notes"],
            method=stored["method"],
            rows=stored["rows"],
        )
