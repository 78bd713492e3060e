"""From the scores of twins to the total causal effect, the counterfactual MAE and the flip rate."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from causalfair.evaluation.decisions import selected_at
from causalfair.evaluation.estimates import Estimate

#: A pass's scores as [group set, draw, person]. A shorter pass covers the first people of a longer one.
Scores = np.ndarray
#: What is averaged, as [draw, person].
Change = Callable[[Scores], np.ndarray]

#: An attribute, a group and its reference.
Comparison = tuple[Any, Any, Any]

FIGURES = ("tce", "mae", "flip_rate")
METHOD_NAMES = {"scm": "twin", "swap": "swap"}


@dataclass(frozen=True)
class Variants:
    """The same people with the same noise under other fits. `point` is the main fit on those people."""

    point: Scores
    kept: Scores
    replicates: Sequence[Scores]
    baseline: Scores | None = None
    alternatives: Sequence[Scores] = ()


@dataclass(frozen=True)
class Averager:
    """Means over the people of some groups, each group weighted by its size in the whole table.

    `scale` turns a subsample's deviation into the error of the full fit.
    """

    codes: np.ndarray
    sizes: np.ndarray
    groups: tuple[int, ...]
    smallest: int
    scale: float

    def weighted(self, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's mean over the draws, and their weight. A person with no readable score has none."""
        values, codes = changes.mean(axis=0), self.codes[: changes.shape[1]]
        used = np.isin(codes, self.groups) & ~np.isnan(values)
        weights = (self.sizes / np.maximum(np.bincount(codes[used], minlength=len(self.sizes)), 1))[
            codes[used]
        ]
        return values[used], weights / (weights.sum() or 1)

    def mean(self, changes: np.ndarray) -> float:
        values, weights = self.weighted(changes)
        return float(values @ weights)

    def signed(
        self, change: Change, scores: Scores, variants: Variants | None, unit: float, most: float
    ) -> Estimate:
        return self._estimate(change, np.positive, scores, variants, unit, (-most, most))

    def absolute(
        self, change: Change, scores: Scores, variants: Variants | None, unit: float, most: float
    ) -> Estimate:
        estimate = self._estimate(change, np.abs, scores, variants, unit, (0.0, most))
        if variants is None:
            return estimate
        kept = change(variants.kept)
        drifts = [self.scale * self.mean(np.abs(change(other) - kept)) for other in variants.replicates]
        return replace(
            estimate, drifts=tuple(drifts), signed=self.signed(change, scores, variants, unit, most)
        )

    def _estimate(
        self,
        change: Change,
        size: Callable[[np.ndarray], np.ndarray],
        scores: Scores,
        variants: Variants | None,
        unit: float,
        limits: tuple[float, float],
    ) -> Estimate:
        values, weights = self.weighted(size(change(scores)))
        if not len(values):
            return Estimate(math.nan, 0.0, 0.0, 0, unit, limits)
        value, people = float(values @ weights), float(1 / (weights @ weights))
        error = math.sqrt(((values - value) ** 2 @ weights**2) * people / max(people - 1, 1))
        estimate = Estimate(value, error, people, self.smallest, unit, limits)
        if variants is None:
            return estimate

        def shift(changes: np.ndarray, base: np.ndarray) -> float:
            return self.mean(size(changes) - size(base))

        kept = change(variants.kept)
        baseline = change(variants.point if variants.baseline is None else variants.baseline)
        return replace(
            estimate,
            kept=shift(kept, change(variants.point)),
            deviations=tuple(
                shift(kept + self.scale * (change(other) - kept), kept) for other in variants.replicates
            ),
            alternatives=tuple(shift(change(other), baseline) for other in variants.alternatives),
        )


@dataclass(frozen=True)
class Scale:
    """How scores are read: a decision is favourable from `threshold` up."""

    threshold: float
    unit: float
    most: float

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return selected_at(scores, self.threshold)


@dataclass(frozen=True)
class Figures:
    """The three figures, over one set of people."""

    tce: Estimate
    mae: Estimate
    flip_rate: Estimate

    @classmethod
    def of(
        cls, over: Averager, pair: tuple[int, int], scores: Scores, variants: Variants | None, scale: Scale
    ) -> "Figures":
        group, reference = pair

        def gap(scores: Scores) -> np.ndarray:
            return scores[group] - scores[reference]

        def flip(scores: Scores) -> np.ndarray:
            return scale.decide(scores[group]) - scale.decide(scores[reference])

        mae = over.absolute(gap, scores, variants, scale.unit, scale.most)
        tce = mae.signed or over.signed(gap, scores, variants, scale.unit, scale.most)
        return cls(tce, mae, over.absolute(flip, scores, variants, 1.0, 1.0))

    def items(self) -> list[tuple[str, Estimate]]:
        return [(name, getattr(self, name)) for name in FIGURES]

    def without(self, names: Sequence[str]) -> "Figures":
        """These figures, with the named ones marked as not identified."""
        return Figures(
            *(estimate.unknown() if name in names else estimate for name, estimate in self.items())
        )

    def to_dict(self) -> dict[str, Any]:
        return {name: estimate.interval().to_dict() for name, estimate in self.items()}

    def evidence(self) -> dict[str, Any]:
        return {name: estimate.evidence() for name, estimate in self.items()}

    @classmethod
    def from_evidence(cls, stored: Mapping[str, Any]) -> "Figures":
        return cls(*(Estimate.from_evidence(stored[name]) for name in FIGURES))


@dataclass(frozen=True)
class Effect:
    """One group against its reference, by one method: "scm" (twins) or "swap".

    Attributes
    ----------
    pooled, own_group
        The figures over the people of both groups, and over the group's own people.
    rows
        The sizes of the group and the reference in the table, and how many of their people were used.
    impossible
        The share of the changed rows that could not be real.
    selection_rates
        The share of favourable decisions, were all these people in the group, and in the reference.
    histogram
        How the change in score is spread over people: bin edges, and the share in each bin.
    """

    attribute: str
    group: Any
    reference: Any
    method: str
    pooled: Figures
    own_group: Figures
    rows: Mapping[str, int]
    impossible: float
    selection_rates: Mapping[str, float]
    histogram: Mapping[str, list[float]] = field(repr=False)

    @property
    def comparison(self) -> Comparison:
        return self.attribute, self.group, self.reference

    @property
    def tce(self) -> Estimate:
        return self.pooled.tce

    @property
    def mae(self) -> Estimate:
        return self.pooled.mae

    @property
    def flip_rate(self) -> Estimate:
        return self.pooled.flip_rate

    def to_dict(self) -> dict[str, Any]:
        spans = {
            name: [min(values), max(values)]
            for name, estimate in self.pooled.items()
            if estimate.alternatives and not math.isnan(estimate.value)
            if (values := [each.value for each in estimate.under_each_graph()])
        }
        return {
            "attribute": self.attribute,
            "group": self.group,
            "reference": self.reference,
            "method": self.method,
            **self.pooled.to_dict(),
            "own_group": self.own_group.to_dict(),
            "over_graphs": spans or None,
            "rows": dict(self.rows),
            "impossible": self.impossible,
            "selection_rates": dict(self.selection_rates),
            "histogram": dict(self.histogram),
            "evidence": {"pooled": self.pooled.evidence(), "own_group": self.own_group.evidence()},
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Effect":
        plain = (
            "attribute",
            "group",
            "reference",
            "method",
            "rows",
            "impossible",
            "selection_rates",
            "histogram",
        )
        figures = {name: Figures.from_evidence(part) for name, part in stored["evidence"].items()}
        return cls(**{name: stored[name] for name in plain}, **figures)  # type: ignore[arg-type]
